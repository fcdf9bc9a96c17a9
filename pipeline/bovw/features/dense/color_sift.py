"""Dense SIFT on each of three colour channels, side by side.

van de Sande, Gevers and Snoek, "Evaluating color descriptors for object and scene recognition", TPAMI, 2010.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import cv2
import numpy as np

from bovw.constraints import OneOf
from bovw.features.dense.dense_sift import DenseSift
from bovw.features.normalization import SIFT_LENGTH

#: Each row mixes R, G and B into one channel. Opponent channels are red–green, yellow–blue and intensity.
SPACES = {
    "opponent": np.array([[1, -1, 0], [1, 1, -2], [1, 1, 1]]) / np.sqrt([[2], [6], [3]]),
    "rgb": np.eye(3),
}


@dataclass(frozen=True)
class ColorSift(DenseSift):
    """Dense SIFT on each colour channel."""

    colour: ClassVar[bool] = True
    length: ClassVar[int] = 3 * SIFT_LENGTH

    #: The colour channels: `opponent` or `rgb`.
    space: Annotated[str, OneOf(SPACES)] = "opponent"

    def planes(self, image: np.ndarray) -> list[np.ndarray]:
        # Green is taken off first, so that a grey pixel has exactly no colour.
        red, green, blue = cv2.split(image)
        red, blue = red - green, blue - green
        return [r * red + round(r + g + b, 6) * green + b * blue for r, g, b in SPACES[self.space].tolist()]
