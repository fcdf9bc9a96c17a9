"""Fitting a Gaussian mixture by expectation–maximisation, from a k-means start.

Dempster, Laird and Rubin, "Maximum likelihood from incomplete data via the EM algorithm", Journal of the
    Royal Statistical Society B, 1977.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from bovw.constraints import OneOf, Within
from bovw.learning.clustering.kmeans import KMeansSettings, kmeans
from bovw.learning.clustering.mixture import EXACT_DEPTH, Assignments, Mixture
from bovw.learning.clustering.moments import moments
from bovw.learning.inputs import floats
from bovw.threads import blocks, in_threads

COVARIANCES = ("diag", "full")
# Few enough rows that their float32 sums stay accurate. Blocks are added in float64, in order.
_BLOCK = 4096
_NO_MASS = 1e-6

Expectation = Callable[[np.ndarray], tuple[Assignments, np.ndarray]]


@dataclass(frozen=True)
class MixtureSettings:
    """The constraints bind `vocabulary=gmm`. The estimator checks its own, under scikit-learn's names."""

    #: `diag` or `full`. Fisher vectors need `diag`.
    covariance: Annotated[str, OneOf(COVARIANCES)] = "diag"
    #: The most rounds of expectation and maximisation.
    max_iterations: Annotated[int, Within(1)] = 20
    #: Stop once the mean log-likelihood gains less than this.
    tolerance: Annotated[float, Within(0)] = 0.01
    #: As a share of each column's variance.
    variance_floor: Annotated[float, Within(1e-9, 1)] = 0.03


@dataclass(frozen=True)
class FittedMixture:
    mixture: Mixture
    #: The mean log-likelihood of the rows at the start of each iteration.
    log_likelihoods: list[float]
    converged: bool


def fit_mixture(
    rows: np.ndarray, k: int, settings: MixtureSettings, rng: np.random.Generator, workers: int
) -> FittedMixture:
    """Iterate until the mean log-likelihood gains less than `tolerance`.

    No variance falls below `variance_floor` times that of its column. A constant column takes the mean
    variance of the others as its measure.
    """
    rows, diagonal = floats(rows), settings.covariance == "diag"
    spread = rows[:: max(1, len(rows) // 20_000)].var(axis=0, dtype=np.float64)
    # What is under a millionth of 1, and of the largest column, is float32's rounding.
    varying = spread > 1e-12 * min(spread.max(), 1)
    floor = settings.variance_floor * np.where(varying, spread, spread.mean() or 1.0)
    centres = kmeans(rows, k, KMeansSettings(), rng, workers).centres

    def nearest(block: np.ndarray) -> tuple[Assignments, np.ndarray]:
        return Assignments.hard(centres.nearest(block)), np.zeros(1)

    mixture, _ = _iterate(rows, nearest, centres.means, diagonal, floor, workers)
    history: list[float] = []
    for _ in range(settings.max_iterations):
        mixture, log_likelihood = em_step(rows, mixture, floor, workers)
        history.append(log_likelihood)
        if len(history) > 1 and abs(history[-1] - history[-2]) < settings.tolerance:
            return FittedMixture(mixture, history, converged=True)
    return FittedMixture(mixture, history, converged=False)


def em_step(rows: np.ndarray, mixture: Mixture, floor: np.ndarray, workers: int) -> tuple[Mixture, float]:
    """Return the next mixture, and this one's mean log-likelihood."""
    expect = partial(mixture.posteriors, depth=EXACT_DEPTH)
    return _iterate(rows, expect, mixture.means, mixture.diagonal, floor, workers)


def _iterate(
    rows: np.ndarray, expect: Expectation, means: np.ndarray, diagonal: bool, floor: np.ndarray, workers: int
) -> tuple[Mixture, float]:
    def gather(block: slice) -> tuple[np.ndarray, ...]:
        assignments, likelihoods = expect(rows[block])
        mass, sums = moments(rows[block], assignments, means, orders=2)
        second = sums[0, :, 1] if diagonal else _scatter(rows[block], assignments, means)
        return mass[0], sums[0, :, 0], second, likelihoods.sum()

    totals = [np.zeros(1)] * 4
    for parts in in_threads(gather, blocks(len(rows), _BLOCK), workers):
        totals = [total + part for total, part in zip(totals, parts, strict=True)]
    mass, first, second, log_likelihood = totals
    mass = np.maximum(mass, _NO_MASS)
    shift = first / mass[:, None]
    if diagonal:
        covariances = np.maximum(second / mass[:, None] - shift**2, floor)
    else:
        covariances = _floored(second / mass[:, None, None] - shift[:, :, None] * shift[:, None, :], floor)
    mixture = Mixture(mass / mass.sum(), floats(means) + shift, covariances)
    return mixture, float(log_likelihood[0]) / len(rows)


def _scatter(rows: np.ndarray, assignments: Assignments, means: np.ndarray) -> np.ndarray:
    """Σ q (x − μ)(x − μ)ᵀ for each component."""
    k, d = means.shape
    scatter = np.empty((k, d, d))
    for word, mean in enumerate(floats(means).astype(np.float64)):
        own = assignments.words == word
        roots = np.sqrt(assignments.weights[own, None], dtype=np.float64)
        gaps = (rows[assignments.rows[own]] - mean) * roots
        scatter[word] = gaps.T @ gaps
    return scatter


def _floored(covariances: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Raise the eigenvalues, in units of the floor, to at least 1: the most likely matrix above it."""
    units = np.sqrt(np.outer(floor, floor))
    values, vectors = np.linalg.eigh(covariances / units)
    return (vectors * np.maximum(values, 1)[:, None, :]) @ vectors.transpose(0, 2, 1) * units
