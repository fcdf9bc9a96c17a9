"""SIFT's Gaussian scale space.

An octave is a stack of INTERVALS + 3 images of one size. Layer s is blurred by BASE_SIGMA · 2^(s/INTERVALS)
in the octave's own pixels, and pixel (x, y) lies at (x, y) · spacing in the image.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from bovw.imaging.borders import MIRROR
from bovw.imaging.pyramids import double
from bovw.imaging.separable import separable
from bovw.imaging.smoothing import gaussian_weights
from bovw.jit import inlined

INTERVALS = 3
BASE_SIGMA = 1.6

_CAMERA_SIGMA = 0.5
_SMALLEST_SIDE = 12
# In σ. The tails beyond hold under a thousandth of a kernel, and would cost a fifth of its time.
_REACH = 3.25
_SIGMAS = [BASE_SIGMA * 2 ** (layer / INTERVALS) for layer in range(INTERVALS + 3)]


def blur_steps(spacing: float = 1.0) -> list[np.ndarray]:
    """The kernel that makes the first layer from the image, then those from each layer to the next."""
    sigmas = [_CAMERA_SIGMA / spacing, *_SIGMAS]
    return [
        gaussian_weights(math.sqrt(wider**2 - sigma**2), reach=_REACH) for sigma, wider in pairwise(sigmas)
    ]


_STEPS = blur_steps()[1:]


def spacings(shape: tuple[int, ...], upsample: bool) -> list[float]:
    """The distance between the pixels of each octave. There is at least one."""
    found = [0.5 if upsample else 1.0]
    while (min(shape) - 1) // (2 * found[-1]) + 1 >= _SMALLEST_SIDE:
        found.append(2 * found[-1])
    return found


def octaves(image: np.ndarray, upsample: bool) -> Iterator[tuple[np.ndarray, float]]:
    """Yield each octave with its spacing. They share one block of memory: use each before taking the next."""
    distances = spacings(image.shape, upsample)
    height, width = (int((side - 1) / distances[0]) + 1 for side in image.shape)
    octave = np.empty((len(_SIGMAS), height, width), np.float32)
    weights = blur_steps(distances[0])[0]
    separable(double(image, octave[1]) if upsample else image, weights, weights, MIRROR, out=octave[0])
    for spacing in distances:
        for layer, weights in enumerate(_STEPS):
            separable(octave[layer], weights, weights, MIRROR, out=octave[layer + 1])
        yield octave, spacing
        base = octave[INTERVALS, ::2, ::2]
        octave = octave.ravel()[: len(octave) * base.size].reshape(-1, *base.shape)
        octave[0] = base


@inlined
def layer_sigma(layer: float) -> float:
    return BASE_SIGMA * 2 ** (layer / INTERVALS)


@inlined
def nearest_layer(sigma: float) -> int:
    """The layer whose blur is nearest to σ. It is never the last."""
    return min(max(round(INTERVALS * math.log2(sigma / BASE_SIGMA)), 0), INTERVALS + 1)
