"""Kernels work in float32. A frame brings rows of any place and size to where that is accurate."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bovw.errors import InputError
from bovw.learning.linalg.panels import floats

_SAMPLE_ROWS = 1000
# Sizes that need no scaling, and the largest whose squares can still be added up.
_SMALL, _LARGE, _LARGEST = 1e-6, 1e6, 1e17
# A column that is smaller than this share of the largest has no say in distances, as before it was raised.
_LEAST_SHARE = 1e-4


@dataclass(frozen=True)
class Frame:
    """x → (x − origin) / units. The units are powers of two, so they round nothing."""

    origin: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, by_column: bool) -> Self:
        """With `by_column`, tiny columns get units of their own. Otherwise distances keep their order."""
        origin = np.zeros(rows.shape[1])
        if rows.dtype == np.float64:  # Not the mean, which one outlier would take far from all the rest.
            origin = np.median(rows[:: -(-len(rows) // _SAMPLE_ROWS)], axis=0)
        low, high = rows.min(axis=0).astype(np.float64), rows.max(axis=0).astype(np.float64)
        sizes = np.maximum(high - origin, origin - low)
        largest = sizes.max() or 1.0
        units = np.full(len(sizes), 1.0 if _SMALL <= largest <= _LARGE else largest)
        if by_column:
            spans = high - low
            varying = spans > 8 * np.finfo(rows.dtype).eps * np.abs(high)
            units[varying] *= np.minimum(spans[varying] / (_LEAST_SHARE * spans.max()), 1)
        return cls(origin, np.exp2(np.round(np.log2(units))))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if self.origin.any():
            rows = rows - self.origin
        if (self.units != 1).any():
            rows = rows / self.units
        if max(rows.max(), -rows.min()) > _LARGEST:
            raise InputError("X lies too far from the rows of the fit to be measured. Scale both alike.")
        return floats(rows)

    def restored(self, rows: np.ndarray) -> np.ndarray:
        return rows * self.units + self.origin
