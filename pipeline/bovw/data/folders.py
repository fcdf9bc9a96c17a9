"""Walking a folder tree, and reading classes and parts from its shape."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bovw.errors import InputError

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".pfm", ".avif", ".heic", ".heif", ".hif"),
)
PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_SYSTEM_FOLDERS = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}

# The names that lead from the root to a file or folder.
Route = tuple[str, ...]


@dataclass(frozen=True)
class Tree:
    images: list[Route] = field(default_factory=list)
    folders: list[Route] = field(default_factory=list)
    ignored: list[Route] = field(default_factory=list)


def walk(root: Path) -> Tree:
    """List everything under `root` in the order of its names, following links but not their loops."""
    tree = Tree()
    pending: list[tuple[str, Route, tuple[str, ...]]] = [(str(root), (), ())]
    while pending:
        folder, route, above = pending.pop()
        real = os.path.realpath(folder)
        if any(Path(ancestor).is_relative_to(real) for ancestor in above):
            tree.ignored.append(route)
            continue
        tree.folders.append(route)
        for entry in _entries(folder):
            inner = (*route, entry.name)
            broken = entry.is_symlink() and not os.path.exists(entry)  # noqa: PTH110  It never raises.
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                tree.ignored.append(inner)
            elif not broken and entry.is_dir():
                pending.append((entry.path, inner, (*above, real)))
            # A broken link stays, to be reported. A pipe would never finish being read.
            elif entry.name.lower().endswith(IMAGE_SUFFIXES) and (broken or entry.is_file()):
                tree.images.append(inner)
            else:
                tree.ignored.append(inner)
    tree.images.sort()
    return tree


def label_routes(tree: Tree, shown: Path) -> tuple[dict[Route, tuple[str, str | None]], list[str]]:
    """Return the class and part of each image that has a class, and the classes that have no image."""
    wrapper = _wrapper(tree.images)
    inside = {route: route[len(wrapper) :] for route in tree.images if route[: len(wrapper)] == wrapper}
    nested = [route for route in inside.values() if len(route) > 1]
    part_level = _part_level(nested, shown)
    class_level = 1 if part_level == 0 else 0
    labelled: dict[Route, tuple[str, str | None]] = {}
    for full, route in inside.items():
        if part_level is None and len(route) > 1:
            labelled[full] = route[0], None
        elif part_level is not None and len(route) > 2 and route[part_level].lower() in PARTS:
            labelled[full] = route[class_level], PARTS[route[part_level].lower()]
    if not labelled:
        raise InputError(
            f"The images in {shown} are not in class folders. Put each class's images in a folder of its "
            "own, or give a CSV with the columns path and label."
        )
    class_folders = {
        route[-1]
        for route in tree.folders
        if len(route) == len(wrapper) + class_level + 1
        and route[: len(wrapper)] == wrapper
        and (part_level != 0 or route[-2].lower() in PARTS)
    }
    return labelled, sorted(class_folders - {label for label, _ in labelled.values()})


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}. Mend it, or move it away.") from error


def _wrapper(images: Sequence[Route]) -> Route:
    """Return the folders that only wrap the data set, as the top folder of an archive does."""
    wrapper: Route = ()
    while True:
        nested = [route for route in images if len(route) > 1]
        if len({route[0] for route in nested}) != 1 or nested[0][0].lower() in PARTS or _is_flat(nested):
            return wrapper
        wrapper += nested[0][:1]
        images = [route[1:] for route in nested]


def _is_flat(routes: Sequence[Route]) -> bool:
    """Say whether most of these images lie directly in their top folder, as in a class folder."""
    return 2 * sum(len(route) == 2 for route in routes) > len(routes)


def _part_level(routes: Sequence[Route], shown: Path) -> int | None:
    """Return 0 for part/class/image, 1 for class/part/image, and None where there are no parts."""
    tops = {route[0] for route in routes}
    parts = {top for top in tops if top.lower() in PARTS}
    if parts == tops:
        return 0
    if all(len(route) > 2 and route[1].lower() in PARTS for route in routes):
        return 1
    # Beside "bus" and "car", a folder of images called "train" is a class.
    if all(_is_flat([route for route in routes if route[0] == part]) for part in parts):
        return None
    if len(parts) == 1:
        raise InputError(
            f"In {shown}, the folder {min(parts)!r} could be a class or a part of a split, since it holds "
            f"folders and stands beside {min(tops - parts)!r}. Give that folder itself, or rename it."
        )
    return 0
