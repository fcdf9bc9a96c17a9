"""Dense SIFT on each of three colour channels, side by side."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bovw.errors import check_choice
from bovw.features.dense.color_spaces import SPACES, planes
from bovw.features.dense.dense_sift import DenseSift
from bovw.features.dense.grid import Axis
from bovw.features.normalization import SIFT_LENGTH


@dataclass(frozen=True)
class ColorSift(DenseSift):
    """Dense SIFT on each colour channel."""

    colour: ClassVar[bool] = True

    #: The colour channels: `opponent` or `rgb`.
    space: str = "opponent"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("space", self.space, SPACES)

    @property
    def length(self) -> int:
        return 3 * SIFT_LENGTH

    def fill(self, image: np.ndarray, down: Axis, across: Axis, descriptors: np.ndarray) -> None:
        for index, plane in enumerate(planes(image, self.space)):
            self.fill_columns(plane, down, across, descriptors, index * SIFT_LENGTH)
