"""x · Wᵀ + b for sixteen rows at a time: the inner loop of projection, assignment and posteriors.

A panel holds sixteen rows transposed, one row a lane, so whatever follows the product (a maximum, a
threshold) also works on whole vectors while the scores are still in cache. Each row is summed in one fixed
order, so its result does not depend on its neighbours or on the number of threads, as BLAS's may.
"""

from dataclasses import dataclass

import numpy as np

from bovw import simd
from bovw.jit import inlined, kernel

PANEL = 2 * simd.WIDTH
# Six outputs × two vectors of sums, two of input and one weight fill the sixteen registers of AVX2.
_GROUP = 6


@dataclass(frozen=True)
class Affine:
    """The map x → (x − origin) · weightsᵀ + bias, laid out for `score_panel`."""

    origin: np.ndarray
    packed: np.ndarray
    outputs: int

    @classmethod
    def of(cls, origin: np.ndarray, weights: np.ndarray, bias: np.ndarray | float) -> "Affine":
        outputs, inputs = weights.shape
        table = np.zeros((-(-outputs // _GROUP) * _GROUP, 1 + inputs), np.float32)
        table[:outputs, 0], table[:outputs, 1:] = bias, weights
        packed = np.ascontiguousarray(table.reshape(-1, _GROUP, 1 + inputs).transpose(0, 2, 1))
        return cls(floats(origin), packed, outputs)

    def __call__(self, rows: np.ndarray, spare_columns: int = 0) -> np.ndarray:
        """Map each row, leaving unset columns at the end for the caller to fill."""
        mapped = np.empty((len(rows), self.outputs + spare_columns), np.float32)
        _map_rows(self.checked(rows), self.origin, self.packed, self.outputs, mapped)
        return mapped

    def checked(self, rows: np.ndarray) -> np.ndarray:
        """Return rows that the kernels can read without leaving their bounds."""
        if rows.ndim != 2 or rows.shape[1] != len(self.origin):
            raise ValueError(
                f"Expected rows of {len(self.origin)} values, not an array of shape {rows.shape}."
            )
        return floats(rows)


def floats(array: np.ndarray) -> np.ndarray:
    """The one array type that kernels are compiled for."""
    if type(array) is np.ndarray and array.dtype == np.float32 and array.flags.carray:
        return array
    return np.array(array, np.float32, order="C")


@inlined
def new_panels(packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return room for a panel of inputs and for its scores."""
    groups, columns, _ = packed.shape
    return np.zeros((columns - 1, PANEL), np.float32), np.empty((groups * _GROUP, PANEL), np.float32)


@inlined
def load_panel(rows: np.ndarray, start: int, origin: np.ndarray, panel: np.ndarray) -> int:
    """Transpose the rows from `start` into the panel, and return how many there were."""
    count, length = min(PANEL, len(rows) - start), len(origin)
    whole = length - length % simd.WIDTH if count == PANEL else 0
    for j in range(0, whole, simd.WIDTH):
        for lane in range(0, PANEL, simd.WIDTH):
            tile = _load_tile(rows, (start + lane) * length + j, length, simd.load(origin, j))
            _store_tile(panel, j * PANEL + lane, PANEL, simd.transpose(tile))
    for lane in range(count):
        for j in range(whole, length):
            panel[j, lane] = rows[start + lane, j] - origin[j]
    return count


@inlined
def _load_tile(array: np.ndarray, at: int, stride: int, less: simd.Lanes) -> simd.Lanes:
    return (
        simd.load(array, at) - less,
        simd.load(array, at + stride) - less,
        simd.load(array, at + 2 * stride) - less,
        simd.load(array, at + 3 * stride) - less,
        simd.load(array, at + 4 * stride) - less,
        simd.load(array, at + 5 * stride) - less,
        simd.load(array, at + 6 * stride) - less,
        simd.load(array, at + 7 * stride) - less,
    )


@inlined
def _store_tile(array: np.ndarray, at: int, stride: int, tile: simd.Lanes) -> None:
    for row in range(simd.WIDTH):
        simd.store(array, at + row * stride, tile[row])


@inlined
def _step(packed: np.ndarray, at: int, left: simd.Lanes, right: simd.Lanes, sums: simd.Lanes) -> simd.Lanes:
    weight = simd.spread(packed, at)
    return simd.fma(weight, left, sums[0]), simd.fma(weight, right, sums[1])


@inlined
def _start(packed: np.ndarray, at: int) -> simd.Lanes:
    return simd.spread(packed, at), simd.spread(packed, at)


@kernel
def score_panel(panel: np.ndarray, packed: np.ndarray, scores: np.ndarray) -> None:
    groups, columns, _ = packed.shape
    for group in range(groups):
        at = group * columns * _GROUP
        a, b, c = _start(packed, at), _start(packed, at + 1), _start(packed, at + 2)
        d, e, f = _start(packed, at + 3), _start(packed, at + 4), _start(packed, at + 5)
        for j in range(columns - 1):
            at += _GROUP
            left, right = simd.load(panel, j * PANEL), simd.load(panel, j * PANEL + simd.WIDTH)
            a = _step(packed, at, left, right, a)
            b = _step(packed, at + 1, left, right, b)
            c = _step(packed, at + 2, left, right, c)
            d = _step(packed, at + 3, left, right, d)
            e = _step(packed, at + 4, left, right, e)
            f = _step(packed, at + 5, left, right, f)
        out = group * _GROUP * PANEL
        _finish(scores, out, a)
        _finish(scores, out + PANEL, b)
        _finish(scores, out + 2 * PANEL, c)
        _finish(scores, out + 3 * PANEL, d)
        _finish(scores, out + 4 * PANEL, e)
        _finish(scores, out + 5 * PANEL, f)


@inlined
def _finish(scores: np.ndarray, at: int, sums: simd.Lanes) -> None:
    simd.store(scores, at, sums[0])
    simd.store(scores, at + simd.WIDTH, sums[1])


@inlined
def find_best(scores: np.ndarray, outputs: int, best: np.ndarray) -> None:
    """Put each lane's highest score in `best[0]`, and the first output that has it in `best[1]`."""
    left = right = simd.splat(-np.inf)
    left_at = right_at = here = simd.splat(0)
    for output in range(outputs):
        a, b = simd.load(scores, output * PANEL), simd.load(scores, output * PANEL + simd.WIDTH)
        left_at, right_at = (
            simd.where_greater(a, left, here, left_at),
            simd.where_greater(b, right, here, right_at),
        )
        left, right = simd.maximum(a, left), simd.maximum(b, right)
        here += simd.splat(1)
    _finish(best, 0, (left, right))
    _finish(best, PANEL, (left_at, right_at))


@inlined
def lanes_above(scores: np.ndarray, output: int, floor: np.ndarray) -> int:
    """Return the bits of the lanes whose score for `output` exceeds their entry in `floor`."""
    at = output * PANEL
    left = simd.greater_bits(simd.load(scores, at), simd.load(floor, 0))
    return (
        left
        | simd.greater_bits(simd.load(scores, at + simd.WIDTH), simd.load(floor, simd.WIDTH)) << simd.WIDTH
    )


@kernel
def _map_rows(
    rows: np.ndarray, origin: np.ndarray, packed: np.ndarray, outputs: int, out: np.ndarray
) -> None:
    panel, scores = new_panels(packed)
    for start in range(0, len(rows), PANEL):
        count = load_panel(rows, start, origin, panel)
        score_panel(panel, packed, scores)
        length, whole = out.shape[1], outputs - outputs % simd.WIDTH if count == PANEL else 0
        for j in range(0, whole, simd.WIDTH):
            for lane in range(0, PANEL, simd.WIDTH):
                tile = simd.transpose(_load_tile(scores, j * PANEL + lane, PANEL, simd.splat(0)))
                _store_tile(out, (start + lane) * length + j, length, tile)
        for lane in range(count):
            for output in range(whole, outputs):
                out[start + lane, output] = scores[output, lane]
