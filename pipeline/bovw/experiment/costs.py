"""What the stages of a run will take, from a few images and from this machine's speed.

Decoding and describing are timed. The other stages are counted in two units, each of which is timed too: a
floating-point operation in a matrix product, and a value that goes through fresh memory. The factors before
them are fitted to whole runs, and `benchmarks/estimates.py` sets the two side by side.
"""

import math
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bovw.config.settings import Config
from bovw.encoding.histogram import Histogram
from bovw.encoding.vocabulary import KMeansVocabulary, MixtureVocabulary
from bovw.execution.workspace import MEMORY_SHARE
from bovw.imaging.reading.decoding import Picture
from bovw.learning.classifiers.one_vs_rest import OneVsRest
from bovw.learning.classifiers.ridge import RidgeClassifier
from bovw.learning.classifiers.tuning import Classifier
from bovw.model.kernel_weights import rows_to_blend
from bovw.model.recipe import Recipe

# The share of the workers' time that only one of them can use.
_SERIAL = 0.12
# Slow extractors and huge photographs are timed on fewer images.
_TIMING_SECONDS = 0.3


class Counts(NamedTuple):
    """Of one split. Validation images count as training images."""

    train: int
    test: int
    classes: int


class Costs:
    """Every time is in seconds of the whole process, on all workers, unless it says otherwise."""

    def __init__(self, paths: Sequence[Path], workers: int, folder: Path) -> None:
        """`paths` are a few readable images. Vectors that outgrow the memory go to `folder`."""
        self._paths, self._workers, self._folder = paths, workers, folder
        self.speedup = workers / (1 + _SERIAL * (workers - 1))
        self._pictures: dict[str, tuple[float, list[Picture]]] = {}
        self._descriptions: dict[str, tuple[float, float]] = {}

    def decoding(self, recipe: Recipe) -> float:
        """For one image."""
        return self._decoded(recipe)[0] / self.speedup

    def encoding(self, recipe: Recipe, name: str) -> float:
        """For one decoded image and one describer, up to its stored code."""
        seconds, rows = self._described(recipe, name)
        describer, encoding = recipe.describers[name], recipe.encoding
        if not describer.extractor.whole_image:
            length = recipe.word_length(name)
            pooling = 300 * length + 9000 if encoding.signed else 4000 * encoding.words_per_row()
            seconds += (
                rows * (3 * describer.length * length + self._search(recipe, name) + pooling) * self._flop
            )
        return (seconds + (2.5 * self.code_bytes(recipe, name) + 120_000) * self._value) / self.speedup

    def vocabulary(self, recipe: Recipe, name: str, images: int) -> float:
        """To draw the sample from so many decoded images, and to fit."""
        if recipe.describers[name].extractor.whole_image:
            return 0.0
        vocabulary, (seconds, _) = recipe.vocabulary_of(name), self._described(recipe, name)
        rounds = 10
        if isinstance(vocabulary, KMeansVocabulary):
            rounds = vocabulary.max_iterations if vocabulary.algorithm == "lloyd" else vocabulary.passes + 4
        per_row = self._search(recipe, name) + 1200 * recipe.word_length(name)
        sampled = min(images, vocabulary.sample_size / 128)
        fitting = rounds * vocabulary.sample_size * per_row * self._flop
        return 0.05 + (1.3 * sampled * seconds + fitting) / self.speedup

    def block_kernels(self, recipe: Recipe, name: str, rows: int) -> float:
        values = self.values(recipe, name)
        storing = 12 * len(recipe.encoding.layout) * rows**2 * self._value
        return self._products(recipe, 1.2 * rows**2, values) + self._passing(recipe, rows, values) + storing

    def blending(self, recipe: Recipe, rows: int, classes: int) -> float:
        """To choose the shares, from the blocks' kernel matrices."""
        adding_up, solving = (0.8 * recipe.block_count + 6) * self._value, (rows + 20 * classes) * self._flop
        return 0.02 + 5 * rows**2 * (adding_up + solving)

    def gram(self, config: Config, counts: Counts) -> float:
        """The kernel matrix, of which blending has made a part."""
        recipe, train = config.recipe, counts.train
        if train > config.compute.gram_rows or not _machines(config):
            return 0.0
        known = min(train, rows_to_blend(recipe.block_count)) if recipe.is_blended else 0
        adding_up = (4 * recipe.block_count * known**2 + 6 * train**2) * self._value
        return adding_up + self._products(recipe, 1.1 * (train**2 - known**2), self.values(recipe))

    def classifiers(self, config: Config, counts: Counts) -> float:
        """From stored codes and the kernel matrix to the scores of the test images."""
        recipe, (train, test, _) = config.recipe, counts
        values, machines = self.values(recipe), _machines(config)
        on_gram = train <= config.compute.gram_rows
        # On a kernel matrix, the SVM and ridge share one matrix of vectors.
        matrices = min(machines, 1) if on_gram else machines
        passes = matrices + len(config.classifiers) - machines
        seconds = self._passing(recipe, passes * train + test, values)
        if self.spilled_bytes(config, counts):
            seconds += matrices * train * values * self._spilled
        if on_gram and not recipe.encoding.signed:  # Test images are compared with the support vectors.
            seconds += machines * self._products(recipe, 2 * train * test, values)
        return seconds + sum(self._classifier(own, config, counts) for own in config.classifiers.values())

    def _classifier(self, classifier: Classifier, config: Config, counts: Counts) -> float:
        recipe, (train, test, classes) = config.recipe, counts
        values, weights = self.values(recipe), recipe.vector_length() * classes
        tried = len(getattr(classifier, classifier.parameter) or range(3))
        scoring = values * classes * (2.6 if recipe.encoding.signed else 30) * self._flop / self.speedup
        if not isinstance(classifier, OneVsRest):
            fitting = train * (tried * scoring + 2.5 * values * self._value)
            fitting += (1 + 3 * tried) * 14 * weights * self._value / self.speedup
        elif train > config.compute.gram_rows:
            groups = -(-classes // 8)  # The linear solver takes eight classes at a time.
            fitting = 2500 * train * values * groups * self._flop / min(self._workers, groups)
        elif isinstance(classifier, RidgeClassifier):
            fitting = train * scoring + (3.5 + 3 * max(tried / self.speedup, 1)) * train**3 * self._flop
        else:
            fitting = train * scoring + train**2 * (5 * train + 200 * classes + 4000) * self._flop
        return fitting + 10 * weights * self._value + test * scoring

    def spilled_bytes(self, config: Config, counts: Counts) -> float:
        """Vectors that outgrow the memory lie on disk while the classifiers learn."""
        size = 4 * counts.train * self.values(config.recipe)
        return size if size > config.compute.memory * MEMORY_SHARE / 2 else 0

    def writing(self, config: Config, counts: Counts) -> float:
        """The tables, the model and the report."""
        tables = 25_000 * (counts.train + counts.test) * len(config.classifiers)
        report = 0.4 + 500e6 * self._value if config.report else 0.0
        return report + (tables + 100e6 + 2 * self.model_bytes(config, counts)) * self._value

    def prediction(self, config: Config, counts: Counts) -> float:
        """For one image, on one core."""
        recipe = config.recipe
        describing = self.decoding(recipe) + sum(self.encoding(recipe, name) for name in recipe.describers)
        return self.speedup * describing + 0.15 * self.model_bytes(config, counts) * self._value

    def model_bytes(self, config: Config, counts: Counts) -> float:
        """Whichever classifier wins, and without what a model keeps to know its training images."""
        recipe, (train, _, classes) = config.recipe, counts
        values, weights = self.values(recipe), 4.0 * recipe.vector_length() * classes
        kernels = {own.kernel for own in config.classifiers.values() if isinstance(own, OneVsRest)}
        if "rbf" in kernels or (kernels - {"linear", "hellinger"} and not recipe.encoding.signed):
            support = min(train, config.compute.gram_rows) * (6.5 * values + 8 * classes)
            weights = max(
                weights, support if "rbf" in kernels or train <= config.compute.gram_rows else 7 * weights
            )
        for name, describer in recipe.describers.items():
            words_and_axes = 16 * recipe.vocabulary_of(name).words + 4 * describer.length
            weights += words_and_axes * recipe.word_length(name) + 4000
        return weights

    def code_bytes(self, recipe: Recipe, name: str) -> float:
        if type(recipe.encoding) is Histogram and not recipe.describers[name].extractor.whole_image:
            return 6 * self._described(recipe, name)[1]
        return (2 if recipe.encoding.signed else 8) * self.values(recipe, name)

    def values(self, recipe: Recipe, name: str | None = None) -> float:
        """How many values of a vector are not zero: of one describer's, or by default of all."""
        if name is None:
            return sum(self.values(recipe, own) for own in recipe.describers)
        encoding = recipe.encoding
        if recipe.describers[name].extractor.whole_image:
            return recipe.describers[name].length
        words = recipe.vocabulary_of(name).words
        if encoding.signed:
            return encoding.cell_count * words * encoding.values_per_word(recipe.word_length(name))
        rows = self._described(recipe, name)[1] * encoding.words_per_row()
        # An image repeats its words, so they fill the bins as about half as many random ones would.
        return sum(
            bins * -math.expm1(-0.5 * rows / bins) for bins in (words * encoding.layout.prod(axis=1)).tolist()
        )

    def picture_bytes(self, recipe: Recipe) -> float:
        return float(np.mean([picture.pixels.nbytes for picture in self._decoded(recipe)[1]]))

    def _search(self, recipe: Recipe, name: str) -> float:
        """The operations that find one descriptor's words."""
        vocabulary, length = recipe.vocabulary_of(name), recipe.word_length(name)
        if not isinstance(vocabulary, MixtureVocabulary):
            return 1.8 * vocabulary.words * length
        return 5 * vocabulary.words * length * (4 * length if vocabulary.covariance == "full" else 1)

    def _products(self, recipe: Recipe, pairs: float, values: float) -> float:
        """`pairs` counts those of a symmetric matrix twice."""
        return pairs * values * (1 if recipe.encoding.signed else 6) * self._flop / self._workers

    def _passing(self, recipe: Recipe, images: int, values: float) -> float:
        """From stored codes to rows of a matrix."""
        per_image = (8 if recipe.encoding.signed else 20) * values + 30_000 * len(recipe.describers)
        return images * per_image * self._value / self.speedup

    def _decoded(self, recipe: Recipe) -> tuple[float, list[Picture]]:
        key = repr((recipe.sizes.max_size, recipe.sizes.pixels))
        if key not in self._pictures:
            self._pictures[key] = timed_over(recipe.read, self._paths)
        return self._pictures[key]

    def _described(self, recipe: Recipe, name: str) -> tuple[float, float]:
        """Return the seconds of one core for an image, and its number of descriptors."""
        describer = recipe.describers[name]
        if (key := repr(describer)) not in self._descriptions:
            seconds, rows = timed_over(lambda own: len(describer(own).descriptors), self._decoded(recipe)[1])
            self._descriptions[key] = seconds, float(np.mean(rows))
        return self._descriptions[key]

    @cached_property
    def _flop(self) -> float:
        matrix = np.ones((512, 512), np.float32)
        return _fastest(lambda: matrix @ matrix) / (2 * 512**3)

    @cached_property
    def _value(self) -> float:
        values = np.ones(10_000_000, np.float32)
        return _fastest(lambda: np.sqrt(values)) / len(values)

    @cached_property
    def _spilled(self) -> float:
        """To write a value to a file, and to map it again."""
        values = np.ones(10_000_000, np.float32)
        with tempfile.TemporaryFile(dir=self._folder) as file:
            return 3 * _fastest(lambda: file.write(values.data), 2) / len(values)


def timed_over(function: Callable[[Any], Any], items: Sequence[Any]) -> tuple[float, list[Any]]:
    """Return the mean seconds of a call, and the results for as many items as there was time for."""
    function(items[0])  # It may load or compile kernels.
    start, results = time.perf_counter(), []
    for item in items:
        results.append(function(item))
        if time.perf_counter() - start > _TIMING_SECONDS:
            break
    return (time.perf_counter() - start) / len(results), results


def _fastest(function: Callable[[], object], times: int = 4) -> float:
    seconds = []
    for _ in range(times):
        start = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def _machines(config: Config) -> int:
    return sum(isinstance(classifier, OneVsRest) for classifier in config.classifiers.values())
