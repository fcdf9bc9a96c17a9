"""Stratified group splits: each subset gets its share of every class, and no group is divided.

Groups are placed greedily, as by scikit-learn's `StratifiedGroupKFold`, but the subsets may differ in size.
"""

from collections.abc import Sequence

import numpy as np

from bovw.data.components import first_rows

ALWAYS_TRAIN = -1


def inner_folds(
    labels: Sequence | np.ndarray, groups: Sequence | np.ndarray, folds: int, seed: int
) -> np.ndarray:
    """Return a fold number from 0 for each row, or ALWAYS_TRAIN where holding it out would lose its class.

    There are fewer than `folds` folds if a class has fewer groups. Only the order of the rows, and which
    labels and groups are equal, decide the result.
    """
    classes, groups = numbered(labels), numbered(groups)
    fold = np.full(len(classes), ALWAYS_TRAIN)
    available = groups_per_class(classes, groups)
    free = ~np.isin(groups, groups[available[classes] == 1])
    if not free.any():
        return fold
    count = min(folds, available[available > 1].min())
    fold[free] = stratified_group_folds(classes[free], groups[free], count, np.random.default_rng(seed))
    # Groups of several classes can bring all of one class into one fold.
    for stranded in np.flatnonzero(groups_per_class(classes, fold + 1) == 1):
        rows = np.flatnonzero(classes == stranded)
        fold[groups == groups[rows[0]]] = ALWAYS_TRAIN
    held_out = fold != ALWAYS_TRAIN
    fold[held_out] = np.unique(fold[held_out], return_inverse=True)[1]
    return fold


def stratified_group_folds(
    classes: np.ndarray, groups: np.ndarray, folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Return each row's fold, of `folds` equal ones."""
    quotas = np.tile(np.bincount(classes) / folds, (folds, 1))
    return stratified_group_split(classes, groups, quotas, rng)


def stratified_group_split(
    classes: np.ndarray, groups: np.ndarray, quotas: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return each row's subset, where subset p should get about `quotas[p, c]` rows of class c.

    Groups of several rows go first, in random order, each to the subset that is emptiest of its classes.
    Single rows then even the subsets out.
    """
    groups = numbered(groups)
    groups = rng.permutation(groups.max() + 1)[groups]
    order = np.argsort(groups, kind="stable")
    together = np.bincount(groups)[groups[order]] > 1
    subset = np.empty(len(classes), np.intp)
    filled = np.zeros(quotas.shape)

    grouped = order[together]
    starts = np.unique(groups[grouped], return_index=True)[1]
    for rows in np.split(grouped, starts)[1:]:
        own = classes[rows]
        wanted = np.bincount(own, minlength=quotas.shape[1])
        overflows = (filled[:, own] + wanted[own] > quotas[:, own]).any(axis=1)
        fullness = (filled[:, own] / quotas[:, own]).sum(axis=1)
        subset[rows] = chosen = np.lexsort((filled.sum(axis=1), fullness, overflows))[0]
        filled[chosen] += wanted

    single = order[~together]
    for label in np.unique(classes[single]):
        rows = single[classes[single] == label]
        # How full each subset would be before its first, second, ... new row. The emptiest places win.
        fullness = (filled[:, label, None] + np.arange(len(rows))) / quotas[:, label, None]
        totals = np.repeat(filled.sum(axis=1), len(rows))
        subset[rows] = np.lexsort((totals, fullness.ravel()))[: len(rows)] // len(rows)
        filled[:, label] += np.bincount(subset[rows], minlength=len(quotas))
    return subset


def numbered(values: Sequence | np.ndarray) -> np.ndarray:
    """Number the distinct values from 0, in the order in which they first appear."""
    return np.unique(first_rows(np.asarray(values)), return_inverse=True)[1]


def groups_per_class(classes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Count the distinct groups of each class. Both are numbered from 0."""
    span = groups.max(initial=0) + 1
    return np.bincount(np.unique(classes * span + groups) // span)
