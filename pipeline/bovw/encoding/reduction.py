"""The stages that `reduce=` names: a sample of descriptors to the map that shortens them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bovw.errors import check_range
from bovw.learning.panels import Affine, floats
from bovw.learning.pca import principal_components

# Enough to find the leading axes of a few hundred columns.
_PCA_ROWS = 25_000


@dataclass(frozen=True)
class Projection:
    """x → (x − mean) · axesᵀ."""

    mean: np.ndarray
    axes: np.ndarray

    @cached_property
    def apply(self) -> Affine:
        return Affine.of(self.mean, self.axes, 0)


@dataclass(frozen=True)
class Reduction:
    """`reduce=none`, and the base of the others."""

    def length(self, descriptor_length: int) -> int:
        return descriptor_length

    def fit(self, rows: np.ndarray) -> Projection | None:
        return None


@dataclass(frozen=True)
class PcaReduction(Reduction):
    #: The number of components. By default 23 for histograms, 63 for VLAD and 61 for Fisher vectors.
    size: int | None = None
    #: Give all components the same variance. By default all encodings but Fisher vectors do.
    whiten: bool | None = None

    def __post_init__(self) -> None:
        if self.size is not None:
            check_range("size", self.size, 1)

    def length(self, descriptor_length: int) -> int:
        return min(self.size or descriptor_length, descriptor_length)

    def fit(self, rows: np.ndarray) -> Projection:
        rows = rows[:: -(-len(rows) // _PCA_ROWS)]
        found = principal_components(rows, min(self.length(rows.shape[1]), len(rows)))
        # Whitened rows keep their mean length, so that `position` and `beta` mean the same as without.
        factors = (
            found.whitening() * np.sqrt(found.variances.mean()) if self.whiten else np.ones(len(found.axes))
        )
        return Projection(floats(found.mean), floats(found.axes * factors[:, None]))


REDUCTIONS: dict[str, type[Reduction]] = {"none": Reduction, "pca": PcaReduction}
