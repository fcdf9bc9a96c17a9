"""Statistics of an image's straight lines.

Duda and Hart, "Use of the Hough transformation to detect lines and curves in pictures", Communications of the
    ACM, 1972.
"""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from bovw.constraints import Within
from bovw.features.extractor import Extractor, Features, one_row
from bovw.imaging.edges import CANNY_HIGH, CANNY_LOW, canny, check_canny_settings
from bovw.imaging.lines import hough_lines
from bovw.imaging.smoothing import SIGMA


@dataclass(frozen=True)
class HoughLines(Extractor):
    """Statistics of an image's straight lines. It needs no vocabulary.

    The lines among Canny's edges are counted by direction × offset, then by direction × length. The offset is
    the signed distance from the image's centre, and the length is the line's votes.
    """

    #: The σ of Canny's blur.
    sigma: float = SIGMA
    #: Canny's lower threshold.
    low: float = CANNY_LOW
    #: Canny's upper threshold.
    high: float = CANNY_HIGH
    #: The most lines per image.
    max_lines: Annotated[int, Within(1)] = 50
    #: Bins for a line's direction.
    directions: Annotated[int, Within(1, 180)] = 12
    #: Bins for a line's distance from the centre.
    offsets: Annotated[int, Within(1, 180)] = 4
    #: Bins for a line's length.
    lengths: Annotated[int, Within(1, 180)] = 6

    whole_image: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_canny_settings(self.sigma, self.low, self.high)

    def __call__(self, image: np.ndarray) -> Features:
        edges = canny(image, self.sigma, self.low, self.high)
        rho, theta, votes = hough_lines(edges, threshold=0)[: self.max_lines].T
        height, width = edges.shape
        across, down = np.cos(theta) * (width - 1), np.sin(theta) * (height - 1)
        offset = (rho - (across + down) / 2) / np.maximum(np.abs(across) + np.abs(down), 1)
        # Bins are centred on θ = 0, so that upright lines share one. Past the last bin, ρ changes sign.
        wraps, direction = np.divmod(np.rint(theta * self.directions / math.pi).astype(int), self.directions)
        offset = np.where(wraps, -offset, offset) + 0.5
        by_offset = self._count(direction, offset, self.offsets)
        by_length = self._count(direction, votes / max(height, width), self.lengths)
        return one_row(np.concatenate([by_offset, by_length]), edges.shape)

    def _count(self, direction: np.ndarray, fractions: np.ndarray, bins: int) -> np.ndarray:
        cells = direction * bins + np.clip(fractions * bins, 0, bins - 1).astype(int)
        return np.bincount(cells, minlength=self.directions * bins)
