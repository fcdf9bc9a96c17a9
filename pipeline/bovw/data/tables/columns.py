"""Which of a table's columns hold the images, the labels and the split: by setting, title or values."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from bovw.data.layout import PARTS, Ambiguous, Layout, setting, some
from bovw.data.tables.groups import GROUP_TITLES, is_source
from bovw.data.tables.locating import NOT_PICTURES, RIVAL, Finder, NoLabels
from bovw.data.tables.numbers import parse_number
from bovw.data.tables.several_labels import check_one_label
from bovw.data.tables.table import NONE, Table, plain
from bovw.errors import InputError

PATH_TITLES = ("path", "file path", "image path", "file name", "file", "image", "image name", "img")
LABEL_TITLES = ("label", "class", "class name", "category", "labels")
_SPLIT_TITLES = ("split", "subset", "set")
_LABEL_LIKE = re.compile(r"(label|class|category)(id|idx|index|name|label)|target|choices?|groundtruth|tags")
_BOOKKEEPING = re.compile(
    r"|unnamed:\d+|index|annotator(id)?|(created|updated)(at|by)|leadtime|(image|img)?(width|height)|k?fold"
    r"|[xy](min|max|[12])|roi\.[xy][12]|url|license|text|caption|usage"
)
_CLASS_OR_GROUP = ("animal", "person", "subject", "individual")
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")
_YES_OR_NO = {"true": 1, "false": 0, "": 0}
# This share of a one-hot column is 0 or 1, so that a slip in one cell is reported and not passed over.
_MOSTLY = 0.8
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Labels:
    """`values` follow the rows, with "" for none. They come from one column, or from one-hot columns."""

    columns: list[int]
    values: list[str]
    notes: list[str]


def path_column(table: Table, finder: Finder, given: str | None) -> int:
    if given is not None:
        return table.column([given])
    if (titled := table.find(PATH_TITLES)) is not None:
        return titled
    columns = image_columns(table, finder)
    if not columns:
        raise NoLabels(
            f"No column of {table.path} names images that lie under {finder.folder}. Its columns are: "
            f"{', '.join(title[:60] for title in table.header[:30])}. Give the images' folder as "
            "dataset.images=FOLDER, or their column as dataset.columns.path=COLUMN."
        )
    if len(columns) > 1:
        raise _choice(table, "path", "the images", columns)
    return columns[0]


def image_columns(table: Table, finder: Finder) -> list[int]:
    """Return the columns that name the most images, less those that name the same files as another."""
    sample = table.rows[:: max(1, len(table.rows) // _SAMPLE_ROWS)]
    counts, files = {}, {}
    for column, title in enumerate(table.header):
        cells = [row[column] for row in sample]
        if not NOT_PICTURES.search(title) and plain(title) not in map(plain, LABEL_TITLES):
            counts[column] = sum(map(finder.finds, set(cells) - {""}))
            files[column] = tuple(finder.search(cell)[0][-1:] or cell for cell in cells)
    best = [column for column, count in counts.items() if count and count >= RIVAL * max(counts.values())]
    # The longest cells say most: cat/1.jpg more than 1. A row number is an id only if nothing else is.
    best.sort(key=lambda column: sum(len(row[column]) for row in sample))
    best = [column for column in best if not _BOOKKEEPING.fullmatch(plain(table.header[column]))] or best
    return sorted({files[column]: column for column in best}.values())


def split_column(table: Table, given: str | None) -> int | None:
    if given is not None and given.lower() == NONE:
        return None
    column = table.find(_SPLIT_TITLES) if given is None else table.column([given])
    return column if column is not None and any(table.cells(column)) else None


def split_like(table: Table, layout: Layout, taken: Collection[int | None]) -> int | None:
    """Return a column of another title that holds nothing but the names of parts."""
    for column in range(len(table.header)):
        if column not in taken and (_flagged_part(table, column) or layout.part_of(table.rows[0][column])):
            parts = set(parts_by_cell(table, column, layout).values())
            if None not in parts and len(parts) > 1:
                return column
    return None


def parts_by_cell(table: Table, column: int, layout: Layout) -> dict[str, str | None]:
    """Return the part that each value of a split column stands for. `is_valid` and its like say yes or no."""
    cells = set(table.cells(column))
    if (part := _flagged_part(table, column)) and None not in map(_bit, cells):
        other = "test" if part == "train" else "train"
        return {cell: part if _bit(cell) else other for cell in cells}
    return {cell: layout.part_of(cell) for cell in cells}


def _flagged_part(table: Table, column: int) -> str | None:
    title = plain(table.header[column])
    return PARTS.get(title[2:]) if title.startswith("is") else None


def read_labels(table: Table, given: str | None, taken: Collection[int | None]) -> Labels:
    """Read the labels from the `given` column, or from the only one, apart from `taken`, that can be it."""
    column = table.find(LABEL_TITLES) if given is None else table.column([given])
    if column is None:
        free = [column for column in range(len(table.header)) if column not in taken]
        candidates = _candidates(table, free)
        flags = [column for column in free if _is_flag(table, column)]
        titled = any(_LABEL_LIKE.fullmatch(plain(table.header[column])) for column in candidates)
        only_flags = set(candidates) <= set(flags) and not titled
        if len(flags) > 1 and (only_flags or _mostly_one_hot(table, flags)):
            return _one_hot(table, flags)
        if not candidates:
            titles = [table.header[column] for column in free[:10] if table.header[column]]
            offer = "".join(f"\n  {setting('columns.label', title)}" for title in titles)
            remedy = f", or choose one:{offer}" if offer else "."
            raise NoLabels(f"{table.path} has no column of labels. Add one called label{remedy}")
        if len(candidates) > 1:
            raise _choice(table, "label", "the labels", candidates)
        column = candidates[0]
    values = table.cells(column)
    return Labels([column], values, check_one_label(table, table.header[column], values))


def _one_hot(table: Table, columns: list[int]) -> Labels:
    for index, row in enumerate(table.rows):
        for column in columns:
            if _bit(row[column]) is None:
                raise InputError(
                    f"{table.where(index)}: {row[column][:60]!r} under {table.header[column]!r} is not 0 or "
                    "1, as one-hot labels are. Mend it, or choose one column with dataset.columns.label."
                )
    # Roboflow gives the images that have no class a column of their own.
    classes = [column for column in columns if table.header[column] != "Unlabeled"]
    ones = [[table.header[c] for c in classes if _bit(row[c])] for row in table.rows]
    if several := [row for row, names in enumerate(ones) if len(names) > 1]:
        shown = [f"{' and '.join(map(repr, ones[row][:4]))} (line {table.lines[row]})" for row in several[:5]]
        raise InputError(
            f"{table.path} has several labels in {len(several)} of its rows: {', '.join(shown)}. bovw gives "
            "an image one class. Keep one label per row, or train on one column at a time, as with "
            f"{setting('columns.label', ones[several[0]][0])}"
        )
    return Labels(columns, ["".join(names) for names in ones], [])


@lru_cache(maxsize=256)
def _bit(cell: str) -> int | None:
    """Return 1 or 0 for a cell that says yes or no, and else None."""
    number = parse_number(cell.replace(",", "."), ".")
    return int(number == 1) if number in (0, 1) else _YES_OR_NO.get(cell.lower())


def _is_flag(table: Table, column: int) -> bool:
    title = plain(table.header[column])
    if not table.has_header or title in ("", "fold", "kfold"):
        return False
    bits = [cell for cell in table.cells(column) if _bit(cell) is not None]
    return len(bits) >= _MOSTLY * len(table.rows) and any(bits)


def _mostly_one_hot(table: Table, flags: list[int]) -> bool:
    single = sum(sum(_bit(row[column]) == 1 for column in flags) == 1 for row in table.rows)
    return single >= _MOSTLY * len(table.rows)


def _candidates(table: Table, free: Sequence[int]) -> list[int]:
    """Return the columns that could be the labels. Of an id and its name, only the name."""
    texts = [column for column in free if _is_text(table.cells(column))]
    if not table.has_header:  # Numbers after a name are a box or a size.
        free = texts or free
    possible = [column for column in free if _could_label(table, column, alone=len(free) == 1)]
    titled = [column for column in possible if _LABEL_LIKE.fullmatch(plain(table.header[column]))]
    readings: dict[tuple[int, ...], int] = {}
    for column in sorted(titled or possible, key=lambda column: column not in texts):
        numbers: dict[str, int] = {}
        grouping = tuple(numbers.setdefault(cell, len(numbers)) for cell in table.cells(column))
        readings.setdefault(grouping, column)
    return sorted(readings.values())


def _is_text(cells: list[str]) -> bool:
    return 2 * sum(any(map(str.isalpha, cell)) for cell in cells) > sum(map(bool, cells))


def _could_label(table: Table, column: int, *, alone: bool) -> bool:
    """Labels repeat, and are no measurements. Less is asked of the only column that there is."""
    title = plain(table.header[column])
    is_group = title in map(plain, GROUP_TITLES) or (is_source(title) and title not in _CLASS_OR_GROUP)
    if is_group or _BOOKKEEPING.fullmatch(title):
        return False
    cells = list(filter(None, table.cells(column)))
    values = set(cells)
    if not values or (len(values) > 10 and all(map(_FRACTION.fullmatch, values))):
        return False
    if alone or _LABEL_LIKE.fullmatch(title):
        return len(values) < len(cells) or len(cells) <= 10
    return 1 < len(values) <= len(cells) / 2


def _choice(table: Table, key: str, what: str, columns: Sequence[int]) -> Ambiguous:
    readings = {}
    for column in columns[:20]:
        values = some(cell[:30] for cell in table.cells(column) if cell)
        readings[setting(f"columns.{key}", table.header[column])] = values
    return Ambiguous(f"Several columns of {table.path} could hold {what}.", readings)
