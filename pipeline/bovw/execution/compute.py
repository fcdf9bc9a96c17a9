"""The stages that `compute=` names: where the per-image work runs, and within what budget."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from bovw.constraints import Constrained, Within
from bovw.execution.workers import Workers, one_thread_each
from bovw.threads import core_count

MAX_WORKERS = 4096


@dataclass(frozen=True)
class Compute(Constrained):
    """Threads on this machine.

    `compute=local`, and the base of the others.
    """

    #: By default, one for each core.
    workers: Annotated[int | None, Within(1, MAX_WORKERS)] = None
    #: Decoded images are kept, and vectors go to disk, so as to stay under this.
    memory_gb: Annotated[float, Within(0, above=True)] = 3.0
    #: With more training images than this, the SVM and ridge leave the kernel matrix for a linear solver.
    gram_rows: Annotated[int, Within(2)] = 6000

    @property
    def memory(self) -> int:
        return int(self.memory_gb * 2**30)

    @contextmanager
    def start(self) -> Iterator[Workers]:
        threads = self.workers or core_count()
        with one_thread_each():
            yield Workers(threads, threads, lambda task: task, lambda path: None)


@dataclass(frozen=True)
class DaskCompute(Compute):
    """Per-image work on Dask workers: a new local cluster, or the one at compute.address."""

    #: A running scheduler. Without one, a cluster of `workers` processes starts on this machine.
    address: str | None = None

    @contextmanager
    def start(self) -> Iterator[Workers]:
        from bovw.execution.cluster import cluster_workers

        with one_thread_each(), cluster_workers(self.address, self.workers or core_count()) as workers:
            yield workers


COMPUTES: dict[str, type[Compute]] = {"local": Compute, "dask": DaskCompute}
