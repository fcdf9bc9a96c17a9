"""One split from images to scores: fit the chain, tune each classifier, score the test images."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from importlib import import_module

import numpy as np

from bovw.config.settings import Config
from bovw.data.audit import Audit
from bovw.data.splitting.checks import tuning_groups
from bovw.data.splitting.split_file import Split
from bovw.data.splitting.stratified import inner_folds, numbered
from bovw.encoding.weighting import Weighting, fit_weighting
from bovw.execution.cache import Entry, key_of
from bovw.execution.keys import Keys, array_digests
from bovw.execution.workspace import MEMORY_SHARE, Workspace
from bovw.experiment.fitting import Codes, fit_chain
from bovw.experiment.scoring import ScoreKeys, score_images
from bovw.experiment.tasks import ImageFile
from bovw.learning.classifiers.tuning import Classifier, Training, Tuned, tune
from bovw.learning.linalg.matrices import Matrix
from bovw.learning.linalg.stacking import size_of, stack
from bovw.model import parts
from bovw.model.model import Model
from bovw.model.shares import Sharing
from bovw.results.metrics import Outcome

# The arrays of a scorer that play no part in its kernel values.
_AFTER_THE_KERNEL = ("weights", "bias", "sharpness")


class SplitRun:
    def __init__(self, config: Config, audit: Audit, split: Split, space: Workspace) -> None:
        self.config, self.audit, self.space = config, audit, space
        self.keys = Keys(config.recipe, config.seed)
        train, validation, self.test = (
            self._by_content(rows) for rows in (split.train, split.validation, split.test)
        )
        self.classes = tuple(sorted({audit.items[row].label for row in train}))
        numbers = {name: number for number, name in enumerate(self.classes)}
        validation = np.array([row for row in validation if audit.items[row].label in numbers], np.intp)
        self.rows = np.concatenate([train, validation])
        self.labels = np.array([numbers[audit.items[row].label] for row in self.rows])
        self.final = np.arange(len(self.rows)) < len(train)
        self.groups = tuning_groups(audit, split.train)[self.rows]
        self.folds = self._folds()
        self.fitted = fit_chain(self.keys, self._files(train), space)
        self._rows_key = key_of([audit.digests[row] for row in self.rows], len(train))
        self._labels_key = key_of(self._rows_key, self.labels, self.folds, numbered(self.groups), config.seed)
        self._held: list[Matrix] | None = None
        #: The checksum of the training codes as they were last read, and those of the kernel matrices in use.
        self._codes: str | None = None
        self._kernel_codes: set[str | None] = set()

    def finish(self) -> tuple[dict[str, Model], dict[str, Outcome]]:
        entries = {
            name: self._tuned(name, classifier) for name, classifier in self.config.classifiers.items()
        }
        self._held = None
        models = {name: self._model(name, arrays) for name, (_, arrays) in entries.items()}
        with self.space.timed("test"):
            keys = {name: self._test_keys(name, facts["digests"]) for name, (facts, _) in entries.items()}
            scored = score_images(self.fitted, models, keys, self._files(self.test), self._budget)
        return models, {
            name: Outcome(
                self.classes,
                models[name].scorer.inverse_temperature,
                facts["fit"],
                self.rows[arrays["held_rows"]],
                arrays["held_predictions"],
                self.test,
                scored[name][1]["scores"],
                facts["seconds"] + scored[name][0],
            )
            for name, (facts, arrays) in entries.items()
        }

    def _by_content(self, rows: np.ndarray) -> np.ndarray:
        audit = self.audit
        return np.array(
            sorted(rows.tolist(), key=lambda row: (audit.digests[row], audit.items[row].label)), np.intp
        )

    def _files(self, rows: np.ndarray) -> list[ImageFile]:
        return [ImageFile(self.audit.items[row].path, self.audit.digests[row]) for row in rows.tolist()]

    def _folds(self) -> np.ndarray:
        if not self.final.all():
            return np.where(self.final, -1, 0)
        config = self.config
        folds = inner_folds(self.labels, self.groups, config.evaluation.inner_folds, config.split_seed)
        # One fold of very many rows is enough to choose by.
        return np.where(folds == 0, 0, -1) if len(folds) > config.compute.gram_rows else folds

    def _vectors_key(self, raw: bool) -> str:
        """Stands for the whole way from a picture to its vector, as it has been fitted."""
        weighting = None if raw else array_digests(parts.weighting_arrays(self.weighting))
        return key_of(self.keys.vectors(raw), [*self.fitted.code_keys.values()], weighting)

    def _classifier_key(self, classifier: Classifier) -> str:
        return key_of(
            self.keys.classifier(classifier),
            self._vectors_key(classifier.raw),
            self._labels_key,
            min(self.config.compute.gram_rows, len(self.rows)),
        )

    def _tuned(self, name: str, classifier: Classifier) -> Entry:
        def fit() -> Entry:
            training = self._training(classifier.raw)
            with self.space.timed("imports"):
                for module in classifier.imports:
                    import_module(module)
            before = self.space.seconds[name]
            with self.space.timed(name):
                tuned = self._tune(classifier, training)
            arrays = parts.scorer_arrays(tuned.scorer)
            held = {"held_rows": tuned.held_rows, "held_predictions": tuned.held_predictions}
            # The digests are stored, so that a repeated run need not go over the support rows for them.
            digests = array_digests(arrays)
            facts = {"fit": tuned.facts, "digests": digests, "seconds": self.space.seconds[name] - before}
            return facts, parts.within("scorer", arrays) | held

        return self.space.cache.remember("classifier", self._classifier_key(classifier), fit)

    def _tune(self, classifier: Classifier, training: Training) -> Tuned:
        """A stored kernel matrix is checked afterwards: the final fit reads the codes in any case."""
        self._kernel_codes.clear()
        tuned = tune(classifier, training)
        if self._codes and self._kernel_codes - {self._codes}:
            return tune(classifier, training)
        return tuned

    def _kernel_matrix(self, key: str, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """Lost codes may come back with other rounding, so a matrix is stored with their checksum."""
        entry = self.space.cache.get("gram", key_of(key, name))
        if entry is None or self._codes not in (None, entry[0]):
            matrix = compute()
            entry = self._codes, {"array": matrix}
            self.space.cache.put("gram", key_of(key, name), entry)
        self._kernel_codes.add(entry[0])
        return entry[1]["array"]

    def _training(self, raw: bool) -> Training:
        weighting = None if raw else self.weighting
        return Training(
            blocks=lambda: map(weighting, self._raw_blocks()) if weighting else self._raw_blocks(),
            labels=self.labels,
            class_count=len(self.classes),
            folds=self.folds,
            final=self.final,
            signed=self.config.recipe.encoding.signed,
            stack=partial(stack, budget=self._budget, folder=self.space.cache.folder),
            remember=partial(self._kernel_matrix, key_of(self._vectors_key(raw), self._rows_key)),
            gram_rows=self.config.compute.gram_rows,
            seed=self.config.seed,
            workers=self.space.workers.threads,
        )

    @property
    def _budget(self) -> int:
        return int(self.config.compute.memory * MEMORY_SHARE)

    def _raw_blocks(self) -> Iterator[Matrix]:
        """Yield the training vectors, from memory if they all fitted there the last time."""
        if self._held is not None:
            yield from self._held
            return
        held: list[Matrix] = []
        size, checksums = 0, []

        def work(codes: Codes) -> tuple[Matrix, list[int]]:
            own = [zlib.crc32(np.ascontiguousarray(code).data) for image in codes for code in image]
            return self.fitted.chain.vectors(codes), own

        with self.space.timed("encode"):
            for block, own in self.fitted.map_codes("Encoding", work, self._files(self.rows)):
                checksums += own
                size += size_of(block)
                held = [*held, block] if size <= self._budget // 2 else []
                yield block
        self._held, self._codes = held or None, key_of(checksums)

    @cached_property
    def weighting(self) -> Weighting:
        encoder, separate = self.config.recipe.encoding, self.config.recipe.bands.separate

        def fit() -> Entry:
            train = self._files(self.rows[self.final])
            vectors = self.fitted.map_vectors("Counting words", lambda rows: rows, train)
            weighting = fit_weighting(encoder, list(self.fitted.chain.channels.values()), vectors)
            sharing = self._sharing(train)
            if separate:
                weighting = replace(weighting, shares=sharing.by_channel(weighting))
            if encoder.blend:
                weighting = replace(weighting, shares=sharing.blended(weighting))
            return None, parts.weighting_arrays(weighting)

        rows = self._labels_key if encoder.blend or separate else self._rows_key
        key = key_of(self.keys.vectors(raw=False), [*self.fitted.code_keys.values()], rows)
        with self.space.timed("weighting"):
            return parts.weighting_from(self.space.cache.remember("weighting", key, fit)[1])

    def _sharing(self, train: list[ImageFile]) -> Sharing:
        def rows(weighting: Weighting, count: int) -> Matrix:
            blocks = self.fitted.map_vectors("Choosing shares", weighting, train[:count])
            return stack(blocks, self._budget, self.space.cache.folder)

        labels, groups = self.labels[self.final], self.groups[self.final]
        return Sharing(self.fitted.chain, rows, labels, groups, self.config.seed, self.space.workers.threads)

    def _model(self, name: str, arrays: parts.Arrays) -> Model:
        weighting = None if self.config.classifiers[name].raw else self.weighting
        return Model(
            self.fitted.chain, weighting, parts.scorer_from(parts.under("scorer", arrays)), self.classes, name
        )

    def _test_keys(self, name: str, digests: dict[str, str]) -> ScoreKeys:
        vectors = self._vectors_key(self.config.classifiers[name].raw)
        kernel = {part: digest for part, digest in digests.items() if part not in _AFTER_THE_KERNEL}
        return ScoreKeys(key_of(vectors, digests), key_of(vectors, kernel))
