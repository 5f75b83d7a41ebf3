"""A table as plain text, as HTML for a notebook, or as LaTeX for a paper."""

import re
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

# pdfLaTeX has no Greek letters in text, and methods are often named after them.
_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψω",
        [
            "alpha",
            "beta",
            "gamma",
            "delta",
            "epsilon",
            "zeta",
            "eta",
            "theta",
            "iota",
            "kappa",
            "lambda",
            "mu",
            "nu",
            "xi",
            "pi",
            "rho",
            "sigma",
            "tau",
            "upsilon",
            "phi",
            "chi",
            "psi",
            "omega",
        ],
        strict=True,
    )
)
_LATEX_ESCAPES = str.maketrans(
    {symbol: f"\\{symbol}" for symbol in "&%$#_{}"}
    | {letter: f"$\\{name}$" for letter, name in _GREEK.items()}
    | {letter: f"$\\{_GREEK[letter.lower()].title()}$" for letter in "ΓΔΘΛΞΠΣΥΦΨΩ"}
    # At the start of a row, these would be read as arguments of the line break before it.
    | {symbol: f"{{{symbol}}}" for symbol in "[*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\n": " ",
    }
)


class Column(NamedTuple):
    title: str
    cells: Sequence[str]
    numeric: bool  # numbers are aligned to the right, and text to the left


def as_text(columns: Sequence[Column]) -> str:
    padded = []
    for title, cells, numeric in columns:
        pad, width = str.rjust if numeric else str.ljust, max(map(len, [title, *cells]))
        padded.append([pad(cell, width) for cell in [title, *cells]])
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded))


def as_html(columns: Sequence[Column], sentences: Sequence[str] = ()) -> str:
    """The sentences as paragraphs, and the table below them."""

    def row(tag: str, cells: Sequence[str]) -> str:
        sides = ("right" if column.numeric else "left" for column in columns)
        tagged = (
            f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>'
            for side, cell in zip(sides, cells)
        )
        return f"<tr>{''.join(tagged)}</tr>"

    paragraphs = "".join(f"<p>{escape(sentence)}</p>" for sentence in sentences)
    head = row("th", [column.title for column in columns])
    body = "".join(row("td", cells) for cells in zip(*(column.cells for column in columns)))
    # The classes keep Jupyter from typesetting a name such as "$5 to $10" as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{paragraphs}'
        f"<table><thead>{head}</thead><tbody>{body}</tbody></table></div>"
    )


def fields_as_html(title: str, fields: Mapping[str, Any], sentences: Sequence[str] = ()) -> str:
    """One object, with a row for each of its fields."""
    values = [f"{each:.8g}" if isinstance(each, float) else str(each) for each in fields.values()]
    return as_html([Column(title, list(fields), False), Column("", values, False)], sentences)


def abridged(values: Sequence[Any], most: int = 12) -> str:
    return ", ".join(map(str, values[:most])) + ", ..." * (len(values) > most)


def as_latex(columns: Sequence[Column]) -> str:
    """A `tabular` with the rules of the booktabs package."""
    head, *body = (
        " & ".join(map(_latex_cell, row)) + r" \\"
        for row in zip(*([column.title, *column.cells] for column in columns))
    )
    sides = "".join("r" if column.numeric else "l" for column in columns)
    top = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", head, r"\midrule"]
    return "\n".join([*top, *body, r"\bottomrule", r"\end{tabular}"])


def _latex_cell(cell: str) -> str:
    escaped = cell.translate(_LATEX_ESCAPES)
    return re.sub(r"(?<!\S)-(?=\d)", "$-$", escaped)  # a minus sign, and not a hyphen
