"""A data set as it comes (folders, an archive, a label table or arrays) to labelled files."""

import difflib
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from bovw.data.folders.class_folders import list_class_folders
from bovw.data.folders.masks import find_masks
from bovw.data.folders.walking import Tree, walk
from bovw.data.layout import INFERRED, Layout, Listing, setting, some
from bovw.data.tables.folder_tables import FolderTables
from bovw.data.tables.label_tables import TABLE_SUFFIXES, list_table
from bovw.data.unpacking.archives import ARCHIVE_SUFFIXES, is_archive, require_legible, unpack
from bovw.errors import InputError, nearest


def list_images(path: Path, unpack_dir: Path, layout: Layout = INFERRED) -> Listing:
    """List a folder, an archive (unpacked under `unpack_dir`), a label table or a file of arrays.

    What `layout` leaves open is inferred. No image is opened, but for a few that may be masks.
    """
    path = _existing(path)
    if not is_archive(path):
        _refuse(layout, ["name_encoding"], f"{path.name} is not an archive")
    if layout.pattern is not None:
        _refuse(layout, ["level", "columns", "images"], "dataset.pattern takes the labels from file names")
    if layout.level is not None:
        _refuse(layout, ["columns", "images"], "dataset.level takes the labels from the folders")
    if is_archive(path):
        listing = _list_folder(unpack(path, unpack_dir, layout.name_encoding), layout, path)
        if layout.name_encoding is None:
            require_legible(path, {item.label for item in listing.items})
    elif path.is_dir():
        listing = _list_folder(path, layout, path)
    elif path.suffix.lower() in TABLE_SUFFIXES:
        _refuse(layout, ["level", "pattern", "keep_masks"], f"{path.name} names the images and their labels")
        listing = list_table(path, layout, unpack_dir)
    else:
        raise InputError(
            f"{path} is not a data set. Give a folder with one folder of images per class, a zip or tar of "
            "it, or a table of path and label saved as CSV."
        )
    for part, names in vars(layout.parts).items():
        unlabelled = (set(names).intersection(name.split("/")) for name, _ in listing.left_out)
        if names and not any(item.part == part for item in listing.items) and not any(unlabelled):
            raise InputError(
                f"dataset.parts.{part} names {some(names)}, but {path} has no such part. "
                "Name a folder beside the other parts."
            )
    return listing


def _existing(path: Path) -> Path:
    """Return a data set's whole path, or refuse it with the nearest name that exists."""
    path = Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111  Links keep their names.
    if not os.path.exists(path):  # noqa: PTH110
        siblings = [sibling.name for sibling in path.parent.glob("*")] if path.parent.is_dir() else []
        close = difflib.get_close_matches(path.name, siblings, n=1)
        offer = nearest(path.name, close) or "Check the path."
        raise InputError(f"The data set {path} does not exist. {offer}")
    return path


def require_images(tree: Tree, shown: Path) -> None:
    """Refuse a folder without images, naming the format of any that are not read."""
    if tree.images:
        return
    if tree.unread:
        route, reason = min(tree.unread.items())
        raise InputError(
            f"{shown} holds no images that can be read, but files such as {route[-1]}: {reason}."
        )
    inner = [route for route in tree.ignored if route[-1].lower().endswith((*ARCHIVE_SUFFIXES, ".npz"))]
    remedy = f"If they are in {min(inner)[-1]}, give that file." if inner else "Check the path."
    raise InputError(f"{shown} holds no images. {remedy}")


def _refuse(layout: Layout, keys: Iterable[str], reason: str) -> None:
    for key in keys:
        if getattr(layout, key) not in (getattr(INFERRED, key), False):
            raise InputError(f"dataset.{key} has no effect: {reason}. Leave it out.")


def _list_folder(root: Path, layout: Layout, shown: Path) -> Listing:
    tree = walk(root)
    require_images(tree, shown)
    masks = {} if layout.keep_masks else find_masks(root, tree.images)
    if masks:
        emptied = {route[:end] for route in masks for end in range(1, len(route))}
        images = [route for route in tree.images if route not in masks]
        tree = replace(tree, images=images, folders=[own for own in tree.folders if own not in emptied])
    tables = FolderTables(root, tree, layout)
    listing = tables.listing() or tables.add_columns(list_class_folders(root, tree, layout, shown))
    prefix = root.relative_to(listing.root).parts
    named = {item.name for item in listing.items} if masks else set()
    hint = f"{setting('keep_masks', 'true')} keeps them"
    reasons = {route: f"{reason} ({hint})" for route, reason in masks.items()}
    left_out = [("/".join(prefix + route), reason) for route, reason in (reasons | tree.unread).items()]
    left_out = [*listing.left_out, *(entry for entry in left_out if entry[0] not in named)]
    return replace(listing, left_out=tuple(sorted(left_out)))
