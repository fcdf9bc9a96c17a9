"""The Gaussian mixture as a scikit-learn estimator."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin

from bovw.errors import check_range
from bovw.learning.clustering.em import COVARIANCES, fit_mixture
from bovw.learning.clustering.mixture import EXACT_DEPTH, Mixture
from bovw.learning.estimators.arguments import (
    Seed,
    generator,
    new_rows,
    training_rows,
    worker_count,
)
from bovw.learning.estimators.frame import Frame
from bovw.threads import over_blocks

_BLOCK = 4096


class GaussianMixture(DensityMixin, BaseEstimator):
    """Fit `n_components` Gaussians by EM from a k-means start, with the same result for any `n_jobs`.

    `covariance_type` is "diag" or "full". EM stops when the mean log-likelihood gains less than `tol`. No
    variance falls below `variance_floor` times that of its column. Fitting sets `weights_`, `means_`,
    `covariances_`, `log_likelihoods_` (the mean at each iteration), `n_iter_` and `converged_`.
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = COVARIANCES[0],
        max_iter: int = 100,
        tol: float = 1e-3,
        variance_floor: float = 1e-6,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.max_iter = max_iter
        self.tol = tol
        self.variance_floor = variance_floor
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        check_range("max_iter", self.max_iter, 1)
        check_range("variance_floor", self.variance_floor, 0, above=True)
        X = training_rows(self, X)
        self._frame = Frame.of(X, by_column=True)
        fitted = fit_mixture(
            self._frame(X),
            self.n_components,
            generator(self.random_state),
            covariance=self.covariance_type,
            max_iterations=self.max_iter,
            tolerance=self.tol,
            variance_floor=self.variance_floor,
            workers=worker_count(self.n_jobs),
        )
        mixture = fitted.mixture
        self.weights_, self.means_ = mixture.weights, self._frame.restored(mixture.means)
        self.covariances_ = mixture.covariances * self._covariance_units(mixture.diagonal)
        self.log_likelihoods_ = np.array(fitted.log_likelihoods) - np.log(self._frame.units).sum()
        self.n_iter_, self.converged_ = len(fitted.log_likelihoods), fitted.converged
        return self

    def fit_predict(self, X: ArrayLike, y: Any = None) -> np.ndarray:
        return self.fit(X).predict(X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._in_blocks(X, Mixture.nearest)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        def table(mixture: Mixture, rows: np.ndarray) -> np.ndarray:
            shares, posteriors = (
                mixture.posteriors(rows, EXACT_DEPTH)[0],
                np.zeros((len(rows), len(mixture.means))),
            )
            posteriors[shares.rows, shares.words] = shares.weights
            return posteriors / posteriors.sum(axis=1, keepdims=True)

        return self._in_blocks(X, table)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Return each row's log-likelihood."""
        framed = self._in_blocks(X, lambda mixture, rows: mixture.posteriors(rows, EXACT_DEPTH)[1])
        return framed - np.log(self._frame.units).sum()

    def score(self, X: ArrayLike, y: Any = None) -> float:
        return float(self.score_samples(X).mean())

    def _covariance_units(self, diagonal: bool) -> np.ndarray:
        units = self._frame.units
        return units**2 if diagonal else np.outer(units, units)

    def _in_blocks(self, X: ArrayLike, function: Callable[[Mixture, np.ndarray], np.ndarray]) -> np.ndarray:
        X, frame = new_rows(self, X), self._frame
        rows, means = frame(X), (self.means_ - frame.origin) / frame.units
        mixture = Mixture(
            self.weights_, means, self.covariances_ / self._covariance_units(self.covariances_.ndim == 2)
        )
        workers = worker_count(self.n_jobs)
        return np.concatenate(
            over_blocks(lambda block: function(mixture, rows[block]), len(rows), _BLOCK, workers)
        )
