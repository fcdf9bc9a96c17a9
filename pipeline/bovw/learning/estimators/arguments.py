"""scikit-learn's conventions for data, seeds and threads, in the terms of our kernels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from bovw.errors import InputError
from bovw.threads import core_count

Seed = int | np.random.RandomState | None

_LARGEST = 1e140


def training_rows(estimator: Any, X: ArrayLike) -> np.ndarray:
    rows = validate_data(estimator, X, dtype=[np.float64, np.float32])
    size = float(max(rows.max(), -rows.min()))
    if size and not 1 / _LARGEST <= size <= _LARGEST:
        raise InputError(
            f"X has values of size {size:.0e}, whose squares float64 cannot hold. Scale it to a size near 1."
        )
    return rows


def new_rows(estimator: Any, X: ArrayLike) -> np.ndarray:
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=[np.float64, np.float32], reset=False)


def generator(random_state: Seed) -> np.random.Generator:
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def worker_count(n_jobs: int | None) -> int:
    """None is every core, and −2 all but one."""
    return core_count() if n_jobs is None else max(1, n_jobs if n_jobs > 0 else core_count() + 1 + n_jobs)
