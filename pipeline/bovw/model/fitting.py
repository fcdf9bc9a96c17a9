"""The one route by which a chain is fitted: sample, vocabulary, weighting. The cache wraps each step."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bovw.data.splitting.stratified import numbered
from bovw.encoding.channel import AnyChannel, Described, WholeImageChannel, fit_channel
from bovw.encoding.weighting import Weighting, block_owners, fit_weighting
from bovw.execution.cache import Entry
from bovw.execution.graph import Keys, array_digests
from bovw.execution.pictures import ImageFile
from bovw.execution.workspace import BATCH, CachedTasks, Workspace
from bovw.learning.kernels.gram import gram
from bovw.learning.linalg.matrices import Matrix, matrix_of
from bovw.model.chain import Chain
from bovw.model.kernel_weights import KernelWeights, rows_to_blend
from bovw.model.parts import channel_arrays, channel_from
from bovw.model.recipe import Recipe
from bovw.model.tasks import Describe, DrawSample, Encode
from bovw.plugins.plugin import Plugin
from bovw.specs import Spec, values_of

Result = TypeVar("Result")

# Memory of this size is used again, where larger blocks would come fresh from the system each time.
_DENSE_VALUES_PER_BATCH = 4_000_000


class Labels(NamedTuple):
    """For each training image, as whole numbers: its class, and its group, which no fold divides."""

    classes: np.ndarray
    groups: np.ndarray


@dataclass(frozen=True)
class FittedChain:
    """A chain in a workspace, whose cache keeps each image's codes."""

    chain: Chain
    keys: Keys
    #: How each vocabulary's training went.
    facts: dict[str, Any]
    space: Workspace

    @cached_property
    def codes(self) -> CachedTasks:
        """Gives, for each image of a batch, the code of each describer."""
        recipe, tasks = self.chain.recipe, []
        for name, channel in self.chain.channels.items():
            describe = _describe(recipe, name, self.keys, self.space)
            tasks.append((self.keys.key("codes", describer=name), Encode(describe, channel)))
        return self.space.cached("codes", *tasks)

    def vectors(self, batch: list[ImageFile]) -> Matrix:
        """Return the raw vectors of a batch."""
        return self.chain.vectors(self.codes(batch))

    def encode(self, files: Sequence[ImageFile]) -> None:
        """Store the codes that the cache lacks. An image is decoded once for all the describers."""
        with self.space.timed("encode"):
            list(self.over_batches("Encoding", self.codes.fill, files))

    def block_kernels(
        self, weighting: Weighting, files: Sequence[ImageFile], name: str, wanted: list[int] | None = None
    ) -> np.ndarray:
        """Return the kernel matrix of each of a describer's blocks. Times their shares, they add up.

        They are made anew unless their codes had the `wanted` checksums, as lost ones may round otherwise.
        """
        space, encoding, channels = self.space, self.chain.recipe.encoding, self.chain.channels
        index = list(channels).index(name)
        own = weighting.of_blocks(np.flatnonzero(block_owners(list(channels.values())) == index))
        checksums: dict[str, int] = {}

        def vectors(batch: list[ImageFile]) -> Matrix:
            codes = self.codes.of_task(index, batch)
            checksums.update((file.digest, checksum(code)) for file, code in zip(batch, codes, strict=True))
            return own(matrix_of(map(channels[name].vector, codes), sparse=not encoding.signed))

        def compute() -> Entry:
            self.encode(files)
            rows = space.stack(space.over_batches("Blending", vectors, files))
            kernels = np.empty((len(own.shares), len(files), len(files)), np.float32)
            for kernel, (start, end) in zip(kernels, pairwise(own.edges.tolist()), strict=True):
                block = rows[:, start:end]
                kernel[:] = gram(block, block, encoding.block_kernel, workers=space.workers.threads)
            return [checksums[file.digest] for file in files], {"kernels": kernels}

        inputs = [file.digest for file in files], array_digests(values_of(own)), encoding.block_kernel
        entry = space.cache.get("gram", key := self.keys.key("blocks", inputs, describer=name))
        if entry is None or wanted not in (None, entry[0]):
            space.cache.put("gram", key, entry := compute())
        return entry[1]["kernels"]

    def blended_kernel(self, files: Sequence[ImageFile], kind: str, checksums: np.ndarray) -> np.ndarray:
        """Return the kernel matrix of as many of the first training images as blending has made it for.

        `checksums` are those of the codes that it must hold for, with a column for each describer.
        """
        recipe, weighting = self.chain.recipe, self.chain.weighting
        if not (weighting and recipe.is_blended and kind == recipe.encoding.block_kernel):
            return np.empty((0, 0), np.float32)
        files, shares = files[: rows_to_blend(recipe.block_count)], iter(weighting.shares.tolist())
        matrix = np.zeros((len(files), len(files)), np.float32)
        for name, wanted in zip(self.chain.channels, checksums[: len(files)].T.tolist(), strict=True):
            for kernel in self.block_kernels(weighting, files, name, wanted):
                matrix += next(shares) * kernel
        return matrix

    def over_batches(
        self,
        title: str,
        function: Callable[[list[ImageFile]], Result],
        files: Sequence[ImageFile],
        values: int = _DENSE_VALUES_PER_BATCH,
    ) -> Iterator[Result]:
        """Map over batches whose vectors, if dense, have at most so many `values`."""
        recipe, largest = self.chain.recipe, BATCH
        if recipe.encoding.signed:
            largest = min(BATCH, values // recipe.vector_length())
        return self.space.over_batches(title, function, files, largest)


def fit_chain(
    recipe: Recipe,
    files: Sequence[ImageFile],
    labels: Labels | None,
    seed: int,
    space: Workspace,
    weighted: bool = True,
) -> FittedChain:
    """Fit each describer's vocabulary and, if `weighted`, the weighting.

    `files` are sorted by digest, which is a random order that names and labels cannot change. Only the
    weights of channels and of `encoding.blend` depend on the `labels`.
    """
    keys, channels, facts = stage_keys(recipe, seed), dict[str, AnyChannel](), {}
    images = [file.digest for file in files]
    for name, describer in recipe.describers.items():
        if describer.extractor.whole_image:
            channels[name] = WholeImageChannel(describer.length)
            continue
        fit = partial(_fit_vocabulary, recipe, name, files, keys, space)
        with space.timed("vocabulary"):
            key = keys.key("vocabulary", images, describer=name)
            facts[name], arrays = space.cache.remember("vocabulary", key, fit)
        channels[name] = channel_from(arrays, recipe.encoding)
        keys = keys.after_fitting("vocabulary", array_digests(arrays), name)
    fitted = FittedChain(Chain(recipe, channels), keys, facts, space)
    if not weighted:
        return fitted

    if not (recipe.is_blended or recipe.bands.separate):
        labels = None
    with space.timed("weighting"):
        key = keys.key("weighting", images, labels and (labels.classes, numbered(labels.groups), seed))
        _, arrays = space.cache.remember("weighting", key, partial(_fit_weighting, fitted, files, labels))
    chain = replace(fitted.chain, weighting=Weighting(**arrays))
    return replace(fitted, chain=chain, keys=keys.after_fitting("weighting", array_digests(arrays)))


def checksum(code: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(code).data)


def stage_keys(recipe: Recipe, seed: int) -> Keys:
    """Return the keys of a recipe's stages, before any is fitted."""
    settings: Spec = recipe.plain() | {"dataset": values_of(recipe.sizes), "seed": seed}
    describers: dict[str, Spec] = {}
    for name, describer in recipe.describers.items():
        stages = *recipe.preprocess, describer.extractor
        plugins = [(stage.version(), stage.libraries()) for stage in stages if isinstance(stage, Plugin)]
        own: Spec = {"features": (settings["features"][describer.feature], describer.channels, plugins)}
        if describer.extractor.whole_image:
            own |= {"seed": None, "reduce": None, "vocabulary": None, "encoding": {}}
        else:
            own["vocabulary"] = settings["vocabulary"] | values_of(recipe.vocabulary_of(name))
        describers[name] = own
    return Keys(settings, describers)


def _fit_vocabulary(
    recipe: Recipe, name: str, files: Sequence[ImageFile], keys: Keys, space: Workspace
) -> Entry:
    vocabulary, seed, threads = recipe.vocabulary_of(name), keys.settings["seed"], space.workers.threads
    with space.timed("sample"):
        sample = _sample(recipe, name, files, keys, space)
    if dither := getattr(recipe.describers[name].extractor, "dither", 0):
        sample = sample.dithered(dither, 2 * vocabulary.words, seed)
    channel, facts = fit_channel(sample, recipe.reduce, vocabulary, recipe.encoding, seed, threads)
    return facts, channel_arrays(channel)


def _sample(recipe: Recipe, name: str, files: Sequence[ImageFile], keys: Keys, space: Workspace) -> Described:
    names, size = list(recipe.describers), recipe.vocabulary_of(name).sample_size
    siblings = [
        other
        for other in names[names.index(name) :]
        if not recipe.describers[other].extractor.whole_image
        and recipe.vocabulary_of(other).sample_size == size
    ]

    @cache
    def task(name: str, quota: int) -> tuple[str, DrawSample]:
        draw = DrawSample(_describe(recipe, name, keys, space), quota, keys.settings["seed"])
        return keys.key("sample", quota, describer=name), draw

    def draw(some: slice, quota: int) -> list[np.ndarray]:
        if len(siblings) > 1:  # An image is decoded once for all the vocabularies still to be fitted.
            together = space.cached("sample", *(task(sibling, quota) for sibling in siblings))
            list(space.over_batches("Sampling", together.fill, files[some]))
        batches = space.over_batches("Sampling", space.cached("sample", task(name, quota)), files[some])
        return [rows for batch in batches for (rows,) in batch]

    return Described.unpack(recipe.vocabulary_of(name).draw(len(files), draw))


def _describe(recipe: Recipe, name: str, keys: Keys, space: Workspace) -> Describe:
    describer, store = recipe.describers[name], None
    if describer.extractor.costly:
        store = space.cache.per_image("descriptors", keys.key("descriptors", describer=name))
    return Describe(space.pictures, describer, store)


def _fit_weighting(fitted: FittedChain, files: Sequence[ImageFile], labels: Labels | None) -> Entry:
    chain, seed, threads = fitted.chain, fitted.keys.settings["seed"], fitted.space.workers.threads
    vectors = fitted.over_batches("Counting words", fitted.vectors, files)
    weighting = fit_weighting(chain.recipe.encoding, list(chain.channels.values()), vectors)
    if labels is None:
        return None, values_of(weighting)
    some = slice(rows_to_blend(len(weighting.shares)))
    kernels = partial(fitted.block_kernels, weighting, files[some])
    choice = KernelWeights(chain, kernels, labels.classes[some], labels.groups[some], seed, threads)
    if chain.recipe.bands.separate:
        weighting = replace(weighting, shares=choice.by_channel(weighting))
    if chain.recipe.is_blended:
        weighting = replace(weighting, shares=choice.blended(weighting))
    return None, values_of(weighting)
