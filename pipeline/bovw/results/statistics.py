"""Accuracy with its uncertainty, and whether one classifier really beat another.

Images are not independent when they are duplicates, share a subject, or are tested again in another split. So
the evidence is counted in groups: all the predictions for one group move together.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bovw.data.layout import counted

SIGNIFICANCE = 0.05
_Z = 1.959964
# With more disagreeing groups than this, the normal curve is as good as flipping signs.
_FLIPPED_GROUPS, _FLIPS = 100, 20_000
# Five groups of one size cannot reach significance, whatever they show. Intervals hold from ten groups on.
_FEWEST_EQUAL_GROUPS, _FEWEST_GROUPS = 6, 10
_CONFIDENCE_BINS = 15

#: For each classifier, its metrics on each split, as result.json holds them.
BySplit = Mapping[str, Sequence[Mapping[str, Any]]]


@dataclass(frozen=True)
class Sample:
    """The true class, the group and the split of each prediction, as whole numbers.

    The methods take `right`, which marks the right predictions. `by_class` asks for balanced accuracy, the
    mean of the classes' recalls, in place of accuracy.
    """

    labels: np.ndarray
    groups: np.ndarray
    splits: np.ndarray

    @cached_property
    def _strata(self) -> np.ndarray:
        return _pairs(self.splits, self.labels)

    def weights(self, by_class: bool) -> np.ndarray:
        """The right predictions' weights sum to the mean over splits of the accuracy."""
        weights = 1 / np.bincount(self._strata)[self._strata] if by_class else np.ones(len(self.labels))
        return weights / np.bincount(self.splits, weights)[self.splits] / len(np.unique(self.splits))

    def mean(self, right: np.ndarray, by_class: bool) -> float:
        return round(float(self.weights(by_class) @ right), 12)

    def by_split(self, right: np.ndarray, by_class: bool) -> dict[int, float]:
        """The accuracy on each split that has predictions."""
        parts = {split: self.splits == split for split in np.unique(self.splits).tolist()}
        return {
            split: Sample(self.labels[own], self.groups[own], self.splits[own]).mean(right[own], by_class)
            for split, own in parts.items()
        }

    def metrics(self, right: np.ndarray) -> dict[str, Any]:
        """Both accuracies, each with its standard deviation over the splits and its interval."""
        metrics: dict[str, Any] = {"spread": {}, "intervals": {}}
        for key, by_class in (("accuracy", False), ("mean_class_accuracy", True)):
            metrics[key] = self.mean(right, by_class)
            metrics["spread"][key] = spread(list(self.by_split(right, by_class).values()))
            metrics["intervals"][key] = self.interval(right, by_class)
        return metrics

    @cached_property
    def too_few_groups(self) -> int | None:
        """How many groups of one size the images amount to, if that is too few to tell chance from a gap."""
        shares = np.bincount(self.groups, self.weights(False))
        effective = _effective_count(shares)
        grouped = self._image_count(self.weights(False)) > effective + 1e-6
        few = np.count_nonzero(shares) < _FEWEST_GROUPS or round(effective) < _FEWEST_EQUAL_GROUPS
        return round(effective) if grouped and few else None

    def interval(self, right: np.ndarray, by_class: bool) -> list[float]:
        """Wilson's (1927) 95% interval, for the number of independent images that would vary as much.

        That number is the effective sample size of Korn and Graubard (1998). It is kept between what the
        groups are worth if each is right or wrong as a whole, and what the images are worth each by itself.
        For independent images of one weight both are their count.
        """
        weights, p = self.weights(by_class), self.mean(right, by_class)
        n = _effective_count(np.bincount(self.groups, weights))
        group_size = self._image_count(weights) / n
        variance = np.sum(np.bincount(self.groups, weights * (right - p)) ** 2)
        if variance > 1e-18:
            n = min(n, p * (1 - p) / variance)
            if group_size > 1 + 1e-9:
                n = max(n, min(self._effective_size(right, weights, p), n * group_size))
        centre, half = p + _Z**2 / (2 * n), _Z * math.sqrt(max(p * (1 - p), 0) / n + _Z**2 / (4 * n**2))
        return [float(np.clip(bound / (1 + _Z**2 / n), 0, 1)) for bound in (centre - half, centre + half)]

    def p_value(self, first_right: np.ndarray, second_right: np.ndarray) -> float:
        """The two-sided paired test on balanced accuracy that flips the sign of each group's difference.

        With classes of one size and no groups, it is the exact form of McNemar's (1947) test.
        """
        gaps = np.bincount(self.groups, self.weights(True) * (first_right.astype(float) - second_right))
        gaps = gaps[np.abs(gaps) > 1e-15]
        if len(gaps) and _effective_count(gaps**2) > _FLIPPED_GROUPS:
            return math.erfc(abs(gaps.sum()) / math.sqrt(2 * np.sum(gaps**2)))
        # A few large groups may outweigh hundreds of images, and only the small gaps sum to a normal curve.
        small, rng = np.argsort(np.abs(gaps))[:-_FLIPPED_GROUPS], np.random.default_rng(0)
        large = np.delete(gaps, small)
        flipped = rng.choice([-1.0, 1.0], (_FLIPS, len(large))) @ large
        flipped += rng.normal(0, np.linalg.norm(gaps[small]), _FLIPS)
        return (1 + int(np.sum(np.abs(flipped) >= abs(gaps.sum()) - 1e-12))) / (1 + _FLIPS)

    def _image_count(self, weights: np.ndarray) -> float:
        """The effective number of images. One that is tested in several splits counts once."""
        groups = np.unique(self.groups, return_inverse=True)[1]
        in_split = _pairs(groups, self.splits)
        counts = np.bincount(in_split, weights) ** 2 / np.bincount(in_split, weights**2)
        sizes = np.zeros(groups.max() + 1)
        np.maximum.at(sizes, groups, counts[in_split])
        return float(1 / np.sum(np.bincount(groups, weights) ** 2 / sizes))

    def _effective_size(self, right: np.ndarray, weights: np.ndarray, p: float) -> float:
        """The sample's worth by the spread of its groups, and less where few groups show that spread."""
        from scipy.special import stdtrit  # Slow to import, and prediction has no use for it.

        # Splits are stratified, so a hard class is not bad luck: a group is measured against its class.
        # The classes that have only one group are measured against the whole.
        classes = np.unique(self.labels, return_inverse=True)[1]
        class_weights, cells = np.bincount(classes, weights), _pairs(self.groups, classes)
        in_cell = np.bincount(cells, weights)[cells]
        leverages = in_cell / class_weights[classes]
        alone = leverages > 1 - 1e-9
        means = np.where(alone, p, (np.bincount(classes, weights * right) / class_weights)[classes])
        leverages = np.where(alone, in_cell, leverages)
        # A group pulls its own mean towards itself (Bell and McCaffrey, 2002).
        residuals = weights * (right - means) / np.sqrt(np.maximum(1 - leverages, 1e-12))
        squares = np.bincount(self.groups, residuals) ** 2
        if squares.sum() < 1e-18:
            squares = np.bincount(self.groups, weights * (right - p)) ** 2
        # Each mean takes one degree of freedom, which the groups that enter it share.
        strata = np.where(alone, 0, classes + 1)
        taken = 1 / np.bincount(strata[np.unique(cells, return_index=True)[1]])[strata]
        rarer = right == (p < 0.5)
        freedom = min(
            _effective_count(np.bincount(self.groups, weights)) * (1 - weights @ taken),
            # Rare errors may come in bursts, which a few groups cannot rule out.
            len(np.unique(self.groups[rarer])) - 1,
            3 * _effective_count(squares) - 2,  # Satterthwaite's, with the tails that the groups show.
        )
        return float(p * (1 - p) / squares.sum() * (_Z / stdtrit(max(freedom, 0.5), 0.975)) ** 2)


def _effective_count(weights: np.ndarray) -> float:
    """Kish's count: how many equal weights would be as evenly spread as these."""
    return float(weights.sum() ** 2 / np.sum(weights**2))


def _pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the distinct pairs of whole numbers from 0."""
    return np.unique(first.astype(np.int64) * (second.max() + 1) + second, return_inverse=True)[1]


def spread(values: Sequence[float]) -> float | None:
    return float(np.std(values, ddof=1)) if len(values) > 1 else None


def best_classifier(validation: Mapping[str, float | None]) -> str:
    """Return the name with the highest validation accuracy. On a tie the later wins: the SVM, by default."""
    return max(reversed(list(validation)), key=lambda name: validation[name] or 0)


def best_by_split(metrics: BySplit) -> list[str]:
    """Return the classifier that each split's own validation chooses."""
    accuracies = ([split["validation_accuracy"] for split in own] for own in metrics.values())
    return [best_classifier(dict(zip(metrics, own, strict=True))) for own in zip(*accuracies, strict=False)]


def confusion_matrix(labels: np.ndarray, predictions: np.ndarray, class_count: int) -> np.ndarray:
    """Rows are true classes, and columns predicted ones."""
    return np.bincount(labels * class_count + predictions, minlength=class_count**2).reshape(class_count, -1)


def per_class(confusion: np.ndarray, actual: np.ndarray) -> dict[str, Any]:
    """Precision, recall and F1 for each class, with None where there is nothing to divide by.

    `actual` counts each class's images, also those that got no answer and so are not in `confusion`.
    """
    right, predicted = confusion.diagonal(), confusion.sum(axis=0)

    def ratios(above: np.ndarray, below: np.ndarray) -> list[float | None]:
        return [a / b if b else None for a, b in zip(above.tolist(), below.tolist(), strict=True)]

    return {
        "precision": ratios(right, predicted),
        "recall": ratios(right, actual),
        "f1": ratios(2 * right, actual + predicted),
        "support": actual.tolist(),
    }


def calibration_error(confidences: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error (Naeini et al., 2015), with the fifteen bins of Guo et al. (2017)."""
    bins = np.minimum(confidences * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / len(right))


def verdict(
    first: str, second: str, difference: float, p_value: float, too_few_groups: int | None = None
) -> str:
    """Say in words what a difference in balanced accuracy, first less second, amounts to."""
    ahead, behind = (first, second) if difference >= 0 else (second, first)
    gap = f"{abs(difference) * 100:.1f} points of balanced accuracy"
    p = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
    if p_value < SIGNIFICANCE:
        return f"{ahead} beat {behind} by {gap}, which is unlikely to be chance ({p})."
    if too_few_groups:
        return (
            f"There are too few groups to test a gap of {gap} between {ahead} and {behind}: "
            f"the test images amount to {counted(too_few_groups, 'independent group')}."
        )
    return f"{ahead} and {behind} cannot be told apart: a gap of {gap} may be chance ({p})."
