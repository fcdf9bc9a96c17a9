"""Which outputs of x · Wᵀ + b can be among a row's highest, found in 16-bit integers.

A CPU multiplies twice as many such integers as floats at a time. Each row and each output's weights are
scaled to length L and rounded, which moves their product by at most L√d + d/4. So every score has an upper
and a lower bound, and no output that matters is missed. Callers measure the few that pass exactly.
"""

from typing import NamedTuple

import numpy as np

from bovw import simd
from bovw.jit import inlined, kernel
from bovw.learning.inputs import checked, floats
from bovw.learning.linalg.panels import GROUP, PANEL, group_sums, load_panel, packed_by_groups, store_lanes

# L. A value of such a vector fits 16 bits, and the product of two fits 32.
_LENGTH = 32_000
# Rows are held within this many units of the origin, so that no square of a square overflows.
_REACH = 1e8

#: The row, and the output, of each pair that passed.
Shortlist = tuple[np.ndarray, np.ndarray]


class Screen(NamedTuple):
    origin: np.ndarray
    #: One over each column's scale.
    gains: np.ndarray
    squares: bool
    packed: np.ndarray
    #: For each output: the size of an integer step in its weights, and its bias.
    terms: np.ndarray
    #: For each group of outputs: how far its bounds lie apart at most, in steps of the row.
    widths: np.ndarray

    @classmethod
    def of(cls, origin: np.ndarray, scales: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> "Screen":
        """The inputs are z = (x − origin) / scales, followed by z² if `weights` is twice as wide."""
        outputs, inputs = weights.shape
        steps = np.sqrt(np.einsum("ij,ij->i", weights, weights)) / _LENGTH
        error = np.ceil(1.01 * (_LENGTH * np.sqrt(inputs) + inputs / 4))
        table = np.zeros((outputs, 1 + -(-inputs // 2)), np.int32)
        table[:, 0] = error
        table.view(np.int16)[:, 2 : 2 + inputs] = np.rint(weights / np.maximum(steps, 1e-30)[:, None])
        packed = packed_by_groups(table.view(np.float32))
        terms = np.full((len(packed) * GROUP, 2), (0, -np.inf), np.float32)
        terms[:outputs, 0], terms[:outputs, 1] = steps, bias
        widths = floats(2 * error * terms[:, 0].reshape(-1, GROUP).max(axis=1))
        return cls(floats(origin), floats(1 / scales), inputs > len(origin), packed, terms, widths)

    def __call__(self, rows: np.ndarray, rank: int = 1, depth: float = 0.0) -> Shortlist:
        """Return the row and the output of all that may lie within `depth` of a row's `rank`-th highest.

        Each row's outputs come in rising order.
        """
        return _shortlist(self, checked(rows, len(self.origin)), rank, depth)


@kernel
def _shortlist(screen: Screen, rows: np.ndarray, rank: int, depth: float) -> Shortlist:
    origin, gains, squares, packed, terms, widths = screen
    pairs = packed.shape[1] - 1
    panel, rounded = np.zeros((2 * pairs, PANEL), np.float32), np.empty((pairs, PANEL), np.float32)
    steps, floors = np.empty(PANEL, np.float32), np.empty((rank, simd.WIDTH), np.float32)
    uppers, tops = np.empty((len(terms), PANEL), np.float32), np.empty((len(packed), PANEL), np.float32)
    groups, passed = np.empty(len(packed) + 1, np.int64), np.empty(len(terms) + 1, np.int64)
    room = 2 * rank * len(rows) + PANEL * len(terms)
    row_ids, outputs, found = np.empty(room, np.int32), np.empty(room, np.int32), 0
    for start in range(0, len(rows), PANEL):
        count = load_panel(rows, start, origin, panel)
        for half in range(0, PANEL, simd.WIDTH):
            _round(panel, half, gains, squares, rounded, steps)
        _bound(screen, rounded, steps, uppers, tops)
        left = _floor(tops, steps, widths, 0, depth, floors)
        right = _floor(tops, steps, widths, simd.WIDTH, depth, floors)
        floor = left, right
        listed = 0
        for at in range(_list_passing(tops, 0, len(tops), floor, groups, 0)):
            listed = _list_passing(uppers, (groups[at] >> PANEL) * GROUP, GROUP, floor, passed, listed)
        if found + PANEL * len(terms) > len(outputs):
            row_ids, outputs = np.concatenate((row_ids, row_ids)), np.concatenate((outputs, outputs))
        for at in range(listed):
            lanes, output = passed[at] & (1 << count) - 1, passed[at] >> PANEL
            while lanes:
                row_ids[np.uintp(found)], outputs[np.uintp(found)] = start + simd.first_lane(lanes), output
                lanes &= lanes - 1
                found += 1
    return row_ids[:found], outputs[:found]


@inlined
def _round(
    panel: np.ndarray, half: int, gains: np.ndarray, squares: bool, rounded: np.ndarray, steps: np.ndarray
) -> None:
    """Turn eight lanes of the panel into pairs of integers, and note the size of a step in each lane."""
    total = simd.splat(1e-30)
    for j in range(len(gains)):
        z = simd.load(panel, j * PANEL + half) * simd.spread(gains, j)
        z = simd.minimum(simd.maximum(z, simd.splat(-_REACH)), simd.splat(_REACH))
        simd.store(panel, j * PANEL + half, z)
        square = z * z
        if squares:
            simd.store(panel, (len(gains) + j) * PANEL + half, square)
        total += simd.fma(square, square, square) if squares else square
    step = simd.sqrt(total) * simd.splat(1 / _LENGTH)
    simd.store(steps, half, step)
    gain = simd.splat(1) / step
    for pair in range(len(rounded)):
        at = 2 * pair * PANEL + half
        first, second = simd.load(panel, at) * gain, simd.load(panel, at + PANEL) * gain
        simd.store(rounded, pair * PANEL + half, simd.pairs(first, second))


@kernel
def _bound(
    screen: Screen, rounded: np.ndarray, steps: np.ndarray, uppers: np.ndarray, tops: np.ndarray
) -> None:
    """Fill in the upper bound of each output, and the highest of each group."""
    packed, terms = screen.packed, screen.terms
    for group in range(len(packed)):
        a, b, c, d, e, f = group_sums(rounded, packed, group, True)
        first, top = group * GROUP, (simd.splat(-np.inf), simd.splat(-np.inf))
        top = _finish(a, steps, terms, first, uppers, top)
        top = _finish(b, steps, terms, first + 1, uppers, top)
        top = _finish(c, steps, terms, first + 2, uppers, top)
        top = _finish(d, steps, terms, first + 3, uppers, top)
        top = _finish(e, steps, terms, first + 4, uppers, top)
        store_lanes(tops, group, _finish(f, steps, terms, first + 5, uppers, top))


@inlined
def _finish(
    sums: simd.Lanes, steps: np.ndarray, terms: np.ndarray, output: int, uppers: np.ndarray, top: simd.Lanes
) -> simd.Lanes:
    step, bias = simd.spread(terms, 2 * output), simd.spread(terms, 2 * output + 1)
    left = simd.fma(simd.from_integers(sums[0]) * simd.load(steps, 0), step, bias)
    right = simd.fma(simd.from_integers(sums[1]) * simd.load(steps, simd.WIDTH), step, bias)
    store_lanes(uppers, output, (left, right))
    return simd.maximum(left, top[0]), simd.maximum(right, top[1])


@inlined
def _floor(
    tops: np.ndarray, steps: np.ndarray, widths: np.ndarray, half: int, depth: float, leaders: np.ndarray
) -> simd.Lanes:
    """Keep the highest lower bounds of the groups in `leaders`, and go `depth` below the last of them."""
    last, shrink = leaders.size - simd.WIDTH, simd.splat(0) - simd.load(steps, half)
    least = simd.splat(-np.inf)
    for at in range(0, last, simd.WIDTH):
        simd.store(leaders, at, least)
    for group in range(len(tops)):
        lower = simd.fma(shrink, simd.spread(widths, group), simd.load(tops, group * PANEL + half))
        for at in range(0, last, simd.WIDTH):
            held = simd.load(leaders, at)
            simd.store(leaders, at, simd.maximum(lower, held))
            lower = simd.minimum(lower, held)
        least = simd.maximum(lower, least)
    # The margin is for float32's own rounding.
    return least - simd.fma(simd.absolute(least), simd.splat(1e-6), simd.splat(depth + 1e-30))


@inlined
def _list_passing(
    bounds: np.ndarray, first: int, count: int, floor: simd.Lanes, passed: np.ndarray, listed: int
) -> int:
    """Append the rows of `bounds` that exceed the floor in any lane, each shifted above its lanes' bits."""
    for row in range(first, first + count):
        lanes = simd.greater_bits(simd.load(bounds, row * PANEL), floor[0])
        lanes |= simd.greater_bits(simd.load(bounds, row * PANEL + simd.WIDTH), floor[1]) << simd.WIDTH
        # Always written and only sometimes kept: a branch here would be guessed wrong too often.
        passed[np.uintp(listed)] = row << PANEL | lanes
        listed += lanes != 0
    return listed
