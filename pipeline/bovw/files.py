"""Writing files so that nobody ever sees half of one."""

import csv
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bovw.overwriting import replace_file

PARTIAL_PREFIX = ".partial-"
# The prefix, a random UUID, and the suffix of the file to be.
_PARTIAL = re.compile(re.escape(PARTIAL_PREFIX) + r"[0-9a-f]{12}4[0-9a-f]{3}[89ab][0-9a-f]{15}(\.\w+)?")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_STRAY_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")
_SIGNED_NUMBER = re.compile(r"[+-][0-9]*\.?[0-9]+")


def partial_beside(path: Path) -> Path:
    """Return a new name under which to write a file or folder until it is whole."""
    return path.with_name(f"{PARTIAL_PREFIX}{uuid.uuid4().hex}{path.suffix}")


def is_partial(path: Path) -> bool:
    return bool(_PARTIAL.fullmatch(path.name)) and not path.is_symlink()


@contextmanager
def atomic(path: Path, *, guarded: bool = True) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that replaces `path` once the block has succeeded.

    A cache's files have names that no file of the user's has, so they need no guard against overwriting.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_beside(path)
    try:
        yield partial
        replace_file(path, partial, guarded)
    except OSError as error:
        if error.filename in (None, os.fspath(partial)):
            error.filename, error.filename2 = os.fspath(path), None
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (
        atomic(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(spreadsheet_cell, header))
        writer.writerows(map(spreadsheet_cell, row) for row in rows)


def spreadsheet_cell(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Numbers are harmless."""
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS) and not _SIGNED_NUMBER.fullmatch(value):
        return "'" + value
    return value


def cell_text(cell: str) -> str:
    """Undo `spreadsheet_cell`, and the escapes that `write_csv` gives to a name that is not UTF-8."""
    cell = _STRAY_BYTE.sub(lambda found: chr(int(found[1], 16)), cell)
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell
