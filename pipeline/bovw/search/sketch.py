"""A picture's sketch: up to 2.5 kB by which an edited copy of it is found and checked.

It is made from a thumbnail, and is a run of 64-bit words:

    1          the height and width of the detail map, and the number of keypoints, in 16 bits each
    3 × 4      the code of the whole picture, at each quarter turn, and a spare word
    3 × n      each SIFT keypoint's code, and its x, y, σ and angle in 16 bits each
    the rest   the detail map, in 4 bits a sample

The detail map is the band-passed picture at half the thumbnail's size, divided by its local strength. So it is blind
to brightness and contrast, and a faint texture weighs as much in it as a strong edge.
"""

import math
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from bovw.features.extrema import find_keypoints
from bovw.features.orientations import orient
from bovw.features.scale_space import INTERVALS, octaves
from bovw.features.sift_descriptor import describe
from bovw.imaging.reading import Picture
from bovw.imaging.smoothing import gaussian
from bovw.jit import inlined, kernel
from bovw.search.codes import WORD_BITS, sift_projections, signs
from bovw.search.thumbnail import SIDES, thumbnail

#: The first rows of a sketch's codes are those of the whole picture.
TURNS = 4

_KEYPOINTS = 36
_OCTAVES = 3
# A keypoint's least contrast, as a share of the picture's mean band-passed contrast.
_CONTRAST = 0.1
_EDGE_RATIO = 25.0
# In grey levels: the band-passed contrast of mere rounding.
_BAND_NOISE = 0.03
# Detail fades out unless it stands this far over that of the picture's quietest share, which may be a noisy sky.
_OVER_NOISE, _QUIET_SHARE = 4, 0.1
# The bounds on that level, as shares of the mean detail.
_FAINT = (0.3, 1.2)
_LOCAL_SIGMA = 1.4
_LEVELS = 7
_PLACE_STEPS, _ANGLE_STEPS = 256, 2**16
_SAMPLES_A_WORD = WORD_BITS // 4
_FREQUENCIES = 12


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
        lengths = 1 + 3 * (TURNS + count) + -(-height * width // _SAMPLES_A_WORD)
        in_range = (sides >= SIDES[0]).all() and (sides <= SIDES[1]).all() and (count <= _KEYPOINTS).all()
        return bool(in_range and (lengths == np.diff(starts)).all())


def sketch(picture: Picture) -> np.ndarray:
    """Return a picture's sketch, as int64 words."""
    finest, *coarser = [octave.copy() for octave, _ in islice(octaves(thumbnail(picture), False), _OCTAVES)]
    band = cv2.resize(finest[0] - finest[1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    strength = max(cv2.norm(band, cv2.NORM_L1) / band.size, _BAND_NOISE)
    descriptors, frames, room = [], [], _KEYPOINTS
    # The largest keypoints first, as they outlast blurring and shrinking.
    for index, octave in reversed(list(enumerate([finest, *coarser]))):
        points = find_keypoints(octave, _CONTRAST * strength, _EDGE_RATIO)
        if len(points) > room:
            points = points[np.argsort(-points[:, 2], kind="stable")[:room]]
        points, angles = orient(octave, points, rivals=False)
        descriptors.append(describe(octave, points, angles, True))
        frames.append(_packed_frames(points, angles, 2.0**index))
        room -= len(points)
    energy = gaussian(band * band, _LOCAL_SIGMA)
    noise = math.sqrt(np.sort(energy[::2, ::2], axis=None)[int(_QUIET_SHARE * energy.size / 4)])
    return _packed(
        cv2.dct(cv2.resize(finest[INTERVALS], (32, 32))),
        sift_projections()(np.concatenate(descriptors)),
        np.concatenate(frames),
        band,
        energy,
        min(max(_OVER_NOISE * noise, _FAINT[0] * strength), _FAINT[1] * strength),
    )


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
def frame_of(word: int) -> tuple[float, float, float, float]:
    """A keypoint's x, y and σ in the detail map, and its angle."""
    x, y, sigma, angle = word & 0xFFFF, word >> 16 & 0xFFFF, word >> 32 & 0xFFFF, word >> 48 & 0xFFFF
    return x / _PLACE_STEPS, y / _PLACE_STEPS, sigma / _PLACE_STEPS, angle * (2 * math.pi / _ANGLE_STEPS)


@kernel
def detail_of(sketch: np.ndarray) -> np.ndarray:
    """The detail map, from −2 to 2."""
    height, width = shape_of(sketch)
    words = sketch[1 + codes_of(sketch).size :]
    samples = np.empty(len(words) * _SAMPLES_A_WORD, np.float32)
    for at in range(len(words)):
        for place in range(_SAMPLES_A_WORD):
            level = np.int32(words[at] >> 4 * place & 15) - np.int32(_LEVELS)
            samples[at * _SAMPLES_A_WORD + place] = np.float32(level) * np.float32(2 / _LEVELS)
    return samples[: height * width].reshape(height, width)


@kernel
def _packed_frames(points: np.ndarray, angles: np.ndarray, spacing: float) -> np.ndarray:
    words = np.empty(len(points), np.int64)
    for i in range(len(points)):
        words[i] = (round(angles[i] * (_ANGLE_STEPS / (2 * math.pi))) & 0xFFFF) << 48
        # A sample of the detail map lies between two pixels of the thumbnail.
        for column, offset in enumerate((0.5, 0.5, 0.0)):
            value = (points[i, column] * spacing - offset) / 2
            words[i] |= (round(value * _PLACE_STEPS) & 0xFFFF) << 16 * column
    return words


@kernel
def _packed(
    spectrum: np.ndarray,
    projections: np.ndarray,
    frames: np.ndarray,
    band: np.ndarray,
    energy: np.ndarray,
    faint: float,
) -> np.ndarray:
    height, width = band.shape
    start = 1 + 3 * (TURNS + len(frames))
    sketch = np.zeros(start + -(-band.size // _SAMPLES_A_WORD), np.int64)
    sketch[0] = height | width << 16 | len(frames) << 32
    codes = codes_of(sketch)
    _code_whole(spectrum, codes)
    for i in range(len(frames)):
        codes[TURNS + i, 0], codes[TURNS + i, 1] = signs(projections[i]), signs(projections[i, WORD_BITS:])
        codes[TURNS + i, 2] = frames[i]
    values, energies, levels = band.reshape(-1), energy.reshape(-1), np.empty(band.size, np.int32)
    for at in range(len(values)):
        detail = values[at] / np.sqrt(energies[at] + np.float32(faint * faint))
        level = min(max(detail * np.float32(_LEVELS / 2), np.float32(-_LEVELS)), np.float32(_LEVELS))
        levels[at] = np.int32(level + np.float32(_LEVELS + 0.5))
    for at in range(len(levels)):
        sketch[start + at // _SAMPLES_A_WORD] |= np.int64(levels[at]) << 4 * (at % _SAMPLES_A_WORD)
    return sketch


@inlined
def _code_whole(spectrum: np.ndarray, codes: np.ndarray) -> None:
    """The signs of the lowest cosines. A mirror negates those of odd horizontal frequency."""
    turned, half = spectrum[:_FREQUENCIES, :_FREQUENCIES].copy(), _FREQUENCIES // 2
    values = np.empty((2, _FREQUENCIES * half), np.float32)
    for turn in range(TURNS):
        for down in range(_FREQUENCIES):
            for across in range(_FREQUENCIES):
                values[across % 2, down * half + across // 2] = turned[down, across]
        codes[turn, 0], codes[turn, 1] = signs(values[0, 1:]), signs(values[1])
        # A quarter turn anticlockwise: transpose, then flip the rows.
        turned = turned.T.copy()
        for down in range(1, _FREQUENCIES, 2):
            for across in range(_FREQUENCIES):
                turned[down, across] = -turned[down, across]
