"""Images to vectors, as a scikit-learn transformer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from bovw.data.splitting.stratified import numbered
from bovw.encoding.histogram import Histogram
from bovw.encoding.weighting import Weighting
from bovw.errors import InputError
from bovw.execution.cache import CacheSettings
from bovw.execution.compute import Compute
from bovw.execution.pictures import ImageFile
from bovw.execution.workspace import Workspace
from bovw.learning.estimators.arguments import Seed, generator, worker_count
from bovw.learning.linalg.matrices import Matrix
from bovw.model.describer import Sizes
from bovw.model.fitting import Labels, fit_chain
from bovw.model.idle import why_idle
from bovw.model.recipe import Recipe
from bovw.model.sources import Images, training_sources
from bovw.model.survey import adapted_to
from bovw.specs import section
from bovw.threads import in_threads

Section = str | Mapping[str, Any] | None
_NORM = "sqrt"


class ImageEstimator(BaseEstimator):
    """An estimator whose samples are images, and not rows of numbers."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string, tags.input_tags.three_d_array = False, True, True
        return tags


def seed_of(random_state: Seed) -> int:
    """A whole number is a run's `seed` as it is."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(generator(random_state).integers(2**32))


class BagOfWords(TransformerMixin, ImageEstimator):
    """Learn a vocabulary from images, and encode images with it.

    With the same images, settings and seed, it fits the vocabulary that a run would. `fit` refuses an
    argument that has no effect beside the others.

    Parameters
    ----------
    n_words : int, optional
        ``vocabulary.size``. By default 768 for histograms, 256 for VLAD and 128 for Fisher vectors.
    preprocess, features : str, sequence or dict, optional
        What the config's sections of these names hold, such as ``["dense_sift", "color_stats"]``.
    reduce, vocabulary, encoding : str or dict, optional
        The same, such as ``encoding="vlad"`` or ``encoding={"levels": 1}``.
    norm : {"sqrt", "l1", "l2", None}, optional
        For histograms. "sqrt" suits a linear classifier, and None leaves the counts for naive Bayes.
    max_size, min_size : int, optional
        The bounds of an image's longest side, in pixels.
    channels, projection, range, alpha : optional
        The keys of ``dataset`` for deep images and those with many channels. Images that are not grey or RGB
        get a vocabulary per channel.
    sparse_output : bool, optional
        Give histograms as a SciPy CSR array.
    random_state : int, RandomState or None, optional
        A run's ``seed``.
    n_jobs : int, optional
        Threads; by default one per core. They change no result.

    Attributes
    ----------
    chain_ : Chain
        All that was fitted.

    References
    ----------
    Csurka, Dance, Fan, Willamowski and Bray, "Visual categorization with bags of keypoints", 2004.

    Examples
    --------
    >>> import bovw, numpy as np
    >>> images = np.random.default_rng(0).random((6, 64, 64))
    >>> bovw.BagOfWords(16, encoding={"levels": 1}).fit_transform(images).shape  # 16 words in 1 + 4 cells
    (6, 80)
    """

    def __init__(
        self,
        n_words: int | None = None,
        *,
        preprocess: Sequence[Section] = (),
        features: Section | Sequence[str] = None,
        reduce: Section = None,
        vocabulary: Section = None,
        encoding: Section = None,
        norm: str | None = _NORM,
        max_size: int = Sizes.max_size,
        min_size: int = Sizes.min_size,
        channels: Sequence[int] | None = None,
        projection: str | None = None,
        range: Sequence[Any] | None = None,
        alpha: str | None = None,
        sparse_output: bool = False,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_words = n_words
        self.preprocess = preprocess
        self.features = features
        self.reduce = reduce
        self.vocabulary = vocabulary
        self.encoding = encoding
        self.norm = norm
        self.max_size = max_size
        self.min_size = min_size
        self.channels = channels
        self.projection = projection
        self.range = range
        self.alpha = alpha
        self.sparse_output = sparse_output
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Images, y: Any = None) -> Self:
        """Fit the projection, the vocabulary and the weighting.

        Parameters
        ----------
        X : sequence of path, bytes, ndarray or Pillow image
            The images, of any sizes, or one (n_images, h, w) or (n_images, h, w, c) array.
        y : (n_images,) array-like, optional
            Class labels. They only weigh separate channels, and with ``encoding.blend`` the vector's parts.

        Returns
        -------
        self : BagOfWords
        """
        recipe, sources, workers = self._recipe(), training_sources(X), worker_count(self.n_jobs)
        has_classes = y is not None and type_of_target(y) in ("binary", "multiclass")
        if recipe.encoding.blend and not has_classes:
            raise InputError("encoding.blend needs class labels. Give them to fit, or leave it out.")
        with Workspace.open(CacheSettings(), Compute(workers), temporary=True) as space:
            recipe, paths = adapted_to(recipe, sources, workers), space.pictures.paths_of(sources)
            digests = np.array(list(in_threads(space.pictures.digest, paths, workers)))
            order, labels = np.argsort(digests, kind="stable"), None
            if has_classes:
                check_consistent_length(sources, y)
                labels = Labels(np.unique(y, return_inverse=True)[1].ravel()[order], numbered(digests[order]))
            files = [ImageFile(paths[row], str(digests[row])) for row in order]
            weighted = bool(self.norm or recipe.encoding.signed)
            self.chain_ = fit_chain(recipe, files, labels, seed_of(self.random_state), space, weighted).chain
        return self

    def transform(self, X: Images) -> Matrix:
        """Encode images.

        Parameters
        ----------
        X : sequence of path, bytes, ndarray or Pillow image
            The images, of any sizes.

        Returns
        -------
        vectors : (n_images, n_features) ndarray or csr_array of float32
            An image that gives no descriptor gets zeros.
        """
        check_is_fitted(self)
        return self.chain_.transform(X, sparse=self.sparse_output, workers=worker_count(self.n_jobs))

    def save(self, path: str | PathLike) -> None:
        """Write the chain, for `load_chain`. Unlike a pickle, the file runs no code and outlasts upgrades.

        Parameters
        ----------
        path : path-like
            The file, such as ``words.npz``.
        """
        check_is_fitted(self)
        self.chain_.save(path)

    @property
    def weighting_(self) -> Weighting | None:
        """The chain's weighting, whose `shares` say how much each grid and channel counts."""
        return self.chain_.weighting

    def _recipe(self) -> Recipe:
        plain = self.get_params()
        if self.n_words is not None:
            named = self.vocabulary if isinstance(self.vocabulary, Mapping) else {"kind": self.vocabulary}
            if named.get("size") not in (None, self.n_words):
                raise InputError("n_words and the vocabulary's size are one setting. Give only one of them.")
            plain["vocabulary"] = {**named, "size": self.n_words}
        reading = {own.name: plain[own.name] for own in fields(Sizes) if own.name in plain}
        recipe = Recipe.of(Sizes(**reading), plain)
        given = {
            f"{name}.{key}": value
            for name in ("reduce", "vocabulary", "encoding")
            for key, value in section(plain, name, "none").items()
            if value not in (None, "none") and value is not False
        }
        for argument, reason in self._idle(recipe, given):
            if reason:
                raise InputError(f"{argument} has no effect: {reason}, or leave it out.")
        if "encoding.blend" not in given:  # A transformer needs no labels unless it is asked to use them.
            recipe = replace(recipe, encoding=replace(recipe.encoding, blend=False))
        if isinstance(recipe.encoding, Histogram) and self.norm and "encoding.norm" not in given:
            recipe = replace(recipe, encoding=replace(recipe.encoding, norm=self.norm))
        return recipe

    def _idle(self, recipe: Recipe, given: Mapping[str, Any]) -> Iterator[tuple[str, str | None]]:
        """Yield arguments that are not at their defaults, each with why it has no effect if it has none."""
        for key, value in given.items():
            name = "n_words" if key == "vocabulary.size" and self.n_words else key.removesuffix(".kind")
            yield f"{name}={value}", why_idle(recipe, key)
            if key in ("encoding.tfidf", "encoding.norm", "encoding.blend") and not self.norm:
                yield f"{name}={value}", "norm=None leaves the counts as they are. Set a norm"
        if self.min_size != Sizes.min_size:
            yield f"min_size={self.min_size}", why_idle(recipe, "dataset.min_size")
        if self.norm != _NORM and given.get("encoding.norm", self.norm) != self.norm:
            yield f"norm={self.norm}", "the encoding has a norm of its own. Take that away"
        if recipe.encoding.signed:
            reason = "it is for histograms. Set encoding to histogram or soft"
            if self.norm != _NORM:
                yield f"norm={self.norm}", reason
            if self.sparse_output:
                yield "sparse_output", reason
