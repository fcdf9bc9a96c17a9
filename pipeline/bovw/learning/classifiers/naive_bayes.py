"""Naive Bayes: the class z with the highest p(z) Π p(xᵢ | z), with p(z) the same for all classes.

All three variants depend on the rows only through each class's sums, which are gathered a chunk at a time.

McCallum and Nigam, "A comparison of event models for naive Bayes text classification", AAAI workshop, 1998.
Csurka, Dance, Fan, Willamowski and Bray, "Visual categorization with bags of keypoints", ECCV workshop, 2004.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, ClassVar

import numpy as np

from bovw.constraints import OneOf, Within
from bovw.errors import InputError
from bovw.learning.classifiers.scorer import FEATURE_MAPS, Scorer
from bovw.learning.classifiers.tuning import Classifier, Problem, Training
from bovw.learning.linalg.matrices import Matrix, rows_at_once
from bovw.threads import blocks, in_threads, over_blocks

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
        self.rows: Matrix | _Signs
        if variant == "bernoulli" and training.signed:
            self.rows = _Signs(training)
        else:
            self.rows = training.stack(training.blocks())
        self._at_once = rows_at_once(self.rows)

    def held_out_scores(self, train: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
        workers, sums = self.training.workers, self._class_sums(train)
        scorers = list(in_threads(partial(self._scorer, *sums), self.candidates, workers))

        def score(block: slice) -> list[np.ndarray]:
            mapped = scorers[0].mapped(self.rows[test[block]])
            return [scorer.weigh(mapped) for scorer in scorers]

        parts = over_blocks(score, len(test), min(max(64, self._at_once), 256), workers)
        return [np.concatenate(own) for own in zip(*parts, strict=True)]

    def fit(self, train: np.ndarray, value: float) -> Scorer:
        return self._scorer(*self._class_sums(train), value)

    def _class_sums(self, train: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        labels, class_count = self.training.labels, self.training.class_count
        feature_map = FEATURE_MAPS[_FEATURE_MAP[self.variant]]
        sums = np.zeros((class_count, feature_map(self.rows[train[:1]]).shape[1]))

        def add_up(label: int) -> None:
            own = train[labels[train] == label]
            for block in blocks(len(own), self._at_once):
                sums[label] += feature_map(self.rows[own[block]]).sum(axis=0)

        list(in_threads(add_up, range(class_count), self.training.workers))
        return sums, np.maximum(np.bincount(labels[train], minlength=class_count), 1)

    def _scorer(self, sums: np.ndarray, sizes: np.ndarray, smoothing: float) -> Scorer:
        weights, bias = _VARIANTS[self.variant](sums, sizes, smoothing)
        return Scorer(_FEATURE_MAP[self.variant], np.ascontiguousarray(weights.T, np.float32), bias)


class _Signs:
    """Dense rows as one bit for each value, which is all that the Bernoulli model reads of them."""

    def __init__(self, training: Training) -> None:
        self._words = training.stack(map(self._packed, training.blocks()))
        self.shape = self._words.shape[0], self._length
        self.size = self._words.shape[0] * self._length

    def _packed(self, rows: Matrix) -> np.ndarray:
        """In words of 32 bits, which is what `stack` holds."""
        self._length = rows.shape[1]
        return np.pad(np.packbits(rows > 0, axis=1), ((0, 0), (0, -self._length % 32 // 8))).view(np.float32)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return np.unpackbits(self._words[rows].view(np.uint8), axis=1, count=self._length)


def _multinomial(counts: np.ndarray, sizes: np.ndarray, smoothing: float) -> tuple[np.ndarray, np.ndarray]:
    totals = counts.sum(axis=1, keepdims=True) + smoothing * counts.shape[1]
    logs = counts.astype(np.float32) + np.float32(smoothing)
    logs *= (counts.shape[1] / totals).astype(np.float32)
    np.log(logs, out=logs)
    # What all classes share decides nothing, and would cost float32 its precision.
    return logs - logs.mean(axis=0), np.zeros(len(counts))


def _bernoulli(counts: np.ndarray, sizes: np.ndarray, smoothing: float) -> tuple[np.ndarray, np.ndarray]:
    totals = sizes[:, None] + 2 * smoothing
    present = counts.astype(np.float32)
    absent = sizes[:, None].astype(np.float32) - present + np.float32(smoothing)
    present += np.float32(smoothing)
    bias = np.log(absent / totals.astype(np.float32)).sum(axis=1, dtype=np.float64)
    return np.log(present / absent), bias


def _gaussian(sums: np.ndarray, sizes: np.ndarray, smoothing: float) -> tuple[np.ndarray, np.ndarray]:
    means, squares = np.hsplit(sums / sizes[:, None], 2)
    variances = np.maximum(squares - means**2, 0)
    variances += smoothing * (variances.mean() or 1.0)
    weights = np.hstack([means / variances, -0.5 / variances])
    return weights - weights.mean(axis=0), -0.5 * (means**2 / variances + np.log(variances)).sum(axis=1)


_VARIANTS = {"multinomial": _multinomial, "bernoulli": _bernoulli, "gaussian": _gaussian}
