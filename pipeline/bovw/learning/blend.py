"""Choosing the shares in which several kernels are added, by the held-out loss of kernel ridge."""

import numpy as np

from bovw.learning.calibration import fit_sharpness, probabilities
from bovw.learning.ridge_classifier import kernel_ridge
from bovw.learning.tuning import held_out
from bovw.threads import in_threads

_PENALTY = 0.1
# Each round tries one share at a time, multiplied and divided by its factor.
_FACTORS = (4.0, 4.0, 2.0)


def choose_shares(
    kernels: np.ndarray, shares: np.ndarray, labels: np.ndarray, folds: np.ndarray, workers: int
) -> np.ndarray:
    """Move `shares`, which sum to 1, while the loss falls. Each of the kernels has k(x, x) ≈ 1."""
    held = held_out(folds)
    if len(kernels) == 1 or not held:
        return shares
    labels = np.unique(labels, return_inverse=True)[1]
    targets, sizes = np.eye(labels.max() + 1)[labels], np.bincount(labels)[labels]
    order = np.concatenate(held)

    def loss(tried: np.ndarray) -> float:
        kernel = np.tensordot(tried.astype(np.float32), kernels, 1)
        parts = []
        for test in held:
            train = np.setdiff1d(np.arange(len(labels)), test)
            penalties = _PENALTY * sizes[train] * np.mean(1 / sizes)
            dual = kernel_ridge(kernel[train].take(train, axis=1), targets[train], penalties)
            parts.append(kernel[test].take(train, axis=1) @ dual.coefficients + dual.bias)
        scores = np.concatenate(parts).astype(np.float64)
        chances = probabilities(scores, fit_sharpness(scores, labels[order]))[
            np.arange(len(order)), labels[order]
        ]
        return float(np.average(-np.log(chances + 1e-9), weights=1 / sizes[order]))

    least = loss(shares)
    for factor in _FACTORS:
        for block in range(len(shares)):
            moves = [
                shares * np.where(np.arange(len(shares)) == block, step, 1) for step in (factor, 1 / factor)
            ]
            moves = [move / move.sum() for move in moves]
            for move, value in zip(moves, list(in_threads(loss, moves, workers)), strict=True):
                if value < least:
                    least, shares = value, move
    return shares
