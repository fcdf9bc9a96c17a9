"""Least squares and ridge regression: minimise ‖Xθ + b − y‖² + λ‖θ‖², with the intercept b unpenalised.

Centring X and y removes b. With the SVD X = U S Vᵀ, θ = V diag(s / (s² + λ)) Uᵀy, so one decomposition serves
every λ and every target. Dropping the zero singular values gives the θ of least norm when λ = 0.

Hoerl and Kennard, "Ridge regression: biased estimation for nonorthogonal problems", Technometrics, 1970.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bovw.errors import InputError, check_range
from bovw.learning.inputs import finite_array

__all__ = ["LinearFit", "choose_penalty", "cross_validate", "least_squares", "ridge"]

DEFAULT_FOLDS = 5
_PENALTIES_PER_DECADE = 4


@dataclass(frozen=True, eq=False)
class LinearFit:
    """A fitted linear model, y ≈ xθ + b.

    Parameters
    ----------
    coefficients : ndarray of shape (variables,) or (variables, targets)
        θ.
    intercept : float or ndarray of shape (targets,)
        b.
    penalty : float
        The λ of the fit.
    rank : int
        The rank of the centred variables. Below their number, they are collinear.

    Examples
    --------
    >>> from bovw.learning.regression import least_squares
    >>> fit = least_squares([[1, 2], [2, 4], [3, 6]], [5, 10, 15])
    >>> fit.rank, fit.coefficients.round(2)
    (1, array([1., 2.]))
    """

    coefficients: np.ndarray
    intercept: np.ndarray
    penalty: float
    rank: int

    def predict(self, x: ArrayLike) -> np.ndarray:
        """Predict the targets.

        Parameters
        ----------
        x : array_like of shape (n,) or (n, variables)
            The variables.

        Returns
        -------
        ndarray of shape (n,) or (n, targets)
            xθ + b.
        """
        x = _as_matrix(x)
        if x.shape[1] != len(self.coefficients):
            raise InputError(f"The fit has {len(self.coefficients)} variables, but x has {x.shape[1]}.")
        return x @ self.coefficients + self.intercept


def least_squares(x: ArrayLike, y: ArrayLike) -> LinearFit:
    """Minimise ‖xθ + b − y‖², by the SVD.

    Parameters
    ----------
    x : array_like of shape (n,) or (n, variables)
        The variables.
    y : array_like of shape (n,) or (n, targets)
        The targets.

    Returns
    -------
    LinearFit
        Collinear variables give the θ of least norm.

    Examples
    --------
    >>> from bovw.learning.regression import least_squares
    >>> area, price = [1600, 1400, 2100, 2400], [220, 180, 350, 500]
    >>> fit = least_squares(area, price)
    >>> print(fit.coefficients.round(4), fit.intercept.round(1))
    [0.3112] -270.9
    """
    return ridge(x, y, 0)


def ridge(x: ArrayLike, y: ArrayLike, penalty: float | None, *, intercept: bool = True) -> LinearFit:
    """Minimise ‖xθ + b − y‖² + λ‖θ‖².

    Parameters
    ----------
    x : array_like of shape (n,) or (n, variables)
        The variables.
    y : array_like of shape (n,) or (n, targets)
        The targets.
    penalty : float or None
        λ, which acts on the coefficients in the variables' own units. None takes what `choose_penalty` finds.
    intercept : bool
        Fit the intercept b, which is not penalised. Otherwise it is 0.

    Returns
    -------
    LinearFit
        The fit, with the λ that was used.

    References
    ----------
    Hoerl and Kennard, "Ridge regression: biased estimation for nonorthogonal problems", Technometrics, 1970.

    Examples
    --------
    >>> from bovw.learning.regression import ridge
    >>> area, price = [1600, 1400, 2100, 2400], [220, 180, 350, 500]
    >>> ridge(area, price, 1e4).predict([2000]).round()
    array([351.])
    """
    x, y = _checked(x, y)
    if penalty is None:
        penalty = choose_penalty(x, y, intercept=intercept)
    check_range("The penalty λ", penalty, 0)
    return _Decomposition(x, y, intercept).fit(penalty)


def choose_penalty(
    x: ArrayLike,
    y: ArrayLike,
    penalties: Sequence[float] | None = None,
    *,
    folds: int = DEFAULT_FOLDS,
    seed: int = 0,
    intercept: bool = True,
) -> float:
    """Choose λ for `ridge` by cross-validation.

    Parameters
    ----------
    x : array_like of shape (n,) or (n, variables)
        The variables.
    y : array_like of shape (n,) or (n, targets)
        The targets.
    penalties : sequence of float or None
        The candidates. None takes 0, and a geometric series from no effect on any direction to flattening
        all.
    folds : int
        The number of folds, of which there is at most one per row.
    seed : int
        Draws the folds.
    intercept : bool
        Fit the intercept b, which is not penalised. Otherwise it is 0.

    Returns
    -------
    float
        The λ with the least squared error on held-out rows, summed over the targets.

    Examples
    --------
    >>> from bovw.learning.regression import choose_penalty
    >>> area, price = [1600, 1400, 2100, 2400], [220, 180, 350, 500]
    >>> choose_penalty(area, price, [0, 1e6])
    0.0
    """
    x, y = _checked(x, y)
    candidates = _Decomposition(x, y, intercept).penalties() if penalties is None else np.array(penalties)
    if not len(candidates) or not (np.isfinite(candidates) & (candidates >= 0)).all():
        raise InputError(f"The penalties must be one or more numbers of at least 0, not {penalties}.")
    errors = np.zeros(len(candidates))
    for held in _held_out(len(x), folds, seed):
        training = _Decomposition(x[~held], y[~held], intercept)
        x_held, y_held = x[held], y[held]
        errors += [np.square(training.fit(penalty).predict(x_held) - y_held).sum() for penalty in candidates]
    return float(candidates[errors.argmin()])


def cross_validate(
    x: ArrayLike, y: ArrayLike, penalty: float | None, *, folds: int = DEFAULT_FOLDS, seed: int = 0
) -> np.ndarray:
    """Predict each row by `ridge` on the other folds.

    Parameters
    ----------
    x : array_like of shape (n,) or (n, variables)
        The variables.
    y : array_like of shape (n,) or (n, targets)
        The targets.
    penalty : float or None
        λ. None chooses it again without each fold, so that the choice does not flatter the error.
    folds : int
        The number of folds, of which there is at most one per row.
    seed : int
        Draws the folds.

    Returns
    -------
    ndarray of shape (n,) or (n, targets)
        The held-out predictions.

    Examples
    --------
    >>> from bovw.learning.regression import cross_validate
    >>> cross_validate([1, 2, 3, 4], [10, 20, 30, 40], 0).round(2)
    array([10., 20., 30., 40.])
    """
    x, y = _checked(x, y)
    predicted = np.empty_like(y)
    for held in _held_out(len(x), folds, seed):
        rest = x[~held], y[~held]
        chosen = choose_penalty(*rest, folds=folds, seed=seed) if penalty is None else penalty
        predicted[held] = ridge(*rest, chosen).predict(x[held])
    return predicted


def r_squared(y: np.ndarray, predicted: np.ndarray) -> float:
    """Return the fraction of one target's variance that is explained, or NaN if it has none."""
    if y.min() == y.max():
        return float("nan")
    return float(1 - np.square(y - predicted).sum() / np.square(y - y.mean()).sum())


class _Decomposition:
    def __init__(self, x: np.ndarray, y: np.ndarray, intercept: bool) -> None:
        self.x_mean = x.mean(axis=0) * intercept
        self.y_mean = y.mean(axis=0) * intercept
        # The rank is judged on columns of equal size, so that a variable in small units is not lost.
        scale = np.abs(x).max(axis=0)
        scale[scale == 0] = 1
        left, values, right = np.linalg.svd((x - self.x_mean) / scale, full_matrices=False)
        rounding = np.finfo(float).eps * max(x.shape) * max(values[0], np.sqrt(len(x)))
        kept = values > rounding
        # The penalty is on coefficients in the variables' own units, so those are put back. With the largest
        # variable first, the SVD keeps the small singular values accurate.
        order = np.argsort(-scale, kind="stable")
        reduced = (values[kept, None] * right[kept] * scale)[:, order]
        directions, self.values, rotation = np.linalg.svd(reduced.T, full_matrices=False)
        self.directions = directions[np.argsort(order)]
        self.projected = rotation @ (left[:, kept].T @ (y - self.y_mean))

    def fit(self, penalty: float) -> LinearFit:
        coefficients = (self.directions / (self.values + penalty / self.values)) @ self.projected
        return LinearFit(coefficients, self.y_mean - self.x_mean @ coefficients, penalty, len(self.values))

    def penalties(self) -> np.ndarray:
        if not len(self.values):
            return np.zeros(1)
        low, high = np.round(2 * np.log10(self.values[[-1, 0]])) + np.array([-4, 3])
        if max(-low, high) > 300:
            raise InputError("λ cannot be chosen: float64 cannot hold x's squares. Scale x to a size near 1.")
        return np.append(0, np.logspace(low, high, int(high - low) * _PENALTIES_PER_DECADE + 1))


def _held_out(rows: int, folds: int, seed: int) -> list[np.ndarray]:
    check_range("The number of folds", folds, 2)
    check_range("The seed", seed, 0)
    if rows < 2:
        raise InputError("Cross-validation needs at least 2 rows, not 1 sample. Add rows.")
    folds = min(folds, rows)
    fold = np.random.default_rng(seed).permutation(rows) % folds
    return [fold == held for held in range(folds)]


def _as_matrix(x: ArrayLike) -> np.ndarray:
    x = _as_table("x", x)
    return x[:, None] if x.ndim == 1 else x


def _checked(x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    x, y = _as_matrix(x), _as_table("y", y)
    if len(x) != len(y):
        raise InputError(f"x has {len(x)} rows and y has {len(y)}. Give one target row for each row of x.")
    return x, y


def _as_table(name: str, values: ArrayLike) -> np.ndarray:
    array = finite_array(name, values)
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"{name} must have one or two axes and not be empty; its shape is {array.shape}.")
    return array
