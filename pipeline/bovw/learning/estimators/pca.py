"""Principal component analysis as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from bovw.learning.estimators.arguments import new_rows, training_rows
from bovw.learning.linalg.pca import principal_components


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Principal component analysis, as a scikit-learn estimator.

    It projects centred rows on their axes of largest variance.

    Parameters
    ----------
    n_components : int, float or None
        The number of axes, or a fraction of the variance between 0 and 1 that they must explain. None keeps
        min(n_samples, n_features).
    whiten : bool
        Give each output unit variance. An axis that has only rounding errors gives 0.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
        The training rows' mean.
    components_ : ndarray of shape (n_components, n_features)
        The axes, of unit length and by falling variance. Each one's largest entry is positive.
    n_components_ : int
        The number of axes that were kept.
    explained_variance_ : ndarray of shape (n_components,)
        The variance along each axis, with n_samples − 1 degrees of freedom.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        The same as fractions of the total variance.
    singular_values_ : ndarray of shape (n_components,)
        Those of the centred training rows.
    n_features_in_ : int
        The number of columns seen in `fit`.

    References
    ----------
    Pearson, "On lines and planes of closest fit to systems of points in space", Philosophical Magazine, 1901.

    Examples
    --------
    >>> import bovw
    >>> pca = bovw.PCA(1).fit([[0, 0], [3, 4], [6, 8]])
    >>> pca.components_.round(2)
    array([[0.6, 0.8]])
    >>> pca.transform([[9, 12]]).round(2)
    array([[10.]])
    >>> pca.inverse_transform([[10]]).round(2)
    array([[ 9., 12.]])
    """

    def __init__(self, n_components: int | float | None = None, *, whiten: bool = False) -> None:
        self.n_components = n_components
        self.whiten = whiten

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Find the mean and the axes.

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
        X, wanted = training_rows(self, X), self.n_components
        by_variance = wanted is not None and 0 < wanted < 1
        found = principal_components(X, min(X.shape) if wanted is None or by_variance else int(wanted))
        ratios = found.variances / (found.total_variance or 1)
        kept = slice(int(np.searchsorted(ratios.cumsum(), wanted or 0)) + 1 if by_variance else None)
        self.mean_, self.components_ = found.mean.astype(X.dtype), found.axes[kept].astype(X.dtype)
        self.explained_variance_, self.explained_variance_ratio_ = found.variances[kept], ratios[kept]
        self.singular_values_ = np.sqrt(self.explained_variance_ * (len(X) - 1))
        self.n_components_ = self._n_features_out = len(self.components_)
        factors = found.whitening()[kept] if self.whiten else np.ones(self.n_components_)
        self._factors = factors.astype(X.dtype)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Project rows on the axes.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            Their coordinates.
        """
        return (new_rows(self, X) - self.mean_) @ (self.components_.T * self._factors)

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Map coordinates back to the original space.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_components)
            Coordinates, as `transform` gives them.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The rows, less what the dropped axes held.
        """
        check_is_fitted(self)
        scales = np.sqrt(self.explained_variance_) if self.whiten else 1
        return (check_array(X) * scales) @ self.components_ + self.mean_
