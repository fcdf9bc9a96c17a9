"""Data sets that tables label: one table, or a folder with a table for each part."""

import os
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from bovw.data.folders.walking import Route, Tree, walk
from bovw.data.layout import Ambiguous, Columns, Layout, Listing, setting, some
from bovw.data.tables.columns import LABEL_TITLES
from bovw.data.tables.locating import RIVAL, Finder, NoLabels
from bovw.data.tables.places import Places, places_of
from bovw.data.tables.table import SUFFIXES, Table
from bovw.data.tables.table_parts import PartRows, join_parts
from bovw.data.tables.table_rows import listing_of, open_table, read_rows
from bovw.data.unpacking.arrays import list_arrays
from bovw.errors import InputError

TABLE_SUFFIXES = (*SUFFIXES, ".npz")
#: A folder with more tables has one for each image, as for boxes or captions.
MAX_TABLES = 20
_NOT_LABELS = re.compile(r"^[.~]|submission|readme|licen[cs]e", re.IGNORECASE)


def list_table(path: Path, layout: Layout, unpack_dir: Path) -> Listing:
    """List the images that a table labels. Those of a .npz file are written out under `unpack_dir`."""
    if path.suffix.lower() == ".npz":
        return list_arrays(path, layout, unpack_dir)
    finder = finder_for(path.parent, layout, path.parent)
    rows = read_rows(open_table(path, finder, layout), finder, layout, layout.part_of(path.stem))
    return listing_of([rows], path.parent, layout)


def list_tables_in(root: Path, layout: Layout, tree: Tree | None = None) -> Listing | None:
    """List a folder by the tables in it, or return None if its classes are folders, or no table has labels.

    `tree` is `walk(root)`, if the caller has it.
    """
    tree = tree or walk(root)
    asked = layout.columns != Columns() or layout.images is not None
    routes = [route for route in tree.ignored if route[-1].lower().endswith(SUFFIXES)]
    if not asked and (not routes or layout.level is not None or layout.pattern is not None):
        return None
    places = places_of(root, tree.images, layout)
    candidates = _candidates(root, routes, places, layout)
    finder_of = cache(partial(finder_for, root, layout))
    if not (asked or any(map(places.needs_table, places.of))):
        _check_against_folders(candidates, finder_of, places, layout)
        return None
    tables, passed = _read_all(candidates, finder_of, layout)
    if not tables:
        for path, error in passed.items():
            if asked or not (places.classed or isinstance(error, NoLabels) or _is_text(path)):
                raise error
        if asked:
            raise InputError(
                f"dataset.columns and dataset.images are for a label table, and {root} has none."
            )
    if not (asked or any(places.needs_table(path) for rows, _ in tables for path in rows.paths)):
        return None
    if (listing := join_parts(tables, root, places, layout)) is None:
        return None
    prefix, read = root.relative_to(listing.root).parts, {rows.table.path for rows, _ in tables}
    others = ["/".join(prefix + route) for route in tree.ignored if root.joinpath(*route) not in read]
    reasons = [
        str(error).replace(f"{root}{os.sep}", "") for path, error in passed.items() if not _is_text(path)
    ]
    return replace(
        listing,
        ignored=tuple(sorted([*listing.ignored, *others])),
        reading=(
            *listing.reading,
            *(f"Not used: {reason.split('. ')[0].rstrip('.')}." for reason in reasons),
        ),
    )


def with_table_columns(listing: Listing, layout: Layout, tree: Tree) -> Listing:
    """Give the images of class folders the groups of tables beside them, and any parts that they lack."""
    routes = [route for route in tree.ignored if route[-1].lower().endswith(SUFFIXES)]
    if not routes:
        return listing
    root = listing.root
    places = places_of(root, tree.images, layout)
    try:
        candidates = _candidates(root, routes, places, layout)
        tables, _ = _read_all(candidates, cache(partial(finder_for, root, layout)), layout)
        tabled = join_parts(tables, root, places, layout) if tables else None
    except InputError:  # The folders label the images, so a table that cannot be read is only a file.
        return listing
    rows = {item.path: item for item in tabled.items} if tabled else {}
    pairs = [(item, rows.get(item.path)) for item in listing.items]
    grouped = any(row and row.group for _, row in pairs) and not any(item.group for item in listing.items)
    parted = all(row and row.part and not item.part for item, row in pairs)
    if not (tabled and (grouped or parted)):
        return listing
    items = [
        replace(item, group=row.group if grouped else item.group, part=row.part if parted else item.part)
        if row
        else item
        for item, row in pairs
    ]
    used = sorted(rows.table.path.relative_to(root).as_posix() for rows, _ in tables)
    what = " and ".join(name for name, taken in (("groups", grouped), ("parts", parted)) if taken)
    return replace(
        listing,
        items=tuple(items),
        ignored=tuple(name for name in listing.ignored if name not in used),
        reading=(*listing.reading, f"The {what} come from {some(used)}."),
        notes=(*listing.notes, *tabled.notes),
    )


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


def _candidates(root: Path, routes: list[Route], places: Places, layout: Layout) -> dict[Path, str | None]:
    """Return the files that may be label tables, each with its part, those of the training part first."""
    crowds = Counter(route[:-1] for route in routes)
    classes = {label for part, label in places.of.values() if part in places.classed}
    found = {}
    for route in sorted(routes):
        names = (*route[places.top : -1], route[-1])
        if (
            crowds[route[:-1]] <= MAX_TABLES
            and not _NOT_LABELS.search(route[-1])
            and classes.isdisjoint(names)
        ):
            found[root.joinpath(*route)] = next(filter(None, map(layout.part_of, reversed(names))), None)
    return dict(sorted(found.items(), key=lambda entry: ("train", None, "val", "test").index(entry[1])))


def _is_text(path: Path) -> bool:
    """Such a file is more often a note than a table, so it is no fault if it cannot be read as one."""
    return path.suffix.lower() == ".txt"


def _read_all(
    candidates: dict[Path, str | None], finder_of: Callable[[Path], Finder], layout: Layout
) -> tuple[list[PartRows], dict[Path, InputError]]:
    """Read the tables that label images. Also return why the others do not."""
    tables: list[PartRows] = []
    passed: dict[Path, InputError] = {}
    for path, part in candidates.items():
        finder = finder_of(path.parent)
        try:
            table = open_table(path, finder, layout)
        except InputError as error:
            if part and not _is_text(path):
                raise
            passed[path] = error
            continue
        try:
            rows = read_rows(table, finder, _for_table(table, part, layout, tables), part)
            values = set(rows.labels.values)
            if part == "test" and len(values) == 1 and re.fullmatch(r"-?[01](\.0)?", min(values)):
                raise NoLabels(f"{path} has {min(values)} in the place of every label.")
            tables.append((rows, part))
        except NoLabels as error:
            passed[path] = error
    return tables, passed


def _for_table(table: Table, part: str | None, layout: Layout, earlier: list[PartRows]) -> Layout:
    """Hold later parts to the first one's labels, so that a test table without them takes no other column."""
    label = layout.columns.label
    if (
        label is None
        and earlier
        and earlier[0][1] != part
        and earlier[0][0].table.has_header
        and table.has_header
    ):
        first = earlier[0][0]
        titles = [first.table.header[column] for column in first.labels.columns]
        if table.find([*titles, *LABEL_TITLES]) is None:
            raise NoLabels(f"{table.path} has no column {titles[0]!r}.")
        if len(titles) == 1 and table.find(titles) is not None:
            label = titles[0]
    for title in filter(None, (label, layout.columns.path)):
        try:
            table.column([title])
        except InputError as error:
            raise NoLabels(str(error)) from None
    return replace(layout, columns=replace(layout.columns, label=label))


def _check_against_folders(
    candidates: dict[Path, str | None], finder_of: Callable[[Path], Finder], places: Places, layout: Layout
) -> None:
    """Folders may hold patients or batches. Ask if a column of labels sorts most images in another way."""
    for path, part in candidates.items():
        pairs: Counter[tuple[str | None, str]] = Counter()
        with suppress(InputError):
            table = open_table(path, finder_of(path.parent), layout)
            title = table.header[table.column(LABEL_TITLES)]
            rows = read_rows(table, finder_of(path.parent), layout, part)
            labels = dict(zip(rows.paths, rows.labels.values, strict=True))
            pairs.update((places.of[own][1], labels[own]) for own in labels.keys() & places.of.keys())
        # The images that agree, if each folder stands for one label.
        agreeing, folders, names = 0, set(), set()
        for (folder, label), count in pairs.most_common():
            if folder not in folders and label not in names:
                agreeing += count
                folders.add(folder)
                names.add(label)
        if 2 * pairs.total() > len(places.of) and agreeing < RIVAL * pairs.total():
            raise Ambiguous(
                f"{path} gives the images other classes than their folders do.",
                {
                    setting("columns.label", title): f"the table: {some(label for _, label in pairs)}",
                    setting("level", 1): f"the folders: {some(folder or '' for folder, _ in pairs)}",
                },
            )
