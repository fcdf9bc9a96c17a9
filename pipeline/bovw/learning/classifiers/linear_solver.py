"""Linear SVMs and ridge for many rows, by dual coordinate descent.

    minimise ½ ‖Σ αᵢ yᵢ xᵢ‖² + ½ Σ dᵢ αᵢ² − Σ αᵢ    with    lowᵢ ≤ αᵢ ≤ highᵢ

LIBLINEAR does the same, but first copies the rows into memory at four times their size. Here they are read
where they lie, on disk if need be, and eight classes share each read as the lanes of one vector. The bias
is the weight of one more column, constant and as long as an average row.

The rows may also be those of a kernel matrix. Then the weights are the αᵢ yᵢ themselves.

Or they are located between knots. Then the weights are the table of the intersection kernel's classifier:
a score is looked up in it, and a step adds min(value, knot) to each entry of the row's columns.

Hsieh, Chang, Lin, Keerthi and Sundararajan, "A dual coordinate descent method for large-scale linear SVM",
    ICML, 2008.
Wu, "A fast dual method for HIK SVM learning", ECCV, 2010.
"""

import threading
from functools import partial

import numpy as np

from bovw import simd
from bovw.jit import inlined, kernel
from bovw.learning.kernels.knots import COARSE
from bovw.learning.linalg.matrices import Csr, Matrix, flat, row_of
from bovw.threads import in_threads

# LIBLINEAR's default bound on the projected gradient.
_TOLERANCE = 0.1
# The largest gradient of many rows is an outlier, so the bound is eased with their number, up to this.
_WIDEST_TOLERANCE = 0.3
# The most work, in values read, but within these numbers of passes. Short rows need more, and can afford it.
_MAX_VALUES, _MAX_PASSES = 2e9, (60, 1000)
# A step costs more than a visit, and is not worth taking for a smaller gradient.
_LEAST_PUSH = 0.03
_KNOTS = 1 + len(COARSE)


def penalty_scale(rows: int) -> float:
    """1 up to 6,000 rows, and then the root of their multiple. The best penalty grows about so."""
    return max(1.0, rows / 6000) ** 0.5


class LinearSolver:
    """Keeps its multipliers, so that each solution starts from the last."""

    def __init__(
        self,
        rows: Matrix,
        norms: np.ndarray,
        train: np.ndarray,
        signs: np.ndarray,
        seed: int,
        workers: int,
        on_kernel: bool = False,
        knots: np.ndarray | None = None,
    ) -> None:
        self.on_kernel, self.knots = on_kernel, knots
        self.matrix, self.train, self.seed, self.workers = flat(rows), train, seed, workers
        self.constant = np.float32(np.sqrt(norms[train].mean()) or 1)
        self.norms = norms[train] + self.constant**2
        # Groups of like size take like time. Spare lanes repeat a group's last class.
        groups = np.array_split(signs.astype(np.float32), -(-signs.shape[1] // simd.WIDTH), axis=1)
        self.sizes = [group.shape[1] for group in groups]
        self.signs = [
            np.ascontiguousarray(np.pad(group, ((0, 0), (0, simd.WIDTH - group.shape[1])), mode="edge"))
            for group in groups
        ]
        self.multipliers = [np.zeros_like(signs) for signs in self.signs]
        inputs = rows.shape[1] if knots is None else knots.size
        self.weights = [_aligned_lanes(inputs + 1) for _ in groups]

    def take_over(self, other: "LinearSolver") -> None:
        """Go on from the solution of a solver for some of these rows. Both lists of rows are sorted."""
        self.norms += other.constant**2 - self.constant**2
        self.constant, self.weights = other.constant, other.weights
        for own, solved in zip(self.multipliers, other.multipliers, strict=True):
            own[np.searchsorted(self.train, other.train)] = solved

    def solve(
        self, low: np.ndarray, high: np.ndarray, diagonal: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        """Return the weights with one column per class, the biases, and whether all classes converged."""
        limits = np.column_stack([low, high, diagonal, 1 / (self.norms + diagonal)]).astype(np.float32)
        stop = threading.Event()
        descend = partial(self._descend, limits=limits, stop=stop)
        try:
            converged = list(in_threads(descend, range(len(self.signs)), self.workers))
        finally:
            stop.set()  # On Ctrl-C, the threads end with their pass.
        weights = np.hstack([own[:, :size] for own, size in zip(self.weights, self.sizes, strict=True)])
        return weights[:-1], (weights[-1] * self.constant).astype(np.float64), all(converged)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """Return the last solution's scores for any of the matrix's rows."""

        def score(group: int) -> np.ndarray:
            scores = _scores(self.matrix, rows, self.constant, self.knots, self.weights[group])
            return scores[:, : self.sizes[group]]

        return np.hstack(list(in_threads(score, range(len(self.sizes)), self.workers)), dtype=np.float64)

    def _descend(self, group: int, limits: np.ndarray, stop: threading.Event) -> bool:
        rng, count = np.random.default_rng(self.seed), len(self.train)
        state = self.signs[group], self.multipliers[group], self.weights[group]
        tolerance = min(_TOLERANCE * penalty_scale(count), _WIDEST_TOLERANCE)
        active, visits, goal = np.arange(count), 0, np.inf
        passes = np.clip(_MAX_VALUES / max(len(self.matrix[0]), 1), *_MAX_PASSES)
        while visits < passes * count and not stop.is_set():
            everything = len(active) == count
            visits += len(active) + count // 100
            order = rng.permutation(active)
            active, violation = _one_pass(
                self.matrix, self.train, order, limits, self.constant, self.on_kernel, self.knots, *state
            )
            if everything:
                if violation < tolerance:
                    return True
                goal = max(violation / 3, tolerance / 2)
            # Rows that sit firmly at a bound are left out until the others have settled.
            if violation < goal:
                active = np.arange(count)
        return False


def _aligned_lanes(count: int) -> np.ndarray:
    """Zeros of which no row straddles two cache lines."""
    room = np.zeros((count + 1) * simd.WIDTH, np.float32)
    return room[(-room.ctypes.data % 32) // 4 :][: count * simd.WIDTH].reshape(count, simd.WIDTH)


@kernel
def _one_pass(
    matrix: Csr,
    train: np.ndarray,
    order: np.ndarray,
    limits: np.ndarray,
    constant: np.float32,
    on_kernel: bool,
    knots: np.ndarray | None,
    signs: np.ndarray,
    multipliers: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Step each multiplier to its best. Return the rows worth another visit, and the largest gradient."""
    bias_at, zero = weights.size - simd.WIDTH, simd.splat(0)
    violation, kept = zero, 0
    for i in order:
        values, columns = row_of(matrix, train[i])
        low, high = simd.spread(limits, 4 * i), simd.spread(limits, 4 * i + 1)
        sign, old = simd.load(signs, i * simd.WIDTH), simd.load(multipliers, i * simd.WIDTH)
        score = _score(values, columns, constant, knots, weights)
        gradient = sign * score - simd.splat(1) + simd.spread(limits, 4 * i + 2) * old
        # How hard each multiplier is pushed where it can go; negative if it is pressed against a bound.
        above_low = simd.where_greater(high, old, simd.absolute(gradient), gradient)
        push = simd.where_greater(old, low, above_low, zero - gradient)
        # A solution with wider bounds may have left one outside these.
        push = simd.where_greater(old, high, simd.splat(1), push)
        violation = simd.maximum(violation, push)
        if simd.highest(push) > -0.2:
            order[kept] = i
            kept += 1
        if simd.highest(push) > _LEAST_PUSH:
            new = simd.minimum(simd.maximum(old - gradient * simd.spread(limits, 4 * i + 3), low), high)
            simd.store(multipliers, i * simd.WIDTH, new)
            step = (new - old) * sign
            if knots is not None:
                _add_to_table(values, columns, knots, step, weights)
            elif on_kernel:
                simd.store(weights, train[i] * simd.WIDTH, new * sign)
            else:
                for j in range(len(values)):
                    at = columns[j] * simd.WIDTH
                    simd.store(weights, at, simd.fma(simd.spread(values, j), step, simd.load(weights, at)))
            simd.store(weights, bias_at, simd.fma(simd.splat(constant), step, simd.load(weights, bias_at)))
    return order[:kept], simd.highest(violation)


@kernel
def _scores(
    matrix: Csr, rows: np.ndarray, constant: np.float32, knots: np.ndarray | None, weights: np.ndarray
) -> np.ndarray:
    scores = np.empty((len(rows), simd.WIDTH), np.float32)
    for i in range(len(rows)):
        values, columns = row_of(matrix, rows[i])
        simd.store(scores, i * simd.WIDTH, _score(values, columns, constant, knots, weights))
    return scores


@inlined
def _score(
    values: np.ndarray,
    columns: np.ndarray,
    constant: np.float32,
    knots: np.ndarray | None,
    weights: np.ndarray,
) -> simd.Lanes:
    product = _dot(values, columns, weights) if knots is None else _look_up(values, columns, weights)
    return simd.fma(simd.splat(constant), simd.load(weights, weights.size - simd.WIDTH), product)


@inlined
def _look_up(fractions: np.ndarray, below: np.ndarray, table: np.ndarray) -> simd.Lanes:
    total = simd.splat(0)
    for j in range(len(fractions)):
        at = below[j] * simd.WIDTH
        low = simd.load(table, at)
        total += simd.fma(simd.spread(fractions, j), simd.load(table, at + simd.WIDTH) - low, low)
    return total


@inlined
def _add_to_table(
    fractions: np.ndarray, below: np.ndarray, knots: np.ndarray, step: simd.Lanes, table: np.ndarray
) -> None:
    """Add step × min(value, knot) at each knot of each value's column."""
    for j in range(len(fractions)):
        low = simd.spread(knots, below[j])
        value = simd.fma(simd.spread(fractions, j), simd.spread(knots, below[j] + 1) - low, low)
        first = np.intp(np.uint32(below[j]) // np.uint32(_KNOTS)) * _KNOTS
        for knot in range(1, _KNOTS):
            at = (first + knot) * simd.WIDTH
            term = simd.minimum(simd.spread(knots, first + knot), value)
            simd.store(table, at, simd.fma(term, step, simd.load(table, at)))


@inlined
def _dot(values: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> simd.Lanes:
    """Four sums, so that no multiplication waits for the last."""
    a = b = c = d = simd.splat(0)
    for quarter in range(len(values) // 4):
        j = 4 * quarter
        a, b = _term(values, columns, weights, j, a), _term(values, columns, weights, j + 1, b)
        c, d = _term(values, columns, weights, j + 2, c), _term(values, columns, weights, j + 3, d)
    for j in range(len(values) // 4 * 4, len(values)):
        a = _term(values, columns, weights, j, a)
    return (a + b) + (c + d)


@inlined
def _term(
    values: np.ndarray, columns: np.ndarray, weights: np.ndarray, j: int, total: simd.Lanes
) -> simd.Lanes:
    return simd.fma(simd.spread(values, j), simd.load(weights, columns[np.uintp(j)] * simd.WIDTH), total)
