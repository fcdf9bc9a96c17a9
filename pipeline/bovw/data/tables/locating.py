"""From a table's cells to image files: paths, bare ids, and the addresses of another machine."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path
from urllib.parse import parse_qsl, unquote

from bovw.data.folders.masks import find_masks
from bovw.data.folders.walking import IMAGE_SUFFIXES, Route, walk
from bovw.data.layout import Ambiguous, Layout, composed, setting
from bovw.data.tables.table import Table
from bovw.errors import InputError

#: A second reading that explains this share of what the best one does is as good.
RIVAL = 0.9
NOT_PICTURES = re.compile(r"mask|segmentation|thumb|ground.?truth|(^|[\W_])(gt|seg)($|[\W_])", re.IGNORECASE)
_IMAGE_FOLDER = re.compile("image|img", re.IGNORECASE)
# Labelling tools put a hash or a UUID before the name of an uploaded file.
_HASH = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}[-_]+|[0-9a-f]{8}-")
_part_of = cache(Layout().part_of)

# The end of a path that a cell shares with some files, the row's part, and the cell's suffix.
Key = tuple[Route, str | None, str]


class NoLabels(InputError):
    """The table does not label images. In a folder, it may be there for another purpose."""


class Finder:
    """The images under a folder, by the ends of their paths. The folder is walked only if that is needed."""

    def __init__(self, folder: Path, *, is_given: bool = False) -> None:
        self.folder, self.is_given = folder, is_given
        self._indexes: dict[int, dict[Route, list[Route]]] = {}

    @cached_property
    def routes(self) -> list[Route]:
        routes = walk(self.folder).images
        if routes or self.is_given or not os.access(self.folder.parent, os.R_OK):
            return routes
        # A table may have a folder to itself, beside those of the images.
        beside = sorted(
            other
            for other in self.folder.parent.iterdir()
            if (_IMAGE_FOLDER.search(other.name) or _part_of(other.name)) and os.path.isdir(other)  # noqa: PTH112
        )
        return [("..", other.name, *route) for other in beside for route in walk(other).images]

    @cached_property
    def masks(self) -> Collection[Route]:
        return find_masks(self.folder, self.routes)

    def path(self, cell: str) -> str:
        """Return the file that the cell names as it stands."""
        path = os.path.normpath(os.path.join(self.folder, cell.replace("\\", "/")))  # noqa: PTH118  Path is slow.
        if path.isascii():
            return path
        # macOS stores an accent apart from its letter, and a keyboard types them as one.
        spellings = [path, composed(path), unicodedata.normalize("NFD", path)]
        return next(filter(os.path.exists, spellings), path)

    def finds(self, cell: str) -> bool:
        return os.path.isfile(self.path(cell)) or bool(self.search(cell)[1])  # noqa: PTH113

    def search(self, cell: str, label: str = "") -> tuple[Route, list[Route]]:
        """Return the longest end of the cell that some files' paths have, and those files."""
        for spelling in _spellings(cell):
            key = _key(spelling)
            depth = 0
            while depth < len(key) and key[-depth - 1 :] in self._index(depth + 1):
                depth += 1
            if depth == 0:
                continue
            end = key[-depth:]
            # Each class's folder may number its images from 1.
            if len(self._index(depth)[end]) > 1 and (_loose(label), *end) in self._index(depth + 1):
                end = (_loose(label), *end)
            return end, self._index(len(end))[end]
        return (), []

    @cached_property
    def _keys(self) -> list[Route]:
        return list(map(_key, self.routes))

    def _index(self, depth: int) -> dict[Route, list[Route]]:
        if depth not in self._indexes:
            index = self._indexes[depth] = {}
            for key, route in zip(self._keys, self.routes, strict=True):
                index.setdefault(key[-depth:], []).append(route)
        return self._indexes[depth]


def locate(table: Table, finder: Finder, rows: Sequence[tuple[str, str, str | None]]) -> list[str]:
    """Return each row's file. One that is not found keeps a path, so that the audit reports it.

    A row is a cell, a label and a part. The last two tell files of one name apart.
    """
    cells = [cell for cell, _, _ in rows]
    paths = list(map(finder.path, cells))
    if any(map(os.path.isfile, paths)):
        return paths
    searches = [finder.search(cell, label) for cell, label, _ in rows]
    found = sum(bool(routes) for _, routes in searches)
    if not found:
        raise NoLabels(
            f"None of the images in {table.path} exists, for example {cells[0][:200]!r}: nothing under "
            f"{finder.folder} has that name. Give their folder as dataset.images=FOLDER."
        )
    if 2 * found < len(cells) and not finder.is_given:
        raise NoLabels(
            f"Only {found} of the {len(cells)} images in {table.path} lie under {finder.folder}. Give their "
            f"folder as dataset.images=FOLDER, or go on with these: {setting('images', str(finder.folder))}"
        )
    wanted = [(end, part, _suffix(cell)) for (end, _), (cell, _, part) in zip(searches, rows, strict=True)]
    distinct = {key: routes for key, (_, routes) in zip(wanted, searches, strict=True) if routes}
    chosen = _choose(table, {key: _likeliest(finder, routes, *key[1:]) for key, routes in distinct.items()})
    # A file belongs to the cell that spells most of its path: test/1.jpg is not train/1.jpg.
    owners: dict[Route, int] = {}
    for row in sorted(range(len(cells)), key=lambda row: -len(wanted[row][0])):
        if (route := chosen.get(wanted[row])) is None:
            continue
        owner = owners.setdefault(route, row)
        if len(wanted[owner][0]) > len(wanted[row][0]):
            continue
        if cells[owner] != cells[row] and rows[owner][1] != rows[row][1]:
            raise InputError(
                f"In {table.path}, {cells[owner]!r} and {cells[row]!r} have different labels, but only one "
                f"file fits them: {'/'.join(route)}. Write each path from the table's own folder."
            )
        paths[row] = os.path.normpath(os.path.join(finder.folder, *route))  # noqa: PTH118
    return paths


def shared_depth(routes: Sequence[Route]) -> int:
    """Count the names with which all the routes start."""
    pairs = zip(min(routes, default=()), max(routes, default=()), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _likeliest(finder: Finder, routes: list[Route], part: str | None, suffix: str) -> list[Route]:
    """Of files with one name, prefer those of the row's part, with the cell's suffix, and the highest."""
    if len(routes) > 1 and part:
        routes = [route for route in routes if part in map(_part_of, route[:-1])] or routes
    if len(routes) > 1:
        routes = [route for route in routes if not any(map(NOT_PICTURES.search, route[:-1]))] or routes
        routes = [route for route in routes if _suffix(route[-1]) == suffix] or routes
    if len(routes) > 1:
        routes = [route for route in routes if route not in finder.masks] or routes
        highest = shared_depth([route[:-1] for route in routes]) + 1
        routes = [route for route in routes if len(route) == highest] or routes
    return routes


def _choose(table: Table, options: dict[Key, list[Route]]) -> dict[Key, Route]:
    """Where a name is in several folders, take the one folder that has nearly all the names."""
    while doubtful := next((routes for routes in options.values() if len(routes) > 1), None):
        depth = shared_depth(doubtful) + 1
        counts = Counter(folder for own in options.values() for folder in {route[:depth] for route in own})
        folders = sorted({route[:depth] for route in doubtful if len(route) > depth})
        full = [folder for folder in folders if counts[folder] >= RIVAL * len(options)]
        if len(full) != 1:
            problem = f"A row of {table.path} could mean {'/'.join(doubtful[0])} or {'/'.join(doubtful[1])}."
            if len(folders) < 2:
                raise InputError(f"{problem} Write each path in full, with its suffix.")
            offered = {"/".join(folder): counts[folder] for folder in (full or folders)[:10]}
            raise Ambiguous(problem, {setting("images", f): f"has {n:,} of them" for f, n in offered.items()})
        inside = {key: [r for r in routes if r[:depth] == full[0]] for key, routes in options.items()}
        options = {key: routes for key, routes in inside.items() if routes}
    return {key: routes[0] for key, routes in options.items()}


def _spellings(cell: str) -> Iterator[list[str]]:
    """Yield the cell's folders and name: as an address, as it stands, and without a hash before the name."""
    texts = [cell]
    if "?" in cell or "%" in cell:
        address, _, query = cell.partition("?")
        named = [value for _, value in parse_qsl(query) if _suffix(value)]
        texts.insert(0, named[0] if named else unquote(address))
    routes = [text.replace("\\", "/").split("/") for text in texts]
    yield from routes
    for *folders, name in routes:
        if prefix := _HASH.match(name):
            yield [*folders, name[prefix.end() :]]


def _suffix(name: str) -> str:
    suffix = name[name.rfind(".") :].lower()
    return suffix if suffix in IMAGE_SUFFIXES else ""


def _key(route: Sequence[str]) -> Route:
    name = route[-1]
    stem = _loose(name[: len(name) - len(_suffix(name))]).removesuffix(".ome")
    # A spreadsheet drops an id's leading zeros, and pandas may add ".0".
    if stem.removesuffix(".0").isdigit():
        stem = stem.removesuffix(".0").lstrip("0") or "0"
    return (*map(_loose, route[:-1]), stem)


def _loose(name: str) -> str:
    return (name if name.isascii() else composed(name)).lower().replace(" ", "_")
