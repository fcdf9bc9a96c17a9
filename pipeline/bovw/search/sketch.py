"""A picture's sketch: up to 2.5 kB by which a near-duplicate of it is found and checked.

It is made from a thumbnail, and is a run of 64-bit words:

    1          the height and width of the detail map, and the number of keypoints, in 16 bits each
    3 × 4      the code of the whole picture, at each quarter turn, and a spare word
    3 × n      each SIFT keypoint's code, and its x, y, σ and angle in 16 bits each
    the rest   the detail map, in 4 bits per sample

The detail map is the band-passed thumbnail at half its size, divided by its local strength. So it is blind to
brightness and contrast, and a faint texture weighs as much in it as a strong edge.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bovw.jit import inlined, kernel
from bovw.search.codes import WORD_BITS
from bovw.search.thumbnail import SIDES

#: The first rows of a sketch's codes are those of the whole picture.
TURNS = 4
MOST_KEYPOINTS = 36

_LEVELS = 7
_PLACE_STEPS, _ANGLE_STEPS = 256, 2**16
_SAMPLES_PER_WORD = WORD_BITS // 4


class Sketches(NamedTuple):
    """Sketch i is `words[starts[i]:starts[i + 1]]`."""

    words: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, sketches: Sequence[np.ndarray]) -> "Sketches":
        starts = np.cumsum([0, *map(len, sketches)], dtype=np.int64)
        return cls(np.concatenate([np.empty(0, np.int64), *sketches]), starts)

    def each(self) -> list[np.ndarray]:
        """Undo `of`."""
        return np.split(self.words, self.starts[1:])[:-1]

    def is_sound(self) -> bool:
        """Say whether each sketch is as long as its first word says. Kernels rely on that."""
        words, starts = self
        if any(array.dtype != np.int64 or array.ndim != 1 for array in self) or not len(starts):
            return False
        if starts[0] != 0 or starts[-1] != len(words) or (starts[1:] <= starts[:-1]).any():
            return False
        height, width, count = (words[starts[:-1]] >> shift & 0xFFFF for shift in (0, 16, 32))
        sides = np.array([height, width]) * 2
        lengths = 1 + 3 * (TURNS + count) + -(-height * width // _SAMPLES_PER_WORD)
        in_range = (sides >= SIDES[0]).all() and (sides <= SIDES[1]).all() and (count <= MOST_KEYPOINTS).all()
        return bool(in_range and (lengths == np.diff(starts)).all())


@kernel
def packed(codes: np.ndarray, detail: np.ndarray) -> np.ndarray:
    """Return the sketch of which `codes_of` and `detail_of` give these back, the detail rounded."""
    (height, width), values = detail.shape, detail.reshape(-1)
    start = 1 + codes.size
    sketch = np.zeros(start + -(-len(values) // _SAMPLES_PER_WORD), np.int64)
    sketch[0] = height | width << 16 | (len(codes) - TURNS) << 32
    for at, word in enumerate(codes.reshape(-1)):
        sketch[1 + at] = word
    for at in range(len(values)):
        level = int(min(max(values[at] * (_LEVELS / 2), -_LEVELS), _LEVELS) + (_LEVELS + 0.5))
        sketch[start + at // _SAMPLES_PER_WORD] |= level << 4 * (at % _SAMPLES_PER_WORD)
    return sketch


@inlined
def shape_of(sketch: np.ndarray) -> tuple[int, int]:
    """The height and width of the detail map."""
    return sketch[0] & 0xFFFF, sketch[0] >> 16 & 0xFFFF


@inlined
def codes_of(sketch: np.ndarray) -> np.ndarray:
    """A row of three words for each quarter turn of the whole picture, and then for each keypoint."""
    rows = TURNS + (sketch[0] >> 32 & 0xFFFF)
    return sketch[1 : 1 + 3 * rows].reshape(rows, 3)


@inlined
def frame_word(x: float, y: float, sigma: float, angle: float) -> int:
    word = (round(angle * (_ANGLE_STEPS / (2 * math.pi))) & 0xFFFF) << 48
    for place, value in enumerate((x, y, sigma)):
        word |= (round(value * _PLACE_STEPS) & 0xFFFF) << 16 * place
    return word


@inlined
def frame_of(word: int) -> tuple[float, float, float, float]:
    """A keypoint's x, y and σ in the detail map, and its angle."""
    x, y, sigma, angle = word & 0xFFFF, word >> 16 & 0xFFFF, word >> 32 & 0xFFFF, word >> 48 & 0xFFFF
    return x / _PLACE_STEPS, y / _PLACE_STEPS, sigma / _PLACE_STEPS, angle * (2 * math.pi / _ANGLE_STEPS)


@kernel
def detail_of(sketch: np.ndarray) -> np.ndarray:
    """The detail map, from −2 to 2."""
    height, width = shape_of(sketch)
    words = sketch[1 + codes_of(sketch).size :]
    samples = np.empty(len(words) * _SAMPLES_PER_WORD, np.float32)
    for at in range(len(words)):
        for place in range(_SAMPLES_PER_WORD):
            level = np.int32(words[at] >> 4 * place & 15) - np.int32(_LEVELS)
            samples[at * _SAMPLES_PER_WORD + place] = np.float32(level) * np.float32(2 / _LEVELS)
    return samples[: height * width].reshape(height, width)
