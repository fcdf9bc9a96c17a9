"""Accuracy with its uncertainty, and whether one classifier really beat another.

Images are not independent when they are copies, share a group, or are tested again in another split. So the
evidence is counted in units: all the predictions for one picture or group move together.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

SIGNIFICANCE = 0.05
_Z = 1.959964
# With more disagreeing units than this, the normal curve is as good as flipping signs.
_FLIPPED_UNITS, _FLIPS = 100, 20_000
_CONFIDENCE_BINS = 15


@dataclass(frozen=True)
class Sample:
    """The true class, the unit and the split of each prediction, as whole numbers."""

    labels: np.ndarray
    units: np.ndarray
    splits: np.ndarray

    @cached_property
    def _strata(self) -> np.ndarray:
        return np.unique(self.splits * (self.labels.max() + 1) + self.labels, return_inverse=True)[1]

    def weights(self, by_class: bool) -> np.ndarray:
        """The right predictions' weights sum to the mean over splits of accuracy or mean class accuracy."""
        weights = 1 / np.bincount(self._strata)[self._strata] if by_class else np.ones(len(self.labels))
        return weights / np.bincount(self.splits, weights)[self.splits] / len(np.unique(self.splits))

    def mean(self, right: np.ndarray, by_class: bool) -> float:
        return round(float(self.weights(by_class) @ right), 12)

    def interval(self, right: np.ndarray, by_class: bool) -> list[float]:
        """Wilson's 95% interval, for the number of independent images that would vary as much."""
        weights, p = self.weights(by_class), self.mean(right, by_class)
        variance = np.sum(np.bincount(self.units, weights * (right - p)) ** 2)
        most = 1 / np.sum(np.bincount(self.units, weights) ** 2)
        n = min(p * (1 - p) / variance, most) if variance > 1e-18 else most
        centre, half = p + _Z**2 / (2 * n), _Z * math.sqrt(max(p * (1 - p), 0) / n + _Z**2 / (4 * n**2))
        return [float(np.clip(bound / (1 + _Z**2 / n), 0, 1)) for bound in (centre - half, centre + half)]

    def p_value(self, first_right: np.ndarray, second_right: np.ndarray) -> float:
        """The two-sided paired test on mean class accuracy that flips the sign of each unit's difference.

        With classes of one size and no groups, it is McNemar's test.
        """
        gaps = np.bincount(self.units, self.weights(True) * (first_right.astype(float) - second_right))
        gaps = gaps[np.abs(gaps) > 1e-15]
        if len(gaps) > _FLIPPED_UNITS:
            return math.erfc(abs(gaps.sum()) / math.sqrt(2 * np.sum(gaps**2)))
        flipped = np.random.default_rng(0).choice([-1.0, 1.0], (_FLIPS, len(gaps))) @ gaps
        return (1 + int(np.sum(np.abs(flipped) >= abs(gaps.sum()) - 1e-12))) / (1 + _FLIPS)


def mean_class_accuracy(labels: np.ndarray, predictions: np.ndarray) -> float:
    return Sample(labels, np.arange(len(labels)), np.zeros_like(labels)).mean(labels == predictions, True)


def confusion_matrix(labels: np.ndarray, predictions: np.ndarray, class_count: int) -> np.ndarray:
    """Rows are true classes, and columns predicted ones."""
    return np.bincount(labels * class_count + predictions, minlength=class_count**2).reshape(class_count, -1)


def per_class(confusion: np.ndarray) -> dict[str, Any]:
    """Precision, recall and F1 for each class, with None where there is nothing to divide by."""
    right, actual, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)

    def ratios(above: np.ndarray, below: np.ndarray) -> list[float | None]:
        return [a / b if b else None for a, b in zip(above.tolist(), below.tolist(), strict=True)]

    return {
        "precision": ratios(right, predicted),
        "recall": ratios(right, actual),
        "f1": ratios(2 * right, actual + predicted),
        "support": actual.tolist(),
    }


def calibration_error(confidences: np.ndarray, right: np.ndarray) -> float:
    """The expected gap between confidence and accuracy, over fifteen equal bins."""
    bins = np.minimum(confidences * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / len(right))


def verdict(first: str, second: str, difference: float, p_value: float) -> str:
    """Say in words what a difference in mean class accuracy, first less second, amounts to."""
    ahead, behind = (first, second) if difference >= 0 else (second, first)
    points, p = (
        f"{abs(difference) * 100:.1f} points",
        "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}",
    )
    if p_value < SIGNIFICANCE:
        return (
            f"{ahead} beat {behind} by {points} of mean class accuracy, which is unlikely to be chance ({p})."
        )
    gap = f"a gap of {points} in mean class accuracy"
    return f"{ahead} and {behind} cannot be told apart: {gap} may be chance ({p})."
