"""A picture as the search sees it: grey, about 112×112 pixels, and without what padding or turning added."""

import math

import cv2
import numpy as np

from bovw.imaging.reading.decoding import Picture
from bovw.imaging.separable import LEAST_WIDTH
from bovw.imaging.smoothing import gaussian
from bovw.jit import inlined, kernel

#: The size of the thumbnail of a picture that is not tiny, and the bounds on its sides.
PIXELS, SIDES = 112**2, (2 * LEAST_WIDTH, 400)

# Enlarged so far, a tiny picture keeps all its pixels in a sketch's detail map.
_MOST_ENLARGEMENT = 2.3
# In grey levels: how far the pixels of a plain border may stray, and three plain corners from each other.
_BORDER_NOISE, _CORNER_NOISE = 12.0, 2.0
# A turned picture differs from the plain corners in this share of the polygon that they leave.
_SOLID = 0.8
_FILL_SIGMA = 3.0


def thumbnail(picture: Picture) -> np.ndarray:
    """Return float32 grey levels out of 255, with even sides."""
    grey = np.require(_grey_levels(picture), np.uint8, ["C", "W"])
    top, bottom, left, right = _inside_border(grey)
    grey = grey[top:bottom, left:right]
    factor = min(math.sqrt(PIXELS / grey.size), _MOST_ENLARGEMENT)
    height, width = (min(max(2 * round(side * factor / 2), SIDES[0]), SIDES[1]) for side in grey.shape)
    # Interpolation would skip pixels below half the size.
    while factor < 0.5 and min(grey.shape) > 1:
        grey, factor = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), 2 * factor
    interpolation = cv2.INTER_CUBIC if factor > 1 else cv2.INTER_LINEAR
    small = cv2.resize(grey.astype(np.float32), (width, height), interpolation=interpolation)
    return small if factor == _MOST_ENLARGEMENT else _without_corners(small)


def _grey_levels(picture: Picture) -> np.ndarray:
    grey = picture.pixels
    if grey.ndim == 3 and picture.is_rgb:
        grey = cv2.cvtColor(grey, cv2.COLOR_RGB2GRAY)
    elif grey.ndim == 3:
        grey = grey.mean(axis=2, dtype=np.float32)
    if grey.dtype == np.uint8:
        return grey
    # Deep data, and the mean of many channels, may lie within a few of 256 levels.
    return np.rint((grey - grey.min()) * (255 / (float(np.ptp(grey)) or 1)))


def _without_corners(grey: np.ndarray) -> np.ndarray:
    """Continue a turned picture smoothly into its plain corners, whose edges would outweigh its detail."""
    corners = sorted(grey[:: len(grey) - 1, :: grey.shape[1] - 1].ravel().tolist())
    if min(corners[2] - corners[0], corners[3] - corners[1]) > _CORNER_NOISE:
        return grey
    content = (np.abs(grey - np.float32(corners[1])) > _BORDER_NOISE).view(np.uint8)
    if cv2.countNonZero(content) < grey.size / 4:
        return grey
    hull = cv2.convexHull(np.vstack(cv2.findContours(content, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]))
    inside = cv2.fillConvexPoly(np.zeros_like(content), hull, 1)
    is_polygon = len(cv2.approxPolyDP(hull, 1.5, closed=True)) <= 8
    if not is_polygon or cv2.countNonZero(content) < _SOLID * cv2.countNonZero(inside):
        return grey
    weights = cv2.erode(inside, np.ones((5, 5), np.uint8)).astype(np.float32)
    # Far from the picture, the small constant leaves its mean.
    sums = gaussian(grey * weights, _FILL_SIGMA) + np.float32(1e-3 * cv2.mean(grey, inside)[0])
    return np.where(weights > 0, grey, sums / (gaussian(weights, _FILL_SIGMA) + np.float32(1e-3)))


@kernel
def _inside_border(grey: np.ndarray) -> tuple[int, int, int, int]:
    """The top, bottom, left and right of what padding leaves. A speck on a plain ground is not cut out."""
    height, width = grey.shape
    top, bottom, left, right = 0, height, 0, width
    while top < bottom - 1 and _is_plain(grey[top], grey[0, 0]):
        top += 1
    while top < bottom - 1 and _is_plain(grey[bottom - 1], grey[-1, -1]):
        bottom -= 1
    while left < right - 1 and _is_plain(grey[top:bottom, left], grey[top, 0]):
        left += 1
    while left < right - 1 and _is_plain(grey[top:bottom, right - 1], grey[top, -1]):
        right -= 1
    if 16 * (bottom - top) * (right - left) < grey.size:
        return 0, height, 0, width
    return top, bottom, left, right


@inlined
def _is_plain(line: np.ndarray, level: int) -> bool:
    at = 0
    while at < len(line) and abs(np.float32(line[at]) - np.float32(level)) <= _BORDER_NOISE:
        at += 1
    return at == len(line)
