"""Choosing the weights of a sum of kernels, by the held-out loss of kernel ridge."""

import numpy as np

from bovw.learning.classifiers.calibration import fit_inverse_temperature, probabilities
from bovw.learning.classifiers.ridge import kernel_ridge
from bovw.learning.classifiers.tuning import held_out
from bovw.threads import in_threads

_PENALTY = 0.1
# Each round tries one group at a time, with its weights multiplied and divided by the round's factor.
_FACTORS = (3.0, 2.0, 2.0)
# The prior deviation of the logarithm of a group's factor. It keeps chance gains from moving the weights.
_SPREAD = 0.7


def choose_kernel_weights(
    kernels: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    labels: np.ndarray,
    folds: np.ndarray,
    workers: int,
) -> np.ndarray:
    """Move `weights`, which sum to 1, while the loss falls. Each of the kernels has k(x, x) ≈ 1.

    Each row of `groups` marks kernels whose weights move by one factor.
    """
    held = held_out(folds)
    if len(kernels) == 1 or not held:
        return weights
    labels = np.unique(labels, return_inverse=True)[1]
    targets, sizes = np.eye(labels.max() + 1)[labels], np.bincount(labels)[labels]
    order = np.concatenate(held)

    def moved(logs: np.ndarray) -> np.ndarray:
        tried = weights * np.exp(logs @ groups)
        return tried / tried.sum()

    def loss(logs: np.ndarray) -> float:
        kernel = np.tensordot(moved(logs).astype(np.float32), kernels, 1)
        parts = []
        for test in held:
            train = np.setdiff1d(np.arange(len(labels)), test)
            penalties = _PENALTY * sizes[train] * np.mean(1 / sizes)
            dual = kernel_ridge(kernel[train].take(train, axis=1), targets[train], penalties)
            parts.append(kernel[test].take(train, axis=1) @ dual.coefficients + dual.bias)
        scores = np.concatenate(parts).astype(np.float64)
        inverse_temperature = fit_inverse_temperature(scores, labels[order])
        likelihoods = probabilities(scores, inverse_temperature)[np.arange(len(order)), labels[order]]
        prior = logs @ logs / (2 * _SPREAD**2 * len(order))
        return float(np.average(-np.log(likelihoods + 1e-9), weights=1 / sizes[order]) + prior)

    best = np.zeros(len(groups))
    least = loss(best)
    for factor in _FACTORS:
        for step in np.log(factor) * np.eye(len(groups)):
            moves = [best + step, best - step]
            for move, value in zip(moves, list(in_threads(loss, moves, workers)), strict=True):
                if value < least:
                    least, best = value, move
    return moved(best)
