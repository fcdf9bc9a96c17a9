"""Arrays, corners, lines and matches as 8-bit RGB pictures."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

Colour = tuple[int, int, int]
ORANGE, BLUE, GREEN = (255, 96, 0), (0, 170, 255), (0, 230, 90)

_FRACTION_BITS = 4
_GAP = 4
# A few extreme pixels must not leave the rest of a stretched picture flat.
_PERCENTILE = 99.8


def to_picture(image: np.ndarray) -> np.ndarray:
    """Show 0 as black and 1 as white."""
    pixels = np.rint(np.clip(image, 0, 1) * 255).astype(np.uint8)
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def stretch(values: np.ndarray) -> np.ndarray:
    """Scale values to about [0, 1], with zero at black, or at mid-grey if some are negative."""
    sizes = np.abs(values)
    scaled = values / (np.percentile(sizes, _PERCENTILE) or sizes.max() or 1)
    return (scaled + 1) / 2 if values.min() < 0 else scaled


def draw_circles(picture: np.ndarray, xy: np.ndarray, radii: np.ndarray) -> None:
    for centre, radius in zip(_fixed_point(xy), _fixed_point(radii), strict=True):
        cv2.circle(picture, centre, radius, ORANGE, _pen(picture), cv2.LINE_AA, _FRACTION_BITS)


def draw_segments(
    picture: np.ndarray, starts: np.ndarray, ends: np.ndarray, colour: Colour = ORANGE, bold: bool = False
) -> None:
    for start, end in zip(_fixed_point(starts), _fixed_point(ends), strict=True):
        cv2.line(picture, start, end, colour, _pen(picture) + 2 * bold, cv2.LINE_AA, _FRACTION_BITS)


def draw_lines(picture: np.ndarray, lines: np.ndarray) -> None:
    """Draw rows (ρ, θ, ...) from edge to edge."""
    normals = unit_vectors(lines[:, 1])
    nearest, along = normals * lines[:, :1], normals[:, ::-1] * (-1, 1) * math.hypot(*picture.shape[:2])
    draw_segments(picture, nearest - along, nearest + along)


def unit_vectors(angles: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(angles), np.sin(angles)])


def pyramid_picture(levels: Sequence[np.ndarray]) -> np.ndarray:
    """The first level, with the others in a column beside it."""
    first, *others = map(to_picture, levels)
    if not others:
        return first
    tops = np.cumsum([0, *(len(level) for level in others)])
    column = np.full((tops[-1], others[0].shape[1], 3), 255, np.uint8)
    for top, level in zip(tops, others, strict=False):
        column[top : top + len(level), : level.shape[1]] = level
    return side_by_side(first, column)[0]


def side_by_side(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, int]:
    """Return both pictures on white, and the x at which the right one starts."""
    offset = left.shape[1] + _GAP
    picture = np.full((max(len(left), len(right)), offset + right.shape[1], 3), 255, np.uint8)
    picture[: len(left), : left.shape[1]] = left
    picture[: len(right), offset:] = right
    return picture, offset


def bar_chart(counts: np.ndarray) -> np.ndarray:
    """Dark bars on white, over a strip of the greys that they count."""
    side = 256
    starts = np.arange(side) * len(counts) // side
    heights = np.maximum.reduceat(counts, starts) / counts.max()
    bars = np.where(np.linspace(1, 0, side - side // 16)[:, None] < heights, 0.25, 1)
    return to_picture(np.vstack([bars, np.tile(np.linspace(0, 1, side), (side // 16, 1))]))


def _pen(picture: np.ndarray) -> int:
    return 1 + min(picture.shape[:2]) // 1200


def _fixed_point(values: np.ndarray) -> list:
    """OpenCV draws between pixels if coordinates come as integers with a few bits of fraction."""
    return np.rint(np.clip(values, -1e6, 1e6) * 2**_FRACTION_BITS).astype(int).tolist()
