"""k-means as a scikit-learn estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from bovw.errors import check_choice, check_range
from bovw.learning.clustering.centres import Centres
from bovw.learning.clustering.kmeans import ALGORITHMS, STARTS, KMeansSettings, kmeans, squared_errors
from bovw.learning.estimators.arguments import Seed, generator, new_rows, training_rows, worker_count
from bovw.learning.inputs import Rescaling


@dataclass(repr=False, eq=False)
class KMeans(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, BaseEstimator):
    """k-means clustering, as a scikit-learn estimator.

    It makes one start, and computes in float32 after shifting and scaling the data to suit it.

    Parameters
    ----------
    n_clusters : int
        The number of clusters. There must be as many distinct rows.
    init : {"k-means++", "random"}
        How the first centres are drawn from the rows.
    algorithm : {"auto", "lloyd", "minibatch"}
        Lloyd's iterations run until no row changes its cluster. Mini-batches are much quicker on large data.
        "auto" is Lloyd's while rows × columns × clusters is at most 2 × 10⁸.
    max_iter : int
        The most iterations of Lloyd's algorithm.
    passes : int
        The passes of mini-batches over the rows.
    random_state : int, numpy.random.RandomState or None
        The seed. An integer gives the same result at every fit.
    n_jobs : int or None
        The number of threads, which changes no result. None and −1 are every core, and −2 is all but one.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres.
    labels_ : ndarray of shape (n_samples,)
        Each training row's nearest centre.
    inertia_ : float
        The sum of the training rows' squared distances to their nearest centres.
    n_iter_ : int
        The iterations, or passes, that were made.
    converged_ : bool
        Whether Lloyd's iterations ended with no row changing. It is False after mini-batches.
    n_features_in_ : int
        The number of columns seen in `fit`.

    References
    ----------
    Lloyd, "Least squares quantization in PCM", IEEE Transactions on Information Theory, 1982.

    Arthur and Vassilvitskii, "k-means++: the advantages of careful seeding", SODA, 2007.

    Sculley, "Web-scale k-means clustering", WWW, 2010.

    Examples
    --------
    >>> import bovw
    >>> X = [[0, 0], [0, 2], [10, 0], [10, 2]]
    >>> kmeans = bovw.KMeans(2, random_state=0).fit(X)
    >>> sorted(kmeans.cluster_centers_.tolist()), kmeans.inertia_
    ([[0.0, 1.0], [10.0, 1.0]], 4.0)
    >>> kmeans.cluster_centers_[kmeans.predict([[9, 9]])].tolist()
    [[10.0, 1.0]]
    """

    n_clusters: int = 8
    _: KW_ONLY
    init: str = KMeansSettings.start
    algorithm: str = KMeansSettings.algorithm
    max_iter: int = KMeansSettings.max_iterations
    passes: int = KMeansSettings.passes
    random_state: Seed = None
    n_jobs: int | None = None

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Find the centres.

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
        check_range("n_clusters", self.n_clusters, 1)
        check_choice("init", self.init, STARTS)
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_range("max_iter", self.max_iter, 1)
        check_range("passes", self.passes, 1)
        X = training_rows(self, X)
        self._rescaling = Rescaling.of(X, by_column=False)
        settings = KMeansSettings(self.init, self.algorithm, self.passes, self.max_iter)
        rng, workers = generator(self.random_state), worker_count(self.n_jobs)
        fitted = kmeans(self._rescaling(X), self.n_clusters, settings, rng, workers)
        self.cluster_centers_ = self._rescaling.restored(fitted.centres.means).astype(X.dtype)
        self.n_iter_, self.converged_ = fitted.iterations, fitted.converged
        self._n_features_out = self.n_clusters
        self.labels_, self.inertia_ = self._assign(X)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Find each row's nearest centre, by exact search.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of int, of shape (n_samples,)
            Indices into ``cluster_centers_``.
        """
        return self._assign(new_rows(self, X))[0]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Compute each row's distance to each centre.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            Euclidean distances.
        """
        return cdist(new_rows(self, X), self.cluster_centers_)

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """Compute minus the inertia of these rows, so that higher is better.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            The rows.
        y : None
            Ignored. Pipelines pass it.

        Returns
        -------
        float
            Minus the sum of squared distances to the nearest centres.
        """
        return -self._assign(new_rows(self, X))[1]

    def _assign(self, X: np.ndarray) -> tuple[np.ndarray, float]:
        rows, means = self._rescaling(X), self._rescaling(self.cluster_centers_)
        labels = Centres(means).nearest(rows, worker_count(self.n_jobs))
        return labels, float(squared_errors(rows, means, labels).sum() * self._rescaling.scales[0] ** 2)
