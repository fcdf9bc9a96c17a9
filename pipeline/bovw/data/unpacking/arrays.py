"""A .npz file of images and labels, written out once as image files that hold the same values."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from bovw.data.layout import PARTS, Ambiguous, Item, Layout, Listing, composed, counted, setting
from bovw.data.tables.groups import table_groups
from bovw.data.tables.table import Table, plain
from bovw.data.unpacking.archives import MAX_MEMBERS
from bovw.data.unpacking.seals import content_key, make_once
from bovw.errors import InputError
from bovw.imaging.reading.pixels import MAX_CHANNELS

MAX_ARRAY_BYTES = 4 * 2**30
_PART = re.compile("|".join(sorted(PARTS, key=len, reverse=True)))
_LABEL_KEY = re.compile(r"ys?|(labels?|targets?|class(es)?|lbls?)(data)?")
_NAMES_KEY = re.compile(r"classes|(class|label|target)names")


def list_arrays(path: Path, layout: Layout, unpack_dir: Path) -> Listing:
    """List the images of `x_train` and `y_train`, `val_images` and `val_labels`, or any such pairs."""
    arrays = _load(path)
    by_part: dict[str | None, list[str]] = defaultdict(list)
    for key in arrays:
        named = _PART.search(key.lower())
        by_part[PARTS[named[0]] if named else None].append(key)
    pairs = {part: _pair(path, arrays, keys, layout) for part, keys in by_part.items()}
    labelled = {part: (pair[0], pair[1]) for part, pair in pairs.items() if pair and pair[1]}
    if not labelled:
        held = ", ".join(f"{key} {array.shape}" for key, array in list(arrays.items())[:20]) or "nothing"
        raise InputError(
            f"{path} holds {held}. It needs images of shape (n, h, w), (n, h, w, c) or (n, c, h, w), with "
            "labels of shape (n,) or one-hot (n, classes): numpy.savez(path, images=x, labels=y)."
        )
    images = {key: _channels_last(path, key, arrays[key]) for key, _ in labelled.values()}
    if sum(map(len, images.values())) > MAX_MEMBERS:
        raise InputError(f"{path} is over the limit of {MAX_MEMBERS:,} images. Save fewer.")

    folder = unpack_dir / f"{content_key(path)}-{'-'.join(str(list(arrays).index(key)) for key in images)}"
    used = {key for pair in labelled.values() for key in pair}
    spare = [key for key in arrays if key not in used]
    classes = next((arrays[key] for key in spare if _NAMES_KEY.fullmatch(plain(key))), None)
    names: list[str] = []
    labels, parts, reading = [], [], []
    columns: dict[str, dict[int, str]] = defaultdict(dict)
    for part, (key, label_key) in labelled.items():
        for other in by_part[part]:
            if other not in used and arrays[other].shape == images[key].shape[:1]:
                columns[_stem(other)].update(enumerate(_texts(arrays[other]), start=len(names)))
        count, height, width, channels = images[key].shape
        suffix = "png" if images[key].dtype in (np.uint8, np.bool_) and channels in (1, 3) else "tif"
        names += [f"{part or 'images'}/{index:06}.{suffix}" for index in range(count)]
        labels += _labels(path, label_key, arrays[label_key], classes)
        parts += [part or ("train" if len(labelled) > 1 else None)] * count
        reading.append(
            f"In {path.name}, {key!r} holds images of {width}×{height} with {counted(channels, 'channel')}, "
            f"and {label_key!r} their labels."
        )
    for part, pair in pairs.items():
        if pair and part not in labelled:
            reading.append(f"{pair[0]!r} has no labels, and is left out.")
    rows = [[column.get(row, "") for column in columns.values()] for row in range(len(names))]
    group = layout.columns.group and _stem(layout.columns.group)
    groups, notes = table_groups(Table(path, ",", list(columns), rows, []), labels, (), group)
    make_once(folder, lambda partial: write_images(partial, names, chain.from_iterable(images.values())))
    items = [
        Item(folder / name, name, composed(label), part, group or None)
        for name, label, part, group in zip(names, labels, parts, groups, strict=True)
        if label
    ]
    ignored = tuple(name for name, label in zip(names, labels, strict=True) if not label)
    if not items:
        raise InputError(f"No image in {path} has a label. Fill them in.")
    items.sort(key=lambda item: item.name)
    return Listing(folder, tuple(items), ignored, notes=tuple(notes), reading=tuple(reading))


def _load(path: Path) -> dict[str, np.ndarray]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
            if sum(member.file_size for member in members) > MAX_ARRAY_BYTES:
                raise InputError(
                    f"{path} unpacks past the limit of {MAX_ARRAY_BYTES >> 30} GB for arrays. "
                    "Save the images as files, in a folder for each class."
                )
            arrays = {}
            for member in members:
                with archive.open(member) as file:
                    arrays[member.filename[:-4]] = np.lib.format.read_array(file, allow_pickle=False)
            return arrays
    except InputError:
        raise
    except Exception as error:  # The zip's and NumPy's parsers raise many kinds.
        if "allow_pickle" in str(error):
            raise InputError(
                f"{path} holds {member.filename[:-4]!r} as Python objects, and loading those can run code. "
                "Save images of one size as numbers, and labels as numbers or with .astype(str)."
            ) from error
        raise InputError(
            f"Cannot read {path}: it is damaged or not a .npz file ({error}). Save it again with numpy.savez."
        ) from error


def _stem(key: str) -> str:
    """Return the key without the name of its part."""
    return _PART.sub("", key.lower(), count=1).strip("_- ")


def _pair(
    path: Path, arrays: dict[str, np.ndarray], keys: list[str], layout: Layout
) -> tuple[str, str | None] | None:
    """Return the keys of a part's images and labels."""

    def choose(column: str, given: str | None, found: list[str]) -> str | None:
        if given is not None:
            if all(_stem(key) != _stem(given) for key in arrays):
                raise InputError(f"{path} has no array {given!r}. It has: {', '.join(list(arrays)[:30])}.")
            found = [key for key in found if key == given] or [k for k in found if _stem(k) == _stem(given)]
        if len(found) > 1:
            raise Ambiguous(
                f"Several arrays of {path} could be the {'images' if column == 'path' else 'labels'}.",
                {setting(f"columns.{column}", key): f"shape {arrays[key].shape}" for key in found},
            )
        return found[0] if found else None

    stacks = [key for key in keys if arrays[key].ndim >= 3 and arrays[key].size]
    if layout.columns.path is None:
        stacks = [key for key in stacks if "mask" not in key.lower()] or stacks
    if (images := choose("path", layout.columns.path, stacks)) is None:
        return None
    fitting = [key for key in keys if _could_label(arrays[key], len(arrays[images]))]
    named = [key for key in keys if _LABEL_KEY.fullmatch(plain(_stem(key))) and plain(key) != "classes"]
    if layout.columns.label is None and named:
        fitting = [key for key in fitting if key in named]
        if not fitting:
            raise InputError(
                f"In {path}, {named[0]!r} has the shape {arrays[named[0]].shape}, but {images!r} has "
                f"{len(arrays[images])} images along its first axis. Give each image one label."
            )
    return images, choose("label", layout.columns.label, fitting)


def _could_label(values: np.ndarray, count: int) -> bool:
    fits = values.ndim in (1, 2) and len(values) == count and values.size > 0
    return fits and values.dtype.kind in "biufSU"


def _channels_last(path: Path, key: str, stack: np.ndarray) -> np.ndarray:
    shape = stack.shape
    if stack.ndim == 3:
        stack = stack[..., None]
    elif stack.ndim == 4:
        # Of two short axes, the channels are the one that is not like the middle one, or else the shorter.
        first, middle, last = shape[1:]
        stands_out = first != middle and (last == middle or first < last)
        if first <= MAX_CHANNELS and (last > MAX_CHANNELS or stands_out):
            stack = np.moveaxis(stack, 1, -1)
    is_numeric = stack.dtype.kind in "biuf" and stack.itemsize <= 8
    if stack.ndim != 4 or stack.shape[-1] > MAX_CHANNELS or not is_numeric:
        raise InputError(
            f"In {path}, {key!r} is {stack.dtype} of shape {shape}. Images are numbers of shape (n, h, w), "
            f"(n, h, w, c) or (n, c, h, w), with up to {MAX_CHANNELS} channels. Project a volume to a plane."
        )
    return stack


def _labels(path: Path, key: str, values: np.ndarray, classes: np.ndarray | None) -> list[str]:
    if values.ndim == 2 and values.shape[1] > 1:
        if values.dtype.kind in "SU" or not np.isin(values, (0, 1)).all():
            raise InputError(
                f"In {path}, {key!r} has several columns, but is not one-hot. Give one label per row."
            )
        ones = np.count_nonzero(values, axis=1)
        if (several := np.flatnonzero(ones > 1)).size:
            raise InputError(
                f"{path} has several labels in {several.size} of the rows of {key!r}, first in row "
                f"{several[0]}. bovw gives an image one class. Keep one label per row, or a yes/no column."
            )
        values = np.where(ones, values.argmax(axis=1), np.nan)
    values = values.ravel()
    if values.dtype.kind == "f" and np.any(np.modf(values[~np.isnan(values)])[0]):
        raise InputError(
            f"In {path}, {key!r} holds fractions, which are no classes. Give whole numbers or text."
        )
    labels = _texts(values)
    if classes is not None and classes.ndim == 1 and classes.dtype.kind in "SU":
        name_of = {str(number): name for number, name in enumerate(_texts(classes))}
        if set(labels) - {""} <= name_of.keys():
            return [name_of.get(label, "") for label in labels]
    return labels


def _texts(values: np.ndarray) -> list[str]:
    if values.dtype.kind == "S":
        return [value.decode(errors="backslashreplace") for value in values.tolist()]
    if values.dtype.kind == "f":
        return ["" if np.isnan(value) else str(value).removesuffix(".0") for value in values.tolist()]
    return list(map(str, values.tolist()))


def write_images(folder: Path, names: list[str], images: Iterable[np.ndarray]) -> None:
    """Write (h, w, c) images with their values unchanged, as PNG or TIFF by their names."""
    import tifffile

    for inner in {name.rpartition("/")[0] for name in names}:
        (folder / inner).mkdir(parents=True)
    for name, image in zip(names, images, strict=True):
        path = folder / name
        if image.dtype.kind == "b":
            image = image * np.uint8(255)
        if path.suffix == ".png":
            path.write_bytes(cv2.imencode(".png", image[..., ::-1])[1].data)
        elif image.shape[-1] == 1:
            tifffile.imwrite(path, image[..., 0], photometric="minisblack")
        else:
            kind = "rgb" if image.shape[-1] == 3 else "minisblack"
            tifffile.imwrite(path, image, photometric=kind, planarconfig="contig")
