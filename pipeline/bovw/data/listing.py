"""A data set as it comes (class folders, an archive of them, or a label table) to labelled files."""

import difflib
import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from bovw.data.archives import ARCHIVE_SUFFIXES, unpack
from bovw.data.folders import PARTS, Route, label_routes, walk
from bovw.data.groups import table_groups
from bovw.data.layout import INFERRED, Item, Layout, Listing
from bovw.data.table import Table, read_table
from bovw.errors import InputError, nearest

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_PATH_TITLES = ("path", "file path", "image path", "file name", "file", "image", "image name", "img")
_LABEL_TITLES = ("label", "class", "class name", "category", "labels")
_SPLIT_TITLES = ("split", "subset", "set")


def list_images(path: Path, unpack_dir: Path, layout: Layout = INFERRED) -> Listing:
    """List a folder, an archive (unpacked under `unpack_dir`) or a label table. No image is opened."""
    path = _existing(path, "The data set")
    if path.is_dir():
        return _list_folder(path, path)
    if path.name.lower().endswith(ARCHIVE_SUFFIXES):
        return _list_folder(unpack(path, unpack_dir), path)
    if path.suffix.lower() in TABLE_SUFFIXES:
        return _list_table(read_table(path, [_PATH_TITLES, _LABEL_TITLES]))
    raise InputError(
        f"{path} is not a data set. Give a folder with one folder of images per class, a zip or tar of it, "
        "or a table of path and label saved as CSV."
    )


def image_files(paths: Iterable[str | os.PathLike]) -> list[Path]:
    """Replace each folder by the images under it. Any other path stays, for its reader to judge."""
    files: list[Path] = []
    for path in map(Path, paths):
        if not os.path.isdir(path):  # noqa: PTH112  Path.is_dir raises on a name that is too long.
            files.append(path)
        elif images := walk(path).images:
            files.extend(path.joinpath(*route) for route in images)
        else:
            raise InputError(f"{path} holds no images. Give image files, or a folder that has some.")
    return files


def _existing(path: Path, what: str) -> Path:
    path = Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111  Links keep their names.
    if not os.path.exists(path):  # noqa: PTH110
        siblings = [sibling.name for sibling in path.parent.glob("*")] if path.parent.is_dir() else []
        close = difflib.get_close_matches(path.name, siblings, n=1)
        raise InputError(f"{what} {path} does not exist. {nearest(path.name, close) or 'Check the path.'}")
    return path


def _list_folder(root: Path, shown: Path) -> Listing:
    tree = walk(root)
    if not tree.images:
        raise InputError(f"{shown} holds no images. Put each class's images in a folder of its own there.")
    labelled, empty = label_routes(tree, shown)
    items = [
        Item(root.joinpath(*route), "/".join(route), _composed(label), part)
        for route, (label, part) in labelled.items()
    ]
    ignored: list[Route] = [*tree.ignored, *(route for route in tree.images if route not in labelled)]
    return Listing(root, tuple(items), tuple(sorted(map("/".join, ignored))), tuple(map(_composed, empty)))


def _list_table(table: Table) -> Listing:
    path_column, label_column = table.column(_PATH_TITLES), table.column(_LABEL_TITLES)
    split_column = table.find(_SPLIT_TITLES)
    labels = [row[label_column] for row in table.rows]
    groups, notes = table_groups(table, labels, (path_column, label_column, split_column))
    if split_column is not None and not any(row[split_column] for row in table.rows):
        split_column = None
    entries, ignored = set(), []
    for index, row in enumerate(table.rows):
        if any("\n" in row[column] for column in (path_column, label_column)):
            raise InputError(f"{table.where(index)}: a cell runs over several lines. Close its quote.")
        if not (row[path_column] and row[label_column]):
            ignored.append(row[path_column] or f"line {table.lines[index]}")
            continue
        path = _locate(table.path.parent, row[path_column])
        part = "" if split_column is None else _part(row[split_column], table.where(index))
        entries.add((path, _composed(labels[index]), part, _composed(groups[index])))
    paths = sorted({entry[0] for entry in entries})
    if not paths:
        raise InputError(f"{table.path} has no row with both a path and a label. Fill them in.")
    if not any(map(os.path.exists, paths)):
        raise InputError(
            f"None of the images in {table.path} exists, for example {paths[0]}. "
            "Write each path from the table's own folder, or in full."
        )
    # High enough that every name keeps the image's own folder.
    folders = {Path(folder) for folder in {os.path.split(path)[0] for path in paths}}
    root = Path(os.path.commonpath([table.path.parent, *(folder.parent for folder in folders)]))
    start = len(str(root).rstrip(os.sep)) + 1
    items = [
        Item(Path(path), path[start:].replace(os.sep, "/"), label, part or None, group or None)
        for path, label, part, group in entries
    ]
    items.sort(key=lambda item: (item.name.split("/"), item.label, item.part or "", item.group or ""))
    return Listing(root, tuple(items), tuple(sorted(ignored)), notes=tuple(notes))


def _locate(folder: Path, cell: str) -> str:
    path = os.path.normpath(os.path.join(folder, cell.replace("\\", "/")))  # noqa: PTH118  Path is slow here.
    if path.isascii():
        return path
    # macOS stores an accent apart from its letter, and a keyboard types them as one.
    spellings = [path, _composed(path), unicodedata.normalize("NFD", path)]
    return next(filter(os.path.exists, spellings), path)


def _part(cell: str, where: str) -> str:
    if cell.lower() not in PARTS:
        raise InputError(f"{where}: the split cannot be {cell!r}. Write train, val or test in every row.")
    return PARTS[cell.lower()]


def _composed(text: str) -> str:
    """Make text that looks the same equal: accents join their letters, and a no-break space is a space."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")
