"""Principal component analysis as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from bovw.learning.estimators.arguments import new_rows, training_rows
from bovw.learning.linalg.pca import principal_components


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Project centred rows on their axes of largest variance, which `whiten` scales to 1.

    `n_components` is a count, a share of the variance between 0 and 1, or None for all. Fitting sets `mean_`,
    `components_`, `n_components_`, `explained_variance_`, `explained_variance_ratio_` and `singular_values_`.
    """

    def __init__(self, n_components: int | float | None = None, *, whiten: bool = False) -> None:
        self.n_components = n_components
        self.whiten = whiten

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        X, wanted = training_rows(self, X), self.n_components
        by_share = wanted is not None and 0 < wanted < 1
        found = principal_components(X, min(X.shape) if wanted is None or by_share else int(wanted))
        ratios = found.variances / (found.total_variance or 1)
        kept = slice(int(np.searchsorted(ratios.cumsum(), wanted or 0)) + 1 if by_share else None)
        self.mean_, self.components_ = found.mean.astype(X.dtype), found.axes[kept].astype(X.dtype)
        self.explained_variance_, self.explained_variance_ratio_ = found.variances[kept], ratios[kept]
        self.singular_values_ = np.sqrt(self.explained_variance_ * (len(X) - 1))
        self.n_components_ = self._n_features_out = len(self.components_)
        self._factors = (found.whitening()[kept] if self.whiten else np.ones(self.n_components_)).astype(
            X.dtype
        )
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        return (new_rows(self, X) - self.mean_) @ (self.components_.T * self._factors)

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        scales = np.sqrt(self.explained_variance_) if self.whiten else 1
        return (check_array(X) * scales) @ self.components_ + self.mean_
