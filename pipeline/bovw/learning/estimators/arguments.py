"""scikit-learn's conventions for data, seeds and threads, in the terms of our kernels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from bovw.learning.panels import floats
from bovw.threads import core_count

Seed = int | np.random.RandomState | None


def training_rows(estimator: Any, X: ArrayLike) -> np.ndarray:
    return validate_data(estimator, X, dtype=[np.float64, np.float32])


def new_rows(estimator: Any, X: ArrayLike) -> np.ndarray:
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=[np.float64, np.float32], reset=False)


def origin_of(rows: np.ndarray) -> np.ndarray:
    """Kernels work in float32, so float64 rows are measured from their mean before they are rounded."""
    return rows.mean(axis=0) if rows.dtype == np.float64 else np.zeros(rows.shape[1], np.float32)


def shifted(rows: np.ndarray, origin: np.ndarray) -> np.ndarray:
    return floats(rows - origin if origin.any() else rows)


def generator(random_state: Seed) -> np.random.Generator:
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def worker_count(n_jobs: int | None) -> int:
    """None is every core, and −2 all but one."""
    return core_count() if n_jobs is None else max(1, n_jobs if n_jobs > 0 else core_count() + 1 + n_jobs)
