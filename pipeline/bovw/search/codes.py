"""128-bit codes of descriptors, whose Hamming distance can disregard a mirror.

A code is two words of signs of random projections (Charikar, 2002). Mirroring a patch permutes its SIFT
descriptor. The first word projects the part that this leaves alone, and the second the part that it negates,
so the code of the mirror image is the same first word and the complement of the second.
"""

from functools import cache

import numpy as np

from bovw.features.normalization import SIFT_LENGTH
from bovw.jit import inlined, kernel
from bovw.simd import count_bits

WORD_BITS = 64


@cache
def sift_planes() -> np.ndarray:
    """Return the matrix that takes rows of SIFT descriptors to the values whose signs are their codes."""
    # Models store codes, so the planes come from the one generator whose stream NumPy has frozen.
    planes = np.random.RandomState(0).standard_normal((2, WORD_BITS, 4, 4, 8))
    # Every descriptor is strongest in its keypoint's own direction, which would give all the same signs.
    planes -= planes.mean(axis=(2, 3), keepdims=True)
    mirrored = planes[:, :, ::-1][..., -np.arange(8)]
    weights = np.vstack([planes[0] + mirrored[0], planes[1] - mirrored[1]])
    return np.ascontiguousarray(weights.reshape(-1, SIFT_LENGTH).T, np.float32)


@kernel
def code_of(descriptor: np.ndarray, planes: np.ndarray) -> tuple[int, int]:
    values = np.zeros(2 * WORD_BITS, np.float32)
    for j in range(SIFT_LENGTH):
        for bit in range(2 * WORD_BITS):
            values[bit] += descriptor[j] * planes[j, bit]
    return signs(values), signs(values[WORD_BITS:])


@inlined
def signs(values: np.ndarray) -> int:
    """One word, with a bit set for each positive value of the first 64."""
    word = 0
    for bit in range(WORD_BITS):
        word |= int(values[bit] > 0) << bit
    return word


@inlined
def distances(first: np.ndarray, i: int, second: np.ndarray, j: int) -> tuple[int, int]:
    """The Hamming distance between two rows' codes: as they are, and with one mirrored."""
    even, odd = count_bits(first[i, 0] ^ second[j, 0]), count_bits(first[i, 1] ^ second[j, 1])
    return even + odd, even + WORD_BITS - odd
