"""A picture to its sketch.

The steps of SIFT (Lowe, 2004) are joined into a few kernels, because on short calls threads only queue.
"""

import math

import numpy as np

from bovw.features.keypoints.extrema import refined_extrema
from bovw.features.keypoints.orientations import directions
from bovw.features.keypoints.scale_space import INTERVALS, blur_steps
from bovw.features.keypoints.sift_descriptor import describe
from bovw.imaging.borders import MIRROR
from bovw.imaging.reading.decoding import Picture
from bovw.imaging.separable import LEAST_WIDTH, filter_in_fours
from bovw.imaging.smoothing import gaussian_weights
from bovw.jit import inlined, kernel
from bovw.search.codes import code_of, sift_planes, signs
from bovw.search.sketch import MOST_KEYPOINTS, TURNS, frame_word, packed
from bovw.search.thumbnail import thumbnail

_OCTAVES = 3
# A keypoint's least contrast, as a share of the picture's mean band-passed contrast.
_CONTRAST = 0.1
_EDGE_RATIO = 25.0
# In grey levels: the band-passed contrast of mere rounding.
_BAND_NOISE = 0.03
# Detail fades out unless it is so many times that of the picture's quietest share, such as a noisy sky.
_OVER_NOISE, _QUIET_SHARE = 4, 0.1
# The bounds on that level, as shares of the mean detail.
_FAINT = (0.3, 1.2)
_LOCAL_SIGMA = 1.4
_FREQUENCIES = 12
# The kernel that makes each layer. A later octave's image is already as blurred as its first layer.
_FIRST_STEPS = tuple(blur_steps())
_LATER_STEPS = (np.ones(1, np.float32), *_FIRST_STEPS[1:])


def sketch(picture: Picture) -> np.ndarray:
    """Return a picture's sketch, as int64 words."""
    octaves = [_octave(thumbnail(picture), _FIRST_STEPS)]
    while len(octaves) < _OCTAVES and min(octaves[-1].shape[1:]) >= 2 * LEAST_WIDTH - 1:
        octaves.append(_octave(octaves[-1][INTERVALS, ::2, ::2].copy(), _LATER_STEPS))
    detail, contrast = _detail(octaves[0], gaussian_weights(_LOCAL_SIGMA))
    codes, count = np.zeros((TURNS + MOST_KEYPOINTS, 3), np.int64), TURNS
    _code_whole(octaves[0][INTERVALS], codes)
    # The largest keypoints first, as they outlast blurring and shrinking.
    for index, octave in reversed(list(enumerate(octaves))):
        count += _code_keypoints(octave, 2.0**index, _CONTRAST * contrast, sift_planes(), codes[count:])
    return packed(codes[:count], detail)


@kernel
def _octave(image: np.ndarray, steps: tuple[np.ndarray, ...]) -> np.ndarray:
    octave = np.empty((len(steps), len(image), image.shape[1]), np.float32)
    for layer, weights in enumerate(steps):
        filter_in_fours(octave[layer - 1] if layer else image, weights, weights, MIRROR, octave[layer])
    return octave


@kernel
def _code_keypoints(
    octave: np.ndarray, spacing: float, contrast: float, planes: np.ndarray, codes: np.ndarray
) -> int:
    """Fill as many rows of `codes` as there are keypoints, and return that number."""
    found, places = refined_extrema(octave, contrast, _EDGE_RATIO)
    points = _largest(found, places, len(codes))
    angles = directions(octave, points, False)[1]
    descriptors = describe(octave, points, angles, True)
    for i in range(len(points)):
        codes[i, 0], codes[i, 1] = code_of(descriptors[i], planes)
        # A sample of the detail map lies between two pixels of the thumbnail.
        x, y = (points[i, 0] * spacing - 0.5) / 2, (points[i, 1] * spacing - 0.5) / 2
        codes[i, 2] = frame_word(x, y, points[i, 2] * spacing / 2, angles[i])
    return len(points)


@kernel
def _halved(image: np.ndarray) -> np.ndarray:
    """Means of 2×2 pixels, which a mirror or a quarter turn only rearranges."""
    means = np.empty((len(image) // 2, image.shape[1] // 2), np.float32)
    for y in range(len(means)):
        upper, lower, out = image[2 * y], image[2 * y + 1], means[y]
        for x in range(len(out)):
            out[x] = (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]) * np.float32(0.25)
    return means


@inlined
def _largest(points: np.ndarray, places: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` points by falling σ, one for each place. Those that are taken lose their σ."""
    chosen, count = np.empty((most, 3), np.float32), 0
    while count < most and len(points):
        best = 0
        for i in range(len(points)):
            best = i if points[i, 2] > points[best, 2] else best
        if points[best, 2] == 0:
            break
        for column in range(3):
            chosen[count, column] = points[best, column]
        count += 1
        for i in range(len(points)):
            if places[i] == places[best]:
                points[i, 2] = 0
    return chosen[:count]


@kernel
def _detail(octave: np.ndarray, window: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the detail map, and the mean contrast of the band that it is made from."""
    band, wider = _halved(octave[0]), _halved(octave[1]).reshape(-1)
    squares, energy = np.empty_like(band), np.empty_like(band)
    values, squared, energies = band.reshape(-1), squares.reshape(-1), energy.reshape(-1)
    total = np.float32(0)
    for at in range(len(values)):
        values[at] -= wider[at]
        squared[at] = values[at] * values[at]
        total += abs(values[at])
    contrast = max(float(total) / len(values), _BAND_NOISE)
    filter_in_fours(squares, window, window, MIRROR, energy)
    # Bisect for the level, between its bounds.
    low, high = _FAINT[0] * contrast, _FAINT[1] * contrast
    for _ in range(6):
        middle, quiet = (low + high) / 2, 0
        noise = np.float32((middle / _OVER_NOISE) ** 2)
        for at in range(len(energies)):
            quiet += energies[at] < noise
        low, high = (middle, high) if quiet < _QUIET_SHARE * len(energies) else (low, middle)
    for at in range(len(values)):
        values[at] /= np.sqrt(energies[at] + np.float32(low * high))
    return band, contrast


@kernel
def _lowest_cosines(image: np.ndarray) -> np.ndarray:
    """The first terms of each column's cosine transform, as a row."""
    terms = np.zeros((_FREQUENCIES, image.shape[1]), np.float32)
    for y in range(len(image)):
        first = math.cos(math.pi * (y + 0.5) / len(image))
        before, cosine = first, 1.0
        for frequency in range(_FREQUENCIES):
            for x in range(image.shape[1]):
                terms[frequency, x] += np.float32(cosine) * image[y, x]
            before, cosine = cosine, 2 * first * cosine - before
    return terms.T.copy()


@kernel
def _code_whole(image: np.ndarray, codes: np.ndarray) -> None:
    """The signs of the lowest cosines. A mirror negates those of odd horizontal frequency."""
    spectrum, half = _lowest_cosines(_lowest_cosines(_halved(image))), _FREQUENCIES // 2
    values = np.empty((2, _FREQUENCIES * half), np.float32)
    for turn in range(TURNS):
        turned = np.empty_like(spectrum)
        for down in range(_FREQUENCIES):
            for across in range(_FREQUENCIES):
                values[across % 2, down * half + across // 2] = spectrum[down, across]
                # A quarter turn anticlockwise transposes, and then flips the rows.
                turned[across, down] = -spectrum[down, across] if across % 2 else spectrum[down, across]
        codes[turn, 0], codes[turn, 1] = signs(values[0][1:]), signs(values[1])
        spectrum = turned
