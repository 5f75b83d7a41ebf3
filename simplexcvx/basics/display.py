"""A table as plain text, as HTML for a notebook, or as LaTeX for a paper."""

import reprlib
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

from . import latex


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
    values = [brief(each, ".8g") for each in fields.values()]
    return as_html([Column(title, list(fields), False), Column("", values, False)], sentences)


def brief(value: Any, float_format: str) -> str:
    """One of a solution's parameters. The keywords of a user's function may be long lists."""
    if isinstance(value, float):
        return format(value, float_format)
    return reprlib.repr(value) if isinstance(value, dict | list) else str(value)


def abridged(values: Sequence[Any], most: int = 12) -> str:
    return ", ".join(map(str, values[:most])) + ", ..." * (len(values) > most)


def as_latex(columns: Sequence[Column]) -> str:
    """A `tabular` with the rules of the booktabs package."""
    head, *body = (
        " & ".join(map(latex.escaped, row)) + r" \\"
        for row in zip(*([column.title, *column.cells] for column in columns))
    )
    sides = "".join("r" if column.numeric else "l" for column in columns)
    top = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", head, r"\midrule"]
    return "\n".join([*top, *body, r"\bottomrule", r"\end{tabular}"])
