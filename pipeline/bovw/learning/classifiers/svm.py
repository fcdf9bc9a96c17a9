"""The soft-margin SVM, one-vs-rest, by scikit-learn's LIBSVM or by coordinate descent.

    minimise ½ ‖w‖² + C Σ sᵢ ξᵢ    with    yᵢ (w · xᵢ + b) ≥ 1 − ξᵢ  and  ξᵢ ≥ 0

where the weights sᵢ make every class count alike. With many classes of few images, the kernel is first
whitened: see `kernels/within_class.py`.

Cortes and Vapnik, "Support-vector networks", Machine Learning, 1995.
Chang and Lin, "LIBSVM: a library for support vector machines", ACM TIST, 2011.
Rifkin and Klautau, "In defense of one-vs-all classification", JMLR, 2004.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from bovw.constraints import OneOf, Within
from bovw.learning.classifiers.linear_solver import LinearSolver
from bovw.learning.classifiers.one_vs_rest import Dual, OneVsRest
from bovw.learning.classifiers.tuning import Training
from bovw.learning.kernels.within_class import WithinClassWhitening
from bovw.threads import in_threads

# In units of 1 / k(x, x).
_C_VALUES = (2.0, 8.0)
# A few images of one class must hold out against all the others, which takes larger multipliers.
_WHITENED_C_VALUES = (8.0, 32.0)
# The whitening's λ, in units of k(x, x). It grows with a class's images, and so fades out.
_RIDGE_PER_IMAGE, _LEAST_RIDGE = 0.01, 0.03
# Shorter vectors and larger classes may lie so close together that only LIBSVM is exact enough.
_LONG, _LARGE_CLASS = 4096, 128
# A bound on LIBSVM's steps keeps it from running for hours, deaf to Ctrl-C, on contradictory labels.
_STEPS_PER_ROW = 50


@dataclass(frozen=True)
class Svm(OneVsRest):
    """A one-vs-rest SVM, with C chosen on validation."""

    parameter: ClassVar[str] = "C"

    #: The values to choose from. By default a few that suit the kernel's scale.
    C: Annotated[tuple[float, ...] | None, Within(0, 1e30, above=True)] = None
    #: For the kernel matrix: `libsvm` or `descent`. By default `descent` for small classes of long vectors.
    solver: Annotated[str | None, OneOf(("libsvm", "descent"))] = None
    #: Let what varies within classes count less. By default if there are more classes than images in one.
    whiten: bool | None = None

    def imports(self, class_size: float, length: int) -> tuple[str, ...]:
        return ("sklearn.svm",) if self._uses_libsvm(class_size, length) else ()

    def _uses_libsvm(self, class_size: float, length: int) -> bool:
        if self.solver:
            return self.solver == "libsvm"
        return class_size >= _LARGE_CLASS or length < _LONG

    def _whitens(self, training: Training) -> bool:
        wanted = training.class_size < training.class_count if self.whiten is None else self.whiten
        return wanted and training.precomputed is not None

    def candidates(self, unit: float, training: Training) -> Sequence[float]:
        values = _WHITENED_C_VALUES if self._whitens(training) else _C_VALUES
        return sorted(self.C or [float(f"{value / unit:.2g}") for value in values])

    def solve(
        self, kernel: np.ndarray, training: Training, train: np.ndarray, values: Sequence[float]
    ) -> list[Dual]:
        if not self._whitens(training):
            return self._solve(kernel, training, train, values)
        ridge = max(_RIDGE_PER_IMAGE * len(train) / training.class_count, _LEAST_RIDGE)
        unit = float(kernel.diagonal().mean()) or 1.0
        whitening = WithinClassWhitening(kernel, training.labels[train], ridge * unit)
        duals = self._solve(whitening.kernel, training, train, values)
        return [dual._replace(coefficients=whitening.on_original(dual.coefficients)) for dual in duals]

    def _solve(
        self, kernel: np.ndarray, training: Training, train: np.ndarray, values: Sequence[float]
    ) -> list[Dual]:
        signs, weights, workers = training.signs(train), training.balance(train), training.workers
        assert training.precomputed is not None
        if self._uses_libsvm(training.class_size, training.precomputed.rows.shape[1]):
            return _by_libsvm(kernel.astype(np.float64), signs, weights, values, workers)
        solver = LinearSolver(kernel, kernel.diagonal(), np.arange(len(kernel)), signs, 0, workers, True)
        solutions = (solver.solve(*self.dual_bounds(value, weights)) for value in values)
        return [Dual(own.astype(np.float64), bias, converged) for own, bias, converged in solutions]

    def dual_bounds(self, value: float, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return np.zeros(len(weights)), value * weights, np.zeros(len(weights))


def _by_libsvm(
    kernel: np.ndarray, signs: np.ndarray, weights: np.ndarray, values: Sequence[float], workers: int
) -> list[Dual]:
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import SVC

    coefficients, max_steps = np.zeros((len(values), *signs.shape)), _STEPS_PER_ROW * len(signs) + 10_000
    # A class with rows of only one sign keeps that sign as its bias.
    biases, converged = np.tile(signs[0], (len(values), 1)), np.ones((len(values), signs.shape[1]), bool)

    def solve(column: int) -> None:
        """Solve one class for rising C. Once no multiplier is at its bound, a larger C changes nothing."""
        for step, value in enumerate(values):
            svm = SVC(kernel="precomputed", C=value, max_iter=max_steps, random_state=0)
            with config_context(assume_finite=True, skip_parameter_validation=True):
                svm.fit(kernel, signs[:, column], sample_weight=weights)
            own = np.zeros(len(signs))
            own[svm.support_] = svm.dual_coef_[0]
            coefficients[step:, :, column], biases[step:, column] = own, svm.intercept_
            converged[step:, column] = svm.fit_status_ == 0
            if (np.abs(own) < 0.999 * value * weights).all():
                break

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The result records it.
        list(in_threads(solve, np.flatnonzero(np.ptp(signs, axis=0)).tolist(), workers))
    return list(map(Dual, coefficients, biases, map(all, converged)))
