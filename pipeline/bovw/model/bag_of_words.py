"""Images to vectors, as a scikit-learn transformer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import cache, partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from bovw.encoding.channel import AnyChannel, Described, WholeImageChannel, fit_channel
from bovw.encoding.histogram import Histogram
from bovw.encoding.weighting import Weighting, fit_weighting
from bovw.errors import InputError
from bovw.imaging.reading.decoding import Source
from bovw.learning.estimators.arguments import Seed, generator, worker_count
from bovw.learning.linalg.matrices import Matrix
from bovw.model.bands import Bands
from bovw.model.chain import Chain
from bovw.model.describer import Sizes
from bovw.model.idle import why_idle
from bovw.model.memory import room_for
from bovw.model.model import Images, as_sources
from bovw.model.recipe import Recipe
from bovw.model.shares import Sharing
from bovw.model.survey import adapted_to
from bovw.specs import section
from bovw.threads import blocks, in_threads

Section = str | Mapping[str, Any] | None
_BATCH = 16
_NORM = "sqrt"


class BagOfWords(TransformerMixin, BaseEstimator):
    """Learn a vocabulary from images (paths, file bytes or arrays), and encode images with it.

    `preprocess`, `features`, `reduce`, `vocabulary` and `encoding` take what the config sections of those
    names hold, such as `encoding="vlad"` or `encoding={"levels": 1}`. `n_words` is `vocabulary.size`.
    `norm` is for histograms: "sqrt" suits a linear classifier, and None leaves the counts for naive Bayes.
    Histograms come as a SciPy CSR array if `sparse_output` is set. An image with no descriptor gives a row
    of zeros. `fit` refuses an argument that has no effect beside the others.

    `channels`, `projection`, `range` and `alpha` are those of `dataset`. Images that are not grey or RGB get
    a vocabulary for each channel, and class labels given to `fit` set the channels' shares. Deep images are
    scaled by one range, which `fit` finds unless it is given.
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
        recipe, sources, rng = self._recipe(), _sources(X, Bands()), generator(self.random_state)
        recipe = adapted_to(recipe, sources, worker_count(self.n_jobs))
        channels: dict[str, AnyChannel] = {}
        for feature in recipe.features:
            channels |= self._channels(recipe, feature, sources, rng)
        self.chain_ = Chain(recipe, channels)
        self.weighting_ = fit_weighting(recipe.encoding, list(channels.values()), self._raw(sources))
        if recipe.bands.separate and y is not None and type_of_target(y) in ("binary", "multiclass"):
            self.weighting_ = self._weighing_channels(sources, y, rng)
        return self

    def transform(self, X: Images) -> Matrix:
        check_is_fitted(self)
        signed, sources = self.chain_.recipe.encoding.signed, _sources(X, self.chain_.recipe.bands)
        parts = [self.weighting_(raw) if self.norm or signed else raw for raw in self._raw(sources)]
        if signed:
            return np.concatenate(parts)
        joined = sparse.vstack(parts, format="csr")
        return joined if self.sparse_output else joined.toarray()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string, tags.input_tags.three_d_array = False, True, True
        return tags

    def _recipe(self) -> Recipe:
        plain = self.get_params()
        if self.n_words is not None:
            named = self.vocabulary if isinstance(self.vocabulary, Mapping) else {"kind": self.vocabulary}
            if named.get("size") not in (None, self.n_words):
                raise InputError("n_words and the vocabulary's size are one setting. Give only one of them.")
            plain["vocabulary"] = {**named, "size": self.n_words}
        reading = {own.name: plain[own.name] for own in fields(Sizes) if own.name in plain}
        recipe = Recipe.of(Sizes(**reading), plain)
        if recipe.encoding.blend:
            raise InputError(
                "encoding.blend needs labels and folds, so it works in runs only. Leave it out here."
            )
        given = {
            f"{name}.{key}": value
            for name in ("reduce", "vocabulary", "encoding")
            for key, value in section(plain, name, "none").items()
            if value not in (None, "none") and value is not False
        }
        for argument, reason in self._idle(recipe, given):
            if reason:
                raise InputError(f"{argument} has no effect: {reason}, or leave it out.")
        if isinstance(recipe.encoding, Histogram) and self.norm and "encoding.norm" not in given:
            recipe = replace(recipe, encoding=replace(recipe.encoding, norm=self.norm))
        return recipe

    def _idle(self, recipe: Recipe, given: Mapping[str, Any]) -> Iterator[tuple[str, str | None]]:
        """Yield arguments that are not at their defaults, each with why it has no effect if it has none."""
        for key, value in given.items():
            name = "n_words" if key == "vocabulary.size" and self.n_words else key.removesuffix(".kind")
            yield f"{name}={value}", why_idle(recipe, key)
            if key in ("encoding.tfidf", "encoding.norm") and not self.norm:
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

    def _channels(
        self, recipe: Recipe, feature: str, sources: list[Source], rng: np.random.Generator
    ) -> dict[str, AnyChannel]:
        describers = {name: own for name, own in recipe.describers.items() if own.feature == feature}
        if recipe.features[feature].whole_image:
            return {name: WholeImageChannel(own.length) for name, own in describers.items()}
        seed, order = int(rng.integers(2**32)), rng.permutation(len(sources)).tolist()
        workers = worker_count(self.n_jobs)

        @cache  # An image is decoded once for all its channels.
        def drawn(quota: int, index: int) -> dict[str, np.ndarray]:
            picture = recipe.read(sources[index])
            with room_for(recipe, picture):
                return {name: own(picture).sample(quota, [seed, index]) for name, own in describers.items()}

        def fitted(name: str) -> AnyChannel:
            def sample(some: slice, quota: int) -> Iterator[np.ndarray]:
                return (own.pop(name) for own in in_threads(partial(drawn, quota), order[some], workers))

            vocabulary = recipe.vocabulary_of(name)
            rows = Described.unpack(vocabulary.draw(len(sources), sample))
            return fit_channel(rows, recipe.reduce, vocabulary, recipe.encoding, seed, workers)[0]

        return {name: fitted(name) for name in describers}

    def _weighing_channels(self, sources: list[Source], y: Any, rng: np.random.Generator) -> Weighting:
        check_consistent_length(sources, y)
        order = rng.permutation(len(sources))

        def rows(weighting: Weighting, count: int) -> Matrix:
            parts = list(map(weighting, self._raw([sources[index] for index in order[:count]])))
            return (
                np.concatenate(parts) if self.chain_.recipe.encoding.signed else sparse.vstack(parts, "csr")
            )

        labels = np.unique(y, return_inverse=True)[1].ravel()[order]
        sharing = Sharing(
            self.chain_, rows, labels, order, int(rng.integers(2**32)), worker_count(self.n_jobs)
        )
        return replace(self.weighting_, shares=sharing.by_channel(self.weighting_))

    def _raw(self, sources: list[Source]) -> Iterator[Matrix]:
        chain = self.chain_

        def encode(batch: slice) -> Matrix:
            return chain.vectors(chain.codes(chain.recipe.read(source)) for source in sources[batch])

        return in_threads(encode, blocks(len(sources), _BATCH), worker_count(self.n_jobs))


def _sources(images: Images, bands: Bands) -> list[Source]:
    if sources := as_sources(images, bands):
        return sources
    raise InputError("There are no images. Give a list of paths, file bytes or arrays.")
