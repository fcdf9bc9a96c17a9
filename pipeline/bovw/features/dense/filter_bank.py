"""Filter responses on a grid. The words that are learnt from them are called textons.

Leung and Malik, "Representing and recognizing the visual appearance of materials using three-dimensional
    textons", IJCV, 2001.
Varma and Zisserman, "A statistical approach to texture classification from single images", IJCV, 2005.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from bovw.constraints import Within
from bovw.errors import InputError
from bovw.features.extractor import Extractor, Features, Footprint
from bovw.imaging.arrays import as_image
from bovw.imaging.borders import REFLECT
from bovw.imaging.separable import separable
from bovw.imaging.smoothing import MAX_SIGMA, MIN_DERIVATIVE_SIGMA, gaussian_weights

# A response of this length is halfway to saturation in Weber's law.
_WEBER = 0.03
# Brightness varies far more than its derivatives do, and would otherwise decide every word.
_BLUR_WEIGHT = 0.03


@dataclass(frozen=True)
class FilterBank(Extractor):
    """Filter responses, whose words are textons.

    For each σ: the Gaussian, σ · ∂/∂x, σ · ∂/∂y and σ² · ∇² of it, at every `step`-th pixel.

    The image is first given mean 0 and deviation 1. A descriptor's length L then becomes log(1 + L / 0.03).
    """

    #: The scales of the filters, in pixels.
    sigmas: Annotated[tuple[float, ...], Within(MIN_DERIVATIVE_SIGMA, MAX_SIGMA)] = (0.7, 1.4, 2.8)
    #: Pixels between the points of the grid.
    step: Annotated[int, Within(1)] = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.sigmas:
            raise InputError("sigmas is empty. Give at least one, such as [1, 2, 4].")

    def __call__(self, image: np.ndarray) -> Features:
        pixels = as_image(image)
        pixels = pixels - np.float32(pixels.mean(dtype=np.float64))
        pixels /= pixels.std() or 1
        maps = np.stack([one for sigma in self.sigmas for one in self._responses(pixels, sigma)], axis=-1)
        descriptors = maps.reshape(-1, maps.shape[2])
        lengths = np.sqrt(np.einsum("ij,ij->i", descriptors, descriptors))[:, None]
        descriptors *= np.log1p(lengths / _WEBER) / np.maximum(lengths, 1e-20)
        xy = np.indices(maps.shape[:2], np.float32)[::-1].reshape(2, -1).T * self.step
        scale = np.full(len(xy), max(self.sigmas) / 3, np.float32)
        return Features(descriptors, np.ascontiguousarray(xy), scale, np.zeros_like(scale))

    def footprint(self, height: int, width: int) -> Footprint:
        rows = -(-height // self.step) * -(-width // self.step)
        # Four responses for each σ stand twice while they are stacked.
        return Footprint(rows, 8 * height * width + rows * 4 * (2 * 4 * len(self.sigmas) + 6))

    def _responses(self, pixels: np.ndarray, sigma: float) -> list[np.ndarray]:
        smooth, first, second = (gaussian_weights(sigma, n) * np.float32(sigma**n) for n in range(3))
        pairs = (smooth, smooth), (smooth, first), (first, smooth), (smooth, second), (second, smooth)
        blur, dx, dy, dxx, dyy = (separable(pixels, *pair, REFLECT, step=self.step) for pair in pairs)
        return [_BLUR_WEIGHT * blur, dx, dy, dxx + dyy]
