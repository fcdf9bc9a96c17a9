"""One-vs-rest ridge regression on ±1: minimise Σ sᵢ (yᵢ − w · xᵢ − b)² + λ ‖w‖², with b free.

Hoerl and Kennard, "Ridge regression: biased estimation for nonorthogonal problems", Technometrics, 1970.
Suykens and Vandewalle, "Least squares support vector machine classifiers", Neural Processing Letters, 1999.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, ClassVar

import numpy as np

from bovw.constraints import Within
from bovw.learning.classifiers.one_vs_rest import Dual, OneVsRest
from bovw.learning.classifiers.tuning import Training
from bovw.threads import in_threads

# In units of k(x, x).
_PENALTIES = (1.0, 0.3, 0.1, 0.03)


@dataclass(frozen=True)
class RidgeClassifier(OneVsRest):
    """Ridge regression onto the classes, with its penalty chosen on validation."""

    parameter: ClassVar[str] = "penalty"

    #: The values of λ to choose from. By default a few that suit the kernel's scale.
    penalty: Annotated[tuple[float, ...] | None, Within(1e-12, 1e30)] = None

    def candidates(self, unit: float, training: Training) -> Sequence[float]:
        return sorted(self.penalty or [float(f"{value * unit:.2g}") for value in _PENALTIES], reverse=True)

    def solve(
        self, kernel: np.ndarray, training: Training, train: np.ndarray, values: Sequence[float]
    ) -> list[Dual]:
        precise, signs, weights = kernel.astype(np.float64), training.signs(train), training.balance(train)
        solve = partial(kernel_ridge, precise, signs)
        return list(in_threads(solve, (value / weights for value in values), training.workers))

    def dual_bounds(self, value: float, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return np.full(len(weights), -np.inf), np.full(len(weights), np.inf), value / weights


def kernel_ridge(kernel: np.ndarray, targets: np.ndarray, diagonal: np.ndarray) -> Dual:
    """Solve (K + diagonal) α + b = targets with Σ α = 0, which is what leaves b unpenalised."""
    system = kernel.copy()
    system[np.diag_indices(len(system))] += diagonal
    solved = np.linalg.solve(system, np.column_stack([targets, np.ones(len(targets))]).astype(system.dtype))
    plain, for_ones = solved[:, :-1], solved[:, -1:]
    bias = plain.sum(axis=0) / for_ones.sum()
    return Dual(plain - for_ones * bias, bias, True)
