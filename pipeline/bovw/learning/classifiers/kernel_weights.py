"""Choosing the weights of a sum of kernels, by the held-out log loss of kernel ridge.

With α = (K_train + λ)⁻¹ Y and scores K_test α, the gradient G of the loss by the scores gives that by the
kernel matrix: G αᵀ in the test rows, and −(K_train + λ)⁻¹ K_testᵀ G αᵀ in the training rows. So one
Cholesky factor for each fold serves the loss and its gradient by every weight.

Chapelle, Vapnik, Bousquet and Mukherjee, "Choosing multiple parameters for support vector machines", Machine
    Learning, 2002.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bovw.learning.classifiers.calibration import fit_inverse_temperature, probabilities
from bovw.learning.classifiers.tuning import balanced_accuracy, held_out
from bovw.threads import in_threads

_PENALTY = 0.05
# The prior deviation of the logarithm of a factor. It keeps chance gains from moving the weights.
_SPREAD = 0.8
_MOST_STEPS = 8
# The most that one step changes the logarithm of a factor.
_LONGEST_STEP = 1.0
# A step that gains less than this share of the loss is the last.
_LEAST_GAIN = 0.002


class Blend(NamedTuple):
    """The kernels' weights, and how well their sum does on held-out images. Every class counts alike."""

    weights: np.ndarray
    loss: float
    accuracy: float


def choose_kernel_weights(
    kernels: Sequence[np.ndarray],
    weights: np.ndarray,
    groups: np.ndarray,
    labels: np.ndarray,
    folds: np.ndarray,
    workers: int,
) -> Blend:
    """Move `weights`, which sum to 1, while the loss falls. Each of the kernels has k(x, x) ≈ 1.

    Each row of `groups` marks kernels whose weights move by one factor.
    """
    if not (folds >= 0).any():
        return Blend(weights, np.inf, 0.0)
    validate = _CrossValidation(kernels, labels, folds, workers)
    stiffness = 1 / (_SPREAD**2 * len(validate.order))

    def tried(logs: np.ndarray) -> tuple[Blend, float, np.ndarray]:
        """Return the blend, and the loss with the prior and its gradient."""
        moved = weights * np.exp(logs @ groups)
        blend, slopes = validate(moved / moved.sum())
        gradient = groups @ (blend.weights * (slopes - slopes @ blend.weights)) + stiffness * logs
        return blend, blend.loss + stiffness * logs @ logs / 2, gradient

    # BFGS. SciPy's would take a third of a second to import, and its line search several more evaluations.
    logs = np.zeros(len(groups))
    best, least, gradient = tried(logs)
    inverse = np.eye(len(groups)) * _LONGEST_STEP / (np.abs(gradient).max(initial=0) or 1)
    for _ in range(_MOST_STEPS if gradient.any() else 0):
        step = -inverse @ gradient
        step /= max(1, np.abs(step).max() / _LONGEST_STEP)
        blend, value, new_gradient = tried(logs + step)
        if (curvature := step @ (new_gradient - gradient)) > 0:
            turn = np.eye(len(step)) - np.outer(step, new_gradient - gradient) / curvature
            inverse = turn @ inverse @ turn.T + np.outer(step, step) / curvature
        gain = least - value
        if gain > 0:
            best, least, gradient, logs = blend, value, new_gradient, logs + step
        if abs(gain) < _LEAST_GAIN * least:
            break
    return best


class _CrossValidation:
    def __init__(
        self, kernels: Sequence[np.ndarray], labels: np.ndarray, folds: np.ndarray, workers: int
    ) -> None:
        self.kernels, self.workers = kernels, workers
        self.labels = np.unique(labels, return_inverse=True)[1]
        self.targets = np.eye(self.labels.max() + 1, dtype=np.float32)[self.labels]
        self.sizes = np.bincount(self.labels)[self.labels]
        self.sides = [(np.setdiff1d(np.arange(len(labels)), test), test) for test in held_out(folds)]
        self.order = np.concatenate([test for _, test in self.sides])

    def __call__(self, weights: np.ndarray) -> tuple[Blend, np.ndarray]:
        """Return how these weights do, and the loss's derivative by each."""
        from scipy.linalg import blas, cho_factor, cho_solve

        kernel = np.ones_like(self.kernels[0])  # The constant stands for an intercept.
        for weight, own in zip(weights, self.kernels, strict=True):
            blas.saxpy(own.ravel(), kernel.ravel(), a=weight)
        penalties = _PENALTY * self.sizes * np.mean(1 / self.sizes)

        def solve(sides: tuple[np.ndarray, np.ndarray]) -> tuple[tuple, np.ndarray, np.ndarray]:
            train, test = sides
            system = kernel[train].take(train, axis=1)
            system[np.diag_indices(len(train))] += np.maximum(penalties[train], _PENALTY / 10)
            factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
            across = kernel[test].take(train, axis=1)
            return factor, across, cho_solve(factor, self.targets[train], check_finite=False)

        solved = list(in_threads(solve, self.sides, self.workers))
        scores = np.concatenate([across @ dual for _, across, dual in solved]).astype(np.float64)
        truth, importance = self.labels[self.order], 1 / self.sizes[self.order]
        importance /= importance.sum()
        inverse_temperature = fit_inverse_temperature(scores, truth, importance)
        likelihoods = probabilities(scores, inverse_temperature)
        loss = -importance @ np.log(likelihoods[np.arange(len(truth)), truth] + 1e-9)

        by_scores = np.zeros_like(self.targets)
        by_scores[self.order] = (
            inverse_temperature * importance[:, None] * (likelihoods - self.targets[self.order])
        )
        left, right = np.zeros((2, len(kernel), len(solved), self.targets.shape[1]), np.float32)
        for fold, ((train, test), (factor, across, dual)) in enumerate(zip(self.sides, solved, strict=True)):
            left[test, fold], right[train, fold] = by_scores[test], dual
            left[train, fold] = -cho_solve(factor, across.T @ by_scores[test], check_finite=False)
        by_kernel = left.reshape(len(kernel), -1) @ right.reshape(len(kernel), -1).T
        slopes = np.array(list(in_threads(lambda own: np.vdot(own, by_kernel), self.kernels, self.workers)))
        return Blend(weights, float(loss), balanced_accuracy(truth, scores.argmax(axis=1))), slopes
