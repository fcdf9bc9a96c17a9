"""What lies beyond the edge of an image. For the row a b c d:

zero      0 0 | a b c d | 0 0
nearest   a a | a b c d | d d
reflect   b a | a b c d | d c
mirror    c b | a b c d | c b
wrap      c d | a b c d | a b
"""

import numpy as np

from bovw.errors import check_choice
from bovw.jit import inlined, kernel

BORDERS = ("zero", "nearest", "reflect", "mirror", "wrap")
ZERO, NEAREST, REFLECT, MIRROR, WRAP = range(len(BORDERS))
DEFAULT_BORDER = "reflect"


def border_code(border: str) -> int:
    if border not in BORDERS:
        check_choice("border", border, BORDERS)
    return BORDERS.index(border)


@kernel
def border_sources(size: int, radius: int, border: int) -> np.ndarray:
    """For each position from −radius to size + radius − 1, the index that it copies, or −1 for a zero."""
    sources = np.empty(size + 2 * radius, np.intp)
    for i in range(len(sources)):
        at = i - radius
        if 0 <= at < size:
            sources[i] = at
        elif border == ZERO:
            sources[i] = -1
        elif border == NEAREST or size == 1:
            sources[i] = 0 if at < 0 else size - 1
        elif border == WRAP:
            sources[i] = at % size
        else:
            repeats_edge = int(border == REFLECT)
            period = 2 * (size - 1 + repeats_edge)
            at %= period
            sources[i] = at if at < size else period - repeats_edge - at
    return sources


@inlined
def fill_margins(line: np.ndarray, columns: np.ndarray, radius: int) -> None:
    """Fill both ends of a line whose middle holds a row. `columns` comes from `border_sources`."""
    for left in range(radius):
        right = len(columns) - 1 - left
        line[left] = line[radius + columns[left]] if columns[left] >= 0 else 0
        line[right] = line[radius + columns[right]] if columns[right] >= 0 else 0
