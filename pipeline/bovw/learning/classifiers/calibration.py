"""Temperature scaling: scores to probabilities, so that the most probable class is always the top score.

Platt, "Probabilistic outputs for support vector machines and comparisons to regularized likelihood methods",
    Advances in Large Margin Classifiers, 1999.
Guo, Pleiss, Sun and Weinberger, "On calibration of modern neural networks", ICML, 2017.
"""

import numpy as np

_SEARCH_STEPS = 24


def probabilities(scores: np.ndarray, inverse_temperature: float) -> np.ndarray:
    weights = np.exp(inverse_temperature * (scores - scores.max(axis=1, keepdims=True)))
    return weights / weights.sum(axis=1, keepdims=True)


def fit_inverse_temperature(
    scores: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """Return the factor that makes held-out labels most likely, each counting as much as its weight.

    As in Platt's method, each label is trusted with probability (n + 1) / (n + 2) only, so that a few
    images that are all right do not give certainty.
    """
    gaps = scores - scores.max(axis=1, keepdims=True)
    spread = -gaps.mean()
    if not spread > 0:
        return 1.0
    smoothing = 1 / (len(labels) + 2)
    own = gaps[np.arange(len(labels)), labels]
    others = (gaps.sum(axis=1) - own) / (gaps.shape[1] - 1)
    target = np.average((1 - smoothing) * own + smoothing * others, weights=weights)
    # The loss is convex, with slope E[gap] − target.
    low, high = 1e-3 / spread, 1e4 / spread
    for _ in range(_SEARCH_STEPS):
        middle = np.sqrt(low * high)
        odds = np.exp(middle * gaps)
        if np.average(np.vecdot(odds, gaps) / odds.sum(axis=1), weights=weights) < target:
            low = middle
        else:
            high = middle
    return float(np.sqrt(low * high))
