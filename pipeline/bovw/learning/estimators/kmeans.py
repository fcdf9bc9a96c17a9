"""k-means as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from bovw.errors import check_range
from bovw.learning.clustering.centres import Centres
from bovw.learning.clustering.kmeans import ALGORITHMS, MAX_ITERATIONS, PASSES, STARTS, kmeans, squared_errors
from bovw.learning.estimators.arguments import (
    Seed,
    generator,
    new_rows,
    training_rows,
    worker_count,
)
from bovw.learning.estimators.frame import Frame


class KMeans(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, BaseEstimator):
    """Cluster rows around `n_clusters` means, with the same result for any `n_jobs`.

    `init` is "k-means++" or "random". `algorithm` is "lloyd", which iterates until no row changes its cluster
    or `max_iter` is reached; "minibatch", which makes `passes` over the rows; or "auto", which is Lloyd's on
    small problems. Fitting sets `cluster_centers_`, `labels_`, `inertia_`, `n_iter_` and `converged_`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str = STARTS[0],
        algorithm: str = ALGORITHMS[0],
        max_iter: int = MAX_ITERATIONS,
        passes: int = PASSES,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.algorithm = algorithm
        self.max_iter = max_iter
        self.passes = passes
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        check_range("max_iter", self.max_iter, 1)
        check_range("passes", self.passes, 1)
        X = training_rows(self, X)
        self._frame = Frame.of(X, by_column=False)
        fitted = kmeans(
            self._frame(X),
            self.n_clusters,
            generator(self.random_state),
            start=self.init,
            algorithm=self.algorithm,
            max_iterations=self.max_iter,
            passes=self.passes,
            workers=worker_count(self.n_jobs),
        )
        self.cluster_centers_ = self._frame.restored(fitted.centres.means).astype(X.dtype)
        self.n_iter_, self.converged_, self._n_features_out = (
            fitted.iterations,
            fitted.converged,
            self.n_clusters,
        )
        self.labels_, self.inertia_ = self._assign(X)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._assign(new_rows(self, X))[0]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return each row's distance to each centre."""
        return cdist(new_rows(self, X), self.cluster_centers_)

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """Return minus the sum of squared distances to the nearest centres."""
        return -self._assign(new_rows(self, X))[1]

    def _assign(self, X: np.ndarray) -> tuple[np.ndarray, float]:
        rows, means = self._frame(X), self._frame(self.cluster_centers_)
        labels = Centres(means).nearest(rows, worker_count(self.n_jobs))
        return labels, float(squared_errors(rows, means, labels).sum() * self._frame.units[0] ** 2)
