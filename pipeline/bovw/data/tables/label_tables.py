"""A label table's rows to labelled files, and one or more such tables to a listing."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bovw.data.layout import Item, Layout, Listing, composed, setting, some
from bovw.data.tables.columns import (
    LABEL_TITLES,
    PATH_TITLES,
    Labels,
    image_columns,
    parts_by_cell,
    path_column,
    read_labels,
    split_column,
    split_like,
)
from bovw.data.tables.groups import table_groups
from bovw.data.tables.locating import Finder, NoLabels, locate
from bovw.data.tables.table import SUFFIXES, Table, plain, read_table
from bovw.data.unpacking.arrays import list_arrays
from bovw.errors import InputError

TABLE_SUFFIXES = (*SUFFIXES, ".npz")


@dataclass(frozen=True)
class Rows:
    """`paths` and `parts` follow the table's rows. A row that lacks a path or a label has "" for its path."""

    table: Table
    #: The part that the table's name or folder suggests.
    part: str | None
    labels: Labels
    paths: list[str]
    parts: list[str | None]
    #: The plain titles of the columns that have a meaning, and so are no groups.
    taken: set[str]
    ignored: list[str]
    reading: list[str]


def list_table(path: Path, layout: Layout, unpack_dir: Path) -> Listing:
    """List the images that a table labels. Those of a .npz file are written out under `unpack_dir`."""
    if path.suffix.lower() == ".npz":
        return list_arrays(path, layout, unpack_dir)
    finder = finder_for(path.parent, layout, path.parent)
    rows = read_rows(open_table(path, finder, layout), finder, layout, layout.part_of(path.stem))
    return listing_of([rows], path.parent, layout)


def finder_for(root: Path, layout: Layout, folder: Path) -> Finder:
    if layout.images is None:
        return Finder(folder)
    images = Path(layout.images).expanduser()
    for place in (folder / images, root / images, images):
        if os.path.isdir(place):  # noqa: PTH112  Path.is_dir raises on a name that is too long.
            return Finder(Path(os.path.abspath(place)), is_given=True)  # noqa: PTH100  Links keep their names.
    beside = some(inner.name for inner in folder.iterdir() if inner.is_dir())
    raise InputError(
        f"dataset.images is {layout.images!r}, which is no folder. Write it from {folder}, or in full."
        + (f" The folders there are: {beside}." if beside else "")
    )


def open_table(path: Path, finder: Finder, layout: Layout) -> Table:
    given = layout.columns
    titles = [[given.path] if given.path else PATH_TITLES, [given.label] if given.label else LABEL_TITLES]
    return read_table(path, titles, finder.finds)


def read_rows(table: Table, finder: Finder, layout: Layout, part: str | None) -> Rows:
    """Read each row's image, label and part. `part` is the one that the table's name or place suggests."""
    given = layout.columns
    images, split = path_column(table, finder, given.path), split_column(table, given.split)
    titled = table.find([given.label] if given.label else LABEL_TITLES)
    spare = split_like(table, layout, (images, split, titled))
    labels = read_labels(table, given.label, (images, split, spare))
    reading = list(table.notes)
    if spare is not None and split is None and given.split is None:
        # A table that uses the documented titles is taken at its word.
        if table.find(PATH_TITLES) == images and [table.find(LABEL_TITLES)] == labels.columns:
            title = table.header[spare]
            reading.append(
                f"The column {title!r} is not used. To split by it: {setting('columns.split', title)}"
            )
        else:
            split = spare

    cells = table.cells(images)
    for row, (cell, label) in enumerate(zip(cells, labels.values, strict=True)):
        if "\n" in cell or "\n" in label:
            raise InputError(f"{table.where(row)}: a cell runs over several lines. Close its quote.")
    used = [row for row, cell in enumerate(cells) if cell and labels.values[row]]
    if not used:
        raise NoLabels(f"{table.path} has no row with both a path and a label. Fill them in.")
    parts = _parts(table, split, used, layout)
    wanted = [(cells[row], labels.values[row], parts[row] or part) for row in used]
    try:
        found = locate(table, finder, wanted)
    except NoLabels as error:
        others = [table.header[column] for column in image_columns(table, finder) if column != images]
        if not others:
            raise
        hint = setting("columns.path", others[0])
        raise NoLabels(f"{error} The column {others[0]!r} does name images: {hint}") from None
    located = dict(zip(used, found, strict=True))
    paths = [located.get(row, "") for row in range(len(cells))]
    ignored = [cell or f"line {table.lines[row]}" for row, cell in enumerate(cells) if not paths[row]]
    reading.insert(0, _sentence(table, images, labels, split, found))
    taken = {plain(table.header[own]) for own in (images, *labels.columns, split, spare) if own is not None}
    return Rows(table, part, labels, paths, parts, taken, ignored, reading)


def listing_of(tables: Sequence[Rows], folder: Path, layout: Layout, *, whole: bool = False) -> Listing:
    """Join the tables' rows. If `folder` is the `whole` data set, names start there."""
    labels = [label for rows in tables for label in rows.labels.values]
    taken = {title for rows in tables for title in rows.taken}
    joined = _joined([rows.table for rows in tables])
    groups, notes = table_groups(joined, labels, taken, layout.columns.group)
    places = [place for rows in tables for place in zip(rows.paths, rows.parts, strict=True)]
    entries = {
        (path, composed(label), part, composed(group))
        for (path, part), label, group in zip(places, labels, groups, strict=True)
        if path
    }
    # High enough that every name keeps the image's own folder.
    folders = [Path(inner) for inner in {os.path.split(entry[0])[0] for entry in entries}]
    root = Path(os.path.commonpath([folder, *(inner if whole else inner.parent for inner in folders)]))
    start = len(str(root).rstrip(os.sep)) + 1
    items = [
        Item(Path(path), path[start:].replace(os.sep, "/"), label, part, group or None)
        for path, label, part, group in entries
    ]
    return Listing(
        root,
        in_order(items),
        tuple(sorted(name for rows in tables for name in rows.ignored)),
        notes=(*notes, *dict.fromkeys(note for rows in tables for note in rows.labels.notes)),
        reading=tuple(sentence for rows in tables for sentence in rows.reading),
    )


def in_order(items: Sequence[Item]) -> tuple[Item, ...]:
    return tuple(
        sorted(items, key=lambda item: (item.name.split("/"), item.label, item.part or "", item.group or ""))
    )


def _parts(table: Table, split: int | None, used: list[int], layout: Layout) -> list[str | None]:
    if split is None:
        return [None] * len(table.rows)
    cells = table.cells(split)
    parts = parts_by_cell(table, split, layout)
    for row in used:
        if parts[cells[row]] is None:
            raise InputError(
                f"{table.where(row)}: the split cannot be {cells[row]!r}. Write train, val or test in every "
                f"row, or pass over the column {table.header[split]!r} with dataset.columns.split=none."
            )
    return [parts[cell] for cell in cells]


def _sentence(table: Table, images: int, labels: Labels, split: int | None, paths: list[str]) -> str:
    def column(number: int) -> str:
        return f"column {table.header[number]!r}" if table.has_header else f"column {number + 1}"

    def top_folder(folder: str) -> str:
        names = Path(os.path.relpath(folder, table.path.parent)).parts
        return "/".join(names[: names.count("..") + 1]) + "/" if names else "the table's folder"

    subject = f"{table.path.parent.name}/{table.path.name}"
    if not table.has_header:
        subject += " has no header. It"
    source = column(labels.columns[0])
    if len(labels.columns) > 1:
        source = f"{len(labels.columns)} one-hot columns"
    if split is not None:
        source += f", the split in {column(split)}"
    place = some(map(top_folder, set(map(os.path.dirname, paths))))
    return f"{subject} gives the labels in {source}, and the images in {column(images)}; they lie in {place}."


def _joined(tables: Sequence[Table]) -> Table:
    """Put the tables end to end, so that a patient is one group in all of them."""
    if len(tables) == 1:
        return tables[0]
    titles = {plain(title): title for table in reversed(tables) for title in table.header}
    rows = []
    for table in tables:
        own = {plain(title): column for column, title in enumerate(table.header)}
        rows += [[row[own[key]] if key in own else "" for key in titles] for row in table.rows]
    lines = [line for table in tables for line in table.lines]
    return Table(tables[0].path, ",", list(titles.values()), rows, lines)
