"""Spatial pooling: the cell of each grid that a descriptor falls in, numbered grid by grid, row by row.

Lazebnik, Schmid and Ponce, "Beyond bags of features: spatial pyramid matching for recognizing natural scene
    categories", CVPR, 2006.
"""

import math
import re
from functools import cache

import numpy as np

from bovw.errors import InputError
from bovw.jit import kernel

MAX_GRID_SIDE = 64
_STEPS = 1 << 16
_MOST_PARTS = 64


@cache
def parse_grids(names: tuple[str, ...]) -> np.ndarray:
    """Return (rows, columns) for each name: `3x1` is three horizontal bands."""
    if not names:
        raise InputError("grids is empty. Give at least one, such as [1x1].")
    grids = []
    for name in names:
        match = re.fullmatch(r"\s*(\d{1,4})\s*[xX×]\s*(\d{1,4})\s*", name)
        if not match or not all(1 <= int(side) <= MAX_GRID_SIDE for side in match.groups()):
            raise InputError(
                f"Cannot read the grid {name!r}. Write ROWSxCOLUMNS, as in 3x1, each 1 to {MAX_GRID_SIDE}."
            )
        grids.append((int(match[1]), int(match[2])))
    return np.array(grids, np.intp)


def refinement(grids: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the coarsest grid that divides all, if it is small, and which of its parts each cell has."""
    rows, columns = (math.lcm(*sides) for sides in grids.T.tolist())
    cell_count = grids.prod(axis=1).sum()
    if len(grids) == 1 or rows * columns > min(2 * cell_count, _MOST_PARTS):
        return None
    centres = np.indices((rows, columns), np.float32)[::-1].reshape(2, -1).T.copy()
    cells = cells_of(places_of(centres, rows, columns), grids)
    members = (cells == np.arange(cell_count)[:, None, None]).any(axis=2)
    return np.array([[rows, columns]], np.intp), members.astype(np.float32)


def fractions(places: np.ndarray) -> np.ndarray:
    return (places + np.float32(0.5)) / _STEPS


@kernel
def append_frames(
    rows: np.ndarray, places: np.ndarray, sigmas: np.ndarray, position: float, scale: float
) -> None:
    """Fill the last columns with x and y from −½ to ½, then log₂ σ, each times its weight if it has one."""
    first = rows.shape[1] - 2 * (position > 0) - (scale > 0)
    sigma, octaves = np.float32(-1), 0.0
    for i in range(len(rows)):
        if position > 0:
            rows[i, first] = position * ((places[i, 0] + 0.5) / _STEPS - 0.5)
            rows[i, first + 1] = position * ((places[i, 1] + 0.5) / _STEPS - 0.5)
        if scale > 0:
            if sigmas[i] != sigma:  # On a grid it seldom changes.
                sigma, octaves = sigmas[i], np.log2(max(sigmas[i], 1e-6))
            rows[i, -1] = scale * octaves


@kernel
def places_of(xy: np.ndarray, height: int, width: int) -> np.ndarray:
    """Return (x, y) in 65,536ths of the image."""
    places = np.empty((len(xy), 2), np.uint16)
    across, down = _STEPS / width, _STEPS / height
    for i in range(len(xy)):
        places[i, 0] = min(max((xy[i, 0] + 0.5) * across, 0), _STEPS - 1)
        places[i, 1] = min(max((xy[i, 1] + 0.5) * down, 0), _STEPS - 1)
    return places


@kernel
def cells_of(places: np.ndarray, grids: np.ndarray) -> np.ndarray:
    """Return (descriptors, grids) cell numbers."""
    cells = np.empty((len(places), len(grids)), np.int32)
    first = 0
    for grid in range(len(grids)):
        rows, columns = grids[grid]
        for i in range(len(places)):
            row, column = places[i, 1] * rows // _STEPS, places[i, 0] * columns // _STEPS
            cells[i, grid] = first + row * columns + column
        first += rows * columns
    return cells


@kernel
def pool_assignments(
    rows: np.ndarray, words: np.ndarray, weights: np.ndarray, places: np.ndarray, grids: np.ndarray, k: int
) -> np.ndarray:
    """Return the weight that each cell gives each word, cell by cell."""
    cell_count = 0
    for grid in range(len(grids)):
        cell_count += grids[grid, 0] * grids[grid, 1]
    cells, counts = cells_of(places, grids), np.zeros(cell_count * k, np.float32)
    for i in range(len(words)):
        for grid in range(len(grids)):
            counts[cells[rows[i], grid] * k + words[i]] += weights[i]
    return counts


@kernel
def pool_word_map(word_map: np.ndarray, grids: np.ndarray, k: int) -> np.ndarray:
    """Count rows of (x, y, word)."""
    rows, words = np.arange(len(word_map)).astype(np.int32), word_map[:, 2].astype(np.int32)
    return pool_assignments(rows, words, np.ones(len(rows), np.float32), word_map, grids, k)


@kernel
def word_map_of(places: np.ndarray, words: np.ndarray) -> np.ndarray:
    word_map = np.empty((len(words), 3), np.uint16)
    for i in range(len(words)):
        word_map[i, 0], word_map[i, 1], word_map[i, 2] = places[i, 0], places[i, 1], words[i]
    return word_map
