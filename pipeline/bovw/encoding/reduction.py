"""The stages that `reduce=` names: a sample of descriptors to the map that shortens them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from bovw.constraints import Constrained, Within
from bovw.errors import InputError
from bovw.learning.inputs import floats
from bovw.learning.linalg.panels import packed_by_groups, project
from bovw.learning.linalg.pca import principal_components

# Enough to find the leading axes of a few hundred columns.
_PCA_ROWS = 25_000
# The sizes of descriptors whose squares and variances the kernels and the model file can hold.
_SMALLEST, _LARGEST = 1e-6, 1e9
# What is under this fraction of 1, and of the first component, is taken for float32's rounding.
_ROUNDING = 1e-5


@dataclass(frozen=True)
class Projection:
    """x → (x − mean) · axesᵀ."""

    mean: np.ndarray
    axes: np.ndarray

    def apply(self, rows: np.ndarray, spare_columns: int = 0) -> np.ndarray:
        return project(rows, floats(self.mean), self._packed, len(self.axes), spare_columns)

    @cached_property
    def _packed(self) -> np.ndarray:
        return packed_by_groups(np.column_stack([np.zeros(len(self.axes)), self.axes]))


@dataclass(frozen=True)
class Reduction(Constrained):
    """Keep descriptors at their full length.

    `reduce=none`, and the base of the others.
    """

    def length(self, descriptor_length: int) -> int:
        return descriptor_length

    def fit(self, rows: np.ndarray) -> Projection | None:
        """Refuse descriptors that are too small or too large, and return the map, if there is one."""
        size = float(max(rows.max(), -rows.min()))
        if size and not _SMALLEST <= size <= _LARGEST:
            raise InputError(
                f"The descriptors have values of size {size:.0e}, outside the {_SMALLEST:.0e} to "
                f"{_LARGEST:.0e} that words can be made from. Have the plug-in scale them to a size near 1."
            )
        return None


@dataclass(frozen=True)
class PcaReduction(Reduction):
    """Project descriptors onto their leading principal components."""

    #: The number of components. By default 31 for histograms, 63 for VLAD and 61 for Fisher vectors.
    size: Annotated[int | None, Within(1)] = None
    #: Give all components the same variance. By default all encodings but Fisher vectors do.
    whiten: bool | None = None

    def length(self, descriptor_length: int) -> int:
        return min(self.size or descriptor_length, descriptor_length)

    def fit(self, rows: np.ndarray) -> Projection:
        super().fit(rows)
        rows = rows[:: -(-len(rows) // _PCA_ROWS)]
        found = principal_components(rows, min(self.length(rows.shape[1]), len(rows)))
        factors = np.ones(len(found.axes))
        if self.whiten:
            factors = found.whitening(least=_ROUNDING**2 * min(found.variances[0], 1))
            # Whitened rows keep their mean length, so that `position` and `beta` mean the same as without.
            # One huge column would make them all huge, so no axis grows more than rounding may be.
            factors *= min(np.sqrt(found.variances.mean()), 1 / (_ROUNDING * factors.max() or 1))
        return Projection(floats(found.mean), floats(found.axes * factors[:, None]))


REDUCTIONS: dict[str, type[Reduction]] = {"none": Reduction, "pca": PcaReduction}
