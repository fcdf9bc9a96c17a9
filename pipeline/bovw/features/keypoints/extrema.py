"""SIFT's keypoints: the extrema of the difference of Gaussians D, refined and tested."""

import numpy as np

from bovw.features.keypoints.scale_space import INTERVALS, layer_sigma
from bovw.imaging.peaks import find_peaks
from bovw.jit import inlined, kernel

_MARGIN = 5
_MOVES = 5
_REACH = 0.6
# Refinement raises |D| a little, so weaker samples are worth trying, but not much weaker ones.
_WORTH_REFINING = 0.8
_BAND_PIXELS = 2**15


def find_keypoints(octave: np.ndarray, contrast: float, edge_ratio: float) -> np.ndarray:
    """Return a row (x, y, σ) for each keypoint, in the octave's pixels."""
    points, places = refined_extrema(octave, float(contrast), float(edge_ratio))
    return points[np.unique(places, return_index=True)[1]]


@kernel
def _discrete_extrema(octave: np.ndarray, threshold: float) -> list[tuple]:
    """The (layer, y, x) of each extremum of 26 neighbours. D is made in bands that stay in the cache."""
    layers, height, width = octave.shape
    rows = max(_BAND_PIXELS // width, 16)
    room = np.empty((layers - 1) * (rows + 2) * width, np.float32)
    found = []
    for top in range(_MARGIN - 1, height - _MARGIN - 1, rows):
        bottom = min(top + rows + 2, height - _MARGIN + 1)
        band = room[: (layers - 1) * (bottom - top) * width].reshape(layers - 1, bottom - top, width)
        for layer in range(layers - 1):
            for y in range(top, bottom):
                wider, narrower, out = octave[layer + 1, y], octave[layer, y], band[layer, y - top]
                for x in range(width):
                    out[x] = wider[x] - narrower[x]
        peaks = find_peaks(band, threshold, (1, 1, 1), True)
        for i in range(len(peaks)):
            found.append((np.intp(peaks[i, 0]), peaks[i, 1] + top, np.intp(peaks[i, 2])))
    return found


@kernel
def refined_extrema(octave: np.ndarray, contrast: float, edge_ratio: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the points that pass both tests, and the flat index of the sample on which each settled.

    Two extrema can settle on the same sample.
    """
    (_, height, width), samples = octave.shape, _discrete_extrema(octave, _WORTH_REFINING * contrast)
    points, places = np.empty((len(samples), 3), np.float32), np.empty(len(samples), np.intp)
    count = 0
    for s, y, x in samples:
        for _ in range(_MOVES):
            inside = _MARGIN <= y < height - _MARGIN and _MARGIN <= x < width - _MARGIN
            if not (inside and 1 <= s <= INTERVALS):
                break
            ds, dy, dx, value, trace, determinant = _fit_quadratic(octave, s, y, x)
            if not abs(ds) + abs(dy) + abs(dx) < height + width:  # NaN too.
                break
            if max(abs(ds), abs(dy), abs(dx)) < _REACH:
                is_blob = determinant > 0 and trace**2 * edge_ratio < (edge_ratio + 1) ** 2 * determinant
                if is_blob and abs(value) >= contrast:
                    points[count, 0], points[count, 1] = x + dx, y + dy
                    points[count, 2] = layer_sigma(s + ds)
                    places[count] = (s * height + y) * width + x
                    count += 1
                break
            s, y, x = s + round(ds), y + round(dy), x + round(dx)
    return points[:count], places[:count]


@kernel
def _fit_quadratic(
    octave: np.ndarray, s: int, y: int, x: int
) -> tuple[float, float, float, float, float, float]:
    """Return the offset −H⁻¹∇D as (s, y, x), D there, and the trace and determinant of H's spatial part."""
    centre = _dog(octave, s, y, x)
    gs, hss = _derivatives(_dog(octave, s - 1, y, x), centre, _dog(octave, s + 1, y, x))
    gy, hyy = _derivatives(_dog(octave, s, y - 1, x), centre, _dog(octave, s, y + 1, x))
    gx, hxx = _derivatives(_dog(octave, s, y, x - 1), centre, _dog(octave, s, y, x + 1))
    hsy = hsx = hyx = 0.0
    for a in (-1, 1):
        for b in (-1, 1):
            hsy += a * b / 4 * _dog(octave, s + a, y + b, x)
            hsx += a * b / 4 * _dog(octave, s + a, y, x + b)
            hyx += a * b / 4 * _dog(octave, s, y + a, x + b)
    # The cofactors of the symmetric H.
    css, cyy, cxx = hyy * hxx - hyx**2, hss * hxx - hsx**2, hss * hyy - hsy**2
    csy, csx, cyx = hsx * hyx - hsy * hxx, hsy * hyx - hsx * hyy, hsy * hsx - hss * hyx
    factor = -1 / (hss * css + hsy * csy + hsx * csx)
    ds = factor * (css * gs + csy * gy + csx * gx)
    dy = factor * (csy * gs + cyy * gy + cyx * gx)
    dx = factor * (csx * gs + cyx * gy + cxx * gx)
    return ds, dy, dx, centre + (gs * ds + gy * dy + gx * dx) / 2, hyy + hxx, css


@inlined
def _dog(octave: np.ndarray, s: int, y: int, x: int) -> np.float64:
    return np.float64(octave[s + 1, y, x] - octave[s, y, x])


@inlined
def _derivatives(before: np.float64, centre: np.float64, after: np.float64) -> tuple[float, float]:
    """The first and the second."""
    return (after - before) / 2, after + before - 2 * centre
