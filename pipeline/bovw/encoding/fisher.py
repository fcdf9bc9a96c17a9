"""The improved Fisher vector.

With posteriors q and z = (x − μₖ) / σₖ, each component gives uₖ = Σ q z / √πₖ and vₖ = Σ q (z² − 1) / √(2πₖ),
in that order. The usual factor 1/n is left to the L2 normalisation.

Perronnin and Dance, "Fisher kernels on visual vocabularies for image categorization", CVPR, 2007.
Perronnin, Sánchez and Mensink, "Improving the Fisher kernel for large-scale image classification", ECCV,
    2010.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bovw.encoding.residuals import ResidualEncoder, descriptor_rows, normalized
from bovw.encoding.vocabulary import Codebook, MixtureVocabulary, Vocabulary
from bovw.errors import InputError
from bovw.features.extractor import Features
from bovw.jit import kernel
from bovw.learning.clustering.mixture import EXACT_DEPTH, Mixture
from bovw.learning.clustering.moments import moments
from bovw.learning.inputs import Rescaling, floats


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
        assignments, _ = codebook.posteriors(rows)
        return _gradients(*self.pooled_moments(rows, places, assignments, codebook.means, 2), codebook)


def fisher_vector(
    descriptors: ArrayLike | Features,
    gmm: Any,
    *,
    power: float = Fisher.power,
    intra: bool = False,
    l2: bool = True,
) -> np.ndarray:
    """Encode an image's descriptors as a Fisher vector.

    With posteriors q and z = (x − μₖ) / σₖ, component k of weight πₖ gives two sums over the n descriptors::

        uₖ = Σ q z / (n √πₖ)
        vₖ = Σ q (z² − 1) / (n √(2πₖ))

    The defaults give the *improved* Fisher vector, with the signed square root and unit length. ``power=1,
    l2=False`` gives the plain one.

    Parameters
    ----------
    descriptors : array_like of shape (n, d), or Features
        One image's local descriptors, in the space of the mixture: after the same PCA, if any.
    gmm : GaussianMixture
        A fitted mixture of k components with ``covariance_type="diag"``: ours or scikit-learn's.
    power : float
        Each value v becomes sign(v) · abs(v)^power. It is above 0 and at most 1, and 1 changes nothing.
    intra : bool
        Then scale each component's 2d values to unit length, as ``encoding=fisher`` does by default.
    l2 : bool
        Then scale the whole vector to unit length.

    Returns
    -------
    ndarray of shape (2 · k · d,)
        float32 in the order u₁, v₁, u₂, v₂, …, so ``reshape(k, 2, d)`` parts them. No descriptors give zeros.

    Notes
    -----
    ``skimage.feature.fisher_vector`` is plain by default, starts with k more values for the weights, lists
    every uₖ before the first vₖ, and gives vₖ the opposite sign.

    A posterior under e⁻¹⁶ of a descriptor's highest counts as 0, and a component of weight under 10⁻⁷ gives
    zeros.

    References
    ----------
    Perronnin and Dance, "Fisher kernels on visual vocabularies for image categorization", CVPR, 2007.

    Perronnin, Sánchez and Mensink, "Improving the Fisher kernel for large-scale image classification", ECCV,
    2010.

    Examples
    --------
    >>> import numpy as np
    >>> import bovw
    >>> rng = np.random.default_rng(0)
    >>> training = rng.normal(size=(1000, 16))  # Descriptors from many images.
    >>> gmm = bovw.GaussianMixture(4, random_state=0).fit(training)
    >>> vector = bovw.fisher_vector(rng.normal(size=(50, 16)), gmm)
    >>> print(vector.shape, np.linalg.norm(vector).round(3))
    (128,) 1.0
    """
    if not hasattr(gmm, "covariances_") or gmm.covariance_type != "diag":
        raise InputError("gmm must be a GaussianMixture with covariance_type='diag' that has been fitted.")
    # Shifting and scaling a column changes no value of the vector, and keeps float32 accurate.
    rescaling = Rescaling(gmm.weights_ @ gmm.means_, np.sqrt(gmm.weights_ @ gmm.covariances_))
    rows = rescaling(descriptor_rows(descriptors, gmm.means_.shape[1]))
    mixture = Mixture(gmm.weights_, rescaling(gmm.means_), gmm.covariances_ / rescaling.scales**2)
    assignments, _ = mixture.posteriors(rows, EXACT_DEPTH)
    values = _gradients(*moments(rows, assignments, mixture.means, orders=2), mixture)
    return normalized(values / max(len(rows), 1), power, intra, 1 if l2 else None)


def _gradients(mass: np.ndarray, sums: np.ndarray, mixture: Mixture) -> np.ndarray:
    """Turn `moments` into (uₖ, vₖ) for each cell and component."""
    _standardize(mass, sums, floats(mixture.weights), floats(mixture.covariances))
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
