"""Drawing splits at random, so that every class trains and no group is divided."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator, default_rng

from bovw.data.splitting.checks import class_counts
from bovw.data.splitting.protocol import Protocol
from bovw.data.splitting.split_file import NO_ROWS, Split
from bovw.data.splitting.stratified import (
    groups_per_class,
    numbered,
    stratified_group_folds,
    stratified_group_split,
)
from bovw.errors import InputError

_DRAWS = 20


def draw_splits(labels: np.ndarray, groups: np.ndarray, protocol: Protocol, seed: int) -> list[Split]:
    """Divide these rows by `holdout`, `per_class` or `kfold`, as often as the protocol asks."""
    least = protocol.train_per_class + 1 if protocol.kind == "per_class" else 2
    names, classes = np.unique(labels, return_inverse=True)
    small = (np.bincount(classes) < least) | (groups_per_class(classes, groups) < 2)
    if small.any():
        lower = "lower evaluation.train_per_class, " if protocol.kind == "per_class" else ""
        raise InputError(
            f"Too few images to both train and test on: {class_counts(labels, names[small].tolist())}. Each "
            f"class needs {least}, and not all duplicates or from one group. Add images, {lower}"
            "or remove or merge those classes."
        )
    generators = default_rng(seed).spawn(protocol.repeats)
    return [split for rng in generators for split in _drawn(labels, groups, protocol, rng)]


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
    classes, generators = numbered(labels), default_rng(seed).spawn(protocol.repeats)
    return [_capped(given, classes, protocol, rng) for rng in generators]


def _drawn(labels: np.ndarray, groups: np.ndarray, protocol: Protocol, rng: Generator) -> list[Split]:
    """Draw until every class is in every training set, which only groups of several classes can prevent."""
    classes = numbered(labels)
    draw = _kfold if protocol.kind == "kfold" else _two_sides
    for _ in range(_DRAWS):
        splits = draw(classes, groups, protocol, rng)
        lost = {label for split in splits for label in np.setdiff1d(labels, labels[split.train]).tolist()}
        if not lost and all(len(split.test) for split in splits):
            return splits
    raise InputError(
        "No split keeps every group whole and still trains on every class "
        f"({class_counts(labels, sorted(lost or set(labels.tolist())))}). "
        "Use smaller groups, or add more of them."
    )


def _kfold(classes: np.ndarray, groups: np.ndarray, protocol: Protocol, rng: Generator) -> list[Split]:
    folds = min(protocol.folds, int(groups_per_class(classes, groups).min()))
    note = f"Using {folds} folds, not {protocol.folds}: the smallest class has {folds} pictures or groups."
    notes = (note,) if folds < protocol.folds else ()
    fold = stratified_group_folds(classes, groups, folds, rng)
    return [
        Split(np.flatnonzero(fold != held), NO_ROWS, np.flatnonzero(fold == held), NO_ROWS, notes)
        for held in range(folds)
    ]


def _two_sides(classes: np.ndarray, groups: np.ndarray, protocol: Protocol, rng: Generator) -> list[Split]:
    counts = np.bincount(classes)
    if protocol.kind == "holdout":
        to_test = np.clip(np.round(counts * protocol.test_fraction), 1, counts - 1)
    else:
        to_test = counts - protocol.train_per_class
    side = stratified_group_split(classes, groups, np.array([counts - to_test, to_test]), rng)
    split = Split(np.flatnonzero(side == 0), NO_ROWS, np.flatnonzero(side == 1), NO_ROWS)
    return [_capped(split, classes, protocol, rng) if protocol.kind == "per_class" else split]


def _capped(split: Split, classes: np.ndarray, protocol: Protocol, rng: Generator) -> Split:
    """Keep as many training and test images of each class as `per_class` allows."""

    def at_most(limit: int | None, rows: np.ndarray) -> np.ndarray:
        rows = rng.permutation(rows)
        own = classes[rows]
        return np.sort(np.concatenate([NO_ROWS, *(rows[own == label][:limit] for label in np.unique(own))]))

    train = at_most(protocol.train_per_class, split.train)
    return replace(split, train=train, test=at_most(protocol.max_test_per_class, split.test))
