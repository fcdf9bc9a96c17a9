"""A split, and the JSON file that keeps it for another run."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bovw.data.audit import Audit
from bovw.errors import InputError
from bovw.files import write_text

FORMAT = 1
SIDES = ("train", "validation", "test", "left_out")
NO_ROWS = np.empty(0, np.intp)
_MISSING = -1


@dataclass(frozen=True, eq=False)
class Split:
    """Ascending indices into `Audit.items`, and sentences on what the user might not expect of them.

    `left_out` are images dropped from a given split because their group is also on a later side.
    """

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    left_out: np.ndarray
    notes: tuple[str, ...] = ()
    #: What the reader must know before any metric.
    preface: tuple[str, ...] = ()
    #: It is the data set's own split, scored beside the others, which were drawn inside its training part.
    beside: bool = False


def save_splits(path: Path, audit: Audit, splits: Sequence[Split]) -> None:
    document = {
        "format": FORMAT,
        "names": [item.name for item in audit.items],
        "digests": list(audit.digests),
        "units": audit.groups.tolist(),
        "splits": [_plain(split) for split in splits if not split.beside],
        "given": next((_plain(split) for split in splits if split.beside), None),
    }
    write_text(path, json.dumps(document, separators=(",", ":")) + "\n")


def load_splits(path: Path, audit: Audit) -> list[Split]:
    """Read saved splits as indices into `audit.items`, finding each image by its content."""
    images, saved, drawn = _read(path)
    rows = _match(images, audit)
    found = int((rows != _MISSING).sum())
    notes = []
    if found < len(images):
        notes.append(f"{len(images) - found} images of {path} are no longer in the data set.")
    if found < len(audit.items):
        notes.append(f"{len(audit.items) - found} images are not in {path}, and are not used.")
    splits = []
    for number, sides in enumerate(saved):
        train, validation, test, left_out = (np.setdiff1d(rows[side], [_MISSING]) for side in sides)
        if not len(train) or (len(sides[SIDES.index("test")]) and not len(test)):
            raise InputError(
                f"{path} does not fit this data set: only {found} of its {len(images)} images are here. "
                "Give the data set that it was saved from, or leave out evaluation.splits."
            )
        splits.append(Split(train, validation, test, left_out, tuple(notes), beside=number >= drawn))
    return splits


def _plain(split: Split) -> dict[str, list[int]]:
    return {side: getattr(split, side).tolist() for side in SIDES}


def _read(path: Path) -> tuple[list[tuple[str, str]], list[list[np.ndarray]], int]:
    """Return each image's digest and name, the sides of each split, and how many precede the given one."""
    remedy = "Give the splits file from a run's folder."
    try:
        document = json.loads(path.expanduser().read_bytes())
        if document["format"] != FORMAT:
            raise ValueError(f"it has format {document['format']!r}, and this version reads format {FORMAT}")
        images = [(str(a), str(b)) for a, b in zip(document["digests"], document["names"], strict=True)]
        listed = [*document["splits"], *filter(None, [document.get("given")])]
        saved = [[_indices(split[side], len(images)) for side in SIDES] for split in listed]
        if not document["splits"]:
            raise ValueError("it holds no split")
    except OSError as error:
        raise InputError(f"Cannot read the splits file {path}: {error.strerror}. {remedy}") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not a usable splits file: {cause}. {remedy}") from error
    return images, saved, len(document["splits"])


def _indices(values: list[int], count: int) -> np.ndarray:
    if not all(isinstance(value, int) and 0 <= value < count for value in values):
        raise ValueError("a side refers to an image that is not listed")
    return np.array(list(values), np.intp)


def _match(images: Sequence[tuple[str, str]], audit: Audit) -> np.ndarray:
    """Return each saved image's row. Names only decide among identical files, whose sides may differ."""
    rows = np.full(len(images), _MISSING)
    current = [(digest, item.name) for digest, item in zip(audit.digests, audit.items, strict=True)]
    for key_length in (2, 1):
        waiting = defaultdict(list)
        for row in np.setdiff1d(np.arange(len(current)), rows)[::-1].tolist():
            waiting[current[row][:key_length]].append(row)
        for index in np.flatnonzero(rows == _MISSING).tolist():
            if candidates := waiting[images[index][:key_length]]:
                rows[index] = candidates.pop()
    return rows
