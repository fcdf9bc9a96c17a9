"""Timing whole processes, from start to exit, with their peak memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from benchmarks.timing import Comparison

CHECKOUT = Path(__file__).parents[1]
#: Peers and papers do not look for related pictures, so runs that stand beside them do not either.
EXACT = "evaluation.duplicates=exact"
DATA_SETS = "grocery", "aerial", "scene15", "caltech101"
_GB = 2**30


@dataclass(frozen=True)
class Finished:
    seconds: float
    #: The peak over the process and its children, less files mapped from disk.
    gigabytes: float
    #: The peak of the largest process, with those files.
    resident_gigabytes: float
    output: str


def timed(*arguments: object, **variables: str) -> Finished:
    """Run Python with these arguments."""
    with tempfile.TemporaryFile("w+") as output:
        start, peak, polls = time.perf_counter(), 0, 0
        command = [sys.executable, *map(str, arguments)]
        process = psutil.Popen(
            command, stdout=output, stderr=subprocess.STDOUT, env=os.environ | variables, cwd=CHECKOUT
        )
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            time.sleep(0.01)
            if (polls := polls + 1) % 20 == 0:
                with suppress(psutil.Error):
                    family = [member.memory_info() for member in (process, *process.children(recursive=True))]
                    peak = max(peak, sum(memory.rss - memory.shared for memory in family))
        seconds = time.perf_counter() - start
        output.seek(0)
        if ended[1]:
            raise SystemExit(f"{' '.join(command)} failed:\n{output.read()}")
        return Finished(seconds, peak / _GB, ended[2].ru_maxrss * 1024 / _GB, output.read())


def bovw(*arguments: object, **variables: str) -> Finished:
    return timed("-m", "bovw", *arguments, **variables)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="bovw-benchmark-") as folder:
        yield Path(folder)


def run_in(folder: Path, *settings: str, command: str = "run", name: str = "run") -> Finished:
    """Run with the cache of this scratch folder."""
    return bovw(command, *settings, f"cache.dir={folder / 'cache'}", f"output={folder / name}")


def fresh_run(*settings: str) -> tuple[Finished, dict[str, Any]]:
    """Run with the kernels compiled and nothing else cached, and return the result too."""
    compile_kernels(*(setting for setting in settings if not setting.startswith("dataset")))
    with scratch() as folder:
        return run_in(folder, *settings), json.loads((folder / "run/result.json").read_text(encoding="utf-8"))


@cache
def compile_kernels(*settings: str) -> None:
    with scratch() as folder:
        run_in(folder, *settings, "evaluation=per_class", "evaluation.max_test_per_class=5")


@cache
def peer(name: str, data: Path) -> tuple[Finished, float]:
    finished = timed("-m", "benchmarks.peers", name, data)
    return finished, float(finished.output.split()[-1])


def beside(
    task: str, settings: list[str], peer_name: str = "", rival: tuple[float, float] | None = None
) -> Comparison:
    """`rival` is the peer's time and balanced accuracy."""
    compile_kernels(*settings, "evaluation.train_per_class=5")  # The demo is grey, and would leave some out.
    finished, result = fresh_run(EXACT, *settings)
    scores = [
        f"{name} {figures['mean_class_accuracy']:.1%}" for name, figures in result["classifiers"].items()
    ]
    note = ", ".join(scores + ([f"peer {rival[1]:.1%}"] if rival else []))
    return Comparison(
        task, finished.seconds, peer_name, rival and rival[0], f"{note}; {finished.resident_gigabytes:.1f} GB"
    )
