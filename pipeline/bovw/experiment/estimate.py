"""A dry run: the time, memory and disk that runs would take from an empty cache, judged by a few images."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bovw.config.settings import Config, Dataset
from bovw.data.layout import Listing, counted
from bovw.data.splitting.protocol import Protocol
from bovw.errors import InputError
from bovw.execution.cache import Cache, CacheSettings
from bovw.execution.compute import Compute
from bovw.execution.pictures import ImageFile, Pictures
from bovw.execution.workspace import MEMORY_SHARE, Workspace
from bovw.experiment.auditing import list_dataset
from bovw.experiment.costs import Costs, Counts, timed_over
from bovw.experiment.feasibility import check_feasible, memory_needs
from bovw.experiment.likeness import Inspect
from bovw.imaging.reading.decoding import UnreadableImage, decode
from bovw.model.bands import Bands, common_alpha
from bovw.model.fitting import stage_keys
from bovw.model.kernel_weights import rows_to_blend

_IMAGES = 16
_GB = 2**30
# Python and the libraries.
_BASE_BYTES, _START_SECONDS = 0.25 * _GB, 1.0
# The search among the sketches takes about as long as making them.
_SEARCH_SHARE = 0.6
_AUDIT_BYTES = {False: 400, True: 9000}


class Estimate(NamedTuple):
    seconds: float
    memory: float
    disk: float

    def __str__(self) -> str:
        memory, disk = (f"{_rounded(size / _GB)} GB" for size in (self.memory, self.disk))
        return f"about {duration(self.seconds)}, {memory} of memory and {disk} of disk"


def duration(seconds: float) -> str:
    if seconds > 7200:
        return f"{_rounded(seconds / 3600)} h"
    return f"{_rounded(seconds / 60)} min" if seconds > 180 else f"{_rounded(seconds)} s"


def _rounded(amount: float) -> str:
    return f"{float(f'{amount:.2g}'):g}"


class Survey:
    """A data set as its listing and a few of its images show it."""

    def __init__(self, config: Config, listing: Listing, space: Workspace) -> None:
        self.listing, self._space, pixels = listing, space, config.recipe.sizes.pixels
        pictures = {}
        for row in np.random.default_rng(0).permutation(len(listing.items))[: 8 * _IMAGES].tolist():
            with suppress(UnreadableImage):
                pictures[listing.items[row].path] = decode(listing.items[row].path, pixels=pixels)
            if len(pictures) == _IMAGES:
                break
        if not pictures:
            raise InputError(f"None of the images tried in {listing.root} can be read. bovw audit says why.")
        self._bands = bands = Bands.commonest(map(Bands.of, pictures.values()))
        self._paths = [path for path, picture in pictures.items() if bands.takes(Bands.of(picture))]
        self._pictures = [pictures[path] for path in self._paths]
        self.sizes = np.array([(picture.width, picture.height) for picture in self._pictures])
        self.has_colour = any(picture.has_colour for picture in pictures.values())
        self.costs = Costs(self._paths, space.workers.threads, space.cache.folder)
        self._sketching = config.evaluation.duplicates == "related"
        inspect = Inspect(Pictures(), pixels, self._sketching)
        seconds, _ = timed_over(
            lambda path: inspect([ImageFile(path, space.pictures.digest(path))]), self._paths
        )
        self.audit_seconds = (
            len(listing.items) * seconds * (1.1 + _SEARCH_SHARE * self._sketching) / self.costs.speedup
        )

    def adapted(self, config: Config) -> Config:
        extents, coloured = (own.extent for own in self._pictures), [own.has_colour for own in self._pictures]
        alpha = common_alpha([own.alpha for own in self._pictures])
        return replace(config, recipe=config.recipe.adapted(self._bands, alpha, extents, coloured))

    def counts(self, protocol: Protocol) -> tuple[Counts, int]:
        """Return about how many images a split has, and the number of splits."""
        items = self.listing.items
        parts, classes = Counter(item.part for item in items), len({item.label for item in items})
        given = bool(parts["train"] and (parts["test"] or parts["val"]) and not protocol.pool)
        held = (parts["test"] or parts["val"]) if given else 0
        images, splits = len(items) - held, protocol.repeats
        if protocol.kind == "none":
            return Counts(len(items), 0, classes), 1
        if given and protocol.kind in ("auto", "given"):
            return Counts(images, held, classes), 1
        if protocol.kind == "per_class":
            train = min(protocol.train_per_class * classes, images)
            test = min(held or images - train, (protocol.max_test_per_class or images) * classes)
            return Counts(train, test, classes), splits
        if protocol.kind == "kfold":
            test, splits = images // protocol.folds, splits * protocol.folds
        else:
            test = round(images * protocol.test_fraction)
        return Counts(images - test, test, classes), splits + given

    def stages(self, config: Config) -> dict[tuple[str, str], Estimate]:
        """Return each stage's estimate under its key, which runs have in common if they share that stage."""
        config, (counts, splits) = self.adapted(config), self.counts(config.evaluation)
        disk = Cache(next(filter(Path.exists, (config.cache.folder, *config.cache.folder.parents))))
        space = replace(self._space, cache=disk)
        check_feasible(config, counts.classes, counts.train, counts.test, self.sizes, space)
        plain, memory = config.plain(), self._memory(config, counts)
        keys = stage_keys(config.recipe, config.seed).for_classifier(plain["classifiers"])
        audited = len(self.listing.items) * _AUDIT_BYTES[self._sketching]
        writing = self.costs.writing(config, counts), memory, self.costs.model_bytes(config, counts)
        found = {
            ("audit", keys.planned("audit", plain)): Estimate(self.audit_seconds, memory, audited),
            ("writing", ""): Estimate(*writing),
            ("spilled", ""): Estimate(0, memory, self.costs.spilled_bytes(config, counts)),
        }
        for stage, name, seconds, size in self._each_split(config, counts):
            found[stage, keys.planned(stage, plain, name)] = Estimate(splits * seconds, memory, splits * size)
        return found

    def _each_split(self, config: Config, counts: Counts) -> Iterator[tuple[str, str | None, float, float]]:
        """Yield the stages, each with any describer, its seconds, and its bytes in the cache."""
        recipe, costs, images = config.recipe, self.costs, counts.train + counts.test
        rows = min(counts.train, rows_to_blend(recipe.block_count))
        # The audit leaves some pictures decoded, at the default size.
        held = config.compute.memory * MEMORY_SHARE / costs.picture_bytes(recipe)
        decoded = max(0, images - held) if recipe.sizes.max_size == Dataset.max_size else images
        yield "codes", None, decoded * costs.decoding(recipe), 0
        for name, describer in recipe.describers.items():
            sample = 0 if describer.extractor.whole_image else recipe.vocabulary_of(name).sample_size
            yield (
                "vocabulary",
                name,
                costs.vocabulary(recipe, name, counts.train),
                4 * sample * describer.length,
            )
            yield (
                "codes",
                name,
                images * costs.encoding(recipe, name),
                images * costs.code_bytes(recipe, name),
            )
            if recipe.is_blended:
                size = 4 * len(recipe.encoding.layout) * rows**2
                yield "blocks", name, costs.block_kernels(recipe, name, rows), size
        if recipe.is_blended:
            yield "weighting", None, costs.blending(recipe, rows, counts.classes), 0
        if seconds := costs.gram(config, counts):
            yield "gram", None, seconds, 4 * counts.train**2
        models = costs.model_bytes(config, counts) * (1 + 0.3 * len(config.classifiers))
        yield "classifier", None, costs.classifiers(config, counts), models

    def _memory(self, config: Config, counts: Counts) -> float:
        recipe, share = config.recipe, config.compute.memory * MEMORY_SHARE
        pictures = min(len(self.listing.items) * self.costs.picture_bytes(recipe), share)
        vectors = min(8 * counts.train * self.costs.values(recipe), share)
        needs = memory_needs(config, recipe.vector_length(), counts.classes, counts.train)
        return _BASE_BYTES + pictures + vectors + max(need for _, need, _ in needs)


def total(runs: Sequence[dict[tuple[str, str], Estimate]]) -> Estimate:
    """Of runs that follow one another. A stage that several have is paid for once."""
    stages: dict[tuple[str, str], Estimate] = {}
    for run in runs:
        for key, own in run.items():
            stages[key] = Estimate(*map(max, own, stages.get(key, own)))
    seconds, memory, disk = zip(*stages.values(), strict=True)
    return Estimate(_START_SECONDS + sum(seconds), max(memory), sum(disk))


def dry_run(configs: Sequence[Config], repeats: float = 1.0) -> str:
    """Say what these runs would take, or why that cannot be told. `repeats` multiplies the trials."""
    first, surveys, runs = configs[0], dict[str, Survey](), []
    with Workspace.open(CacheSettings(), Compute(first.compute.workers), temporary=True) as space:
        try:
            for config in configs:
                dataset = config.dataset
                source = repr((dataset.path, dataset.name, dataset.layout, dataset.pixels))
                if source not in surveys:
                    surveys[source] = Survey(config, listing_at_hand(config, space), space)
                runs.append(surveys[source].stages(config))
        except InputError as error:
            return f"No estimate: {error}"
    estimate = total(runs)
    estimate = estimate._replace(seconds=estimate.seconds * repeats, disk=estimate.disk * repeats)
    images = counted(sum(len(survey.listing.items) for survey in surveys.values()), "image")
    workers = counted(space.workers.threads, "worker")
    return f"Estimate for {images} on {workers}, from an empty cache: {estimate}."


def listing_at_hand(config: Config, space: Workspace) -> Listing:
    """List the images, but download nothing."""
    dataset = config.dataset
    if dataset.path is None and dataset.name != "demo" and not dataset.archive:
        if not (config.cache.folder / "datasets" / str(dataset.name)).exists():
            raise InputError(f"{dataset.name} is not downloaded yet.")
        return list_dataset(dataset, replace(space, cache=Cache(config.cache.folder)))
    return list_dataset(dataset, space)
