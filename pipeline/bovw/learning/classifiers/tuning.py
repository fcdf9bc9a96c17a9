"""Fitting a classifier: choose its parameter on held-out training images, train on all, calibrate."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from bovw.constraints import Constrained
from bovw.learning.classifiers.calibration import fit_inverse_temperature
from bovw.learning.classifiers.scorer import Scorer
from bovw.learning.linalg.matrices import Matrix

# How much of ln(class size) may be taken off a class's log-probability.
_SIZE_PENALTIES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0)


class Precomputed(NamedTuple):
    """All the training rows, and their matrix under the classifier's `precomputed_kernel`."""

    rows: Matrix
    kernel: np.ndarray


@dataclass(frozen=True)
class Training:
    """What a classifier learns from."""

    #: Gives the rows in order, a few at a time, as often as it is called.
    blocks: Callable[[], Iterator[Matrix]]
    #: None where the rows are too many for a kernel matrix.
    precomputed: Precomputed | None
    labels: np.ndarray
    class_count: int
    #: Each row's fold, or −1 for a row that is never held out.
    folds: np.ndarray
    #: The rows of the final fit: all but a given validation set.
    final: np.ndarray
    signed: bool
    #: Copies blocks into one matrix, on disk if it is large.
    stack: Callable[[Iterable[Matrix]], Matrix]
    #: Without a kernel matrix, the most rows that the RBF kernel compares a vector with.
    landmarks: int
    seed: int
    workers: int

    @property
    def class_size(self) -> float:
        """The mean number of training images in a class."""
        return float(self.final.sum() / self.class_count)

    def signs(self, rows: np.ndarray) -> np.ndarray:
        """The targets of these rows: a column of ±1 for each class."""
        return np.where(self.labels[rows, None] == np.arange(self.class_count), 1.0, -1.0)

    def balance(self, rows: np.ndarray) -> np.ndarray:
        """Weights of mean 1 for these rows, under which every class counts alike."""
        sizes = np.bincount(self.labels[rows])
        return len(rows) / np.count_nonzero(sizes) / sizes[self.labels[rows]]


class Problem(Protocol):
    """A classifier with its training rows, ready to be solved for any subset of them."""

    #: The tuned parameter's values, in the order of preference.
    candidates: Sequence[float]
    #: What the result says about the way that it is solved.
    facts: dict[str, Any]

    def held_out_scores(self, train: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
        """Return the scores of the `test` rows for each candidate."""

    def fit(self, train: np.ndarray, value: float) -> Scorer: ...


@dataclass(frozen=True)
class Classifier(Constrained):
    """The base of the dataclasses that `classifiers=` names."""

    #: The name of the setting that is tuned.
    parameter: ClassVar[str]
    #: It takes raw vectors, not weighted and normalised ones.
    raw: ClassVar[bool] = False

    def imports(self, class_size: float, length: int) -> tuple[str, ...]:
        """Slow imports, which should not count as its own time, for such classes and vectors."""
        return ()

    def check(self, signed: bool) -> None:
        """Refuse settings that cannot work on vectors with, or without, negative values."""

    def precomputed_kernel(self, signed: bool) -> str | None:
        """The kernel whose matrix it wants, if any."""
        return None

    def problem(self, training: Training) -> Problem:
        raise NotImplementedError


@dataclass(frozen=True)
class Tuned:
    scorer: Scorer
    held_rows: np.ndarray
    held_predictions: np.ndarray
    facts: dict[str, Any]


def tune(classifier: Classifier, training: Training) -> Tuned:
    problem, held = classifier.problem(training), held_out(training.folds)
    final = np.flatnonzero(training.final)
    held_rows = np.concatenate(held)
    labels = training.labels[held_rows]
    by_fold = [problem.held_out_scores(np.setdiff1d(final, test), test) for test in held]
    sizes = np.bincount(training.labels[final], minlength=training.class_count)
    tried = [_logit_adjusted(np.concatenate(scores), labels, sizes) for scores in zip(*by_fold, strict=True)]
    accuracies = [balanced_accuracy(labels, scores.argmax(axis=1)) for scores, _ in tried]
    best = int(np.argmax(accuracies))
    (scores, offsets), value = tried[best], problem.candidates[best]
    scorer = problem.fit(final, value)
    scorer = replace(
        scorer, bias=scorer.bias + offsets, inverse_temperature=fit_inverse_temperature(scores, labels)
    )
    search = [list(pair) for pair in zip(problem.candidates, accuracies, strict=True)]
    facts = {**problem.facts, classifier.parameter: value, "search": search}
    return Tuned(scorer, held_rows, scores.argmax(axis=1), facts)


def balanced_accuracy(labels: np.ndarray, predictions: np.ndarray) -> float:
    """The mean of the classes' recalls, rounded so that equal ones tie."""
    sizes = np.bincount(labels)
    return round(float(np.sum((labels == predictions) / sizes[labels])) / np.count_nonzero(sizes), 12)


def held_out(folds: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each fold."""
    return [np.flatnonzero(folds == fold) for fold in np.unique(folds[folds >= 0])]


def _logit_adjusted(
    scores: np.ndarray, labels: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Lower the scores of large classes as far as helps balanced accuracy. Return them, and the offsets.

    This is post-hoc logit adjustment (Menon et al., 2021). Class weights alone do not do it: they change
    nothing once the training images are separated.
    """
    if sizes.max() < 1.25 * sizes.min():
        return scores, np.zeros(len(sizes))
    step = -np.log(sizes / sizes.min()) / fit_inverse_temperature(scores, labels)
    penalty = max(
        _SIZE_PENALTIES, key=lambda p: balanced_accuracy(labels, (scores + p * step).argmax(axis=1))
    )
    return scores + penalty * step, penalty * step
