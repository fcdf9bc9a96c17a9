"""What the SVM and ridge share: one-vs-rest classification, on a kernel matrix or with a linear solver.

The kernel matrix is made once for all classes, folds and candidates. Where it would not fit, the linear
solver takes over, with the same kernel and candidates: for RBF, on a Nyström map (Williams and Seeger, 2001).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np

from bovw.constraints import OneOf, Within
from bovw.errors import InputError
from bovw.learning.classifiers.linear_solver import LinearSolver, penalty_scale
from bovw.learning.classifiers.scorer import FEATURE_MAPS, Scorer
from bovw.learning.classifiers.tuning import Classifier, Precomputed, Problem, Training
from bovw.learning.kernels.gram import ADDITIVE, KERNELS, gram, rbf
from bovw.learning.kernels.knots import COARSE, FINE, choose_knots, locate_rows, table_of
from bovw.learning.linalg.matrices import Matrix, square_root, squared_norms, weighted_sums
from bovw.threads import blocks, in_threads

# A landmark that is within this squared distance of the span of the others adds only rounding errors.
_LEAST_NOVELTY = 1e-5
_SOLVERS = {
    "intersection": "linear, on a table",
    "chi2": "linear, on an explicit kernel map",
    "rbf": "linear, on a Nyström map",
}


class Dual(NamedTuple):
    """scores = K · coefficients + bias, one column a class."""

    coefficients: np.ndarray
    bias: np.ndarray
    converged: bool


@dataclass(frozen=True)
class OneVsRest(Classifier):
    #: By default intersection on counts, and linear on signed vectors.
    kernel: Annotated[str | None, OneOf(KERNELS)] = None
    #: For RBF: γ is this over the mean squared distance between training vectors.
    gamma: Annotated[float, Within(0, above=True)] = 1.0

    def check(self, signed: bool) -> None:
        if signed and self.kernel in ADDITIVE:
            raise InputError(
                f"The {self.kernel} kernel needs counts, and this encoding has negative values. "
                "Use kernel=linear or rbf, or encoding=histogram."
            )

    def precomputed_kernel(self, signed: bool) -> str:
        return "linear" if self.kernel == "rbf" else self._kind(signed)

    def problem(self, training: Training) -> Problem:
        kind = self._kind(training.signed)
        if training.precomputed:
            return _OnGram(self, kind, training, training.precomputed)
        return _OnRows(self, kind, training)

    def _kind(self, signed: bool) -> str:
        return self.kernel or ("linear" if signed else "intersection")

    def candidates(self, unit: float, training: Training) -> Sequence[float]:
        """The parameter's values, from the strongest regularisation on, for a penalty of about `unit`."""
        raise NotImplementedError

    def solve(
        self, kernel: np.ndarray, training: Training, train: np.ndarray, values: Sequence[float]
    ) -> list[Dual]:
        """Solve for each value, on the kernel matrix of the `train` rows."""
        raise NotImplementedError

    def dual_bounds(self, value: float, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For the linear solver: each dual variable's lower and upper bound, and what its diagonal gains."""
        raise NotImplementedError


def _candidates(machine: OneVsRest, training: Training, self_similarities: np.ndarray) -> Sequence[float]:
    own = self_similarities[training.final]
    return machine.candidates(penalty_scale(len(own)) * (float(own.mean()) or 1.0), training)


def _relative_gamma(machine: OneVsRest, products: np.ndarray) -> float:
    mean_distance = 2 * (products.diagonal().mean(dtype=np.float64) - products.mean(dtype=np.float64))
    return float(machine.gamma / mean_distance) if mean_distance > 1e-20 else machine.gamma


def _table_pays(support: Matrix, class_count: int) -> bool:
    """A table changes about one answer in a hundred, so it must save three quarters of the bytes."""
    table_bytes, support_bytes = 4 * support.shape[1] * (1 + len(FINE)) * (class_count + 1), 8 * support.size
    return 4 * table_bytes <= support_bytes


class _OnGram:
    def __init__(self, machine: OneVsRest, kind: str, training: Training, precomputed: Precomputed) -> None:
        self.machine, self.kind, self.training, self.gamma = machine, kind, training, 0.0
        self.rows, self.kernel = precomputed
        if kind == "rbf":
            self.gamma = _relative_gamma(machine, self.kernel[np.ix_(training.final, training.final)])
            norms = self.kernel.diagonal().copy()
            self.kernel = rbf(self.kernel, norms, norms, self.gamma)
        self.candidates = _candidates(machine, training, self.kernel.diagonal())
        self.facts: dict[str, Any] = {"kernel": kind, "solver": "kernel matrix"}

    def held_out_scores(self, train: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
        across = self.kernel[test][:, train].astype(np.float64)
        return [across @ dual.coefficients + dual.bias for dual in self._solve(train, self.candidates)]

    def fit(self, train: np.ndarray, value: float) -> Scorer:
        (dual,) = self._solve(train, [value])
        self.facts["converged"] = dual.converged
        if self.kind in ("linear", "hellinger"):
            coefficients = np.zeros((len(self.kernel), self.training.class_count))
            coefficients[train] = dual.coefficients
            mapped = square_root(self.rows) if self.kind == "hellinger" else self.rows
            weights = weighted_sums(coefficients, mapped, self.training.workers)
            return Scorer(self.kind, np.ascontiguousarray(weights.T, np.float32), dual.bias)
        support = self.rows[train]
        if self.kind == "intersection" and _table_pays(support, self.training.class_count):
            knots = choose_knots(self.rows, train, FINE)
            return Scorer("table", table_of(support, dual.coefficients, knots), dual.bias, knots=knots)
        # All the rows, even the few that no class needs, so that test kernel values serve any parameter.
        return Scorer(self.kind, dual.coefficients, dual.bias, support, self.gamma)

    def _solve(self, train: np.ndarray, values: Sequence[float]) -> list[Dual]:
        return self.machine.solve(self.kernel[train].take(train, axis=1), self.training, train, values)


class _OnRows:
    def __init__(self, machine: OneVsRest, kind: str, training: Training) -> None:
        self.machine, self.kind, self.training = machine, kind, training
        self.facts: dict[str, Any] = {"kernel": kind, "solver": _SOLVERS.get(kind, "linear")}
        self.knots: np.ndarray | None = None
        self.solver: LinearSolver | None = None
        if kind == "intersection":
            self.rows = training.stack(training.blocks())
            self_similarities = self.rows @ np.ones(self.rows.shape[1], np.float32)
            self.knots = choose_knots(self.rows, np.flatnonzero(training.final), COARSE)
            self.norms = locate_rows(self.rows, self.knots, training.workers)
        else:
            mapped = self._nystroem_blocks() if kind == "rbf" else map(FEATURE_MAPS[kind], training.blocks())
            self.rows = training.stack(mapped)
            self.norms = self_similarities = squared_norms(self.rows)
        self.candidates = _candidates(machine, training, self_similarities)

    def held_out_scores(self, train: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
        solver = self.solver = self._solver(train)

        def score(value: float) -> np.ndarray:
            solver.solve(*self.machine.dual_bounds(value, self.training.balance(train)))
            return solver.scores(test)

        return [score(value) for value in self.candidates]

    def fit(self, train: np.ndarray, value: float) -> Scorer:
        solver = self._solver(train)
        if self.solver and np.isin(self.solver.train, train).all():
            solver.take_over(self.solver)
        self.solver = None
        limits = self.machine.dual_bounds(value, self.training.balance(train))
        weights, bias, self.facts["converged"] = solver.solve(*limits)
        if self.kind == "rbf":
            return Scorer(
                "rbf", (self.whitener @ weights).astype(np.float64), bias, self.landmarks, self.gamma
            )
        return Scorer(self.kind if self.knots is None else "table", weights, bias, knots=self.knots)

    def _solver(self, train: np.ndarray) -> LinearSolver:
        signs, seed, workers = self.training.signs(train), self.training.seed, self.training.workers
        return LinearSolver(self.rows, self.norms, train, signs, seed, workers, knots=self.knots)

    def _nystroem_blocks(self) -> Iterator[np.ndarray]:
        """Describe each row by its kernel values with a sample of rows, whitened so that products match."""
        from scipy.linalg.lapack import spstrf, strtri

        training = self.training
        rows, final = training.stack(training.blocks()), np.flatnonzero(training.final)
        rng = np.random.default_rng(training.seed)
        chosen = np.sort(rng.choice(final, min(training.landmarks, len(final)), replace=False))
        sample = rows[chosen]
        products = gram(sample, sample, "linear", workers=training.workers)
        self.gamma, norms = _relative_gamma(self.machine, products), products.diagonal().copy()
        # Cholesky's UᵀU, with pivoting, so that it stops before the rows that add nothing.
        factor, pivots, rank, _ = spstrf(
            rbf(products, norms, norms, self.gamma).T, _LEAST_NOVELTY, overwrite_a=True
        )
        self.whitener = np.triu(strtri(factor[:rank, :rank], overwrite_c=True)[0])
        del sample, products, factor
        self.landmarks = rows[chosen[pivots[:rank] - 1]]
        yield from in_threads(
            lambda block: gram(rows[block], self.landmarks, "rbf", self.gamma) @ self.whitener,
            blocks(rows.shape[0], 512),
            training.workers,
        )
