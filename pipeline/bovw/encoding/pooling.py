"""Spatial pooling: the cell of each grid that a descriptor falls in, numbered grid by grid, row by row."""

import re
from functools import cache

import numpy as np

from bovw.errors import InputError
from bovw.features.extractor import Features
from bovw.jit import kernel

MAX_GRID_SIDE = 64
_STEPS = 1 << 16


@cache
def parse_grids(names: tuple[str, ...]) -> np.ndarray:
    """Return (rows, columns) for each name: `3x1` is three horizontal bands."""
    found = [re.fullmatch(r"\s*(\d{1,4})\s*[xX×]\s*(\d{1,4})\s*", name) for name in names]
    for name, match in zip(names, found, strict=True):
        if not match or not all(1 <= int(side) <= MAX_GRID_SIDE for side in match.groups()):
            raise InputError(
                f"Cannot read the grid {name!r}. Write ROWSxCOLUMNS, as in 3x1, each 1 to {MAX_GRID_SIDE}."
            )
    if not names:
        raise InputError("grids is empty. Give at least one, such as [1x1].")
    return np.array([[int(side) for side in match.groups()] for match in found if match], np.intp)


def places_of(features: Features, size: tuple[int, ...]) -> np.ndarray:
    """Return each descriptor's (x, y) in 65,536ths of an image of this (height, width)."""
    return _places(np.ascontiguousarray(features.xy, np.float32), size[1], size[0])


def fractions(places: np.ndarray) -> np.ndarray:
    return (places + np.float32(0.5)) / _STEPS


@kernel
def _places(xy: np.ndarray, width: int, height: int) -> np.ndarray:
    places = np.empty((len(xy), 2), np.uint16)
    for i in range(len(xy)):
        places[i, 0] = min(max((xy[i, 0] + 0.5) * _STEPS / width, 0), _STEPS - 1)
        places[i, 1] = min(max((xy[i, 1] + 0.5) * _STEPS / height, 0), _STEPS - 1)
    return places


@kernel
def cells_of(places: np.ndarray, grids: np.ndarray) -> np.ndarray:
    """Return (descriptors, grids) cell numbers."""
    cells = np.empty((len(places), len(grids)), np.int32)
    first = 0
    for grid in range(len(grids)):
        rows, columns = grids[grid]
        for i in range(len(places)):
            cells[i, grid] = (
                first + (places[i, 1] * rows // _STEPS) * columns + places[i, 0] * columns // _STEPS
            )
        first += rows * columns
    return cells


@kernel
def pool_shares(
    rows: np.ndarray, words: np.ndarray, weights: np.ndarray, cells: np.ndarray, cell_count: int, k: int
) -> np.ndarray:
    """Return the weight that each cell gives each word, cell by cell."""
    counts = np.zeros(cell_count * k, np.float32)
    for i in range(len(words)):
        for grid in range(cells.shape[1]):
            counts[cells[rows[i], grid] * k + words[i]] += weights[i]
    return counts
