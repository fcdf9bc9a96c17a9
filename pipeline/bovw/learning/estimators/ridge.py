"""Ridge regression as a scikit-learn estimator."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bovw.errors import check_choice
from bovw.learning.regression import ridge


class Ridge(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Minimise ‖Xθ + b − y‖² + alpha·‖θ‖², for one target or many.

    `alpha=0` is least squares, with the θ of least norm if the columns are collinear. `alpha="auto"` chooses
    it by cross-validation. Fitting sets `coef_` (a row per target), `intercept_`, `alpha_` and `rank_`.
    """

    def __init__(self, alpha: float | str = 1.0, *, fit_intercept: bool = True) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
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
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_.T + self.intercept_
