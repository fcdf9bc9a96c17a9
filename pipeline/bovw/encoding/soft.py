"""Soft assignment: weights ∝ exp(−β ‖x − μₖ‖²) over the nearest words, or a mixture's own posteriors.

van Gemert, Veenman, Smeulders and Geusebroek, "Visual word ambiguity", TPAMI, 2010.
Liu, Wang and Liu, "In defense of soft-assignment coding", ICCV, 2011.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from bovw.constraints import Within
from bovw.encoding.histogram import Histogram
from bovw.encoding.pooling import pool_assignments
from bovw.encoding.vocabulary import Codebook
from bovw.learning.clustering.mixture import Assignments, Mixture

_ENTRY = np.dtype([("index", np.int32), ("weight", np.float32)])


@dataclass(frozen=True)
class SoftHistogram(Histogram):
    """Share each descriptor among its nearest words.

    Its code is the vector's non-zero entries.
    """

    #: The nearest words that share a descriptor.
    neighbours: Annotated[int, Within(1, 256)] = 5
    #: A word's share is in proportion to exp(−beta · squared distance).
    beta: Annotated[float, Within(0, 1e12)] = 30.0

    def words_per_row(self) -> int:
        return self.neighbours

    def assignments(self, rows: np.ndarray, codebook: Codebook) -> Assignments:
        if isinstance(codebook, Mixture):
            return codebook.posteriors(rows)[0]
        words, extra_distances = codebook.several_nearest(rows, self.neighbours)
        weights = np.exp(-self.beta * extra_distances)
        weights /= weights.sum(axis=1, keepdims=True)
        owners = np.arange(len(rows), dtype=np.int32).repeat(words.shape[1])
        return Assignments(owners, words.ravel(), weights.ravel())

    def code(self, rows: np.ndarray, places: np.ndarray, codebook: Codebook) -> np.ndarray:
        vector = pool_assignments(*self.assignments(rows, codebook), places, self.layout, len(codebook.means))
        used = np.flatnonzero(vector > 0)
        code = np.empty(len(used), _ENTRY)
        code["index"], code["weight"] = used, vector[used]
        return code

    def vector(self, code: np.ndarray, words: int) -> np.ndarray:
        vector = np.zeros(self.cell_count * words, np.float32)
        vector[code["index"]] = code["weight"]
        return vector
