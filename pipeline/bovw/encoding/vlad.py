"""VLAD: for each word, Σ (x − μₖ) over the descriptors nearest to it."""

from dataclasses import dataclass

import numpy as np

from bovw.encoding.residuals import ResidualEncoder
from bovw.encoding.vocabulary import Codebook
from bovw.learning.clustering.mixture import Assignments


@dataclass(frozen=True)
class Vlad(ResidualEncoder):
    """Sum each word's residuals."""

    power: float = 1.0

    def values_per_word(self, descriptor_length: int) -> int:
        return descriptor_length

    def residuals(self, rows: np.ndarray, places: np.ndarray, codebook: Codebook) -> np.ndarray:
        _, sums = self.pooled_moments(
            rows, places, Assignments.hard(codebook.nearest(rows)), codebook.means, 1
        )
        return sums.reshape(*sums.shape[:2], -1)
