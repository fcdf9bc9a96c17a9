"""Timing two things fairly, and the row that reports it."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Comparison:
    task: str
    ours_seconds: float
    peer_name: str = ""
    peer_seconds: float | None = None
    note: str = ""

    def row(self) -> str:
        peer, ratio = "", ""
        if self.peer_seconds is not None:
            peer = f"{self.peer_name} {duration(self.peer_seconds)}"
            ratio = f"{self.peer_seconds / self.ours_seconds:.1f}×"
        return f"| {self.task} | {duration(self.ours_seconds)} | {peer} | {ratio} | {self.note} |"


HEADER = "| Task | bovw | Peer | Speed-up | Notes |\n|---|---|---|---|---|"


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}" if seconds < 999 else f"{seconds:.0f} s"
    return f"{seconds * 1e6:.3g} µs"


def fastest(*functions: Callable[[], object], rounds: int = 7, patience: float = 3.0) -> list[float]:
    """Return each function's best wall time. They take turns, so that a noisy moment hits all alike.

    There are at least two rounds, since the first may compile, and no more once `patience` seconds are up.
    """
    best = [float("inf")] * len(functions)
    began = time.perf_counter()
    for done in range(rounds):
        if done >= 2 and time.perf_counter() - began > patience:
            break
        for index, function in enumerate(functions):
            start = time.perf_counter()
            function()
            best[index] = min(best[index], time.perf_counter() - start)
    return best
