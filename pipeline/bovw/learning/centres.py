"""Exact search for the nearest centres: the highest x · c − ½‖c‖²."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bovw import simd
from bovw.jit import kernel
from bovw.learning.panels import PANEL, Affine, find_best, lanes_above, load_panel, new_panels, score_panel
from bovw.threads import over_blocks

_BLOCK = 2048


@dataclass(frozen=True)
class Centres:
    """A k-means vocabulary: one row of `means` a word."""

    means: np.ndarray

    @cached_property
    def _closeness(self) -> Affine:
        # Measured from the middle, so that data far from zero does not cancel in float32.
        origin = self.means.mean(axis=0).astype(np.float32)
        centred = self.means - origin
        return Affine.of(origin, centred, -0.5 * np.einsum("ij,ij->i", centred, centred))

    def nearest(self, rows: np.ndarray, workers: int = 1) -> np.ndarray:
        """Return the index of each row's nearest centre."""
        closeness = self._closeness
        rows, words = closeness.checked(rows), np.empty(len(rows), np.int32)

        def search(block: slice) -> None:
            _nearest(rows[block], closeness.origin, closeness.packed, closeness.outputs, words[block])

        over_blocks(search, len(rows), _BLOCK if workers > 1 else len(rows) + 1, workers)
        return words

    def several_nearest(self, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's `count` nearest centres in order, and their squared distances less the least."""
        closeness = self._closeness
        words, scores = _several_nearest(
            closeness.checked(rows),
            closeness.origin,
            closeness.packed,
            closeness.outputs,
            min(count, len(self.means)),
        )
        return words, 2 * (scores[:, :1] - scores)


@kernel
def _nearest(
    rows: np.ndarray, origin: np.ndarray, packed: np.ndarray, outputs: int, words: np.ndarray
) -> None:
    panel, scores = new_panels(packed)
    best = np.empty((2, PANEL), np.float32)
    for start in range(0, len(rows), PANEL):
        count = load_panel(rows, start, origin, panel)
        score_panel(panel, packed, scores)
        find_best(scores, outputs, best)
        for lane in range(count):
            words[start + lane] = np.int32(best[1, lane])


@kernel
def _several_nearest(
    rows: np.ndarray, origin: np.ndarray, packed: np.ndarray, outputs: int, wanted: int
) -> tuple[np.ndarray, np.ndarray]:
    panel, scores = new_panels(packed)
    words = np.zeros((len(rows), wanted), np.int32)
    kept = np.full((len(rows), wanted), -np.inf, np.float32)
    floor = np.empty(PANEL, np.float32)
    for start in range(0, len(rows), PANEL):
        count = load_panel(rows, start, origin, panel)
        score_panel(panel, packed, scores)
        floor[:count], floor[count:] = -np.inf, np.inf
        for word in range(outputs):
            lanes = lanes_above(scores, word, floor)
            while lanes:
                lane = simd.first_lane(lanes)
                lanes &= lanes - 1
                row, rank = start + lane, wanted - 1
                while rank and kept[row, rank - 1] < scores[word, lane]:
                    kept[row, rank], words[row, rank] = kept[row, rank - 1], words[row, rank - 1]
                    rank -= 1
                kept[row, rank], words[row, rank] = scores[word, lane], word
                floor[lane] = kept[row, wanted - 1]
    return words, kept
