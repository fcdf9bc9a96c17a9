"""What a run needs of its workers, be they threads or a cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import cv2
from threadpoolctl import threadpool_limits

Task = Callable[[list[Any]], list[Any]]


class Workers(NamedTuple):
    #: Threads for what runs on this machine.
    threads: int
    #: How many batches of images to keep under way.
    slots: int
    #: Makes a task run where the workers are. Its state is sent once, however many batches follow.
    share: Callable[[Task], Task]
    #: Fails unless the workers can read this file.
    check_access: Callable[[Path], None]


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Our workers are the only parallelism. That keeps one thread budget, and BLAS's sums in one order."""
    before = cv2.getNumThreads()
    try:
        with keep_to_one_thread():
            yield
    finally:
        cv2.setNumThreads(before)


def keep_to_one_thread() -> threadpool_limits:
    import_module("scipy.linalg")  # It brings a BLAS of its own, and only a loaded one can be limited.
    cv2.setNumThreads(1)
    return threadpool_limits(1)
