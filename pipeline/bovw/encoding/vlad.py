"""VLAD: for each word, Σ (x − μₖ) over the descriptors nearest to it.

Jégou, Douze, Schmid and Pérez, "Aggregating local descriptors into a compact image representation", CVPR,
    2010.
Arandjelović and Zisserman, "All about VLAD", CVPR, 2013.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bovw.encoding.residuals import ResidualEncoder, descriptor_rows, normalized
from bovw.encoding.vocabulary import Codebook
from bovw.errors import InputError
from bovw.features.extractor import Features
from bovw.learning.clustering.centres import Centres
from bovw.learning.clustering.mixture import Assignments
from bovw.learning.clustering.moments import moments
from bovw.learning.inputs import Rescaling, finite_array


@dataclass(frozen=True)
class Vlad(ResidualEncoder):
    """Sum each word's residuals."""

    power: float = 1.0

    def values_per_word(self, descriptor_length: int) -> int:
        return descriptor_length

    def residuals(self, rows: np.ndarray, places: np.ndarray, codebook: Codebook) -> np.ndarray:
        assignments = Assignments.hard(codebook.nearest(rows))
        _, sums = self.pooled_moments(rows, places, assignments, codebook.means, 1)
        return sums[:, :, 0]


def vlad(
    descriptors: ArrayLike | Features,
    centers: Any,
    *,
    power: float = Vlad.power,
    intra: bool = Vlad.intra,
    l2: bool = True,
) -> np.ndarray:
    """Encode an image's descriptors as a vector of locally aggregated descriptors, VLAD.

    Each word μₖ gives the sum of the residuals x − μₖ of the descriptors that are nearest to it. The defaults
    are those of ``encoding=vlad``; ``intra=False`` gives the vector of the original paper.

    Parameters
    ----------
    descriptors : array_like of shape (n, d), or Features
        One image's local descriptors, in the space of the words: after the same PCA, if any.
    centers : array_like of shape (k, d), or KMeans
        The words, or a fitted estimator that has them as ``cluster_centers_``: ours or scikit-learn's.
    power : float
        Each value v becomes sign(v) · abs(v)^power. It is above 0 and at most 1, and 1 changes nothing.
    intra : bool
        Then scale each word's d values to unit length: intra-normalisation.
    l2 : bool
        Then scale the whole vector to unit length.

    Returns
    -------
    ndarray of shape (k · d,)
        float32, word by word. A word with no descriptors gives zeros.

    References
    ----------
    Jégou, Douze, Schmid and Pérez, "Aggregating local descriptors into a compact image representation", CVPR,
    2010.

    Arandjelović and Zisserman, "All about VLAD", CVPR, 2013.

    Examples
    --------
    >>> import bovw
    >>> centers = [[0, 0], [10, 10]]
    >>> descriptors = [[1, 0], [2, 4], [10, 9]]
    >>> bovw.vlad(descriptors, centers, intra=False, l2=False)
    array([ 3.,  4.,  0., -1.], dtype=float32)
    >>> bovw.vlad(descriptors, centers).round(2)
    array([ 0.42,  0.57,  0.  , -0.71], dtype=float32)
    """
    if hasattr(centers, "fit") and not hasattr(centers, "cluster_centers_"):
        raise InputError("centers must be an array, or a KMeans that has been fitted.")
    means = finite_array("centers", getattr(centers, "cluster_centers_", centers))
    if means.ndim != 2 or not means.size:
        raise InputError(f"centers must have one row for each word, not the shape {means.shape}.")
    rescaling = Rescaling.of(means, by_column=False)
    rows, codebook = rescaling(descriptor_rows(descriptors, means.shape[1])), Centres(rescaling(means))
    _, sums = moments(rows, Assignments.hard(codebook.nearest(rows)), codebook.means, orders=1)
    vector = normalized(sums[:, :, 0], power, intra, 1 if l2 else None)
    # Only sums that no norm divides still have the descriptors' scale.
    return vector if intra or l2 else vector * np.float32(rescaling.scales[0] ** power)
