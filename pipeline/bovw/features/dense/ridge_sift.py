"""Dense SIFT of second derivatives: it sees thin lines and spots, which a gradient sees only as two edges."""

from dataclasses import dataclass
from typing import ClassVar

from bovw.features.dense.dense_sift import DenseSift


@dataclass(frozen=True)
class RidgeSift(DenseSift):
    """Dense SIFT of second derivatives, which sees lines and spots."""

    ridges: ClassVar[bool] = True

    blur: float = 1.2
    flat: float = 0.007
