"""Bag-of-visual-words image recognition on a CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bovw.errors import InputError as InputError
    from bovw.experiment.compose import run as run
    from bovw.features.dense_sift import dense_sift as dense_sift
    from bovw.features.extractor import Features as Features
    from bovw.features.matching import locate as locate
    from bovw.features.matching import match as match
    from bovw.features.sift import sift as sift
    from bovw.features.sift import sift_at as sift_at
    from bovw.imaging.reading import read_image as read_image
    from bovw.learning.estimators.gaussian_mixture import GaussianMixture as GaussianMixture
    from bovw.learning.estimators.kmeans import KMeans as KMeans
    from bovw.learning.estimators.pca import PCA as PCA
    from bovw.learning.estimators.ridge import Ridge as Ridge
    from bovw.model.bag_of_words import BagOfWords as BagOfWords
    from bovw.model.file import load as load

# Names load on first use, so that `bovw --help` and `bovw.load` pay only for what they need.
_HOMES = {
    "InputError": "bovw.errors",
    "run": "bovw.experiment.compose",
    "load": "bovw.model.file",
    "locate": "bovw.features.matching",
    "match": "bovw.features.matching",
    "sift": "bovw.features.sift",
    "sift_at": "bovw.features.sift",
    "read_image": "bovw.imaging.reading",
    "Ridge": "bovw.learning.estimators.ridge",
    "dense_sift": "bovw.features.dense_sift",
    "Features": "bovw.features.extractor",
    "KMeans": "bovw.learning.estimators.kmeans",
    "GaussianMixture": "bovw.learning.estimators.gaussian_mixture",
    "PCA": "bovw.learning.estimators.pca",
    "BagOfWords": "bovw.model.bag_of_words",
}


def __getattr__(name: str) -> Any:
    if name == "imaging":
        return import_module("bovw.imaging")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'bovw' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, "imaging"])
