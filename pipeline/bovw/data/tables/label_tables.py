"""Data sets that tables label: one table, or a folder with a table for each part."""

import os
import re
from collections import Counter
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path

from bovw.data.folders.walking import Tree
from bovw.data.layout import Ambiguous, Columns, Layout, Listing, setting, some
from bovw.data.tables.columns import LABEL_TITLES
from bovw.data.tables.locating import RIVAL, Finder, NoLabels
from bovw.data.tables.places import Places, places_of
from bovw.data.tables.table import SUFFIXES, Table
from bovw.data.tables.table_parts import join_parts
from bovw.data.tables.table_rows import Rows, listing_of, open_table, read_rows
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


class FolderTables:
    """The tables in a folder of images. Each is opened when it is first needed, and once."""

    def __init__(self, root: Path, tree: Tree, layout: Layout) -> None:
        self.root, self.tree, self.layout = root, tree, layout
        self.routes = sorted(route for route in tree.ignored if route[-1].lower().endswith(SUFFIXES))
        self._finder = cache(partial(finder_for, root, layout))
        self._table = cache(lambda path: open_table(path, self._finder(path.parent), layout))
        self._rows = cache(self._read_rows)

    def listing(self) -> Listing | None:
        """List the folder by its tables. Return None if its classes are folders, or no table has labels."""
        root, layout = self.root, self.layout
        asked = layout.columns != Columns() or layout.images is not None
        if not asked and (not self.routes or layout.level is not None or layout.pattern is not None):
            return None
        places = self._places
        if not asked and not any(map(places.needs_table, places.of)):
            for path in self._candidates:
                self._check_against_folders(path)
            return None
        tables, passed = self._read_all()
        if not tables:
            for path, error in passed.items():
                if asked or not (places.classed or isinstance(error, NoLabels) or _is_text(path)):
                    raise error
        if not tables and asked:
            raise InputError(f"dataset.columns and dataset.images need a label table, and {root} has none.")
        if not asked and not any(places.needs_table(path) for rows in tables for path in rows.paths):
            return None
        if (listing := join_parts(tables, root, places, layout)) is None:
            return None
        prefix, read = root.relative_to(listing.root).parts, {rows.table.path for rows in tables}
        others = ["/".join(prefix + own) for own in self.tree.ignored if root.joinpath(*own) not in read]
        reading = list(listing.reading)
        for path, error in passed.items():
            if not _is_text(path):
                first_sentence = str(error).replace(f"{root}{os.sep}", "").split(". ")[0]
                reading.append(f"Not used: {first_sentence.rstrip('.')}.")
        return replace(listing, ignored=tuple(sorted([*listing.ignored, *others])), reading=tuple(reading))

    def add_columns(self, listing: Listing) -> Listing:
        """Give the images of class folders the tables' groups, and any parts that they lack."""
        try:
            tables = self._read_all()[0] if self.routes else []
            tabled = join_parts(tables, self.root, self._places, self.layout) if tables else None
        except InputError:  # The folders label the images, so a table that cannot be read is only a file.
            return listing
        if tabled is None:
            return listing
        by_path = {item.path: item for item in tabled.items}
        pairs = [(item, by_path.get(item.path, item)) for item in listing.items]
        taken = []
        if any(row.group for _, row in pairs) and not any(item.group for item in listing.items):
            taken.append("group")
        if all(row.part and not item.part for item, row in pairs):
            taken.append("part")
        if not taken:
            return listing
        used = [rows.table.path.relative_to(self.root).as_posix() for rows in tables]
        what = " and ".join(f"{key}s" for key in taken)
        return replace(
            listing,
            items=tuple(replace(item, **{key: getattr(row, key) for key in taken}) for item, row in pairs),
            ignored=tuple(name for name in listing.ignored if name not in used),
            reading=(*listing.reading, f"The {what} come from {some(used)}."),
            notes=(*listing.notes, *tabled.notes),
        )

    @cached_property
    def _places(self) -> Places:
        return places_of(self.root, self.tree.images, self.layout)

    @cached_property
    def _candidates(self) -> dict[Path, str | None]:
        """The files that may be label tables, each with its part, those of the training part first."""
        per_folder = Counter(route[:-1] for route in self.routes)
        classes = {label for part, label in self._places.of.values() if part in self._places.classed}
        found = {}
        for route in self.routes:
            names = (*route[self._places.top : -1], route[-1])
            if per_folder[route[:-1]] > MAX_TABLES or _NOT_LABELS.search(route[-1]) or classes & set(names):
                continue
            parts = filter(None, map(self.layout.part_of, reversed(names)))
            found[self.root.joinpath(*route)] = next(parts, None)
        return dict(sorted(found.items(), key=lambda entry: ("train", None, "val", "test").index(entry[1])))

    def _read_rows(self, path: Path, label: str | None) -> Rows:
        layout = replace(self.layout, columns=replace(self.layout.columns, label=label))
        return read_rows(self._table(path), self._finder(path.parent), layout, self._candidates[path])

    def _read_all(self) -> tuple[list[Rows], dict[Path, InputError]]:
        """Read the tables that label images. Also return why the others do not."""
        tables: list[Rows] = []
        passed: dict[Path, InputError] = {}
        for path, part in self._candidates.items():
            self._finder(path.parent)  # A wrong dataset.images is no fault of the table.
            try:
                table = self._table(path)
            except InputError as error:
                if part and not _is_text(path):
                    raise
                passed[path] = error
                continue
            try:
                first = tables[0] if tables and tables[0].part != part else None
                rows = self._rows(path, _label_title(table, self.layout.columns, first))
                values = set(rows.labels.values)
                if part == "test" and len(values) == 1 and re.fullmatch(r"-?[01](\.0)?", min(values)):
                    raise NoLabels(f"{path} has {min(values)} in the place of every label.")
                tables.append(rows)
            except NoLabels as error:
                passed[path] = error
        return tables, passed

    def _check_against_folders(self, path: Path) -> None:
        """Folders may hold patients or batches. Ask if a column of labels sorts most images otherwise."""
        try:
            table = self._table(path)
            title = table.header[table.column(LABEL_TITLES)]
            rows = self._rows(path, None)
        except InputError:
            return
        labels, places = dict(zip(rows.paths, rows.labels.values, strict=True)), self._places.of
        pairs = Counter((places[own][1], labels[own]) for own in labels.keys() & places.keys())
        # The images that agree, if each folder stands for one label.
        agreeing, folders, names = 0, set(), set()
        for (folder, label), count in pairs.most_common():
            if folder not in folders and label not in names:
                agreeing += count
                folders.add(folder)
                names.add(label)
        if 2 * pairs.total() > len(places) and agreeing < RIVAL * pairs.total():
            readings = {
                setting("columns.label", title): f"the table: {some(label for _, label in pairs)}",
                setting("level", 1): f"the folders: {some(folder or '' for folder, _ in pairs)}",
            }
            raise Ambiguous(f"{path} gives the images other classes than their folders do.", readings)


def _is_text(path: Path) -> bool:
    """Such a file is more often a note than a table, so it is no fault if it cannot be read as one."""
    return path.suffix.lower() == ".txt"


def _label_title(table: Table, given: Columns, first: Rows | None) -> str | None:
    """Hold later parts to the `first` one's labels, so that a table without them takes no other column."""
    label = given.label
    if label is None and first and first.table.has_header and table.has_header:
        titles = [first.table.header[column] for column in first.labels.columns]
        if table.find([*titles, *LABEL_TITLES]) is None:
            raise NoLabels(f"{table.path} has no column {titles[0]!r}.")
        if len(titles) == 1 and table.find(titles) is not None:
            label = titles[0]
    for title in filter(None, (label, given.path)):
        try:
            table.column([title])
        except InputError as error:
            raise NoLabels(str(error)) from None
    return label
