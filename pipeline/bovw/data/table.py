"""The one CSV reader: tables as people and spreadsheets save them, to a header and rows of text."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bovw.errors import InputError, nearest
from bovw.files import cell_text

MAX_TABLE_BYTES = 128 * 2**20
MAX_TITLE_ROWS = 50
_SEPARATORS = ",;\t|"
# The reader closes an open quote at the end of the text in silence. This last line then lands inside a cell.
_END = "\0"
_SAVE_AS = 'Save it as "CSV UTF-8".'


@dataclass(frozen=True)
class Table:
    """Rows are as wide as the header and none is blank. `lines` holds each row's line number in the file."""

    path: Path
    separator: str
    header: list[str]
    rows: list[list[str]]
    lines: list[int]

    def find(self, names: Sequence[str]) -> int | None:
        """Return the column that has the first of `names` that any has, whatever its case and spacing."""
        for name in names:
            found = [column for column, title in enumerate(self.header) if title == name] or [
                column for column, title in enumerate(self.header) if plain(title) == plain(name)
            ]
            if len(found) > 1:
                raise InputError(f"{self.path} has {len(found)} columns called {name!r}. Rename all but one.")
            if found:
                return found[0]
        return None

    def column(self, names: Sequence[str]) -> int:
        """Like `find`, for a column that must be there."""
        found = self.find(names)
        if found is None:
            raise InputError(
                f"{self.path} has no column {names[0]!r}. {_offer(names[0], self.header)} "
                "Check the name, and that the header stands above the data."
            )
        return found

    def where(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"


def read_table(path: Path, required: Sequence[Sequence[str]]) -> Table:
    """Read a table whose header has, for each entry of `required`, a column with one of its names.

    Those names tell the header from a title above it, and the separator from punctuation.
    """
    text = _read_text(path)
    separator, header_line = _find_header(path, text, [set(map(plain, names)) for names in required])
    records = (record for record in _records(path, f"{text}\n{_END}", separator) if record[0] >= header_line)
    _, header = next(records)
    rows, lines = [], []
    for line, cells in records:
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line} has {len(cells)} cells, but the header has {len(header)}. "
                f"Put double quotes around any cell that holds {separator!r}."
            )
        if cells != header:  # Tables that were joined end to end repeat it.
            rows.append(cells + [""] * (len(header) - len(cells)))
            lines.append(line)
    table = Table(path, separator, header, rows, lines)
    for names in required:
        table.column(names)
    if not rows:
        raise InputError(f"{path} has no rows under its header. Add the data.")
    return table


def plain(title: str) -> str:
    """Return the form in which column titles are compared."""
    return re.sub(r"[\s_#\ufeff\u200b-]", "", unicodedata.normalize("NFKC", title).casefold())


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_TABLE_BYTES >> 20} MB for a table. Split it.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read the table {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text: it has another encoding or format. {_SAVE_AS}"
        ) from error
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text: it holds zero bytes, as UTF-16 does. {_SAVE_AS}")
    return text


def _records(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells, up to the last that is filled, of each row that is not blank."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for record in reader:
            if record == [_END]:
                return
            if record and record[-1].endswith(_END):
                raise csv.Error("a cell runs on to the end of the file")
            cells = [cell_text(cell.strip()) for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Look for a quote that is never closed.") from error


def _find_header(path: Path, text: str, required: Sequence[Collection[str]]) -> tuple[str, int]:
    """Choose the row with most required names; then the one most like the rows below it; then the first."""
    candidates = []
    for separator in _SEPARATORS:
        records = list(islice(_records(path, text[: 2**17], separator), 2 * MAX_TITLE_ROWS))
        for position, (line, cells) in enumerate(records[: MAX_TITLE_ROWS + 1]):
            if sum(map(bool, cells)) >= 2:
                titles = set(map(plain, cells))
                named = sum(not titles.isdisjoint(names) for names in required)
                alike = sum(len(below) == len(cells) for _, below in records[position + 1 :])
                candidates.append(((named, alike, -line), separator, line))
    if not candidates:
        raise InputError(
            f"{path} is not a table: it needs a header and at least two columns, "
            "separated by commas, semicolons or tabs."
        )
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _offer(name: str, header: Sequence[str]) -> str:
    titles = [title[:60] for title in header if title]
    return f"{nearest(name, titles)} Its columns are: {', '.join(titles[:30])}."
