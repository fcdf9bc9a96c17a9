"""Which images train and which test. Copies of a picture, and the rows of a group, stay on one side."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from bovw.data.audit import Audit
from bovw.data.dealing import deal, deal_folds, inner_folds, numbered, units_per_class
from bovw.data.split_file import Split, load_splits
from bovw.errors import InputError, check_choice, check_range

MAX_SPLITS = 1000

# The settings that each kind of protocol reads.
_SETTINGS = {
    "given": (),
    "holdout": ("test_fraction", "repeats"),
    "per_class": ("train_per_class", "max_test_per_class", "repeats"),
    "kfold": ("folds", "repeats"),
    "none": (),
}
KINDS = ("auto", *_SETTINGS)
_DRAWS = 20
_NAMED = 20
_NO_ROWS = np.empty(0, np.intp)


@dataclass(frozen=True)
class Protocol:
    """How a data set is divided. `auto` takes the given split if there is one, and else a holdout."""

    #: The protocol. `evaluation=KIND` sets it.
    kind: str = "auto"
    #: For `holdout`: the share of each class that is tested.
    test_fraction: float = 0.25
    #: For `per_class`: the training images of each class.
    train_per_class: int = 30
    #: For `per_class`: the most test images of a class.
    max_test_per_class: int | None = None
    #: How many times `holdout`, `per_class` or `kfold` is drawn.
    repeats: int = 1
    #: For `kfold`.
    folds: int = 5
    #: The folds of the training images on which settings are chosen.
    inner_folds: int = 3
    #: An earlier run's `splits.json`, to use instead of the protocol.
    splits: str | None = None
    #: Draws the splits and the inner folds. By default it is `seed`, but the trials of a sweep share one.
    seed: int | None = None

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, KINDS)
        if not 0 < self.test_fraction < 1:
            raise InputError(f"test_fraction must be above 0 and below 1, not {self.test_fraction}.")
        check_range("train_per_class", self.train_per_class, 1)
        if self.max_test_per_class is not None:
            check_range("max_test_per_class", self.max_test_per_class, 1)
        check_range("repeats", self.repeats, 1, MAX_SPLITS)
        check_range("folds", self.folds, 2, MAX_SPLITS)
        if self.kind == "kfold":
            check_range("folds × repeats", self.folds * self.repeats, 2, MAX_SPLITS)
        check_range("inner_folds", self.inner_folds, 2, MAX_SPLITS)
        if self.seed is not None:
            check_range("seed", self.seed, 0, 2**32 - 1)


def make_splits(audit: Audit, protocol: Protocol, seed: int) -> list[Split]:
    """Divide `audit.items`. The result depends on names, labels, units and the seed, and on nothing else."""
    check_range("seed", seed, 0)
    labels = np.array([item.label for item in audit.items])
    _require_two_classes(labels, "The data set", audit)
    kind = _resolved_kind(audit, protocol)
    if protocol.splits is not None:
        splits = [_separated(split, audit.units) for split in load_splits(Path(protocol.splits), audit)]
    elif kind == "given":
        splits = [_separated(_given(audit), audit.units)]
    elif kind == "none":
        splits = [Split(np.arange(len(labels)), _NO_ROWS, _NO_ROWS, _NO_ROWS)]
    else:
        _require_enough(labels, audit.units, protocol, kind)
        generators = np.random.default_rng(seed).spawn(protocol.repeats)
        splits = [split for rng in generators for split in _drawn(labels, audit.units, protocol, kind, rng)]
    for split in splits:
        _require_trainable(split, labels, audit, protocol, seed)
    unused = _unused_settings(protocol, kind)
    return [replace(split, notes=(*unused, *split.notes, *_unseen(split, labels))) for split in splits]


def _resolved_kind(audit: Audit, protocol: Protocol) -> str:
    parts = {item.part for item in audit.items}
    given = "train" in parts and not parts.isdisjoint(("val", "test"))
    if protocol.kind == "given" and not given and protocol.splits is None:
        raise InputError(
            "evaluation.kind=given needs readable images in train/ and test/ folders, or a split column "
            "that has both. Add them, or use evaluation.kind=holdout."
        )
    return protocol.kind if protocol.kind != "auto" else "given" if given else "holdout"


def _given(audit: Audit) -> Split:
    parts = np.array([item.part or "" for item in audit.items])
    train, validation, test = (np.flatnonzero(parts == part) for part in ("train", "val", "test"))
    if len(test):
        return Split(train, validation, test, _NO_ROWS)
    note = "There is no test part, so val is the test set, and settings are chosen within train."
    return Split(train, _NO_ROWS, validation, _NO_ROWS, (note,))


def _separated(split: Split, units: np.ndarray) -> Split:
    """Leave out each image whose unit is also on a later side. The test set is never touched."""
    leaks_train = np.isin(units[split.train], units[np.concatenate([split.validation, split.test])])
    leaks_validation = np.isin(units[split.validation], units[split.test])
    left_out = np.concatenate([split.left_out, split.train[leaks_train], split.validation[leaks_validation]])
    return replace(
        split,
        train=split.train[~leaks_train],
        validation=split.validation[~leaks_validation],
        left_out=np.sort(left_out),
    )


def _drawn(
    labels: np.ndarray, units: np.ndarray, protocol: Protocol, kind: str, rng: np.random.Generator
) -> list[Split]:
    """Draw until every class is in every training set, which only units of several classes can prevent."""
    classes = numbered(labels)
    for _ in range(_DRAWS):
        splits = (_kfold if kind == "kfold" else _two_sides)(
            classes, units, replace(protocol, kind=kind), rng
        )
        lost = {label for split in splits for label in np.setdiff1d(labels, labels[split.train]).tolist()}
        if not lost and all(len(split.test) for split in splits):
            return splits
    raise InputError(
        f"No split keeps every group whole and still trains on every class "
        f"({_counts(labels, sorted(lost or set(labels.tolist())))}). Use smaller groups, or add more of them."
    )


def _kfold(
    classes: np.ndarray, units: np.ndarray, protocol: Protocol, rng: np.random.Generator
) -> list[Split]:
    folds = min(protocol.folds, int(units_per_class(classes, units).min()))
    note = f"Using {folds} folds, not {protocol.folds}: the smallest class has {folds} pictures or groups."
    notes = (note,) if folds < protocol.folds else ()
    fold = deal_folds(classes, units, folds, rng)
    return [
        Split(np.flatnonzero(fold != held), _NO_ROWS, np.flatnonzero(fold == held), _NO_ROWS, notes)
        for held in range(folds)
    ]


def _two_sides(
    classes: np.ndarray, units: np.ndarray, protocol: Protocol, rng: np.random.Generator
) -> list[Split]:
    counts = np.bincount(classes)
    if protocol.kind == "holdout":
        to_test = np.clip(np.round(counts * protocol.test_fraction), 1, counts - 1)
    else:
        to_test = counts - protocol.train_per_class
    side = deal(classes, units, np.array([counts - to_test, to_test]), rng)
    train, test = np.flatnonzero(side == 0), np.flatnonzero(side == 1)
    if protocol.kind == "per_class":
        train = _at_most(protocol.train_per_class, train, classes, rng)
        test = _at_most(protocol.max_test_per_class, test, classes, rng)
    return [Split(train, _NO_ROWS, test, _NO_ROWS)]


def _at_most(
    limit: int | None, rows: np.ndarray, classes: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    rows = rng.permutation(rows)
    own = classes[rows]
    return np.sort(np.concatenate([_NO_ROWS, *(rows[own == label][:limit] for label in np.unique(own))]))


def _require_two_classes(labels: np.ndarray, what: str, audit: Audit) -> None:
    classes = np.unique(labels).tolist()
    if len(classes) < 2:
        found = f"only one class, {_counts(labels, classes)}" if classes else "no images"
        empty = f" No readable image is in: {', '.join(audit.empty_classes)}." if audit.empty_classes else ""
        raise InputError(
            f"{what} has {found}.{empty} Classifying needs at least two: give a folder with one folder of "
            "images per class, or a CSV with the columns path and label."
        )


def _require_enough(labels: np.ndarray, units: np.ndarray, protocol: Protocol, kind: str) -> None:
    names, classes = np.unique(labels, return_inverse=True)
    least = protocol.train_per_class + 1 if kind == "per_class" else 2
    small = (np.bincount(classes) < least) | (units_per_class(classes, units) < 2)
    if small.any():
        lower = "lower evaluation.train_per_class, " if kind == "per_class" else ""
        raise InputError(
            f"Too few images to both train and test on: {_counts(labels, names[small].tolist())}. Each class "
            f"needs {least}, and not all copies of one picture or from one group. Add images, {lower}"
            "or remove or merge those classes."
        )


def _require_trainable(split: Split, labels: np.ndarray, audit: Audit, protocol: Protocol, seed: int) -> None:
    training = labels[split.train]
    what = "The training set"
    if len(split.left_out):
        what += (
            f", without the {len(split.left_out)} images that share a picture or a group with the test set,"
        )
    _require_two_classes(training, what, audit)
    if len(split.validation):
        return
    if inner_folds(training, audit.units[split.train], protocol.inner_folds, seed).max() < 0:
        counts = _counts(training, np.unique(training).tolist())
        raise InputError(
            f"Too few training images to choose settings on: {counts}. "
            "A class needs two distinct pictures or groups in training. Add images, or a val/ folder."
        )


def _unused_settings(protocol: Protocol, kind: str) -> list[str]:
    used = () if protocol.splits is not None else _SETTINGS[kind]
    source = "a saved split" if protocol.splits is not None else f"the protocol {kind!r}"
    notes = []
    for setting in fields(protocol):
        readers = [name for name, settings in _SETTINGS.items() if setting.name in settings]
        if readers and setting.name not in used and getattr(protocol, setting.name) != setting.default:
            notes.append(
                f"evaluation.{setting.name} has no effect on {source}. "
                f"It needs evaluation.kind={' or '.join(readers)}."
            )
    return notes


def _unseen(split: Split, labels: np.ndarray) -> list[str]:
    unseen = np.setdiff1d(labels[split.test], labels[split.train]).tolist()
    note = f"Unseen in training, so their test images count as errors: {_counts(labels[split.test], unseen)}."
    return [note] if unseen else []


def _counts(labels: np.ndarray, classes: Sequence[str]) -> str:
    counts = Counter(labels.tolist())
    named = [f"{name!r} ({counts[name]} image{'s' * (counts[name] != 1)})" for name in classes[:_NAMED]]
    return ", ".join(named) + (f" and {len(classes) - _NAMED} more" if len(classes) > _NAMED else "")
