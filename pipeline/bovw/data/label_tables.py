"""Data sets that tables label: one table, or a folder with a table for each part."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from bovw.data.arrays import list_arrays
from bovw.data.columns import LABEL_TITLES
from bovw.data.folders import Tree, walk
from bovw.data.layout import Ambiguous, Columns, Item, Layout, Listing, composed, setting, some
from bovw.data.locating import NOT_PICTURES, Finder, NoLabels, shared_depth
from bovw.data.places import Places, classed_parts, places_of
from bovw.data.table import SUFFIXES, Table
from bovw.data.table_rows import Rows, in_order, listing_of, open_table, read_rows
from bovw.errors import InputError

TABLE_SUFFIXES = (*SUFFIXES, ".npz")
#: A folder with more tables has one for each image, as for boxes or captions.
MAX_TABLES = 20
_NOT_LABELS = re.compile(r"^[.~]|submission|readme|licen[cs]e", re.IGNORECASE)


def list_table(path: Path, layout: Layout, unpack_dir: Path) -> Listing:
    """List the images that a table labels. Those of a .npz file are written out under `unpack_dir`."""
    if path.suffix.lower() == ".npz":
        return list_arrays(path, layout, unpack_dir)
    finder = _finder(path.parent, path.parent, layout)
    rows = read_rows(open_table(path, finder, layout), finder, layout, layout.part_of(path.stem))
    return listing_of([rows], path.parent, layout)


def list_tables_in(root: Path, layout: Layout, tree: Tree | None = None) -> Listing | None:
    """List a folder by the tables in it, or return None if its classes are folders, or no table has labels.

    `tree` is `walk(root)`, if the caller has it.
    """
    tree = tree or walk(root)
    asked = layout.columns != Columns() or layout.images is not None
    tables = [route for route in tree.ignored if route[-1].lower().endswith(SUFFIXES)] if tree.images else []
    if not asked and (not tables or layout.level is not None or layout.pattern is not None):
        return None
    top = shared_depth([route[:-1] for route in [*tree.images, *tables]])
    places = places_of(tree.images, top, layout)
    classed = classed_parts(places)
    # With class folders, only a part that lacks them needs a table.
    loose = {
        str(root.joinpath(*route))
        for route, (part, _) in places.items()
        if not classed or (part and part not in classed and None not in classed)
    }
    if not (loose or asked):
        return None
    crowds = Counter(route[:-1] for route in tables)
    class_folders = {
        route[:end] for route, (_, label) in places.items() if label for end in range(top + 1, len(route))
    }
    candidates = [
        (root.joinpath(*route), _part_of(route[top:], layout) or _part_of(route[-2:], layout))
        for route in sorted(tables)
        if crowds[route[:-1]] <= MAX_TABLES
        and not any(map(_NOT_LABELS.search, route[-1:]))
        and not (route[:-1] in class_folders and layout.part_of(route[-2]) is None and classed)
    ]
    read, passed = _read_all(candidates, root, layout)
    if not read and passed and (asked or not classed):
        worst = [error for path, error in passed if asked or not _is_aside(path, error)]
        if worst:
            raise worst[0]
    if not read and asked:
        raise InputError(f"dataset.columns and dataset.images are for a label table, and {root} holds none.")
    if not (asked or any(path in loose for rows, _ in read for path in rows.paths)):
        return None
    listing = listing_of(
        _with_parts(
            read, root, {} if None in classed else places, bool(classed - {None}) and None not in classed
        ),
        root,
        layout,
        whole=True,
    )
    reading = [f"{path.name} is not used: {error}" for path, error in passed if path.suffix.lower() != ".txt"]
    listing = replace(
        listing, reading=(*listing.reading, *(line.split(". ")[0].rstrip(".") + "." for line in reading))
    )
    return _with_the_rest(listing, root, tree, places, classed, {rows.table.path for rows, _ in read})


def _finder(folder: Path, root: Path, layout: Layout) -> Finder:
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


def _part_of(names: Sequence[str], layout: Layout) -> str | None:
    return next(filter(None, map(layout.part_of, names)), None)


def _is_aside(path: Path, error: InputError) -> bool:
    return path.suffix.lower() == ".txt" or isinstance(error, NoLabels)


def _read_all(
    candidates: list[tuple[Path, str | None]], root: Path, layout: Layout
) -> tuple[list[tuple[Rows, str | None]], list[tuple[Path, InputError]]]:
    """Read the tables that label images, the training part's first. Also return why others do not."""
    finder_of: Callable[[Path], Finder] = cache(lambda folder: _finder(folder, root, layout))
    read: list[tuple[Rows, str | None]] = []
    passed: list[tuple[Path, InputError]] = []
    for path, part in sorted(candidates, key=lambda found: ("train", None, "val", "test").index(found[1])):
        finder = finder_of(path.parent)
        try:
            table = open_table(path, finder, layout)
        except InputError as error:
            if part and path.suffix.lower() != ".txt":
                raise
            passed.append((path, error))
            continue
        try:
            rows = read_rows(table, finder, _for_table(table, layout, read[0][0] if read else None), part)
            values = set(rows.labels.values)
            if part == "test" and len(values) == 1 and re.fullmatch(r"-?[01](\.0)?", min(values)):
                raise NoLabels(f"{path} has {min(values)} in the place of every label.")
            read.append((rows, part))
        except NoLabels as error:
            passed.append((path, error))
    return read, passed


def _for_table(table: Table, layout: Layout, first: Rows | None) -> Layout:
    """Hold each table to the first one's labels, so that a test table without them takes no other column."""
    label = layout.columns.label
    if first and first.table.has_header and table.has_header and label is None:
        titles = [first.table.header[column] for column in first.labels.columns]
        if all(table.find([title]) is None for title in titles) and table.find(LABEL_TITLES) is None:
            raise NoLabels(f"{table.path} has no column {titles[0]!r}.")
        if len(titles) == 1 and table.find(titles) is not None:
            label = titles[0]
    for title in filter(None, (label, layout.columns.path)):
        if table.find([title]) is None:
            try:
                table.column([title])
            except InputError as error:
                raise NoLabels(str(error)) from None
    return replace(layout, columns=replace(layout.columns, label=label))


def _with_parts(read: list[tuple[Rows, str | None]], root: Path, places: Places, mixed: bool) -> list[Rows]:
    """Give each row the part of its split column, or else of its table, or else of its image's folder."""
    if any(part == "train" for _, part in read):  # A table of everything may stand beside those of the parts.
        read = [(rows, part) for rows, part in read if part]
    # So may one of the training and validation images together.
    single = [
        (rows, part)
        for rows, part in read
        if not re.search(r"train.?val", rows.table.path.stem, re.IGNORECASE)
    ]
    if any(part == "train" for _, part in single):
        read = single
    _check_agreement(read)
    by_folder = {os.path.join(root, *route): part for route, (part, _) in places.items()}  # noqa: PTH118
    by_table = {path: part for rows, part in read if part for path in rows.paths}
    parts = [
        [
            own or part or by_table.get(path) or by_folder.get(path)
            for path, own in zip(rows.paths, rows.parts, strict=True)
        ]
        for rows, part in read
    ]
    held_out = any(part in ("val", "test") for own in parts for part in own)
    rest = "train" if held_out or mixed else None
    return [
        replace(rows, parts=[(part or rest) if rest else None for part in own])
        for (rows, _), own in zip(read, parts, strict=True)
    ]


def _check_agreement(read: list[tuple[Rows, str | None]]) -> None:
    seen: dict[tuple[str, str | None], tuple[Rows, str]] = {}
    for rows, part in read:
        for path, label in zip(rows.paths, rows.labels.values, strict=True):
            first, other = seen.setdefault((path, part), (rows, label))
            if path and first is not rows and other != label:
                raise Ambiguous(
                    f"Two tables label {path}, one as {other!r} and one as {label!r}.",
                    {setting("path", one.table.path): "this table alone" for one in (first, rows)},
                )


def _with_the_rest(
    listing: Listing,
    root: Path,
    tree: Tree,
    places: Places,
    classed: set[str | None],
    tables: set[Path],
) -> Listing | None:
    """Add the parts that have class folders and no table, and name what is then still without a label."""
    prefix = root.relative_to(listing.root).parts
    names = {"/".join((*prefix, *route)): route for route in tree.images}
    covered = {places[names[item.name]][0] for item in listing.items if item.name in names}
    listed = {item.name for item in listing.items}
    added, left_out = [], []
    for name, route in names.items():
        part, label = places[route]
        if name in listed:
            continue
        if any(map(NOT_PICTURES.search, route[:-1])):
            left_out.append((name, "masks or thumbnails"))
        elif label and part and part in classed - covered:
            added.append(Item(root.joinpath(*route), name, composed(label), part))
        else:
            left_out.append((name, "no label in a table" + (f", in the {part} part" if part else "")))
    reading = list(listing.reading)
    if added:
        folders, labels = {item.label for item in added}, {item.label for item in listing.items}
        if not folders & labels:
            return None  # The tables call the classes by other names, so they cannot test them.
        reading.insert(
            0, f"Class folders give the labels of the part {some(item.part or '' for item in added)}."
        )
    others = ["/".join((*prefix, *route)) for route in tree.ignored if root.joinpath(*route) not in tables]
    return replace(
        listing,
        items=in_order([*listing.items, *added]),
        ignored=tuple(sorted([*listing.ignored, *others])),
        reading=tuple(reading),
        left_out=tuple(left_out),
    )
