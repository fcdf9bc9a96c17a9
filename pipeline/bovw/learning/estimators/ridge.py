"""Ridge regression as a scikit-learn estimator."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import validate_data

from bovw.errors import check_choice
from bovw.learning.estimators.arguments import new_rows
from bovw.learning.regression import ridge


class Ridge(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Ridge regression, as a scikit-learn estimator.

    It minimises ‖Xθ + b − y‖² + alpha · ‖θ‖², for one target or many. Columns are not standardised.

    Parameters
    ----------
    alpha : float or "auto"
        The penalty. 0 is least squares, with the θ of least norm if the columns are collinear. "auto" chooses
        it by cross-validation, one for all targets.
    fit_intercept : bool
        Fit the intercept b, which is not penalised. Otherwise it is 0.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        θ.
    intercept_ : float or ndarray of shape (n_targets,)
        b.
    alpha_ : float
        The penalty that was used.
    rank_ : int
        The rank of the centred columns. Below n_features, they are collinear.
    n_features_in_ : int
        The number of columns seen in `fit`.

    References
    ----------
    Hoerl and Kennard, "Ridge regression: biased estimation for nonorthogonal problems", Technometrics, 1970.

    Examples
    --------
    >>> import bovw
    >>> area, price = [[1600], [1400], [2100], [2400]], [220, 180, 350, 500]
    >>> model = bovw.Ridge(alpha=0).fit(area, price)
    >>> print(model.coef_.round(4), model.intercept_.round(1))
    [0.3112] -270.9
    >>> model.predict([[2000]]).round()
    array([351.])
    """

    def __init__(self, alpha: float | str = 1.0, *, fit_intercept: bool = True) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the coefficients and the intercept.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            The training rows.
        y : array_like of shape (n_samples,) or (n_samples, n_targets)
            The targets.

        Returns
        -------
        self
            The fitted estimator.
        """
        X, y = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        if isinstance(self.alpha, str):
            check_choice("alpha, unless it is a number,", self.alpha, ["auto"])
        fit = ridge(X, y, None if isinstance(self.alpha, str) else self.alpha, intercept=self.fit_intercept)
        self.coef_ = fit.coefficients.T
        self.intercept_ = fit.intercept
        self.alpha_ = fit.penalty
        self.rank_ = fit.rank
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the targets.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            Xθ + b.
        """
        return new_rows(self, X) @ self.coef_.T + self.intercept_
