"""A program's formula, read from the docstring of its builder, as text and as LaTeX.

Such a docstring has a sentence that names the source, an empty line, and then the formula. Each of
its lines starts with "minimise", "maximise", "subject to" or "where".
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

INDENT = 12  # the column in which the mathematics starts
_GREEK = {"α": "alpha", "δ": "delta", "ζ": "zeta", "μ": "mu", "ν": "nu", "ξ": "xi", "ρ": "rho"}
_COMMANDS = {"Σ": "sum", "ψ": "psi", "≤": "leq", "≥": "geq", "≠": "neq", "·": "cdot"}
_COMMANDS |= _GREEK | {"⟨": "langle", "⟩": "rangle", "‖": "Vert"}
_SYMBOLS = str.maketrans(
    {symbol: f"\\{name} " for symbol, name in _COMMANDS.items()}
    | {"½": r"\frac{1}{2}", "²": "^2", "ᵀ": r"^\top ", "*": "^*", "−": "-", "𝒦": r"\mathcal{K}"}
)


@dataclass(frozen=True)
class Formula:
    source: str
    lines: tuple[str, ...]

    @classmethod
    def of(cls, builder: Callable[..., Any]) -> Self:
        source, formula, *_ = f"{inspect.getdoc(builder) or ''}\n\n".split("\n\n")
        return cls(" ".join(source.split()), tuple(formula.splitlines()))

    def adding(self, lead: str, mathematics: str) -> Self:
        """With one more line. Constraints go before the definitions."""
        line, lines = lead.ljust(INDENT) + mathematics, (*self.lines, "where")
        place = [each.startswith("where") for each in lines].index(True)
        place = place if lead == "subject to" else len(self.lines)
        return replace(self, lines=(*self.lines[:place], line, *self.lines[place:]))

    def rows(self) -> list[tuple[str, str]]:
        """Each line's leading words and its mathematics. Words that repeat are left out."""
        leads = [line[:INDENT].strip() for line in self.lines]
        shown = [lead * (lead != before) for before, lead in zip(["", *leads], leads)]
        return [(lead, line[INDENT:]) for lead, line in zip(shown, self.lines)]

    def as_text(self) -> list[str]:
        return [self.source, *(lead.ljust(INDENT) + rest for lead, rest in self.rows())]

    def as_latex(self) -> str:
        rows = [f"& {latex(self.source.rstrip('.:'))}"]
        rows += [rf"\text{{{lead}}} & {latex(rest)}" for lead, rest in self.rows()]
        return "$$\\begin{array}{ll}\n" + " \\\\\n".join(rows) + "\n\\end{array}$$"


def latex(text: str) -> str:
    """Words are set as text, and what follows an underscore as a subscript."""
    words = r"(?<![_a-z])[\[A-Za-z][A-Za-z]+(?:[-\]',]*(?: a\b| ?[\[A-Za-z][A-Za-z]+))*\]?"
    text = re.sub(rf" ?{words} ?", lambda found: rf"\text{{{found[0]}}}", text)
    text = re.sub(r"_([a-z]+(?:_[a-z])?)", r"_{\1}", text)
    return text.replace("   ", r"\quad ").replace("w̄", r"\bar{w}").translate(_SYMBOLS)
