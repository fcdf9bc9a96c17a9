"""Every fitted classifier as plain arrays: scores = feature_map(vectors) · weights + bias."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from bovw.learning.kernels.feature_maps import SIGNATURES, additive_feature_map
from bovw.learning.kernels.gram import gram, gram_by_columns
from bovw.learning.kernels.knots import hats
from bovw.learning.linalg.matrices import Matrix, elementwise, presence, square_root

_FEW_ROWS = 6


def with_squares(rows: Matrix) -> Matrix:
    parts = [rows, elementwise(rows, np.square)]
    return np.hstack(parts) if isinstance(rows, np.ndarray) else sparse.hstack(parts, format="csr")


FEATURE_MAPS: dict[str, Callable[[Matrix], Matrix]] = {
    "linear": lambda rows: rows,
    "hellinger": square_root,
    "presence": presence,
    "squares": with_squares,
    **{kind: partial(additive_feature_map, kind=kind) for kind in SIGNATURES},
}


@dataclass(frozen=True)
class Scorer:
    #: With `support`, the kernel that compares a vector with those rows. With `knots`, "table".
    #: Otherwise a key of FEATURE_MAPS.
    feature_map: str
    #: One column per class.
    weights: np.ndarray
    bias: np.ndarray
    support: Matrix | None = None
    gamma: float = 0.0
    #: softmax(scores × inverse_temperature) is calibrated.
    inverse_temperature: float = 1.0
    #: The knots of the piecewise linear functions whose values are `weights`: see `knots.py`.
    knots: np.ndarray | None = None

    def __call__(self, rows: Matrix) -> np.ndarray:
        return self.weigh(self.mapped(rows))

    def mapped(self, rows: Matrix) -> Matrix:
        if self.knots is not None:
            return hats(rows, self.knots)
        if self.support is None:
            return FEATURE_MAPS[self.feature_map](rows)
        if rows.shape[0] <= _FEW_ROWS and self.feature_map in SIGNATURES:
            return gram_by_columns(rows, self._support_columns, self.feature_map)
        return gram(rows, self.support, self.feature_map, self.gamma)

    def weigh(self, mapped: Matrix) -> np.ndarray:
        if self.support is None:
            return mapped @ self.weights + self.bias
        # BLAS would round a row differently alone and in a batch.
        return np.einsum("ij,jk->ik", mapped.astype(np.float64), self.weights) + self.bias

    @cached_property
    def _support_columns(self) -> sparse.csc_array:
        return sparse.csc_array(self.support)
