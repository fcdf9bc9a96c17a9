"""A class's score as a sum with one term for each value of the image's vector."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from bovw.learning.classifiers.scorer import Scorer
from bovw.learning.linalg.matrices import Matrix, square_root, weighted_sums


def column_evidence(scorer: Scorer, row: Matrix, label: int) -> np.ndarray:
    """Return one weighted row's terms. With the bias they add up to its score, for any kernel but RBF."""
    weights, length = scorer.weights[:, label].astype(np.float64), row.shape[1]
    if scorer.support is None:
        terms = _dense(scorer.mapped(row)) * weights
        # Squares follow after all the values. Other maps put a value's terms side by side.
        if scorer.feature_map == "squares":
            return terms.reshape(-1, length).sum(axis=0)
        return terms.reshape(length, -1).sum(axis=1)
    support = csr_array(scorer.support)
    a, b = _dense(row)[support.indices], support.data
    terms = _KERNEL_TERMS[scorer.feature_map](a, b) * weights.repeat(np.diff(support.indptr))
    return np.bincount(support.indices, terms, length)


def without_support(scorer: Scorer, labels: list[int]) -> Scorer:
    """Return a scorer of these classes alone. Adding up support vectors only resembles their kernel."""
    weights, bias, support = scorer.weights[:, labels], scorer.bias[labels], scorer.support
    if support is None:
        return replace(scorer, weights=weights, bias=bias)
    signed = isinstance(support, np.ndarray)
    sums = weighted_sums(weights, support if signed else square_root(support))
    return Scorer("linear" if signed else "hellinger", sums.T, bias)


def _dense(row: Matrix) -> np.ndarray:
    return (row if isinstance(row, np.ndarray) else row.toarray())[0]


_KERNEL_TERMS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "linear": np.multiply,
    "hellinger": lambda a, b: np.sqrt(a * b),
    "intersection": np.minimum,
    "chi2": lambda a, b: 2 * a * b / np.maximum(a + b, 1e-30),
}
