"""Weights for a sum of kernels, by its centred alignment with the labels.

The kernels' values for pairs of images are regressed, with no negative weight, on whether a pair is of one
class. So a kernel of noise gets next to nothing, and kernels that say the same share one weight.

Cortes, Mohri and Rostamizadeh, "Algorithms for learning kernels based on centered alignment", JMLR, 2012.
"""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import nnls

# Times the largest kernel's variance. Without it, chance would pick among kernels that are nearly alike,
# and blow up those that hardly vary.
_RIDGE = 2.0
# This much of the whole is spread evenly, so that no kernel is dropped.
_EVEN = 0.02


def aligned_weights(kernels: Iterable[np.ndarray], labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return a positive weight for each (n, n) kernel matrix. They sum to 1.

    Pairs of rows with the same number in `groups` are left out, as they would be alike under any kernel.
    """
    apart = groups[:, None] != groups
    pairs = np.triu(apart)

    def centred(kernel: np.ndarray) -> np.ndarray:
        means = np.sum(kernel, axis=1, where=apart, dtype=np.float64) / np.maximum(apart.sum(axis=1), 1)
        return (kernel - means[:, None] - means + means.mean())[pairs]

    values = np.array([centred(kernel) for kernel in kernels])
    # A small class counts for as much as a large one.
    target = centred((labels[:, None] == labels) / np.bincount(labels)[labels])
    products = values @ values.T
    even = np.full(len(values), 1 / len(values))
    if not products.any():
        return even
    factor = np.linalg.cholesky(products + _RIDGE * products.max() * np.eye(len(products)))
    weights = nnls(factor.T, np.linalg.solve(factor, values @ target))[0]
    return (1 - _EVEN) * weights / weights.sum() + _EVEN * even if weights.any() else even
