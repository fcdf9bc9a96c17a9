"""The one table reader: tables as people and programs save them, to a header and rows of text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bovw.data.folders.walking import IMAGE_SUFFIXES
from bovw.data.tables.records import (
    END,
    Record,
    delimited_records,
    json_records,
    read_text,
    spaced_records,
    workbook_records,
)
from bovw.errors import InputError, nearest

MAX_TITLE_ROWS = 50
#: As the name of an optional column, this says that there is none.
NONE = "none"
_JSON_SUFFIXES = (".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", *_JSON_SUFFIXES)
_SEPARATORS = ",;\t|"
_SAMPLE = 2 * MAX_TITLE_ROWS

#: For each expected column, the plain forms of its names.
Names = list[set[str]]


@dataclass(frozen=True)
class Table:
    """Rows are as wide as the header and none is blank. `lines` holds each row's line number in the file."""

    path: Path
    separator: str
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    #: Without a header in the file, the columns are called 1, 2, 3 and so on.
    has_header: bool = True
    #: Sentences on how it was read.
    notes: tuple[str, ...] = ()

    def find(self, names: Sequence[str]) -> int | None:
        """Return the column that has the first of `names` that any has, whatever its case and spacing."""
        for name in names:
            found = [column for column, title in enumerate(self.header) if title == name]
            if not found:
                found = [column for column, title in enumerate(self.header) if plain(title) == plain(name)]
            if len(found) > 1:
                raise InputError(f"{self.path} has {len(found)} columns called {name!r}. Rename all but one.")
            if found:
                return found[0]
        return None

    def column(self, names: Sequence[str]) -> int:
        """Like `find`, for a column that must be there."""
        found = self.find(names)
        if found is None:
            titles = [title[:60] for title in self.header if title]
            raise InputError(
                f"{self.path} has no column {names[0]!r}. {nearest(names[0], titles)} Its columns are: "
                f"{', '.join(titles[:30])}. Check the name, and that the header stands above the data."
            )
        return found

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def where(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"


def read_table(
    path: Path, expected: Sequence[Sequence[str]], is_image: Callable[[str], bool] | None = None
) -> Table:
    """Read a table whose header should have, for each entry of `expected`, a column with one of its names.

    Those names tell the header from a title above it, and the separator from punctuation. A table of images
    may also have spaces between its cells, or no header. For such a table, `is_image` says whether a cell
    with no suffix stands for an image.
    """
    names = [set(map(plain, spellings)) for spellings in expected]
    separator, records, start, notes = _records(path, names, spaces=is_image is not None)
    header, body, has_header = records[start][1], records[start + 1 :], True
    if is_image and _is_data(header, names, is_image):
        first = next(index for index, (_, cells) in enumerate(records) if _is_data(cells, names, is_image))
        body = records[first:]
        has_header = first > 0 and len(records[first - 1][1]) >= len(records[first][1])
        header = records[first - 1][1] if has_header else _column_numbers(body, separator)
    width, rows, lines = len(header), [], []
    for line, cells in body:
        if len(cells) > width and separator == " ":
            cells[width - 1 :] = [" ".join(cells[width - 1 :])]
        elif len(cells) > width and path.suffix.lower() == ".xlsx":
            del cells[width:]  # A remark beside the table: nothing in a workbook can shift cells.
        elif len(cells) > width:
            raise InputError(
                f"{path}, line {line} has {len(cells)} cells, but the {'header' if has_header else 'table'} "
                f"has {width}. Put double quotes around any cell that holds {separator!r}."
            )
        if cells != header or not has_header:  # Tables that were joined end to end repeat it.
            rows.append(cells + [""] * (width - len(cells)))
            lines.append(line)
    if not rows:
        raise InputError(f"{path} has no rows under its header. Add the data.")
    return Table(path, separator, header, rows, lines, has_header, notes)


def plain(title: str) -> str:
    """Return the form in which column titles are compared."""
    return re.sub(r"[\s_#\ufeff\u200b-]", "", unicodedata.normalize("NFKC", title).casefold())


def _records(path: Path, names: Names, *, spaces: bool) -> tuple[str, list[Record], int, tuple[str, ...]]:
    """Return the separator, the records, the position of the likeliest header, and notes."""
    if path.suffix.lower() in _JSON_SUFFIXES:
        return ",", json_records(path), 0, ()
    if path.suffix.lower() == ".xlsx":
        sheets = workbook_records(path)
        name, start = _best(path, sheets, names)
        others = ", ".join(repr(other) for other in sheets if other != name and sheets[other])
        notes = (f"Of {path.name}, the sheet {name!r} was read, and not {others}.",) if others else ()
        return ",", sheets[name], start, notes
    text = read_text(path)
    samples = {
        separator: list(islice(delimited_records(path, text[: 2**17], separator), _SAMPLE))
        for separator in _SEPARATORS
    }
    if spaces and not any(_separates(sample, names) for sample in samples.values()):
        records = list(spaced_records(text))
        if _separates(records[:_SAMPLE], names):
            return " ", records, _best(path, {" ": records}, names)[1], ()
    separator, start = _best(path, samples, names)
    return separator, list(delimited_records(path, f"{text}\n{END}", separator)), start, ()


def _separates(sample: list[Record], names: Names) -> bool:
    split = [cells for _, cells in sample if len(cells) > 1]
    if len(split) == 1 and split[0][0].startswith("#"):
        return False
    return 2 * len(split) > len(sample) or any(_named(cells, names) for cells in split)


def _named(cells: list[str], names: Names) -> int:
    titles = set(map(plain, cells))
    return sum(not titles.isdisjoint(spellings) for spellings in names)


def _best(path: Path, readings: Mapping[str, list[Record]], names: Names) -> tuple[str, int]:
    """Choose the row with most of the names; then the one most like the rows below it; then the first."""
    candidates = []
    for reading, records in readings.items():
        for position, (line, cells) in enumerate(records[: MAX_TITLE_ROWS + 1]):
            if sum(map(bool, cells)) >= 2:
                alike = sum(len(below) == len(cells) for _, below in records[position + 1 : _SAMPLE])
                candidates.append(((_named(cells, names), alike, -line), reading, position))
    if not candidates:
        raise InputError(
            f"{path} is not a table: it needs a header and at least two columns, "
            "separated by commas, semicolons or tabs."
        )
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _is_data(cells: list[str], names: Names, is_image: Callable[[str], bool]) -> bool:
    has_suffix = any(cell.lower().endswith(IMAGE_SUFFIXES) for cell in cells)
    return len(cells) > 1 and (has_suffix or (not _named(cells, names) and is_image(cells[0])))


def _column_numbers(records: list[Record], separator: str) -> list[str]:
    widths = Counter(len(cells) for _, cells in records if len(cells) > 1)
    width = widths.most_common(1)[0][0]
    if separator == " ":
        # The words after a path are one label, unless they line up as columns of numbers do.
        columns = zip(*(cells[1:] for _, cells in records if len(cells) > 1), strict=False)
        if len(widths) > 1 or not any(all(cell[-1:].isdigit() for cell in column) for column in columns):
            width = 2
    return [str(number) for number in range(1, width + 1)]
