"""A Gaussian mixture, p(x) = Σ πₖ N(x; μₖ, Σₖ), and the few posteriors of each row that matter."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bovw.jit import inlined, kernel
from bovw.learning.inputs import floats
from bovw.learning.linalg.screen import Screen, Shortlist

#: Posteriors under e⁻⁶ of a row's highest hardly move an encoding.
ENCODING_DEPTH = 6.0
#: Under e⁻¹⁶ they are lost in float32.
EXACT_DEPTH = 16.0


class Assignments(NamedTuple):
    """Row `rows[i]` belongs to word `words[i]` with weight `weights[i]`. A row's weights sum to 1."""

    rows: np.ndarray
    words: np.ndarray
    weights: np.ndarray

    @classmethod
    def hard(cls, words: np.ndarray) -> "Assignments":
        return cls(np.arange(len(words), dtype=np.int32), words, np.ones(len(words), np.float32))


@dataclass(frozen=True)
class Mixture:
    weights: np.ndarray
    means: np.ndarray
    #: (k, d) variances, or (k, d, d) full matrices.
    covariances: np.ndarray

    @property
    def diagonal(self) -> bool:
        return self.covariances.ndim == 2

    def posteriors(self, rows: np.ndarray, depth: float = ENCODING_DEPTH) -> tuple[Assignments, np.ndarray]:
        """Return the posteriors within `depth` nats of each row's highest, and each row's log-likelihood."""
        if self.diagonal:
            screen, means, precisions = self._screen
            rows = floats(rows)
            row_ids, words = screen(rows, depth=depth)
            logs = _log_densities(rows, (row_ids, words), means, precisions, self._peaks)
        else:
            table = self._full_log_densities(rows)
            near = np.nonzero(table > table.max(axis=1, keepdims=True) - depth)
            row_ids, words, logs = near[0].astype(np.int32), near[1].astype(np.int32), table[near]
        *assignments, likelihoods = _softmax(row_ids, words, logs, len(rows), depth)
        return Assignments(*assignments), likelihoods

    def nearest(self, rows: np.ndarray) -> np.ndarray:
        """Return each row's most probable component."""
        assignments, _ = self.posteriors(rows, depth=1.0)
        order = np.lexsort((-assignments.weights, assignments.rows))
        return assignments.words[order[np.searchsorted(assignments.rows[order], np.arange(len(rows)))]]

    @cached_property
    def _peaks(self) -> np.ndarray:
        """ln πₖ N(μₖ; μₖ, Σₖ)."""
        covariances = self.covariances.astype(np.float64)
        log_det = np.log(covariances).sum(axis=1) if self.diagonal else np.linalg.slogdet(covariances)[1]
        return np.log(self.weights) - 0.5 * (self.means.shape[1] * np.log(2 * np.pi) + log_det)

    @cached_property
    def _screen(self) -> tuple[Screen, np.ndarray, np.ndarray]:
        """The log-densities as one product with (z, z²), and the means and precisions in float32."""
        origin = floats(self.weights @ self.means)
        centred = self.means.astype(np.float64) - origin
        scales = np.sqrt(self.weights @ (centred**2 + self.covariances))
        centred, precisions = centred / scales, scales**2 / self.covariances
        weights = np.hstack([centred * precisions, -0.5 * precisions])
        screen = Screen.of(origin, scales, weights, self._peaks - 0.5 * (centred**2 * precisions).sum(axis=1))
        return screen, floats(self.means), floats(1 / self.covariances)

    @cached_property
    def _whiteners(self) -> np.ndarray:
        return np.linalg.inv(np.linalg.cholesky(self.covariances.astype(np.float64))).transpose(0, 2, 1)

    def _full_log_densities(self, rows: np.ndarray) -> np.ndarray:
        table = np.empty((len(rows), len(self.means)))
        for word, (mean, whitener) in enumerate(zip(self.means, self._whiteners, strict=True)):
            z = (rows - mean) @ whitener
            table[:, word] = self._peaks[word] - 0.5 * np.einsum("ij,ij->i", z, z)
        return table


@kernel
def _log_densities(
    rows: np.ndarray, shortlist: Shortlist, means: np.ndarray, precisions: np.ndarray, peaks: np.ndarray
) -> np.ndarray:
    row_ids, words = shortlist
    logs = np.empty(len(words))
    for i in range(len(words)):
        row, word = row_ids[i], words[i]
        logs[i] = peaks[word] - 0.5 * _mahalanobis(rows[row], means[word], precisions[word])
    return logs


@inlined
def _mahalanobis(x: np.ndarray, mean: np.ndarray, precision: np.ndarray) -> np.float32:
    total = np.float32(0)
    for j in range(len(x)):
        total += (x[j] - mean[j]) * (x[j] - mean[j]) * precision[j]
    return total


@kernel
def _softmax(
    row_ids: np.ndarray, words: np.ndarray, logs: np.ndarray, row_count: int, depth: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Keep the pairs within `depth` of their row's highest. Return them, their weights and the log-sums."""
    highest, totals = np.full(row_count, -np.inf), np.zeros(row_count)
    weights, kept = np.empty(len(logs), np.float32), 0
    for i in range(len(logs)):
        highest[row_ids[i]] = max(highest[row_ids[i]], logs[i])
    for i in range(len(logs)):
        gap = logs[i] - highest[row_ids[i]]
        row_ids[kept], words[kept], weights[kept] = row_ids[i], words[i], gap
        kept += gap > -depth
    for i in range(kept):
        weights[i] = np.exp(weights[i])
        totals[row_ids[i]] += weights[i]
    for i in range(kept):
        weights[i] /= totals[row_ids[i]]
    for row in range(row_count):
        highest[row] += np.log(totals[row])
    return row_ids[:kept], words[:kept], weights[:kept], highest
