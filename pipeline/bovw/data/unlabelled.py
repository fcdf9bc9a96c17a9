"""The images to label: files, and those in folders, archives, tables and arrays."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from bovw.data.folders.walking import walk, why_unread
from bovw.data.layout import INFERRED, Columns, Layout
from bovw.data.listing import require_images
from bovw.data.tables.columns import path_column
from bovw.data.tables.label_tables import TABLE_SUFFIXES, finder_for, list_table, open_table
from bovw.data.tables.locating import locate
from bovw.data.unpacking.archives import is_archive, unpack


@dataclass(frozen=True, slots=True)
class Input:
    path: Path
    #: What the user knows it by: its path, or that of its archive followed by its name in there.
    shown: str
    #: Why it cannot be read, where its name tells.
    error: str | None = None


def inputs(paths: Iterable[Path], unpack_dir: Path, layout: Layout = INFERRED) -> list[Input]:
    """Replace each folder, archive and table by its images. Any other path stays, for its reader to judge."""
    found: list[Input] = []
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112  Path.is_dir raises on a name that is too long.
            found += _in_folder(path, path)
        elif is_archive(path):
            found += _in_folder(unpack(path, unpack_dir, layout.name_encoding), path)
        elif is_table(path):
            found += _in_table(path, layout, unpack_dir)
        else:
            found.append(Input(path, str(path), why_unread(path.name) if os.path.isfile(path) else None))  # noqa: PTH113
    return found


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES and os.path.isfile(path)  # noqa: PTH113


def _in_table(path: Path, layout: Layout, unpack_dir: Path) -> list[Input]:
    """The images of a table's rows, in their order. It needs no labels."""
    if path.suffix.lower() == ".npz":
        items = list_table(path.absolute(), layout, unpack_dir).items
        return [Input(item.path, str(path / item.name)) for item in items]
    finder = finder_for(path.parent, layout, path.parent)
    table = open_table(path, finder, replace(layout, columns=Columns(layout.columns.path)))
    cells = list(filter(None, table.cells(path_column(table, finder, layout.columns.path))))
    part = layout.part_of(path.stem)
    files = locate(table, finder, [(cell, "", part) for cell in cells])
    return [Input(Path(file), file) for file in files]


def _in_folder(root: Path, shown: Path) -> list[Input]:
    tree = walk(root)
    require_images(tree, shown)
    reasons = dict.fromkeys(tree.images) | tree.unread
    return [Input(root.joinpath(*own), str(shown.joinpath(*own)), reasons[own]) for own in sorted(reasons)]
