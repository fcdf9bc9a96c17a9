"""The work that is done for each image. The same objects run in local threads and on a cluster's workers.

They yield one image's result at a time: a batch of dense descriptors would fill the CPU's cache.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Any

import numpy as np

from bovw.encoding.channel import AnyChannel, Described
from bovw.execution.cache import ImageStore
from bovw.execution.pictures import ImageFile, Pictures
from bovw.model.describer import Describer


@dataclass(frozen=True)
class Describe:
    pictures: Pictures
    describer: Describer
    #: Where costly descriptors are kept. It stays behind when a task is sent to a cluster.
    store: ImageStore | None

    def __call__(self, files: Sequence[ImageFile]) -> Iterator[Described]:
        if self.store is None:
            yield from map(self._describe, files)
            return
        known, fresh = self.store.get([file.digest for file in files]), {}
        for file in files:
            if file.digest not in known:
                known[file.digest] = fresh[file.digest] = self._describe(file).packed()
            yield Described.unpack(known[file.digest])
        self.store.put(fresh)

    def _describe(self, file: ImageFile) -> Described:
        sizes = self.describer.sizes
        return self.describer(self.pictures(file, sizes.max_size, sizes.pixels))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Describe, (self.pictures, self.describer, None)


@dataclass(frozen=True)
class DrawSample:
    """Gives up to `quota` of an image's descriptors, drawn by the seed and the image's content alone."""

    describe: Describe
    quota: int
    seed: int

    def __call__(self, files: list[ImageFile]) -> Iterator[np.ndarray]:
        return starmap(self._draw, zip(self.describe(files), files, strict=True))

    def _draw(self, described: Described, file: ImageFile) -> np.ndarray:
        return described.sample(self.quota, [self.seed, int(file.digest, 16)])


@dataclass(frozen=True)
class Encode:
    describe: Describe
    channel: AnyChannel

    def __call__(self, files: list[ImageFile]) -> Iterator[np.ndarray]:
        return map(self.channel.code, self.describe(files))
