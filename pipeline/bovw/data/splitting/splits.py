"""Which images train and which test. Duplicates, related pictures and groups stay on one side."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from bovw.data.audit import Audit
from bovw.data.splitting.checks import require_trainable, require_two_classes, some_names, split_notes
from bovw.data.splitting.drawing import draw_splits, draw_training_sets
from bovw.data.splitting.protocol import Protocol
from bovw.data.splitting.split_file import NO_ROWS, Split, load_splits
from bovw.errors import InputError

# The bounds on the share that is tested when a given split has to be drawn anew.
_REDRAWN_TEST_SHARES = (0.1, 0.5)


def make_splits(audit: Audit, protocol: Protocol, seed: int) -> list[Split]:
    """Divide `audit.items`. The result depends on names, labels, groups and the seed, and on nothing else."""
    labels = np.array([item.label for item in audit.items])
    require_two_classes(labels, "The data set", audit)
    try:
        splits = _divided(audit, labels, replace(protocol, kind=resolved_kind(audit, protocol)), seed)
        splits = [_validated_on_all_classes(split, labels) for split in splits]
        for split in splits:
            require_trainable(split, labels, audit, protocol.inner_folds, seed)
    except InputError as error:  # How the groups were found may well be the cause.
        raise InputError(" ".join([str(error), *audit.notes])) from None
    return [replace(split, notes=(*split.notes, *split_notes(split, labels, audit))) for split in splits]


def resolved_kind(audit: Audit, protocol: Protocol) -> str:
    """Return the protocol's kind, with `auto` decided by the data set."""
    if protocol.kind != "auto":
        return protocol.kind
    return "given" if _has_given_split(audit) and not protocol.pool else "holdout"


def _has_given_split(audit: Audit) -> bool:
    parts = {item.part for item in audit.items}
    return "train" in parts and not parts.isdisjoint(("val", "test"))


def _divided(audit: Audit, labels: np.ndarray, protocol: Protocol, seed: int) -> list[Split]:
    if protocol.splits is not None:
        return [_separated(split, audit.groups) for split in load_splits(Path(protocol.splits), audit)]
    if protocol.kind == "none":
        return [Split(np.arange(len(labels)), NO_ROWS, NO_ROWS, NO_ROWS)]
    if protocol.kind == "given" and not _has_given_split(audit):
        raise InputError(
            "evaluation.kind=given needs readable images in train/ and test/ folders, or a split column "
            "that has both. Add them, or use evaluation.kind=holdout."
        )
    if protocol.kind != "given" and (protocol.pool or not _has_given_split(audit)):
        return draw_splits(labels, audit.groups, protocol, seed)

    offered = _validated_on_all_classes(_given(audit), labels)
    given = _separated(offered, audit.groups)
    if mixed := _mostly_lost(labels[offered.train], labels[given.train]):
        with suppress(InputError):  # If no other split can be drawn, what is left of this one must do.
            return _redrawn(audit, labels, offered, mixed, protocol, seed)
    if protocol.kind == "given":
        return [given]
    if protocol.kind == "per_class":
        return draw_training_sets(labels, given, protocol, seed)
    rows = given.train
    inside = [
        Split(rows[split.train], NO_ROWS, rows[split.test], given.left_out, split.notes)
        for split in draw_splits(labels[rows], audit.groups[rows], protocol, seed)
    ]
    return [*inside, replace(given, beside=True)]


def _given(audit: Audit) -> Split:
    parts = np.array([item.part or "" for item in audit.items])
    train, validation, test = (np.flatnonzero(parts == part) for part in ("train", "val", "test"))
    if len(test):
        return Split(train, validation, test, NO_ROWS)
    note = "There is no test part, so val is the test set, and settings are chosen within train."
    return Split(train, NO_ROWS, validation, NO_ROWS, (note,))


def _separated(split: Split, groups: np.ndarray) -> Split:
    """Leave out each image whose group is also on a later side. The test set is never touched."""
    leaks_train = np.isin(groups[split.train], groups[np.concatenate([split.validation, split.test])])
    leaks_validation = np.isin(groups[split.validation], groups[split.test])
    left_out = np.concatenate([split.left_out, split.train[leaks_train], split.validation[leaks_validation]])
    return replace(
        split,
        train=split.train[~leaks_train],
        validation=split.validation[~leaks_validation],
        left_out=np.sort(left_out),
    )


def _mostly_lost(before: np.ndarray, after: np.ndarray) -> list[str]:
    """The classes that have lost over half of their labels."""
    names, counts = np.unique(before, return_counts=True)
    kept = np.bincount(np.searchsorted(names, after), minlength=len(names))
    return names[2 * kept < counts].tolist()


def _redrawn(
    audit: Audit, labels: np.ndarray, offered: Split, mixed: list[str], protocol: Protocol, seed: int
) -> list[Split]:
    if protocol.kind == "given":
        share = float(np.clip(len(offered.test) / len(labels), *_REDRAWN_TEST_SHARES))
        protocol = replace(protocol, kind="holdout", test_fraction=share, repeats=1)
    splits = draw_splits(labels, audit.groups, protocol, seed)
    preface = (
        f"The given split was not used: over half of the training images of {some_names(mixed)} have a "
        "duplicate, a related picture or a group mate among the held-out images. The parts were pooled and "
        "split again, with each family and group on one side."
    )
    if audit.groups.max() != audit.families.exact_groups.max():
        preface += " To count only exact duplicates, set evaluation.duplicates=exact."
    return [replace(split, preface=(preface,)) for split in splits]


def _validated_on_all_classes(split: Split, labels: np.ndarray) -> Split:
    """Settings that suit some of the classes need not suit the rest, so inner folds replace such a part."""
    missing = np.setdiff1d(labels[split.train], labels[split.validation]).tolist()
    if not len(split.validation) or not missing:
        return split
    note = (
        f"The {len(split.validation):,} validation images were not used, as they have none of "
        f"{some_names(missing)}. Settings were chosen on folds of the training images."
    )
    return replace(split, validation=NO_ROWS, notes=(*split.notes, note))
