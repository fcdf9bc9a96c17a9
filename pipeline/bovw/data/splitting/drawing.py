"""Drawing splits at random, so that every class trains and no unit is divided."""

from dataclasses import replace

import numpy as np

from bovw.data.splitting.checks import class_counts
from bovw.data.splitting.protocol import Protocol
from bovw.data.splitting.split_file import NO_ROWS, Split
from bovw.data.splitting.stratified import deal, deal_folds, numbered, units_per_class
from bovw.errors import InputError

_DRAWS = 20


def draw_splits(labels: np.ndarray, units: np.ndarray, protocol: Protocol, seed: int) -> list[Split]:
    """Divide these rows by `holdout`, `per_class` or `kfold`, as often as the protocol asks."""
    least = protocol.train_per_class + 1 if protocol.kind == "per_class" else 2
    names, classes = np.unique(labels, return_inverse=True)
    small = (np.bincount(classes) < least) | (units_per_class(classes, units) < 2)
    if small.any():
        lower = "lower evaluation.train_per_class, " if protocol.kind == "per_class" else ""
        raise InputError(
            f"Too few images to both train and test on: {class_counts(labels, names[small].tolist())}. Each "
            f"class needs {least}, and not all copies of one picture or from one group. Add images, {lower}"
            "or remove or merge those classes."
        )
    generators = np.random.default_rng(seed).spawn(protocol.repeats)
    return [split for rng in generators for split in _drawn(labels, units, protocol, rng)]


def draw_training_sets(labels: np.ndarray, given: Split, protocol: Protocol, seed: int) -> list[Split]:
    """`per_class` on a given split: draw the training images from its own, and test on its test images."""
    offered = labels[np.concatenate([given.train, given.left_out])]
    names, counts = np.unique(offered, return_counts=True)
    if small := names[counts < protocol.train_per_class].tolist():
        raise InputError(
            f"The training part has fewer than {protocol.train_per_class} images of "
            f"{class_counts(offered, small)}. Lower evaluation.train_per_class, or draw from all the parts "
            "with evaluation.pool=true."
        )
    classes = numbered(labels)
    return [
        replace(
            given,
            train=_at_most(protocol.train_per_class, given.train, classes, rng),
            test=_at_most(protocol.max_test_per_class, given.test, classes, rng),
        )
        for rng in np.random.default_rng(seed).spawn(protocol.repeats)
    ]


def _drawn(
    labels: np.ndarray, units: np.ndarray, protocol: Protocol, rng: np.random.Generator
) -> list[Split]:
    """Draw until every class is in every training set, which only units of several classes can prevent."""
    classes = numbered(labels)
    for _ in range(_DRAWS):
        splits = (_kfold if protocol.kind == "kfold" else _two_sides)(classes, units, protocol, rng)
        lost = {label for split in splits for label in np.setdiff1d(labels, labels[split.train]).tolist()}
        if not lost and all(len(split.test) for split in splits):
            return splits
    raise InputError(
        "No split keeps every group whole and still trains on every class "
        f"({class_counts(labels, sorted(lost or set(labels.tolist())))}). "
        "Use smaller groups, or add more of them."
    )


def _kfold(
    classes: np.ndarray, units: np.ndarray, protocol: Protocol, rng: np.random.Generator
) -> list[Split]:
    folds = min(protocol.folds, int(units_per_class(classes, units).min()))
    note = f"Using {folds} folds, not {protocol.folds}: the smallest class has {folds} pictures or groups."
    notes = (note,) if folds < protocol.folds else ()
    fold = deal_folds(classes, units, folds, rng)
    return [
        Split(np.flatnonzero(fold != held), NO_ROWS, np.flatnonzero(fold == held), NO_ROWS, notes)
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
    return [Split(train, NO_ROWS, test, NO_ROWS)]


def _at_most(
    limit: int | None, rows: np.ndarray, classes: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    rows = rng.permutation(rows)
    own = classes[rows]
    return np.sort(np.concatenate([NO_ROWS, *(rows[own == label][:limit] for label in np.unique(own))]))
