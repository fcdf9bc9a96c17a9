"""A Gaussian mixture, p(x) = Σ πₖ N(x; μₖ, Σₖ), and the few posteriors of each row that matter."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bovw import simd
from bovw.jit import inlined, kernel
from bovw.learning.panels import (
    PANEL,
    Affine,
    find_best,
    floats,
    lanes_above,
    load_panel,
    new_panels,
    score_panel,
)

#: Posteriors under e⁻⁶ of a row's highest hardly move an encoding.
ENCODING_DEPTH = 6.0
#: Under e⁻¹⁶ they are lost in float32.
EXACT_DEPTH = 16.0


class Shares(NamedTuple):
    """Row `rows[i]` belongs to word `words[i]` with weight `weights[i]`. A row's weights sum to 1."""

    rows: np.ndarray
    words: np.ndarray
    weights: np.ndarray

    @classmethod
    def hard(cls, words: np.ndarray) -> "Shares":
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

    def posteriors(self, rows: np.ndarray, depth: float = ENCODING_DEPTH) -> tuple[Shares, np.ndarray]:
        """Return the posteriors within `depth` nats of each row's highest, and each row's log-likelihood."""
        if self.diagonal:
            screen, slack, means, precisions = self._screen
            row_ids, words, logs = _shortlist(
                screen.checked(rows),
                screen.origin,
                screen.packed,
                slack,
                means,
                precisions,
                self._peaks,
                depth,
            )
        else:
            table = self._full_log_densities(rows)
            near = np.nonzero(table > table.max(axis=1, keepdims=True) - depth)
            row_ids, words, logs = near[0].astype(np.int32), near[1].astype(np.int32), table[near]
        weights, likelihoods = _softmax(row_ids, logs, len(rows))
        return Shares(row_ids, words, weights), likelihoods

    def nearest(self, rows: np.ndarray) -> np.ndarray:
        """Return each row's most probable component."""
        shares, _ = self.posteriors(rows, depth=1.0)
        order = np.lexsort((-shares.weights, shares.rows))
        return shares.words[order[np.searchsorted(shares.rows[order], np.arange(len(rows)))]]

    @cached_property
    def _peaks(self) -> np.ndarray:
        """ln πₖ N(μₖ; μₖ, Σₖ)."""
        covariances = self.covariances.astype(np.float64)
        log_det = np.log(covariances).sum(axis=1) if self.diagonal else np.linalg.slogdet(covariances)[1]
        return np.log(self.weights) - 0.5 * (self.means.shape[1] * np.log(2 * np.pi) + log_det)

    @cached_property
    def _screen(self) -> tuple[Affine, np.ndarray, np.ndarray, np.ndarray]:
        """Upper bounds on the log-densities as one product with (x, x²), and what `_shortlist` needs besides.

        That product cancels for a narrow component far from the middle. Its `slack` bounds the error.
        """
        origin = floats(self.weights @ self.means)
        centred, precisions = self.means.astype(np.float64) - origin, 1 / self.covariances
        reach = (centred**2 * precisions).sum(axis=1)
        slack = 4e-6 * reach
        weights = np.hstack([centred * precisions, -0.5 * precisions])
        screen = Affine.of(origin, weights, self._peaks - 0.5 * reach + slack)
        return screen, slack, floats(self.means), floats(precisions)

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
def _shortlist(
    rows: np.ndarray,
    origin: np.ndarray,
    packed: np.ndarray,
    slack: np.ndarray,
    means: np.ndarray,
    precisions: np.ndarray,
    peaks: np.ndarray,
    depth: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Screen all components at the speed of a matrix product, then measure the close ones directly."""
    k, d = means.shape
    panel, scores = new_panels(packed)
    floor = np.empty((2, PANEL), np.float32)
    pairs, found = np.empty(4 * len(rows) + PANEL * k, np.int64), 0
    for start in range(0, len(rows), PANEL):
        count = load_panel(rows, start, origin, panel)
        for j in range(d):
            for lane in range(PANEL):
                panel[d + j, lane] = panel[j, lane] * panel[j, lane]
        score_panel(panel, packed, scores)
        find_best(scores, k, floor)
        for lane in range(PANEL):
            margin = depth + 2 * slack[int(floor[1, lane])] + 1e-6 * abs(floor[0, lane])
            floor[0, lane] = floor[0, lane] - margin if lane < count else np.inf
        if found + PANEL * k > len(pairs):
            pairs = np.concatenate((pairs, pairs))
        for word in range(k):
            lanes = lanes_above(scores, word, floor)
            while lanes:
                pairs[found] = (start + simd.first_lane(lanes)) << 32 | word
                lanes &= lanes - 1
                found += 1
    row_ids, words, logs = np.empty(found, np.int32), np.empty(found, np.int32), np.empty(found)
    for i in range(found):
        row, word = pairs[i] >> 32, pairs[i] & 0xFFFFFFFF
        row_ids[i], words[i] = row, word
        logs[i] = peaks[word] - 0.5 * _mahalanobis(rows[row], means[word], precisions[word])
    return row_ids, words, logs


@inlined
def _mahalanobis(x: np.ndarray, mean: np.ndarray, precision: np.ndarray) -> np.float32:
    total = np.float32(0)
    for j in range(len(x)):
        total += (x[j] - mean[j]) * (x[j] - mean[j]) * precision[j]
    return total


@kernel
def _softmax(row_ids: np.ndarray, logs: np.ndarray, row_count: int) -> tuple[np.ndarray, np.ndarray]:
    highest, totals = np.full(row_count, -np.inf), np.zeros(row_count)
    weights = np.empty(len(logs), np.float32)
    for i in range(len(logs)):
        highest[row_ids[i]] = max(highest[row_ids[i]], logs[i])
    for i in range(len(logs)):
        weights[i] = np.exp(np.float32(logs[i] - highest[row_ids[i]]))
        totals[row_ids[i]] += weights[i]
    for i in range(len(logs)):
        weights[i] /= totals[row_ids[i]]
    for row in range(row_count):
        highest[row] += np.log(totals[row])
    return weights, highest
