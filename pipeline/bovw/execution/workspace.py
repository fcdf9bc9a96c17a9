"""What the stages of a run share: the cache, the workers, decoded pictures, progress bars and the clock."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from bovw.execution.cache import Cache, CacheSettings, ImageStore
from bovw.execution.compute import Compute
from bovw.execution.pictures import ImageFile, Pictures
from bovw.execution.workers import Workers
from bovw.learning.linalg.matrices import Matrix
from bovw.learning.linalg.stacking import stack
from bovw.plugins.versions import plugins_held
from bovw.threads import blocks, in_threads

Result = TypeVar("Result")
#: Gives a result for each image of a batch.
ImageTask = Callable[[list[ImageFile]], Iterable[Any]]

#: The share of the memory budget that each of decoded pictures, raw vectors and one matrix may take.
MEMORY_SHARE = 1 / 8
BATCH = 64


class OutOfTime(Exception):
    pass


@dataclass
class Workspace:
    cache: Cache
    workers: Workers
    pictures: Pictures
    #: The bytes that raw vectors or one matrix may take in memory.
    budget: int = 0
    #: The most images in a batch.
    batch: int = BATCH
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    _start: float = field(default_factory=time.perf_counter)
    _inner_seconds: float = 0.0
    #: Shared with the copies that take fewer images at once.
    _alarms: list[Callable[[], bool]] = field(default_factory=list)

    @classmethod
    @contextmanager
    def open(cls, cache: CacheSettings, compute: Compute, temporary: bool = False) -> Iterator["Workspace"]:
        """With `temporary`, the default cache gives way to one that is removed afterwards."""
        budget = int(compute.memory * MEMORY_SHARE)
        with plugins_held(), cache.open(temporary) as opened, compute.start() as workers:
            yield cls(opened, workers, Pictures(budget), budget)

    def restart_clock(self) -> None:
        self.seconds.clear()
        self._start = time.perf_counter()

    def elapsed(self) -> dict[str, float]:
        """The seconds of each timer, and their `total` with all that lay between."""
        return dict(self.seconds) | {"total": time.perf_counter() - self._start}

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

    @contextmanager
    def stopping(self, is_late: Callable[[], bool]) -> Iterator[None]:
        """Within the block, raise `OutOfTime` after any batch of images once it is late."""
        self._alarms.append(is_late)
        try:
            yield
        finally:
            self._alarms.pop()

    def over_batches(
        self, title: str, function: Callable[[list[Any]], Result], items: Sequence[Any], largest: int = BATCH
    ) -> Iterator[Result]:
        """Map over batches in order on all workers, with a progress bar if it takes long on a terminal."""
        batches = blocks(len(items), max(1, min(largest, self.batch, len(items) // (4 * self.workers.slots))))
        results = in_threads(lambda batch: function(list(items[batch])), batches, self.workers.slots)
        with tqdm(desc=title, total=len(items), unit=" images", disable=None, leave=False, delay=0.5) as bar:
            for batch, result in zip(batches, results, strict=True):
                if any(is_late() for is_late in self._alarms):
                    raise OutOfTime
                bar.update(batch.stop - batch.start)
                yield result

    def stack(self, blocks: Iterable[Matrix]) -> Matrix:
        """Join blocks of rows into one matrix, which is mapped from disk if it exceeds the budget."""
        return stack(blocks, self.budget, self.cache.folder)

    def cached(self, stage: str, *tasks: tuple[str, ImageTask]) -> "CachedTasks":
        """Wrap tasks, each given with its key, in the cache."""
        stores = [self.cache.per_image(stage, key) for key, _ in tasks]
        return CachedTasks(stores, [task for _, task in tasks], self.workers)


class CachedTasks:
    """Gives several tasks' results for each image of a batch, and runs only for what is not stored yet."""

    def __init__(self, stores: list[ImageStore], tasks: list[ImageTask], workers: Workers) -> None:
        self.stores, self._lock = stores, threading.Lock()
        self._shared = cache(lambda some: workers.share(partial(_together, [tasks[at] for at in some])))

    def __call__(self, files: list[ImageFile]) -> list[tuple[Any, ...]]:
        by_digest = {file.digest: file for file in files}
        known = [store.get(list(by_digest)) for store in self.stores]
        if lacking := tuple(at for at, found in enumerate(known) if len(found) < len(by_digest)):
            missing = [digest for digest in by_digest if any(digest not in found for found in known)]
            with self._lock:  # Numba's functions cannot be pickled by two threads at once.
                shared = self._shared(lacking)
            results = shared([by_digest[digest] for digest in missing])
            for at, column in zip(lacking, zip(*results, strict=True), strict=True):
                fresh = {
                    own: result for own, result in zip(missing, column, strict=True) if own not in known[at]
                }
                # Anything else is the reason for a failure, which may pass.
                self.stores[at].put(
                    {own: rows for own, rows in fresh.items() if isinstance(rows, np.ndarray)}
                )
                known[at] |= fresh
        return [tuple(found[file.digest] for found in known) for file in files]

    def of_task(self, index: int, files: list[ImageFile]) -> list[Any]:
        """Return one task's results. The others' are not read, unless something has been lost."""
        found = self.stores[index].get([file.digest for file in files])
        if all(file.digest in found for file in files):
            return [found[file.digest] for file in files]
        return [results[index] for results in self(files)]

    def fill(self, files: list[ImageFile]) -> None:
        """Store what is missing, and read nothing else."""
        self([file for file in files if any(file.digest not in store for store in self.stores)])


def _together(tasks: list[ImageTask], files: list[ImageFile]) -> list[tuple[Any, ...]]:
    """Each image goes through all the tasks before the next is decoded."""
    return list(zip(*(task(files) for task in tasks), strict=True))
