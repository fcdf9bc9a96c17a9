"""Least squares and ridge regression: minimise ‖Xθ + b − y‖² + λ‖θ‖², with the intercept b unpenalised.

Centring X and y removes b. With the SVD X = U S Vᵀ, θ = V diag(s / (s² + λ)) Uᵀy, so one decomposition serves
every λ and every target. Dropping the zero singular values gives the θ of least norm when λ = 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bovw.errors import InputError, check_range

DEFAULT_FOLDS = 5
_PENALTIES_PER_DECADE = 4


@dataclass(frozen=True, eq=False)
class LinearFit:
    """`coefficients` is (variables,) for one target and (variables, targets) for several.

    `rank` is that of the centred variables: below their number, they are collinear.
    """

    coefficients: np.ndarray
    intercept: np.ndarray
    penalty: float
    rank: int

    def predict(self, x: ArrayLike) -> np.ndarray:
        x = _as_matrix(x)
        if x.shape[1] != len(self.coefficients):
            raise InputError(f"The fit has {len(self.coefficients)} variables, but x has {x.shape[1]}.")
        return x @ self.coefficients + self.intercept


def least_squares(x: ArrayLike, y: ArrayLike) -> LinearFit:
    """Fit y, (n,) or (n, targets), from x, (n,) or (n, variables). Collinear x gives the least norm."""
    return ridge(x, y, 0)


def ridge(x: ArrayLike, y: ArrayLike, penalty: float | None, *, intercept: bool = True) -> LinearFit:
    """Fit with λ = `penalty`, or with the λ that `choose_penalty` finds if it is None."""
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
    """Return the λ with the least squared error on held-out rows, summed over the targets.

    By default the candidates are 0 and a geometric series from no effect on any direction to flattening all.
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
    """Predict each row from the other folds. A `penalty` of None is chosen again without each fold."""
    x, y = _checked(x, y)
    predicted = np.empty_like(y)
    for held in _held_out(len(x), folds, seed):
        rest = x[~held], y[~held]
        chosen = choose_penalty(*rest, folds=folds, seed=seed) if penalty is None else penalty
        predicted[held] = ridge(*rest, chosen).predict(x[held])
    return predicted


def r_squared(y: np.ndarray, predicted: np.ndarray) -> float:
    """Return the share of one target's variance that is explained, or NaN if it has none."""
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
    x = _finite("x", x)
    return x[:, None] if x.ndim == 1 else x


def _checked(x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    x, y = _as_matrix(x), _finite("y", y)
    if len(x) != len(y):
        raise InputError(f"x has {len(x)} rows and y has {len(y)}. Give one target row for each row of x.")
    return x, y


def _finite(name: str, values: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}.") from error
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"{name} must have one or two axes and not be empty; its shape is {array.shape}.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity. Remove those rows.")
    return array
