"""The joint histogram of red, green and blue, as a baseline.

Swain and Ballard, "Color indexing", IJCV, 1991.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from bovw.constraints import Within
from bovw.errors import InputError
from bovw.features.extractor import Extractor, Features, one_row
from bovw.imaging.arrays import as_fractions, as_image, into_unit_range


@dataclass(frozen=True)
class ColorHistogram(Extractor):
    """One colour histogram per image, as a baseline. It needs no vocabulary.

    Pixels counted in bins × bins × bins boxes, with red the slowest index.
    """

    #: Bins for each of red, green and blue.
    bins: Annotated[int, Within(2, 32)] = 8

    colour: ClassVar[bool] = True
    whole_image: ClassVar[bool] = True

    def __call__(self, image: np.ndarray) -> Features:
        rgb = as_fractions(image)
        if rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
            raise InputError(
                f"A colour histogram needs the shape (height, width, 3), not {rgb.shape}. "
                "Read the image with colour=True."
            )
        pixels = into_unit_range(as_image(rgb.reshape(-1, 3)))
        red, green, blue = np.minimum((pixels * self.bins).astype(np.int32), self.bins - 1).T
        boxes = (red * self.bins + green) * self.bins + blue
        return one_row(np.bincount(boxes, minlength=self.bins**3), rgb.shape)
