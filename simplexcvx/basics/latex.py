"""A user's text as LaTeX that pdfLaTeX compiles without further packages."""

import re
import unicodedata

_SYMBOLS = """
    α alpha β beta γ gamma δ delta ε epsilon ϵ epsilon ζ zeta η eta θ theta ϑ vartheta ι iota
    κ kappa λ lambda μ mu ν nu ξ xi π pi ρ rho σ sigma ς varsigma τ tau υ upsilon φ phi ϕ phi χ chi
    ψ psi ω omega Γ Gamma Δ Delta Θ Theta Λ Lambda Ξ Xi Π Pi Σ Sigma Υ Upsilon Φ Phi Ψ Psi Ω Omega
    ℓ ell ≤ leq ≥ geq ≠ neq ≈ approx ∼ sim ≡ equiv ≪ ll ≫ gg ∞ infty √ surd ‖ Vert ⟨ langle ⟩ rangle
    ∈ in ⊂ subset ∩ cap ∪ cup ∑ sum ∏ prod ∂ partial ∇ nabla ⊗ otimes ⊕ oplus ∘ circ ⋅ cdot ∗ ast
    ∝ propto ⊥ perp → rightarrow ← leftarrow ↔ leftrightarrow ⇒ Rightarrow ∆ Delta
""".split()  # noqa: SIM905
_ESCAPES = (
    {symbol: f"\\{symbol}" for symbol in "&%$#_{}"}
    | {symbol: f"$\\{name}$" for symbol, name in zip(_SYMBOLS[::2], _SYMBOLS[1::2])}
    | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo"))  # TeX has only their Latin twins
    # At the start of a row, these would be read as arguments of the line break before it.
    | {symbol: f"{{{symbol}}}" for symbol in "[*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "′": "$'$",
        "\n": " ",
    }
)


def escaped(text: str) -> str:
    """Letters of other scripts stay as they are, and need XeLaTeX or LuaLaTeX."""
    text = "".join(map(_character, unicodedata.normalize("NFC", text)))
    return re.sub(r"(?<!\S)-(?=\d)", "$-$", text)  # a minus sign, and not a hyphen


def _character(character: str) -> str:
    if character in _ESCAPES or character <= "ÿ":  # pdfLaTeX knows Latin-1
        return _ESCAPES.get(character, character)
    # A subscript, a superscript, a letter of a mathematical font or a thin space has a plain form.
    if (plain := unicodedata.normalize("NFKC", character)) != character:
        kind = unicodedata.decomposition(character).split()[0]
        command = {"<sub>": r"\textsubscript", "<super>": r"\textsuperscript"}.get(kind, "")
        return f"{command}{{{escaped(plain)}}}"
    if unicodedata.category(character).startswith("S"):
        return f"({unicodedata.name(character, 'symbol').lower()})"
    return character
