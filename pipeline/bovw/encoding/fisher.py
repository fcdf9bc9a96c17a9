"""The improved Fisher vector.

With posteriors q and z = (x − μₖ) / σₖ, each component gives uₖ = Σ q z / √πₖ and vₖ = Σ q (z² − 1) / √(2πₖ),
in that order. The usual factor 1/n is left to the L2 normalisation.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bovw.encoding.residuals import ResidualEncoder
from bovw.encoding.vocabulary import Codebook, MixtureVocabulary, Vocabulary
from bovw.errors import InputError
from bovw.jit import kernel
from bovw.learning.clustering.mixture import Mixture
from bovw.learning.linalg.panels import floats


@dataclass(frozen=True)
class Fisher(ResidualEncoder):
    """Fisher vectors: first and second moments about each Gaussian."""

    vocabularies: ClassVar[tuple[str, ...]] = ("gmm",)
    default_words: ClassVar[int] = 128
    default_components: ClassVar[int] = 61
    default_whiten: ClassVar[bool] = False

    position: float = 1.0

    def check(self, vocabulary: Vocabulary) -> None:
        if isinstance(vocabulary, MixtureVocabulary) and vocabulary.covariance != "diag":
            raise InputError("Fisher vectors need vocabulary.covariance=diag. Full ones suit encoding=soft.")

    def values_per_word(self, descriptor_length: int) -> int:
        return 2 * descriptor_length

    def residuals(self, rows: np.ndarray, places: np.ndarray, codebook: Codebook) -> np.ndarray:
        assert isinstance(codebook, Mixture) and codebook.diagonal
        mass, sums = self.pooled_moments(rows, places, codebook.posteriors(rows)[0], codebook.means, 2)
        _standardize(mass, sums, floats(codebook.weights), floats(codebook.covariances))
        return sums.reshape(*sums.shape[:2], -1)


@kernel
def _standardize(mass: np.ndarray, sums: np.ndarray, priors: np.ndarray, variances: np.ndarray) -> None:
    for word in range(len(priors)):
        # A component that lost all its rows in training would otherwise outweigh the rest.
        factor = np.float32(1 / np.sqrt(priors[word]) if priors[word] > 1e-7 else 0)
        precisions = np.float32(1) / variances[word]
        first = factor * np.sqrt(precisions)
        for cell in range(len(sums)):
            u, v, count = sums[cell, word, 0], sums[cell, word, 1], mass[cell, word]
            for j in range(len(u)):
                u[j] *= first[j]
                v[j] = (v[j] * precisions[j] - count) * factor * np.float32(0.5**0.5)
