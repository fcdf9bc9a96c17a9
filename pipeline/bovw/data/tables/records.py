"""A table's file to its rows of text: delimited text, a list with spaces, JSON Lines, or a workbook."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from bovw.data.folders.walking import IMAGE_SUFFIXES
from bovw.errors import InputError
from bovw.files import cell_text

MAX_TABLE_BYTES = 128 * 2**20
MAX_WORKBOOK_BYTES = 2**30
MAX_CELLS = 50_000_000
# The reader closes an open quote at the end of the text in silence. This last line then lands inside a cell.
END = "\0"
_SAVE_AS = 'Save it as "CSV UTF-8".'
_END_OF_PATH = re.compile(rf"({'|'.join(map(re.escape, IMAGE_SUFFIXES))})\"?(?=\s)", re.IGNORECASE)

#: The line number of a row that is not blank, and its cells up to the last that is filled.
Record = tuple[int, list[str]]


class Number(str):
    """A cell that its file stores as a number, so that its decimal mark is not in doubt."""

    __slots__ = ()


def read_text(path: Path) -> str:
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


def delimited_records(path: Path, text: str, separator: str) -> Iterator[Record]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for record in reader:
            if record == [END]:
                return
            if record and record[-1].endswith(END):
                raise csv.Error("a cell runs on to the end of the file")
            if cells := _trimmed([cell_text(cell.strip()) for cell in record]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Look for a quote that is never closed.") from error


def spaced_records(text: str) -> Iterator[Record]:
    """Split each line at its spaces, except in a path at its start. A line that starts with # is a remark."""
    for line, row in enumerate(map(str.strip, text.split("\n")), start=1):
        if row and not row.startswith("#"):
            path = _END_OF_PATH.search(row)
            cells = [row[: path.end()], *row[path.end() :].split()] if path else row.split()
            yield line, [cell.strip('"') for cell in cells]


def json_records(path: Path) -> list[Record]:
    """Return the keys of all lines as a header, and then the lines. A nested key is called outer.inner."""
    columns: dict[str, int] = {}
    records: list[Record] = []
    for line, text in enumerate(read_text(path).split("\n"), start=1):
        if not text.strip():
            continue
        try:
            entry = json.loads(text)
            if not isinstance(entry, dict):
                raise ValueError("it does not start with {")
            cells = {columns.setdefault(key, len(columns)): cell for key, cell in _flattened(entry)}
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else error
            raise InputError(
                f"{path}, line {line} is not a JSON object ({cause}). Write one whole object on each line."
            ) from error
        _check_cells(path, len(records) * len(columns))
        if row := _trimmed([cells.get(column, "") for column in range(len(columns))]):
            records.append((line, row))
    return [(0, list(columns)), *records]


def workbook_records(path: Path) -> dict[str, list[Record]]:
    """Return the rows of each visible sheet. A formula gives the value that was saved with it."""
    import openpyxl

    try:
        # The warnings are of styles and extensions that would be lost on saving.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(
                    f"{path} unpacks past the limit of {MAX_WORKBOOK_BYTES >> 30} GB. {_SAVE_AS}"
                )
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: list(_sheet_records(path, sheet)) for sheet in sheets}
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"Cannot read the table {path}: {error.strerror}. Check the path.") from error
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        raise InputError(
            f"{path} is damaged, locked by a password, or not an .xlsx workbook ({error}). "
            'Save it again, or as "CSV UTF-8".'
        ) from error


def _sheet_records(path: Path, sheet: Any) -> Iterator[Record]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the rows short.
    count = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        count += len(values) + 1
        _check_cells(path, count)
        if cells := _trimmed(list(map(_cell, values))):
            yield line, cells


def _check_cells(path: Path, count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"{path} is over the limit of {MAX_CELLS:,} cells. Remove rows or columns.")


def _flattened(entry: dict[str, Any], prefix: str = "") -> Iterable[tuple[str, str]]:
    for key, value in entry.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _cell(value)


def _cell(value: object) -> str:
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False) if len(value) > 1 else "".join(map(_cell, value))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Number(str(value).removesuffix(".0")) if value == value else ""  # NaN is no value.
    return "" if value is None else str(value).strip()


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells
