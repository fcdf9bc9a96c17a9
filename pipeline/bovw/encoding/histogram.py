"""The bag of words: how often each word is the nearest, in each cell.

After Csurka et al. (2004), with the spatial pyramid of Lazebnik, Schmid and Ponce (2006).
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from bovw.constraints import OneOf
from bovw.encoding.encoder import Encoder
from bovw.encoding.pooling import pool_word_map, word_map_of
from bovw.encoding.vocabulary import Codebook
from bovw.learning.clustering.mixture import Assignments

NORMS = ("l1", "l2", "sqrt")


@dataclass(frozen=True)
class Histogram(Encoder):
    """Count each descriptor's nearest word, in each cell of a spatial pyramid.

    Its code is the word map, (x, y, word) for each descriptor, which serves any grids.
    """

    signed: ClassVar[bool] = False
    default_words: ClassVar[int] = 768
    default_components: ClassVar[int] = 31

    grids: tuple[str, ...] = ("1x1", "3x1", "2x2", "4x4")
    #: For all classifiers but naive Bayes, which takes the counts.
    tfidf: bool = False
    #: `l1`, `l2` or `sqrt`.
    norm: Annotated[str, OneOf(NORMS)] = "l1"

    @property
    def block_norm(self) -> str:
        return self.norm

    def grid_weights(self) -> np.ndarray:
        """Lazebnik's ¼, ¼, ½ for three levels: in proportion to a grid's side, and 1×1 as much as 2×2."""
        sides = np.maximum(np.sqrt(self.layout.prod(axis=1)), 2)
        return sides / sides.sum()

    def values_per_word(self, descriptor_length: int) -> int:
        return 1

    def assignments(self, rows: np.ndarray, codebook: Codebook) -> Assignments:
        return Assignments.hard(codebook.nearest(rows))

    @classmethod
    def code_keys(cls) -> list[str]:
        return [] if cls.code is Histogram.code else super().code_keys()

    def code(self, rows: np.ndarray, places: np.ndarray, codebook: Codebook) -> np.ndarray:
        return word_map_of(places, codebook.nearest(rows))

    def vector(self, code: np.ndarray, words: int) -> np.ndarray:
        return pool_word_map(code, self.layout, words)
