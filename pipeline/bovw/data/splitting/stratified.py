"""Dealing rows into folds or sides, so that each gets its share of every class and no unit is divided."""

from collections.abc import Sequence

import numpy as np

ALWAYS_TRAIN = -1


def inner_folds(
    labels: Sequence | np.ndarray, units: Sequence | np.ndarray, folds: int, seed: int
) -> np.ndarray:
    """Return a fold number from 0 for each row, or ALWAYS_TRAIN where holding it out would lose its class.

    There are fewer than `folds` folds if a class has fewer units. Only the order of the rows, and which
    labels and units are equal, decide the result.
    """
    classes, units = numbered(labels), numbered(units)
    fold = np.full(len(classes), ALWAYS_TRAIN)
    available = units_per_class(classes, units)
    free = ~np.isin(units, units[available[classes] == 1])
    if not free.any():
        return fold
    count = min(folds, available[available > 1].min())
    fold[free] = deal_folds(classes[free], units[free], count, np.random.default_rng(seed))
    # Units of several classes can bring all of one class into one fold.
    for stranded in np.flatnonzero(units_per_class(classes, fold + 1) == 1):
        rows = np.flatnonzero(classes == stranded)
        fold[units == units[rows[0]]] = ALWAYS_TRAIN
    held_out = fold != ALWAYS_TRAIN
    fold[held_out] = np.unique(fold[held_out], return_inverse=True)[1]
    return fold


def deal_folds(classes: np.ndarray, units: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Return each row's fold, of `folds` equal ones."""
    return deal(classes, units, np.tile(np.bincount(classes) / folds, (folds, 1)), rng)


def deal(classes: np.ndarray, units: np.ndarray, quotas: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return each row's pile, where pile p should get about `quotas[p, c]` rows of class c.

    Units of several rows go first, in random order, each to the pile that is emptiest of its classes.
    Single rows then even the piles out.
    """
    units = numbered(units)
    units = rng.permutation(units.max() + 1)[units]
    order = np.argsort(units, kind="stable")
    together = np.bincount(units)[units[order]] > 1
    pile = np.empty(len(classes), np.intp)
    filled = np.zeros(quotas.shape)

    grouped = order[together]
    for rows in np.split(grouped, np.flatnonzero(np.diff(units[grouped])) + 1) if len(grouped) else ():
        own = classes[rows]
        wanted = np.bincount(own, minlength=quotas.shape[1])
        overflows = (filled[:, own] + wanted[own] > quotas[:, own]).any(axis=1)
        fullness = (filled[:, own] / quotas[:, own]).sum(axis=1)
        pile[rows] = chosen = np.lexsort((filled.sum(axis=1), fullness, overflows))[0]
        filled[chosen] += wanted

    single = order[~together]
    for label in np.unique(classes[single]):
        rows = single[classes[single] == label]
        # How full each pile would be before its first, second, ... new row: the emptiest places are taken.
        fullness = (filled[:, label, None] + np.arange(len(rows))) / quotas[:, label, None]
        totals = np.repeat(filled.sum(axis=1), len(rows))
        pile[rows] = np.lexsort((totals, fullness.ravel()))[: len(rows)] // len(rows)
        filled[:, label] += np.bincount(pile[rows], minlength=len(quotas))
    return pile


def numbered(values: Sequence | np.ndarray) -> np.ndarray:
    """Number the distinct values from 0, in the order in which they first appear."""
    _, first, inverse = np.unique(np.asarray(values), return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def units_per_class(classes: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Count the distinct units of each class. Both are numbered from 0."""
    span = units.max(initial=0) + 1
    return np.bincount(np.unique(classes * span + units) // span)
