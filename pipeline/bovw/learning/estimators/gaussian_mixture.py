"""The Gaussian mixture as a scikit-learn estimator."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin

from bovw.errors import check_choice, check_range
from bovw.learning.clustering.em import COVARIANCES, MixtureSettings, fit_mixture
from bovw.learning.clustering.mixture import EXACT_DEPTH, Mixture
from bovw.learning.estimators.arguments import Seed, generator, new_rows, training_rows, worker_count
from bovw.learning.inputs import Rescaling
from bovw.threads import over_blocks

_BLOCK = 4096


@dataclass(repr=False, eq=False)
class GaussianMixture(DensityMixin, BaseEstimator):
    """A Gaussian mixture, fitted by expectation–maximisation (EM), as a scikit-learn estimator.

    It starts from k-means, and computes in float32 after shifting and scaling the data to suit it.

    Parameters
    ----------
    n_components : int
        The number of Gaussians. There must be as many distinct rows.
    covariance_type : {"diag", "full"}
        The form of each covariance matrix. `fisher_vector` needs "diag".
    max_iter : int
        The most iterations of EM.
    tol : float
        Stop once the mean log-likelihood gains less than this.
    variance_floor : float
        No variance falls below this fraction of its column's.
    random_state : int, numpy.random.RandomState or None
        The seed. An integer gives the same result at every fit.
    n_jobs : int or None
        The number of threads, which changes no result. None and −1 are every core, and −2 is all but one.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
        The components' weights, which sum to 1.
    means_ : ndarray of shape (n_components, n_features)
        Their means.
    covariances_ : ndarray
        Of shape (n_components, n_features) for "diag", and (n_components, n_features, n_features) for "full".
    log_likelihoods_ : ndarray of shape (n_iter,)
        The training rows' mean log-likelihood at the start of each iteration.
    n_iter_ : int
        The iterations that were made.
    converged_ : bool
        Whether `tol` was met.
    n_features_in_ : int
        The number of columns seen in `fit`.

    References
    ----------
    Dempster, Laird and Rubin, "Maximum likelihood from incomplete data via the EM algorithm", Journal of the
    Royal Statistical Society B, 1977.

    Examples
    --------
    >>> import numpy as np
    >>> import bovw
    >>> rng = np.random.default_rng(0)
    >>> X = np.concatenate([rng.normal(-5, 1, (300, 1)), rng.normal(5, 1, (100, 1))])
    >>> gmm = bovw.GaussianMixture(2, random_state=0).fit(X)
    >>> order = gmm.means_[:, 0].argsort()
    >>> gmm.means_[order, 0].round(), gmm.weights_[order].round(2)
    (array([-5.,  5.]), array([0.75, 0.25]))
    >>> gmm.predict_proba([[4]])[0, order].round(2)
    array([0., 1.])
    """

    n_components: int = 1
    _: KW_ONLY
    covariance_type: str = MixtureSettings.covariance
    max_iter: int = 100
    tol: float = 1e-3
    variance_floor: float = 1e-6
    random_state: Seed = None
    n_jobs: int | None = None

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Estimate the weights, means and covariances.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            The training rows.
        y : None
            Ignored. Pipelines pass it.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_range("n_components", self.n_components, 1)
        check_choice("covariance_type", self.covariance_type, COVARIANCES)
        check_range("max_iter", self.max_iter, 1)
        check_range("variance_floor", self.variance_floor, 0, above=True)
        X = training_rows(self, X)
        self._rescaling = Rescaling.of(X, by_column=True)
        settings = MixtureSettings(self.covariance_type, self.max_iter, self.tol, self.variance_floor)
        rng, workers = generator(self.random_state), worker_count(self.n_jobs)
        fitted = fit_mixture(self._rescaling(X), self.n_components, settings, rng, workers)
        mixture = fitted.mixture
        self.weights_, self.means_ = mixture.weights, self._rescaling.restored(mixture.means)
        self.covariances_ = mixture.covariances * self._covariance_scales(mixture.diagonal)
        self.log_likelihoods_ = np.array(fitted.log_likelihoods) - np.log(self._rescaling.scales).sum()
        self.n_iter_, self.converged_ = len(fitted.log_likelihoods), fitted.converged
        return self

    def fit_predict(self, X: ArrayLike, y: Any = None) -> np.ndarray:
        """Fit, and find each training row's most probable component.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            The training rows.
        y : None
            Ignored. Pipelines pass it.

        Returns
        -------
        ndarray of int, of shape (n_samples,)
            Indices into ``means_``.
        """
        return self.fit(X).predict(X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Find each row's most probable component.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of int, of shape (n_samples,)
            Indices into ``means_``.
        """
        return self._in_blocks(X, Mixture.nearest)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Compute each component's posterior probability, or responsibility, for each row.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            Rows sum to 1. A posterior under e⁻¹⁶ of its row's highest is 0.
        """
        return self._in_blocks(X, _responsibilities)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Compute each row's log-likelihood.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            The natural logarithm of the density.
        """
        rescaled = self._in_blocks(X, lambda mixture, rows: mixture.posteriors(rows, EXACT_DEPTH)[1])
        return rescaled - np.log(self._rescaling.scales).sum()

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """Compute the mean log-likelihood of the rows.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            The rows.
        y : None
            Ignored. Pipelines pass it.

        Returns
        -------
        float
            The mean of `score_samples`.
        """
        return float(self.score_samples(X).mean())

    def _covariance_scales(self, diagonal: bool) -> np.ndarray:
        scales = self._rescaling.scales
        return scales**2 if diagonal else np.outer(scales, scales)

    def _in_blocks(self, X: ArrayLike, function: Callable[[Mixture, np.ndarray], np.ndarray]) -> np.ndarray:
        X, rescaling = new_rows(self, X), self._rescaling
        rows, means = rescaling(X), (self.means_ - rescaling.origin) / rescaling.scales
        covariances = self.covariances_ / self._covariance_scales(self.covariances_.ndim == 2)
        mixture, workers = Mixture(self.weights_, means, covariances), worker_count(self.n_jobs)
        parts = over_blocks(lambda block: function(mixture, rows[block]), len(rows), _BLOCK, workers)
        return np.concatenate(parts)


def _responsibilities(mixture: Mixture, rows: np.ndarray) -> np.ndarray:
    assignments, _ = mixture.posteriors(rows, EXACT_DEPTH)
    table = np.zeros((len(rows), len(mixture.means)))
    table[assignments.rows, assignments.words] = assignments.weights
    return table / table.sum(axis=1, keepdims=True)
