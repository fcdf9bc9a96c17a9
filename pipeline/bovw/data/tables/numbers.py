"""A table's columns as numbers, however a spreadsheet wrote them: 1234.5, 1.234,5, 1 234,5, $1,234.50."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bovw.data.tables.records import Number
from bovw.data.tables.table import Table
from bovw.errors import InputError

MAX_MAGNITUDE = 1e100
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "?", "."}
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)
_UNIT = re.compile(r"^([+-]?)[$€£¥₹]\s*|\s?[$€£¥₹%]$")
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}([{other}\s'’]\d{{2,3}})*[{other}\s'’]\d{{3}}|(?=[{mark}]\d))"
        rf"([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True, eq=False)
class Variables:
    """The complete rows of a regression problem, and sentences on what was left out."""

    x_names: list[str]
    y_names: list[str]
    x: np.ndarray
    y: np.ndarray
    notes: list[str]


def read_variables(
    table: Table, targets: Sequence[str], features: Sequence[str] = (), decimal: str | None = None
) -> Variables:
    """Take the named columns; with no `features`, every other titled column that holds numbers."""
    y_columns = list(dict.fromkeys(table.column([name]) for name in targets))
    x_columns = list(dict.fromkeys(table.column([name]) for name in features))
    if both := set(x_columns) & set(y_columns):
        raise InputError(f"{table.header[min(both)]!r} cannot be both a target and a feature. Drop one.")
    notes = list(table.notes)
    if not features:
        others = [column for column in range(len(table.header)) if column not in y_columns]
        x_columns = [column for column in others if table.header[column] and _is_numeric(table, column)]
        passed = [table.header[own] or f"column {own + 1}" for own in others if own not in x_columns]
        if passed:
            notes.append(f"Columns left out, as text or untitled: {', '.join(passed)}.")
    if not x_columns:
        raise InputError(f"{table.path} has no column of numbers to predict from. Add one beside the target.")

    rows = [index for index, row in enumerate(table.rows) if not _is_footnote(table, index, row)]
    columns = x_columns + y_columns
    marks = dict.fromkeys(columns, decimal) if decimal else _decimal_marks(table, rows, columns)
    values = np.array([[_value(table, row, column, marks[column]) for row in rows] for column in columns]).T
    complete = ~np.isnan(values).any(axis=1)
    dropped = sorted(set(range(len(table.rows))) - {rows[index] for index in np.flatnonzero(complete)})
    if dropped:
        lines = ", ".join(str(table.lines[row]) for row in dropped[:10])
        if len(dropped) > 10:
            lines += ", ..."
        notes.append(f"Rows left out, as incomplete or totals: {len(dropped)} (line {lines}).")
    x, y = np.hsplit(values[complete], [len(x_columns)])
    return Variables([table.header[c] for c in x_columns], [table.header[c] for c in y_columns], x, y, notes)


def parse_number(cell: str, mark: str) -> float | None:
    """Read `cell` with `mark` as its decimal mark. A currency or per cent sign is dropped."""
    text = cell.replace("−", "-")
    if text.startswith("(") and text.endswith(")"):  # An accountant's negative.
        text = "-" + text[1:-1]
    text = _UNIT.sub(r"\1", text)
    if not _SPELLINGS[mark].fullmatch(text):
        return None
    return float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(mark, "."))


def _is_numeric(table: Table, column: int) -> bool:
    """A column counts if half of it does, so that a slip in one cell is reported and not passed over."""
    cells = [row[column] for row in table.rows[:1000] if row[column].lower() not in _MISSING]
    numbers = sum(any(parse_number(cell, mark) is not None for mark in ".,") for cell in cells)
    return numbers > 0 and 2 * numbers >= len(cells)


def _is_footnote(table: Table, index: int, row: list[str]) -> bool:
    """A row with a single cell is a remark or incomplete; totals stand at the end."""
    near_end = index >= len(table.rows) - 5
    return sum(map(bool, row)) == 1 or (near_end and bool(_SUMMARY.fullmatch(next(filter(None, row)))))


def _decimal_marks(table: Table, rows: list[int], columns: list[int]) -> dict[int, str | None]:
    """Let each column's cells show its mark, or else the other columns. None if nothing shows it."""
    shown = {column: _shown_mark([table.rows[row][column] for row in rows]) for column in columns}
    marks = set(shown.values()) - {None}
    usual = marks.pop() if len(marks) == 1 else None
    return {column: mark or usual for column, mark in shown.items()}


def _shown_mark(cells: list[str]) -> str | None:
    for cell in cells:
        if ("." in cell or "," in cell) and not isinstance(cell, Number):
            possible = [mark for mark in ".," if parse_number(cell, mark) is not None]
            if len(possible) == 1:
                return possible[0]
    return None


def _value(table: Table, row: int, column: int, mark: str | None) -> float:
    cell = table.rows[row][column]
    if cell.lower() in _MISSING:
        return math.nan
    if isinstance(cell, Number):
        mark = "."
    value = parse_number(cell, mark or ".")
    # Where commas or tabs separate cells, a point is a decimal point. Semicolons go with either mark.
    doubtful = mark is None and ("," in cell or ("." in cell and table.separator == ";"))
    if value is not None and abs(value) <= MAX_MAGNITUDE and not doubtful:
        return value
    if value is None:
        problem = f"is not a number with {mark or '.'!r} as the decimal mark. Mend it, or leave it empty"
    elif doubtful:
        problem = "could have decimals or thousands. Say which, with --decimal point or --decimal comma"
    else:
        problem = f"is over the limit of {MAX_MAGNITUDE:g}. Use a larger unit"
    raise InputError(f"{table.where(row)}: {cell[:60]!r} under {table.header[column]!r} {problem}.")
