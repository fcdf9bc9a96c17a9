"""The label tables in a folder of images, and any class folders beside them, to one listing with parts."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path

from bovw.data.folders.walking import Route, Tree
from bovw.data.layout import (
    Ambiguous,
    Columns,
    Item,
    Layout,
    Listing,
    composed,
    is_filler,
    setting,
    some,
    words,
)
from bovw.data.tables.columns import LABEL_TITLES
from bovw.data.tables.label_tables import Rows, finder_for, in_order, listing_of, open_table, read_rows
from bovw.data.tables.locating import NOT_PICTURES, RIVAL, NoLabels, shared_depth
from bovw.data.tables.table import SUFFIXES, Table
from bovw.errors import InputError

#: A folder with more tables has one for each image, as for boxes or captions.
MAX_TABLES = 20
_NOT_LABELS = re.compile(r"^[.~]|submission|readme|licen[cs]e", re.IGNORECASE)
_UNION = re.compile(r"train.?val", re.IGNORECASE)
_INSTALMENT = re.compile("part|batch|chunk|images", re.IGNORECASE)

#: An image's part and class, by its folders.
Place = tuple[str | None, str | None]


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
        if not asked and not any(map(self._needs_table, self._places)):
            for path in self._candidates:
                self._check_against_folders(path)
            return None
        tables, passed = self._read_all()
        if not tables:
            for path, error in passed.items():
                if asked or not (self._classed or isinstance(error, NoLabels) or _is_text(path)):
                    raise error
        if not tables and asked:
            raise InputError(f"dataset.columns and dataset.images need a label table, and {root} has none.")
        if not asked and not any(self._needs_table(path) for rows in tables for path in rows.paths):
            return None
        if (listing := self._join(tables)) is None:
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
            tabled = self._join(tables) if tables else None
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
    def _top(self) -> int:
        """How many folders wrap all the images."""
        return shared_depth([route[:-1] for route in self.tree.images])

    @cached_property
    def _places(self) -> dict[str, Place]:
        """The place of each image, by its whole path."""
        root, images = self.root, self.tree.images
        place = cache(lambda folders: _place(folders[self._top :], self.layout))
        return {os.path.join(root, *route): place(route[:-1]) for route in images}  # noqa: PTH118  Path is slow.

    @cached_property
    def _classed(self) -> set[str | None]:
        """The parts in which most images lie in class folders. None stands for the images in no part."""
        counts: dict[str | None, Counter[str | None]] = defaultdict(Counter)
        for (part, label), count in Counter(self._places.values()).items():
            # scans_part_1 and scans_part_2 are not two classes.
            counts[part][" ".join(words(label)) if label and _INSTALMENT.search(label) else label] += count
        classed = {part for part, labels in counts.items() if 2 * labels[None] < labels.total()}
        varied = {part for part in classed if len(counts[part].keys() - {None}) > 1}
        if None not in varied or 4 * counts[None].total() < len(self._places):
            classed.discard(None)  # They are a few stray folders beside the parts.
        return classed if classed & varied else set()

    def _needs_table(self, path: str) -> bool:
        """With class folders, only a part that lacks them does."""
        part = self._places.get(path, (None, None))[0]
        return not self._classed or (part is not None and self._classed.isdisjoint((part, None)))

    @cached_property
    def _candidates(self) -> dict[Path, str | None]:
        """The files that may be label tables, each with its part, those of the training part first."""
        per_folder = Counter(route[:-1] for route in self.routes)
        classes = {label for part, label in self._places.values() if part in self._classed}
        found = {}
        for route in self.routes:
            names = (*route[self._top : -1], route[-1])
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

    def _join(self, tables: list[Rows]) -> Listing | None:
        """Return None if the tables and the class folders beside them have no class in common."""
        # Beside train.txt, pass over all.txt and trainval.txt.
        single = [rows for rows in tables if rows.part and not _UNION.search(rows.table.path.stem)]
        used = single if any(rows.part == "train" for rows in single) else tables
        _check_agreement(used)
        listing = listing_of(self._with_parts(used), self.root, self.layout, whole=True)
        listed = {str(item.path) for item in listing.items}
        covered = {self._places[path][0] for path in listed & self._places.keys()}
        added, left_out = [], []
        for path, (part, label) in self._places.items():
            if path not in listed:
                name = Path(path).relative_to(listing.root).as_posix()
                if label and part and part in self._classed - covered:
                    added.append(Item(Path(path), name, composed(label), part))
                else:
                    where = f", in the {part} part" if part else ""
                    left_out.append((name, f"no label in a table{where}"))
        reading = list(listing.reading)
        if added:
            if {item.label for item in added}.isdisjoint(item.label for item in listing.items):
                return None
            reading.insert(0, f"Class folders label the part {some(item.part or '' for item in added)}.")
        if unused := {rows.table.path for rows in tables} - {rows.table.path for rows in used}:
            reading.append(f"The parts' own tables are used, and not {some(path.name for path in unused)}.")
        items = in_order([*listing.items, *added])
        return replace(listing, items=items, reading=tuple(reading), left_out=tuple(left_out))

    def _with_parts(self, tables: list[Rows]) -> list[Rows]:
        """Give each row the part of its split column, or else of a table, or else of its image's folder."""
        # Among class folders, one called train is no part.
        known = {} if None in self._classed else {path: part for path, (part, _) in self._places.items()}
        known |= {path: rows.part for rows in tables if rows.part for path in rows.paths}
        parts = [
            [own or rows.part or known.get(path) for path, own in zip(rows.paths, rows.parts, strict=True)]
            for rows in tables
        ]
        is_split = not self._classed.union(*parts).isdisjoint(("val", "test"))
        return [
            replace(rows, parts=[(part or "train") if is_split else None for part in own])
            for rows, own in zip(tables, parts, strict=True)
        ]

    def _check_against_folders(self, path: Path) -> None:
        """Folders may hold patients or batches. Ask if a column of labels sorts most images otherwise."""
        try:
            table = self._table(path)
            title = table.header[table.column(LABEL_TITLES)]
            rows = self._rows(path, None)
        except InputError:
            return
        labels, places = dict(zip(rows.paths, rows.labels.values, strict=True)), self._places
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


def _check_agreement(tables: list[Rows]) -> None:
    seen: dict[tuple[str, str | None], tuple[Rows, str]] = {}
    for rows in tables:
        for path, label in zip(rows.paths, rows.labels.values, strict=True):
            first, other = seen.setdefault((path, rows.part), (rows, label))
            if path and first is not rows and other != label:
                raise Ambiguous(
                    f"Two tables label {path}, one as {other!r} and one as {label!r}.",
                    {setting("path", one.table.path): "this table alone" for one in (first, rows)},
                )


def _place(folders: Route, layout: Layout) -> Place:
    parts = list(map(layout.part_of, folders))
    start = next((index + 1 for index, part in enumerate(parts) if part), 0)
    part_folder = folders[start - 1 : start]
    # The classes lie inside the parts, or else the parts inside the classes.
    names = [*folders[start:], *folders[:start]]
    labels = [n for n in names if not (n in part_folder or is_filler(n) or NOT_PICTURES.search(n))]
    return parts[start - 1] if start else None, labels[0] if labels else None
