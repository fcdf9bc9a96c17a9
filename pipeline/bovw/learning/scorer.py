"""Every fitted classifier as plain arrays: scores = lift(vectors) · weights + bias."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from bovw.learning.gram import gram
from bovw.learning.kernel_maps import SIGNATURES, kernel_map
from bovw.learning.matrices import Matrix, mapped, presence, square_root


def with_squares(rows: Matrix) -> Matrix:
    parts = [rows, mapped(rows, np.square)]
    return np.hstack(parts) if isinstance(rows, np.ndarray) else sparse.hstack(parts, format="csr")


LIFTS: dict[str, Callable[[Matrix], Matrix]] = {
    "linear": lambda rows: rows,
    "hellinger": square_root,
    "presence": presence,
    "squares": with_squares,
    **{kind: partial(kernel_map, kind=kind) for kind in SIGNATURES},
}


@dataclass(frozen=True)
class Scorer:
    #: With `support`, the kernel that compares a vector with those rows. Without, a key of LIFTS.
    lift: str
    #: One column a class.
    weights: np.ndarray
    bias: np.ndarray
    support: Matrix | None = None
    gamma: float = 0.0
    #: softmax(scores × sharpness) is calibrated.
    sharpness: float = 1.0

    def __call__(self, rows: Matrix) -> np.ndarray:
        if self.support is None:
            return LIFTS[self.lift](rows) @ self.weights + self.bias
        return gram(rows, self.support, self.lift, self.gamma).astype(np.float64) @ self.weights + self.bias
