"""What the SVM and ridge share: one class against the rest, on a kernel matrix or with a linear solver.

The kernel matrix is made once for all classes, folds and candidates. Above `Training.gram_rows` rows it
would not fit, so vectors are lifted explicitly and the linear solver takes over.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bovw.errors import InputError, check_choice, check_range
from bovw.learning.gram import ADDITIVE, KERNELS, gram, rbf
from bovw.learning.linear_solver import LinearSolver
from bovw.learning.matrices import Matrix, rows_at_once, square_root, squared_norms, weighted_sums
from bovw.learning.scorer import LIFTS, Scorer
from bovw.learning.tuning import Classifier, Problem, Training
from bovw.threads import blocks, over_blocks

_LANDMARKS = 2048


class Dual(NamedTuple):
    """scores = K · coefficients + bias, one column a class."""

    coefficients: np.ndarray
    bias: np.ndarray
    converged: bool


@dataclass(frozen=True)
class Machine(Classifier):
    parameter: ClassVar[str]

    #: By default intersection on counts (Hellinger above `compute.gram_rows`), and linear on signed vectors.
    kernel: str | None = None
    #: For RBF: γ is this over the mean squared distance between training vectors.
    gamma: float = 1.0

    def __post_init__(self) -> None:
        if self.kernel is not None:
            check_choice("kernel", self.kernel, KERNELS)
        check_range("gamma", self.gamma, 0, above=True)

    def check(self, signed: bool) -> None:
        if signed and self.kernel in ADDITIVE:
            raise InputError(
                f"The {self.kernel} kernel needs counts, and this encoding has negative values. "
                "Use kernel=linear or rbf, or encoding=histogram."
            )

    def problem(self, training: Training) -> Problem:
        small = len(training.labels) <= training.gram_rows
        kind = self.kernel or ("linear" if training.signed else "intersection" if small else "hellinger")
        return (_OnGram if small else _OnRows)(self, kind, training)

    def candidates(self, self_similarity: float, large: bool) -> Sequence[float]:
        """The parameter's values, from the strongest regularisation on, where k(x, x) is about this."""
        raise NotImplementedError

    def solve(
        self,
        kernel: np.ndarray,
        signs: np.ndarray,
        weights: np.ndarray,
        values: Sequence[float],
        workers: int,
    ) -> list[Dual]:
        """Solve for each value. `signs` has a column of ±1 for each class."""
        raise NotImplementedError

    def dual_limits(self, value: float, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For the linear solver: each dual variable's lower and upper bound, and what its diagonal gains."""
        raise NotImplementedError


def _signs(training: Training, rows: np.ndarray) -> np.ndarray:
    return np.where(training.labels[rows, None] == np.arange(training.class_count), 1.0, -1.0)


def _relative_gamma(machine: Machine, products: np.ndarray) -> float:
    mean_distance = 2 * (products.diagonal().mean(dtype=np.float64) - products.mean(dtype=np.float64))
    return float(machine.gamma / mean_distance) if mean_distance > 1e-20 else machine.gamma


class _OnGram:
    def __init__(self, machine: Machine, kind: str, training: Training) -> None:
        self.machine, self.kind, self.training, self.gamma = machine, kind, training, 0.0
        base = "linear" if kind == "rbf" else kind
        self.kernel = training.remember(
            base, lambda: gram(self.rows, self.rows, base, workers=training.workers)
        )
        if kind == "rbf":
            self.gamma = _relative_gamma(machine, self.kernel[np.ix_(training.final, training.final)])
            norms = self.kernel.diagonal().copy()
            self.kernel = rbf(self.kernel, norms, norms, self.gamma)
        self.parameter = machine.parameter
        self.candidates = machine.candidates(
            float(self.kernel.diagonal()[training.final].mean()) or 1.0, large=False
        )
        self.facts: dict[str, Any] = {"kernel": kind, "solver": "kernel matrix"}

    @cached_property
    def rows(self) -> Matrix:
        return self.training.stack(self.training.blocks())

    def held_out_scores(self, train: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
        across = self.kernel[test][:, train].astype(np.float64)
        return [across @ dual.coefficients + dual.bias for dual in self._solve(train, self.candidates)]

    def fit(self, train: np.ndarray, value: float) -> Scorer:
        (dual,) = self._solve(train, [value])
        self.facts["converged"] = dual.converged
        if self.kind in ("linear", "hellinger"):
            coefficients = np.zeros((len(self.kernel), self.training.class_count))
            coefficients[train] = dual.coefficients
            weights = weighted_sums(
                coefficients, square_root(self.rows) if self.kind == "hellinger" else self.rows
            )
            return Scorer(self.kind, np.ascontiguousarray(weights.T, np.float32), dual.bias)
        # All the rows, even the few that no class needs, so that test kernel values serve any parameter.
        return Scorer(self.kind, dual.coefficients, dual.bias, self.rows[train], self.gamma)

    def _solve(self, train: np.ndarray, values: Sequence[float]) -> list[Dual]:
        kernel = self.kernel[train].take(train, axis=1)
        training = self.training
        return self.machine.solve(
            kernel, _signs(training, train), training.balance(train), values, training.workers
        )


class _OnRows:
    def __init__(self, machine: Machine, kind: str, training: Training) -> None:
        self.machine, self.kind, self.training = machine, kind, training
        self.facts: dict[str, Any] = {"kernel": kind, "solver": "linear"}
        if kind == "rbf":
            self.facts["solver"] = "linear, on a Nyström map"
            self.rows = training.stack(self._nystroem_blocks())
        else:
            if kind in ("chi2", "intersection"):
                self.facts["solver"] = "linear, on an explicit kernel map"
            self.rows = training.stack(map(LIFTS[kind], training.blocks()))
        self.norms = squared_norms(self.rows)
        self.parameter = machine.parameter
        self.candidates = machine.candidates(float(self.norms[training.final].mean()) or 1.0, large=True)

    def held_out_scores(self, train: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
        solver, at_once = self._solver(train), max(64, rows_at_once(self.rows))

        def score(value: float) -> np.ndarray:
            weights, bias, _ = solver.solve(*self.machine.dual_limits(value, self.training.balance(train)))
            parts = over_blocks(
                lambda block: self.rows[test[block]] @ weights, len(test), at_once, solver.workers
            )
            return np.concatenate(parts) + bias

        return [score(value) for value in self.candidates]

    def fit(self, train: np.ndarray, value: float) -> Scorer:
        limits = self.machine.dual_limits(value, self.training.balance(train))
        weights, bias, self.facts["converged"] = self._solver(train).solve(*limits)
        if self.kind == "rbf":
            return Scorer(
                "rbf", (self.whitener @ weights).astype(np.float64), bias, self.landmarks, self.gamma
            )
        return Scorer(self.kind, weights, bias)

    def _solver(self, train: np.ndarray) -> LinearSolver:
        training = self.training
        return LinearSolver(
            self.rows, self.norms, train, _signs(training, train), training.seed, training.workers
        )

    def _nystroem_blocks(self) -> Iterator[np.ndarray]:
        """Describe each row by its kernel values with a sample of rows, whitened so that products match."""
        training = self.training
        rows, final = training.stack(training.blocks()), np.flatnonzero(training.final)
        count = min(_LANDMARKS, training.gram_rows, len(final))
        self.landmarks = rows[
            np.sort(np.random.default_rng(training.seed).choice(final, count, replace=False))
        ]
        products = gram(self.landmarks, self.landmarks, "linear", workers=training.workers)
        self.gamma, norms = _relative_gamma(self.machine, products), products.diagonal().copy()
        values, vectors = np.linalg.eigh(rbf(products, norms, norms, self.gamma))
        real = values > 1e-6 * values[-1]
        self.whitener = vectors[:, real] / np.sqrt(values[real])
        for block in blocks(rows.shape[0], 1024):
            yield gram(rows[block], self.landmarks, "rbf", self.gamma, training.workers) @ self.whitener
