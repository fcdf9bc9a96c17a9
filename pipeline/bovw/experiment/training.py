"""One split's training images to its models: fit the chain, then tune each classifier on its vectors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from bovw.config.settings import Config
from bovw.data.audit import Audit
from bovw.data.splitting.checks import tuning_groups
from bovw.data.splitting.split_file import Split
from bovw.data.splitting.stratified import ALWAYS_TRAIN, inner_folds, numbered
from bovw.execution.cache import Entry
from bovw.execution.graph import Keys, array_digests
from bovw.execution.pictures import ImageFile
from bovw.execution.workspace import Workspace
from bovw.experiment.likeness import bands_of
from bovw.learning.classifiers.kinds import CLASSIFIERS
from bovw.learning.classifiers.tuning import Classifier, Precomputed, Training, tune
from bovw.learning.kernels.gram import completed_gram
from bovw.learning.linalg.matrices import Matrix
from bovw.learning.linalg.stacking import size_of
from bovw.model import parts
from bovw.model.bands import Bands
from bovw.model.fitting import FittedChain, Labels, checksum, fit_chain
from bovw.model.model import Model
from bovw.model.recipe import Recipe
from bovw.specs import spec_of
from bovw.threads import in_threads


@dataclass(frozen=True)
class Trained:
    """A classifier's model, with what its tuning found."""

    model: Model
    keys: Keys
    #: The chosen parameter, the values that were tried, and the solver.
    facts: dict[str, Any]
    #: The audit's rows that were held out, and the class numbers that they got.
    validation_rows: np.ndarray
    validation_predictions: np.ndarray
    #: To tune and train, when that was first done.
    seconds: float


@dataclass(frozen=True)
class Examples:
    """The training images, and after them any validation images."""

    rows: np.ndarray
    files: list[ImageFile]
    classes: tuple[str, ...]
    labels: np.ndarray
    groups: np.ndarray
    folds: np.ndarray
    #: How many of them train.
    train: int

    def some(self, at: np.ndarray) -> "Examples":
        """Return those at these rising places."""
        files, train = [self.files[own] for own in at.tolist()], int(np.sum(at < self.train))
        return Examples(
            self.rows[at], files, self.classes, self.labels[at], self.groups[at], self.folds[at], train
        )


def fit_models(
    config: Config, audit: Audit, split: Split, space: Workspace
) -> tuple[FittedChain, dict[str, Trained]]:
    """Return the split's chain, and a model for each of the config's classifiers."""
    examples = examples_of(config, audit, split)
    train = slice(examples.train)
    fitted = fit_chain(
        adapted_recipe(config.recipe, audit, split),
        examples.files[train],
        Labels(examples.labels[train], examples.groups[train]),
        config.seed,
        space,
        weighted=not all(classifier.raw for classifier in config.classifiers.values()),
    )
    return fitted, fit_classifiers(config, fitted, examples)


def fit_classifiers(config: Config, fitted: FittedChain, examples: Examples) -> dict[str, Trained]:
    vectors = _Vectors(fitted, examples.files)
    return {name: _trained(config, name, examples, vectors) for name in config.classifiers}


def adapted_recipe(recipe: Recipe, audit: Audit, split: Split) -> Recipe:
    """Add what the images tell: their channels, and the training images' colour and range of values."""
    alpha = next((own.alpha for own in audit.facts if own.alpha), None)  # The audit holds them all to one.
    train = [audit.facts[row] for row in split.train.tolist()]
    bands = Bands.commonest(map(bands_of, audit.facts))
    return recipe.adapted(bands, alpha, (own.extent for own in train), [own.has_colour for own in train])


def by_content(audit: Audit, rows: np.ndarray) -> tuple[list[int], list[ImageFile]]:
    """Return the rows and their files, in an order that names play no part in."""
    ordered = sorted(rows.tolist(), key=lambda row: (audit.digests[row], audit.items[row].label))
    return ordered, [ImageFile(audit.items[row].path, audit.digests[row]) for row in ordered]


def examples_of(config: Config, audit: Audit, split: Split) -> Examples:
    train, train_files = by_content(audit, split.train)
    classes = sorted({audit.items[row].label for row in train})
    numbers = {name: number for number, name in enumerate(classes)}
    known = [audit.items[row].label in numbers for row in split.validation.tolist()]
    validation, validation_files = by_content(audit, split.validation[known])
    rows = np.array(train + validation)
    labels = np.array([numbers[audit.items[row].label] for row in rows])
    groups = tuning_groups(audit, split.train)[rows]
    if validation:
        folds = np.repeat([ALWAYS_TRAIN, 0], [len(train), len(validation)])
    else:
        folds = inner_folds(labels, groups, config.evaluation.inner_folds, config.split_seed)
        if len(rows) > config.compute.gram_rows:  # One fold of very many rows is enough to choose by.
            folds = np.where(folds == 0, 0, ALWAYS_TRAIN)
    return Examples(rows, train_files + validation_files, tuple(classes), labels, groups, folds, len(train))


class _Vectors:
    """The examples' raw vectors, a batch at a time. If they fit in memory, they are made only once."""

    def __init__(self, fitted: FittedChain, files: list[ImageFile]) -> None:
        self.fitted, self._files = fitted, files
        self._held: list[Matrix] = []
        #: Of the codes as they were last read. Lost ones may come back with other rounding.
        self.checksums = np.empty((0, 0), np.int64)

    def __iter__(self) -> Iterator[Matrix]:
        if self._held:
            yield from self._held
            return
        space, held, size, checksums = self.fitted.space, [], 0, []
        with space.timed("encode"):
            for block, own in self.fitted.over_batches("Encoding", self._encode, self._files):
                checksums += own
                size += size_of(block)
                held.append(block)
                if size > space.budget // 2:
                    held.clear()
                yield block
        self._held, self.checksums = held, np.array(checksums)

    @cached_property
    def weighted(self) -> Matrix:
        """All of them as the SVM and ridge see them, in one matrix."""
        return self.fitted.space.stack(
            in_threads(self.fitted.chain.weighted, self, self.fitted.space.workers.threads)
        )

    def _encode(self, batch: list[ImageFile]) -> tuple[Matrix, list[list[int]]]:
        codes = self.fitted.codes(batch)
        return self.fitted.chain.vectors(codes), [list(map(checksum, image)) for image in codes]


def _trained(config: Config, name: str, examples: Examples, vectors: _Vectors) -> Trained:
    classifier, fitted, space = config.classifiers[name], vectors.fitted, vectors.fitted.space
    keys = fitted.keys.for_classifier(spec_of(CLASSIFIERS, classifier), classifier.raw)

    def fit() -> Entry:
        class_size = examples.train / len(examples.classes)
        with space.timed("imports"):
            for module in classifier.imports(class_size, fitted.chain.recipe.vector_length()):
                import_module(module)
        before = space.seconds[name]
        with space.timed(name):
            tuned = tune(classifier, _training(config, classifier, keys, examples, vectors))
        arrays = parts.scorer_arrays(tuned.scorer)
        # The digests are stored, so that a repeated run need not go over the support vectors for them.
        facts = {
            "fit": tuned.facts,
            "digests": array_digests(arrays),
            "seconds": space.seconds[name] - before,
        }
        held = {"held_rows": tuned.held_rows, "held_predictions": tuned.held_predictions}
        return facts, parts.within("scorer", arrays) | held

    images = [file.digest for file in examples.files], examples.train
    labels = examples.labels, examples.folds, numbered(examples.groups)
    key = keys.key("classifier", images, labels, min(config.compute.gram_rows, len(examples.rows)))
    facts, arrays = space.cache.remember("classifier", key, fit)
    chain = replace(fitted.chain, weighting=None) if classifier.raw else fitted.chain
    return Trained(
        Model(chain, parts.scorer_from(parts.under("scorer", arrays)), examples.classes, name),
        keys.after_fitting("classifier", facts["digests"]),
        facts["fit"],
        examples.rows[arrays["held_rows"]],
        arrays["held_predictions"],
        facts["seconds"],
    )


def _training(
    config: Config, classifier: Classifier, keys: Keys, examples: Examples, vectors: _Vectors
) -> Training:
    chain, space, signed = vectors.fitted.chain, vectors.fitted.space, config.recipe.encoding.signed

    def blocks() -> Iterator[Matrix]:
        return iter(vectors) if classifier.raw else map(chain.weighted, vectors)

    precomputed, kernel = None, classifier.precomputed_kernel(signed)
    if kernel and len(examples.rows) <= config.compute.gram_rows:
        rows = vectors.weighted

        def compute() -> Entry:
            corner = vectors.fitted.blended_kernel(
                examples.files[: examples.train], kernel, vectors.checksums
            )
            return None, {"matrix": completed_gram(rows, corner, kernel, space.workers.threads)}

        key = keys.key("gram", kernel, [file.digest for file in examples.files], vectors.checksums)
        precomputed = Precomputed(rows, space.cache.remember("gram", key, compute)[1]["matrix"])
    return Training(
        blocks=blocks,
        precomputed=precomputed,
        labels=examples.labels,
        class_count=len(examples.classes),
        folds=examples.folds,
        final=np.arange(len(examples.rows)) < examples.train,
        signed=signed,
        stack=space.stack,
        landmarks=config.compute.gram_rows,
        seed=config.seed,
        workers=space.workers.threads,
    )
