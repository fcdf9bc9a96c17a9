"""A caller's arrays, checked and brought to the float32 rows that kernels take."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bovw.errors import InputError

_SAMPLE_ROWS = 1000
# Sizes that need no scaling, and the largest whose squares can still be added up.
_SMALL, _LARGE, _LARGEST = 1e-6, 1e6, 1e17
# A column that is smaller than this fraction of the largest has no say in distances, as before it was raised.
_LEAST_FRACTION = 1e-4


def finite_array(name: str, values: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}.") from error
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity. Remove those rows.")
    return array


def floats(array: np.ndarray) -> np.ndarray:
    """The one array type that kernels are compiled for."""
    if type(array) is np.ndarray and array.dtype == np.float32 and array.flags.carray:
        return array
    return np.array(array, np.float32, order="C")


def checked(rows: np.ndarray, length: int) -> np.ndarray:
    """Return rows that the kernels can read without leaving their bounds."""
    if rows.ndim != 2 or rows.shape[1] != length:
        raise ValueError(f"Expected rows of {length} values, not an array of shape {rows.shape}.")
    return floats(rows)


@dataclass(frozen=True)
class Rescaling:
    """x → (x − origin) / scales, which brings rows of any place and size to where float32 is accurate."""

    origin: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, by_column: bool) -> Self:
        """Scale by powers of two, which round nothing.

        With `by_column`, tiny columns get scales of their own. Otherwise distances keep their order.
        """
        origin = np.zeros(rows.shape[1])
        if rows.dtype == np.float64:  # Not the mean, which one outlier would take far from all the rest.
            origin = np.median(rows[:: -(-len(rows) // _SAMPLE_ROWS)], axis=0)
        low, high = rows.min(axis=0).astype(np.float64), rows.max(axis=0).astype(np.float64)
        sizes = np.maximum(high - origin, origin - low)
        largest = sizes.max() or 1.0
        scales = np.full(len(sizes), 1.0 if _SMALL <= largest <= _LARGE else largest)
        if by_column:
            spans = high - low
            varying = spans > 8 * np.finfo(rows.dtype).eps * np.abs(high)
            scales[varying] *= np.minimum(spans[varying] / (_LEAST_FRACTION * spans.max()), 1)
        return cls(origin, np.exp2(np.round(np.log2(scales))))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if self.origin.any():
            rows = rows - self.origin
        if (self.scales != 1).any():
            rows = rows / self.scales
        if rows.size and max(rows.max(), -rows.min()) > _LARGEST:
            raise InputError("The rows lie too far from those of the fit to be measured. Scale both alike.")
        return floats(rows)

    def restored(self, rows: np.ndarray) -> np.ndarray:
        return rows * self.scales + self.origin
