"""Naive Bayes: the class z with the highest p(z) Π p(xᵢ | z), with p(z) the same for all classes.

All three variants depend on the rows only through each class's sums, which are gathered a chunk at a time.

McCallum and Nigam, "A comparison of event models for naive Bayes text classification", AAAI workshop, 1998.
Csurka, Dance, Fan, Willamowski and Bray, "Visual categorization with bags of keypoints", ECCV workshop, 2004.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np

from bovw.constraints import OneOf, Within
from bovw.errors import InputError
from bovw.learning.classifiers.scorer import FEATURE_MAPS, Scorer
from bovw.learning.classifiers.tuning import Classifier, Problem, Training
from bovw.learning.linalg.matrices import rows_at_once
from bovw.threads import blocks, in_threads

_FEATURE_MAP = {"multinomial": "linear", "bernoulli": "presence", "gaussian": "squares"}
_SMOOTHING = {"multinomial": (1.0, 0.3, 0.1), "bernoulli": (1.0, 0.1), "gaussian": (1.0, 10.0)}


@dataclass(frozen=True)
class NaiveBayes(Classifier):
    """Naive Bayes, with its smoothing chosen on validation."""

    parameter: ClassVar[str] = "smoothing"
    raw: ClassVar[bool] = True

    #: By default multinomial on counts, and Bernoulli on the signs of signed vectors.
    variant: Annotated[str | None, OneOf(_FEATURE_MAP)] = None
    #: The values to choose from: a count added to each word, or the share of the mean variance added to each.
    smoothing: Annotated[tuple[float, ...] | None, Within(1e-9, 1e9)] = None

    def check(self, signed: bool) -> None:
        if signed and self.variant == "multinomial":
            raise InputError(
                "Multinomial naive Bayes needs counts, and this encoding has negative values. "
                "Use variant=bernoulli or gaussian, or encoding=histogram."
            )

    def problem(self, training: Training) -> Problem:
        variant = self.variant or ("bernoulli" if training.signed else "multinomial")
        return _Problem(variant, self.smoothing, training)


class _Problem:
    def __init__(self, variant: str, smoothing: tuple[float, ...] | None, training: Training) -> None:
        self.variant, self.training = variant, training
        self.candidates: Sequence[float] = smoothing or _SMOOTHING[variant]
        self.facts: dict[str, Any] = {"variant": variant}
        self.rows = training.stack(training.blocks())

    def held_out_scores(self, train: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
        sums, sizes = self._class_sums(train)

        def score(smoothing: float) -> np.ndarray:
            scorer = self._scorer(sums, sizes, smoothing)
            parts = blocks(len(test), max(64, rows_at_once(self.rows)))
            return np.concatenate([scorer(self.rows[test[block]]) for block in parts])

        return list(in_threads(score, self.candidates, self.training.workers))

    def fit(self, train: np.ndarray, value: float) -> Scorer:
        return self._scorer(*self._class_sums(train), value)

    def _class_sums(self, train: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        labels, class_count = self.training.labels, self.training.class_count
        feature_map = FEATURE_MAPS[_FEATURE_MAP[self.variant]]

        def add_up(label: int) -> np.ndarray:
            own = train[labels[train] == label]
            total = feature_map(self.rows[:0]).sum(axis=0, dtype=np.float64)
            for block in blocks(len(own), rows_at_once(self.rows)):
                total += feature_map(self.rows[own[block]]).sum(axis=0)
            return total

        sums = np.stack(list(in_threads(add_up, range(class_count), self.training.workers)))
        return sums, np.maximum(np.bincount(labels[train], minlength=class_count), 1)

    def _scorer(self, sums: np.ndarray, sizes: np.ndarray, smoothing: float) -> Scorer:
        weights, bias = _VARIANTS[self.variant](sums, sizes, smoothing)
        return Scorer(_FEATURE_MAP[self.variant], np.ascontiguousarray(weights.T, np.float32), bias)


def _multinomial(counts: np.ndarray, sizes: np.ndarray, smoothing: float) -> tuple[np.ndarray, np.ndarray]:
    logs = np.log(counts + smoothing)
    logs -= np.log(counts.sum(axis=1, keepdims=True) + smoothing * counts.shape[1])
    # What all classes share decides nothing, and would cost float32 its precision.
    return logs - logs.mean(axis=0), np.zeros(len(counts))


def _bernoulli(counts: np.ndarray, sizes: np.ndarray, smoothing: float) -> tuple[np.ndarray, np.ndarray]:
    totals = sizes[:, None] + 2 * smoothing
    log_present = np.log((counts.astype(np.float32) + np.float32(smoothing)) / totals.astype(np.float32))
    log_absent = np.log((sizes[:, None] - counts + smoothing) / totals, dtype=np.float32)
    return log_present - log_absent, log_absent.sum(axis=1, dtype=np.float64)


def _gaussian(sums: np.ndarray, sizes: np.ndarray, smoothing: float) -> tuple[np.ndarray, np.ndarray]:
    means, squares = np.hsplit(sums / sizes[:, None], 2)
    variances = np.maximum(squares - means**2, 0)
    variances += smoothing * (variances.mean() or 1.0)
    weights = np.hstack([means / variances, -0.5 / variances])
    return weights - weights.mean(axis=0), -0.5 * (means**2 / variances + np.log(variances)).sum(axis=1)


_VARIANTS = {"multinomial": _multinomial, "bernoulli": _bernoulli, "gaussian": _gaussian}
