"""Linear SVMs and ridge for many rows, by dual coordinate descent (Hsieh et al., 2008).

    minimise ½ ‖Σ αᵢ yᵢ xᵢ‖² + ½ Σ dᵢ αᵢ² − Σ αᵢ    with    lowᵢ ≤ αᵢ ≤ highᵢ

LIBLINEAR does the same, but first copies the rows into memory at four times their size. Here they are read
where they lie, on disk if need be, and eight classes share each read as the lanes of one vector. The bias
is the weight of one more column, constant and as long as an average row.

The rows may also be those of a kernel matrix. Then the weights are the αᵢ yᵢ themselves.
"""

import numpy as np

from bovw import simd
from bovw.jit import inlined, kernel
from bovw.learning.matrices import Matrix, flat, row_of
from bovw.threads import blocks, in_threads

# LIBLINEAR's default bound on the projected gradient.
_TOLERANCE = 0.1
# The most work, in passes over all the rows.
_MAX_PASSES = 60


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
    ) -> None:
        self.on_kernel = on_kernel
        self.matrix, self.train, self.seed, self.workers = flat(rows), train, seed, workers
        self.constant = np.float32(np.sqrt(norms[train].mean()) or 1)
        self.norms = norms[train] + self.constant**2
        self.class_count = signs.shape[1]
        # Spare lanes repeat the last class.
        padded = np.pad(signs.astype(np.float32), ((0, 0), (0, -self.class_count % simd.WIDTH)), mode="edge")
        self.signs = [padded[:, group].copy() for group in blocks(padded.shape[1], simd.WIDTH)]
        self.multipliers = [np.zeros_like(signs) for signs in self.signs]
        self.weights = [np.zeros((rows.shape[1] + 1, simd.WIDTH), np.float32) for _ in self.signs]

    def solve(
        self, low: np.ndarray, high: np.ndarray, diagonal: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        """Return the weights with one column a class, the biases, and whether all classes converged."""
        limits = np.column_stack([low, high, diagonal, 1 / (self.norms + diagonal)]).astype(np.float32)
        stop: list[bool] = []
        try:
            converged = list(
                in_threads(
                    lambda group: self._descend(group, limits, stop), range(len(self.signs)), self.workers
                )
            )
        finally:
            stop.append(True)  # On Ctrl-C, the threads end with their pass.
        weights = np.hstack(self.weights)[:, : self.class_count]
        return (
            np.ascontiguousarray(weights[:-1]),
            (weights[-1] * self.constant).astype(np.float64),
            all(converged),
        )

    def _descend(self, group: int, limits: np.ndarray, stop: list[bool]) -> bool:
        rng, count = np.random.default_rng(self.seed), len(self.train)
        state = self.signs[group], self.multipliers[group], self.weights[group]
        active, visits, goal = np.arange(count), 0, np.inf
        while visits < _MAX_PASSES * count and not stop:
            everything = len(active) == count
            visits += len(active) + count // 100
            active, violation = _one_pass(
                *self.matrix,
                self.train,
                rng.permutation(active),
                limits,
                self.constant,
                self.on_kernel,
                *state,
            )
            if everything:
                if violation < _TOLERANCE:
                    return True
                goal = max(violation / 3, _TOLERANCE / 2)
            # Rows that sit firmly at a bound are left out until the others have settled.
            if violation < goal:
                active = np.arange(count)
        return False


@kernel
def _one_pass(
    data: np.ndarray,
    indices: np.ndarray,
    ends: np.ndarray,
    train: np.ndarray,
    order: np.ndarray,
    limits: np.ndarray,
    constant: np.float32,
    on_kernel: bool,
    signs: np.ndarray,
    multipliers: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Step each multiplier to its best. Return the rows worth another visit, and the largest gradient."""
    bias_at, zero = weights.size - simd.WIDTH, simd.splat(0)
    violation, kept = zero, 0
    for i in order:
        values, columns = row_of(data, indices, ends, train[i])
        low, high = simd.spread(limits, 4 * i), simd.spread(limits, 4 * i + 1)
        sign, old = simd.load(signs, i * simd.WIDTH), simd.load(multipliers, i * simd.WIDTH)
        score = simd.fma(simd.splat(constant), simd.load(weights, bias_at), _dot(values, columns, weights))
        gradient = sign * score - simd.splat(1) + simd.spread(limits, 4 * i + 2) * old
        # How hard each multiplier is pushed where it can go; negative if it is pressed against a bound.
        push = simd.where_greater(
            old, low, simd.where_greater(high, old, simd.absolute(gradient), gradient), zero - gradient
        )
        violation = simd.maximum(violation, push)
        if simd.highest(push) > -0.2:
            order[kept] = i
            kept += 1
        if simd.highest(push) > 1e-3:
            new = simd.minimum(simd.maximum(old - gradient * simd.spread(limits, 4 * i + 3), low), high)
            simd.store(multipliers, i * simd.WIDTH, new)
            step = (new - old) * sign
            if on_kernel:
                simd.store(weights, train[i] * simd.WIDTH, new * sign)
            else:
                for j in range(len(values)):
                    at = columns[j] * simd.WIDTH
                    simd.store(weights, at, simd.fma(simd.spread(values, j), step, simd.load(weights, at)))
            simd.store(weights, bias_at, simd.fma(simd.splat(constant), step, simd.load(weights, bias_at)))
    return order[:kept], simd.highest(violation)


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
