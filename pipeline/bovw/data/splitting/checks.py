"""What is refused in a split, and what is said of it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from bovw.data.audit import Audit
from bovw.data.layout import counted, some
from bovw.data.splitting.split_file import Split
from bovw.data.splitting.stratified import inner_folds
from bovw.errors import InputError

_NAMED = 20


def tuning_groups(audit: Audit, train: np.ndarray) -> np.ndarray:
    """Return the groups of the inner folds. If no class has two families in training, those are divided."""
    labels = [audit.items[row].label for row in train.tolist()]
    if len(set(zip(labels, audit.groups[train].tolist(), strict=True))) > len(set(labels)):
        return audit.groups
    return audit.families.exact_groups


def require_two_classes(labels: np.ndarray, what: str, audit: Audit) -> None:
    classes = np.unique(labels).tolist()
    if len(classes) < 2:
        found = f"only one class, {class_counts(labels, classes)}" if classes else "no images"
        empty = f" No readable image is in: {', '.join(audit.empty_classes)}." if audit.empty_classes else ""
        raise InputError(
            f"{what} has {found}.{empty} Classifying needs at least two: give a folder with one folder of "
            "images per class, or a CSV with the columns path and label."
        )


def require_trainable(split: Split, labels: np.ndarray, audit: Audit, folds: int, seed: int) -> None:
    training = labels[split.train]
    what = "The training set"
    if len(split.left_out):
        what += (
            f", without the {len(split.left_out)} images that share a picture or a group with the test set,"
        )
    require_two_classes(training, what, audit)
    if len(split.validation):
        return
    if inner_folds(training, tuning_groups(audit, split.train)[split.train], folds, seed).max() < 0:
        counts = class_counts(training, np.unique(training).tolist())
        raise InputError(
            f"Too few training images to choose settings on: {counts}. "
            "A class needs two distinct pictures or groups in training. Add images, or a val/ folder."
        )


def split_notes(split: Split, labels: np.ndarray, audit: Audit) -> list[str]:
    """Return sentences on classes that a side lacks, and on inner folds that divide families."""
    notes, trained, tested = [], labels[split.train], labels[split.test]
    if unseen := np.setdiff1d(tested, trained).tolist():
        notes.append(
            f"Unseen in training, so their test images count as errors: {class_counts(tested, unseen)}."
        )
    if len(tested) and (untested := np.setdiff1d(trained, tested).tolist()):
        notes.append(f"The metrics leave out the classes that have no test image: {some_names(untested)}.")
    if not len(split.validation) and tuning_groups(audit, split.train) is not audit.groups:
        notes.append(
            "Each class trains on one family of related pictures, so settings were chosen within those. "
            "The test accuracy holds, and the validation accuracy is too high."
        )
    return notes


def class_counts(labels: np.ndarray, classes: Sequence[str]) -> str:
    """Name some classes, with how many of `labels` each has."""
    counts = Counter(labels.tolist())
    return some((f"{name!r} ({counted(counts[name], 'image')})" for name in classes), _NAMED)


def some_names(classes: Sequence[str]) -> str:
    return some(map(repr, classes), _NAMED)
