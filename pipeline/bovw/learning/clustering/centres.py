"""Exact search for the nearest centres: screen by x · c − ½‖c‖², then measure those that are close."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bovw.jit import inlined, kernel
from bovw.learning.inputs import floats
from bovw.learning.linalg.screen import Screen, Shortlist
from bovw.threads import over_blocks

_BLOCK = 4096


@dataclass(frozen=True)
class Centres:
    """A k-means vocabulary: one row of `means` per word."""

    means: np.ndarray

    @cached_property
    def _screen(self) -> Screen:
        # Measured from the middle, so that data far from zero does not cancel.
        origin = self.means.mean(axis=0).astype(np.float32)
        centred = self.means - origin
        scale = np.abs(centred).max() or 1.0
        centred /= scale
        closeness = -0.5 * np.einsum("ij,ij->i", centred, centred)
        return Screen.of(origin, np.full(len(origin), scale), centred, closeness)

    def nearest(self, rows: np.ndarray, workers: int = 1) -> np.ndarray:
        """Return the index of each row's nearest centre."""
        screen, rows, means = self._screen, floats(rows), floats(self.means)
        words = np.empty(len(rows), np.int32)

        def search(block: slice) -> None:
            _nearest(rows[block], screen(rows[block]), means, words[block])

        over_blocks(search, len(rows), _BLOCK // min(workers, 2), workers)
        return words

    def several_nearest(self, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's `count` nearest centres in order, and their squared distances less the least."""
        count, rows = min(count, len(self.means)), floats(rows)
        words, distances = _several_nearest(rows, self._screen(rows, count), floats(self.means), count)
        return words, distances - distances[:, :1]


@inlined
def squared_distance(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for j in range(len(a)):
        total += (a[j] - b[j]) * (a[j] - b[j])
    return total


@kernel
def _nearest(rows: np.ndarray, shortlist: Shortlist, means: np.ndarray, words: np.ndarray) -> None:
    """Most rows have one candidate, and are not measured at all."""
    row_ids, candidates = shortlist
    words[:], seen = 0, np.zeros(len(rows), np.bool_)
    for i in range(len(row_ids)):
        row, word = row_ids[i], candidates[i]
        if not seen[row] or (
            squared_distance(rows[row], means[word]) < squared_distance(rows[row], means[words[row]])
        ):
            words[row], seen[row] = word, True


@kernel
def _several_nearest(
    rows: np.ndarray, shortlist: Shortlist, means: np.ndarray, wanted: int
) -> tuple[np.ndarray, np.ndarray]:
    row_ids, candidates = shortlist
    words = np.zeros((len(rows), wanted), np.int32)
    kept = np.full((len(rows), wanted), np.inf, np.float32)
    for i in range(len(row_ids)):
        row, word = np.uintp(row_ids[i]), candidates[i]
        distance = squared_distance(rows[row], means[word])
        # Swapping all the way down has no branch to guess.
        for rank in range(wanted):
            held, held_word = kept[row, rank], words[row, rank]
            nearer = distance < held
            kept[row, rank] = distance if nearer else held
            words[row, rank] = word if nearer else held_word
            distance = held if nearer else distance
            word = held_word if nearer else word
    return words, kept
