"""A clock for work that must end on time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class Clock(event.Listener):
    """Seconds of work. It stands still while kernels compile, which happens only on first use."""

    def __init__(self, spent: float = 0.0) -> None:
        self._start, self._depth, self._stopped = time.perf_counter() - spent, 0, 0.0
        self.compiling = 0.0

    def __call__(self) -> float:
        return (self._stopped if self._depth else time.perf_counter()) - self._start - self.compiling

    @classmethod
    @contextmanager
    def running(cls, spent: float = 0.0) -> Iterator["Clock"]:
        with event.install_listener("numba:compile", cls(spent)) as clock:
            yield clock

    # Numba calls these under its compiler's lock.
    def on_start(self, _: event.Event) -> None:
        if not self._depth:
            self._stopped = time.perf_counter()
        self._depth += 1

    def on_end(self, _: event.Event) -> None:
        if self._depth == 1:
            self.compiling += time.perf_counter() - self._stopped
        self._depth = max(self._depth - 1, 0)
