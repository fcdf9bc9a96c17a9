"""What the stages of a run share: the cache, the workers, decoded pictures, progress bars and the clock."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from bovw.execution.cache import Cache, CacheSettings, ImageStore
from bovw.execution.compute import Compute, Task, Workers
from bovw.experiment.tasks import ImageFile, Pictures, Together
from bovw.plugins.versions import plugins_held
from bovw.threads import blocks, in_threads

Result = TypeVar("Result")

#: The share of the memory budget that each of decoded pictures, raw vectors and one matrix may take.
MEMORY_SHARE = 1 / 8
BATCH = 64


@dataclass
class Workspace:
    cache: Cache
    workers: Workers
    pictures: Pictures
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    #: The most images in a batch.
    batch: int = BATCH
    _inner_seconds: float = 0.0

    @classmethod
    @contextmanager
    def open(cls, cache: CacheSettings, compute: Compute) -> Iterator["Workspace"]:
        with plugins_held(), cache.open() as opened, compute.start() as workers:
            yield cls(opened, workers, Pictures(int(compute.memory * MEMORY_SHARE)))

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        """Add a block's time to a stage, less that of the stages that are timed within it."""
        outer, self._inner_seconds, start = self._inner_seconds, 0.0, time.perf_counter()
        try:
            yield
        finally:
            elapsed = time.perf_counter() - start
            self.seconds[stage] += elapsed - self._inner_seconds
            self._inner_seconds = outer + elapsed

    def over_batches(
        self, title: str, function: Callable[[list[Any]], Result], items: Sequence[Any], largest: int = BATCH
    ) -> Iterator[Result]:
        """Map over batches in order on all workers, with a progress bar if it takes long on a terminal."""
        batches = blocks(len(items), max(1, min(largest, self.batch, len(items) // (4 * self.workers.slots))))
        results = in_threads(lambda batch: function(list(items[batch])), batches, self.workers.slots)
        with tqdm(desc=title, total=len(items), unit=" images", disable=None, leave=False, delay=0.5) as bar:
            for batch, result in zip(batches, results, strict=True):
                bar.update(batch.stop - batch.start)
                yield result

    def cached(self, stage: str, key: str, task: Task) -> "CachedTask":
        return CachedTask(self.cache.per_image(stage, key), task, self.workers)


@dataclass(frozen=True)
class CachedTask:
    """Runs a task only for the images of a batch whose result is not stored yet."""

    store: ImageStore
    task: Task
    workers: Workers

    @cached_property
    def _shared(self) -> Task:
        return self.workers.share(self.task)

    def __call__(self, files: list[ImageFile]) -> list[Any]:
        known = self.store.get([file.digest for file in files])
        if missing := {file.digest: file for file in files if file.digest not in known}:
            fresh = dict(zip(missing, self._shared(list(missing.values())), strict=True))
            self.store.put(
                {digest: result for digest, result in fresh.items() if isinstance(result, np.ndarray)}
            )
            known |= fresh
        return [known[file.digest] for file in files]


@dataclass(frozen=True)
class JointTasks:
    """Fills the stores of one task for each channel, and decodes each image once for them all."""

    members: Sequence[CachedTask]

    @cached_property
    def _shared(self) -> Task:
        return self.members[0].workers.share(Together(tuple(member.task for member in self.members)))

    def __call__(self, files: list[ImageFile]) -> None:
        missing = [file for file in files if any(file.digest not in own.store for own in self.members)]
        if missing:
            for member, results in zip(self.members, zip(*self._shared(missing), strict=True), strict=True):
                fresh = zip((file.digest for file in missing), results, strict=True)
                member.store.put({digest: result for digest, result in fresh if digest not in member.store})
