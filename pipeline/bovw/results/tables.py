"""Rows of text as a terminal, Markdown or LaTeX table. The first row is the header."""

import re
import unicodedata
from collections.abc import Sequence

Table = Sequence[Sequence[str]]

_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    # A bracket or star that starts a row would be read as an option of the line break before it.
    **{sign: "{" + sign + "}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


def percent(share: float | None, spread: float | None = None) -> str:
    if share is None:
        return "–"
    return f"{share:.1%}" + ("" if spread is None else f" ± {spread * 100:.1f}")


def printable(text: str) -> str:
    """Spell out line breaks, terminal escapes and the stray bytes that a file name may hold."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)


def aligned(table: Table) -> str:
    rows = [list(map(printable, row)) for row in table]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    padded = (
        [cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)] for row in rows
    )
    return "\n".join("  ".join(row).rstrip() for row in padded)


def markdown(table: Table) -> str:
    header, *rows = (
        [re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", printable(cell)) for cell in row] for row in table
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def latex(table: Table) -> str:
    signs = str.maketrans(_LATEX)
    header, *rows = (" & ".join(printable(cell).translate(signs) for cell in row) + r" \\" for row in table)
    start = r"\begin{tabular}{" + "l" * len(table[0]) + "}"
    return "\n".join([start, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])


def _width(text: str) -> int:
    return sum(
        1 + (unicodedata.east_asian_width(sign) in "WF") for sign in text if not unicodedata.combining(sign)
    )
