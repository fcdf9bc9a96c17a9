"""Fitting the chain to training images, and streaming any images through it. Labels play no part here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeVar

import numpy as np

from bovw.encoding.channel import AnyChannel, Described, WholeImageChannel, fit_channel
from bovw.execution.cache import Entry, key_of
from bovw.execution.keys import Keys, array_digests
from bovw.execution.workspace import BATCH, CachedTask, JointTasks, Workspace
from bovw.experiment.tasks import Describe, DrawSample, Encode, ImageFile
from bovw.learning.linalg.matrices import Matrix
from bovw.model.chain import Chain
from bovw.model.parts import channel_arrays, channel_from

Result = TypeVar("Result")
#: For each image, the code of each describer.
Codes = list[tuple[np.ndarray, ...]]

# Memory of this size is used again, where larger blocks would come fresh from the system each time.
_DENSE_VALUES_PER_BATCH = 4_000_000


@dataclass(frozen=True)
class FittedChain:
    chain: Chain
    keys: Keys
    #: Each describer's codes, with the projection and the vocabulary that this chain holds.
    code_keys: dict[str, str]
    #: How each vocabulary's training went.
    facts: dict[str, Any]
    space: Workspace

    def map_vectors(
        self, title: str, function: Callable[[Matrix], Result], files: Sequence[ImageFile]
    ) -> Iterator[Result]:
        """Apply a function to the raw vectors of each batch, in the worker that made them."""
        return self.map_codes(title, lambda codes: function(self.chain.vectors(codes)), files)

    def map_codes(
        self, title: str, function: Callable[[Codes], Result], files: Sequence[ImageFile]
    ) -> Iterator[Result]:
        tasks, recipe = self._encoders, self.chain.recipe
        all_channels = JointTasks(tasks)

        def work(batch: list[ImageFile]) -> Result:
            if recipe.bands.separate:
                all_channels(batch)
            return function(list(zip(*(task(batch) for task in tasks), strict=True)))

        return self.space.over_batches(
            title, work, files, batch_size(recipe.encoding.signed, recipe.vector_length())
        )

    @cached_property
    def _encoders(self) -> list[CachedTask]:
        return [
            self.space.cached(
                "codes", self.code_keys[name], Encode(_describe(self.keys, name, self.space), channel)
            )
            for name, channel in self.chain.channels.items()
        ]


def batch_size(dense: bool, vector_length: int) -> int:
    return max(1, min(BATCH // 2, _DENSE_VALUES_PER_BATCH // vector_length)) if dense else BATCH


def fit_chain(keys: Keys, files: Sequence[ImageFile], space: Workspace) -> FittedChain:
    """`files` are sorted by digest, so that names and labels cannot change the vocabulary."""
    recipe, training_key = keys.recipe, key_of([file.digest for file in files])
    channels: dict[str, AnyChannel] = {}
    facts, code_keys = {}, {}
    for name, describer in recipe.describers.items():
        if describer.extractor.whole_image:
            channels[name] = WholeImageChannel(describer.length)
            code_keys[name] = keys.codes(name)
            continue

        def fit(name: str = name) -> Entry:
            with space.timed("sample"):
                sample = _sample(keys, name, files, space)
            channel, facts = fit_channel(
                sample,
                recipe.reduce,
                recipe.vocabulary_of(name),
                recipe.encoding,
                keys.seed,
                space.workers.threads,
            )
            return facts, channel_arrays(channel)

        with space.timed("vocabulary"):
            facts[name], arrays = space.cache.remember(
                "vocabulary", key_of(keys.vocabulary(name), training_key), fit
            )
        channels[name] = channel_from(arrays, recipe.encoding)
        code_keys[name] = key_of(keys.codes(name), array_digests(arrays))
    return FittedChain(Chain(recipe, channels), keys, code_keys, facts, space)


def _sample(keys: Keys, name: str, files: Sequence[ImageFile], space: Workspace) -> Described:
    """An order by digest is a random one."""
    describers = keys.recipe.describers
    siblings = [other for other, own in describers.items() if own.feature == describers[name].feature]

    @cache
    def task(name: str, quota: int) -> CachedTask:
        draw = DrawSample(_describe(keys, name, space), quota, keys.seed)
        return space.cached("sample", key_of(keys.sample(name), quota), draw)

    def sample(some: slice, quota: int) -> list[np.ndarray]:
        if len(siblings) > 1:
            all_channels = JointTasks([task(sibling, quota) for sibling in siblings])
            list(space.over_batches("Sampling", all_channels, files[some]))
        batches = space.over_batches("Sampling", task(name, quota), files[some])
        return [rows for batch in batches for rows in batch]

    return Described.unpack(keys.recipe.vocabulary_of(name).draw(len(files), sample))


def _describe(keys: Keys, name: str, space: Workspace) -> Describe:
    describer = keys.recipe.describers[name]
    store = (
        space.cache.per_image("descriptors", keys.descriptors(name)) if describer.extractor.costly else None
    )
    return Describe(space.pictures, describer, store)
