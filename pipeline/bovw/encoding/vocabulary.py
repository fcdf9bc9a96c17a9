"""The stages that `vocabulary=` names: a sample of descriptors to a codebook.

Sivic and Zisserman, "Video Google: a text retrieval approach to object matching in videos", ICCV, 2003.
Csurka, Dance, Fan, Willamowski and Bray, "Visual categorization with bags of keypoints", ECCV workshop, 2004.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from bovw.constraints import Constrained, Within
from bovw.errors import check_range
from bovw.learning.clustering.centres import Centres
from bovw.learning.clustering.em import MixtureSettings, fit_mixture
from bovw.learning.clustering.kmeans import KMeansSettings, kmeans
from bovw.learning.clustering.mixture import Mixture
from bovw.threads import blocks

Codebook = Centres | Mixture
#: A codebook, and how its training went.
Trained = tuple[Codebook, dict[str, Any]]

#: Word maps hold 16-bit numbers.
MAX_WORDS = 65_536
MAX_SAMPLES = 20_000_000
_LEAST_SAMPLES, _SAMPLES_PER_WORD = 64_000, 32
# With very many images, fewer are visited for the sample, rather than each for a descriptor or two.
_LEAST_QUOTA = 128


@dataclass(frozen=True)
class Vocabulary(Constrained):
    #: The number of words. By default 768 for histograms, 256 for VLAD and 128 for Fisher vectors.
    size: Annotated[int | None, Within(1, MAX_WORDS)] = None
    #: The descriptors to train on. By default 64,000, or 32 per word if that is more.
    samples: int | None = None
    #: The most words for each feature kind after the first.
    minor_size: Annotated[int | None, Within(1, MAX_WORDS)] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.samples is not None:
            check_range("samples", self.samples, self.size or 1, MAX_SAMPLES)

    @property
    def words(self) -> int:
        assert self.size is not None, "a recipe sets the size"
        return self.size

    @property
    def sample_size(self) -> int:
        return self.samples or max(_LEAST_SAMPLES, _SAMPLES_PER_WORD * self.words)

    def draw(self, images: int, sample: Callable[[slice, int], Iterable[np.ndarray]]) -> np.ndarray:
        """Draw as many descriptors from each image, and visit more images where they fall short.

        The images are in a random order. `sample(some, quota)` gives up to `quota` rows of each of `some`.
        """
        quota = max(_LEAST_QUOTA, math.ceil(self.sample_size / images))
        drawn: list[np.ndarray] = []
        for some in blocks(images, math.ceil(self.sample_size / quota)):
            drawn += sample(some, quota)
            if sum(map(len, drawn)) >= 0.8 * self.sample_size:
                break
        return np.concatenate(drawn)

    def fit(self, rows: np.ndarray, rng: np.random.Generator, workers: int) -> Trained:
        raise NotImplementedError


@dataclass(frozen=True)
class KMeansVocabulary(KMeansSettings, Vocabulary):
    """Words are k-means centres."""

    algorithm: str = "minibatch"

    def fit(self, rows: np.ndarray, rng: np.random.Generator, workers: int) -> Trained:
        fitted = kmeans(rows, self.words, self, rng, workers)
        return fitted.centres, {"iterations": fitted.iterations, "converged": fitted.converged}


@dataclass(frozen=True)
class MixtureVocabulary(MixtureSettings, Vocabulary):
    """Words are the Gaussians of a mixture."""

    def fit(self, rows: np.ndarray, rng: np.random.Generator, workers: int) -> Trained:
        fitted = fit_mixture(rows, self.words, self, rng, workers)
        return fitted.mixture, {"log_likelihoods": fitted.log_likelihoods, "converged": fitted.converged}


VOCABULARIES: dict[str, type[Vocabulary]] = {"kmeans": KMeansVocabulary, "gmm": MixtureVocabulary}
