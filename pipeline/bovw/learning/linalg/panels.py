"""x · Wᵀ + b for sixteen rows at a time: the inner loop of projection, assignment and posteriors.

A panel holds sixteen rows transposed, one row per lane, so whatever follows the product (a maximum, a
threshold) also works on whole vectors while the scores are still in cache. Each row is summed in one fixed
order, so its result does not depend on its neighbours or on the number of threads, as BLAS's may.
"""

import numpy as np

from bovw import simd
from bovw.jit import inlined, kernel
from bovw.learning.inputs import checked

PANEL = 2 * simd.WIDTH
# Six outputs × two vectors of sums, two of input and one weight fill the sixteen registers of AVX2.
GROUP = 6


def project(rows: np.ndarray, origin: np.ndarray, packed: np.ndarray, outputs: int, spare: int) -> np.ndarray:
    """Return (rows − origin) · Wᵀ + b, and `spare` unset columns for the caller to fill."""
    mapped = np.empty((len(rows), outputs + spare), np.float32)
    _map_rows(checked(rows, len(origin)), origin, packed, outputs, mapped)
    return mapped


def packed_by_groups(table: np.ndarray) -> np.ndarray:
    """Lay out one row per output, its starting value and then its weights, as `group_sums` reads them."""
    padded = np.zeros((-(-len(table) // GROUP) * GROUP, table.shape[1]), np.float32)
    padded[: len(table)] = table
    return np.ascontiguousarray(padded.reshape(-1, GROUP, table.shape[1]).transpose(0, 2, 1))


@inlined
def load_panel(rows: np.ndarray, start: int, origin: np.ndarray, panel: np.ndarray) -> int:
    """Transpose the rows from `start` into the panel, and return how many there were."""
    count, length = min(PANEL, len(rows) - start), len(origin)
    whole = length - length % simd.WIDTH if count == PANEL else 0
    for j in range(0, whole, simd.WIDTH):
        for lane in range(0, PANEL, simd.WIDTH):
            tile = simd.transpose(simd.load_tile(rows, (start + lane) * length + j, length))
            for row in range(simd.WIDTH):
                simd.store(panel, (j + row) * PANEL + lane, tile[row] - simd.spread(origin, j + row))
    for lane in range(count):
        for j in range(whole, length):
            panel[j, lane] = rows[start + lane, j] - origin[j]
    return count


@inlined
def _step(packed: np.ndarray, at: int, inputs: simd.Lanes, sums: simd.Lanes, integers: bool) -> simd.Lanes:
    weight, (left, right) = simd.spread(packed, at), inputs
    if integers:
        return simd.add_pair_products(weight, left, sums[0]), simd.add_pair_products(weight, right, sums[1])
    return simd.fma(weight, left, sums[0]), simd.fma(weight, right, sums[1])


@inlined
def _start(packed: np.ndarray, at: int) -> simd.Lanes:
    return simd.spread(packed, at), simd.spread(packed, at)


@inlined
def group_sums(panel: np.ndarray, packed: np.ndarray, group: int, integers: bool) -> simd.Lanes:
    """Return two vectors for each of a group's outputs. With `integers`, each lane holds `simd.pairs`."""
    columns = packed.shape[1]
    at = group * columns * GROUP
    a, b, c = _start(packed, at), _start(packed, at + 1), _start(packed, at + 2)
    d, e, f = _start(packed, at + 3), _start(packed, at + 4), _start(packed, at + 5)
    for j in range(columns - 1):
        at += GROUP
        inputs = simd.load(panel, j * PANEL), simd.load(panel, j * PANEL + simd.WIDTH)
        a = _step(packed, at, inputs, a, integers)
        b = _step(packed, at + 1, inputs, b, integers)
        c = _step(packed, at + 2, inputs, c, integers)
        d = _step(packed, at + 3, inputs, d, integers)
        e = _step(packed, at + 4, inputs, e, integers)
        f = _step(packed, at + 5, inputs, f, integers)
    return a, b, c, d, e, f


@inlined
def store_lanes(panel: np.ndarray, row: int, lanes: simd.Lanes) -> None:
    simd.store(panel, row * PANEL, lanes[0])
    simd.store(panel, row * PANEL + simd.WIDTH, lanes[1])


@kernel
def _score_panel(panel: np.ndarray, packed: np.ndarray, scores: np.ndarray) -> None:
    for group in range(len(packed)):
        sums = group_sums(panel, packed, group, False)
        for output in range(GROUP):
            store_lanes(scores, group * GROUP + output, sums[output])


@kernel
def _map_rows(
    rows: np.ndarray, origin: np.ndarray, packed: np.ndarray, outputs: int, out: np.ndarray
) -> None:
    panel = np.zeros((len(origin), PANEL), np.float32)
    scores = np.empty((len(packed) * GROUP, PANEL), np.float32)
    for start in range(0, len(rows), PANEL):
        count = load_panel(rows, start, origin, panel)
        _score_panel(panel, packed, scores)
        length, whole = out.shape[1], outputs - outputs % simd.WIDTH if count == PANEL else 0
        for j in range(0, whole, simd.WIDTH):
            for lane in range(0, PANEL, simd.WIDTH):
                tile = simd.transpose(simd.load_tile(scores, j * PANEL + lane, PANEL))
                simd.store_tile(out, (start + lane) * length + j, length, tile)
        for lane in range(count):
            for output in range(whole, outputs):
                out[start + lane, output] = scores[output, lane]
