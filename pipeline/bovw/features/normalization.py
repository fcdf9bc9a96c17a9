"""SIFT's normalisation, shared by the dense and the keypoint descriptor.

Lowe, "Distinctive image features from scale-invariant keypoints", IJCV, 2004.
Arandjelović and Zisserman, "Three things everyone should know to improve object retrieval", CVPR, 2012.
"""

import numpy as np

from bovw import simd
from bovw.jit import inlined

SIFT_LENGTH = 128
_CLIP = np.float32(0.2)
_TINY = np.float32(1e-30)


@inlined
def normalize_sift(descriptors: np.ndarray, start: int, root: bool, length: float = 1.0) -> None:
    """Clip the 128 values from flat index `start` at 0.2 of their norm, and scale them to `length`.

    With `root` they become RootSIFT: the square root of the L1-normalised values. Zeros stay zeros.
    """
    squares = simd.splat(0)
    for i in range(0, SIFT_LENGTH, 2 * simd.WIDTH):
        a, b = simd.load(descriptors, start + i), simd.load(descriptors, start + i + simd.WIDTH)
        squares += simd.fma(a, a, b * b)
    ceiling = simd.splat(_CLIP * np.sqrt(simd.total(squares)))
    mass = simd.splat(0)
    for i in range(0, SIFT_LENGTH, simd.WIDTH):
        values = simd.minimum(simd.load(descriptors, start + i), ceiling)
        mass += values if root else values * values
    factor = np.float32(length) / np.sqrt(simd.total(mass) + _TINY)
    # The roots come last, where nothing waits for them.
    for i in range(0, SIFT_LENGTH, simd.WIDTH):
        values = simd.minimum(simd.load(descriptors, start + i), ceiling)
        simd.store(descriptors, start + i, (simd.sqrt(values) if root else values) * factor)
