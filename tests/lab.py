"""A data set, a cache and a working folder of one test's own, and the commands that use them."""

import csv
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pytest

import bovw
from bovw.cli.main import main
from synthetic import class_folders

_PATIENCE_SECONDS = 600


class Lab:
    def __init__(self, folder: Path) -> None:
        self.folder, self.cache = folder, folder / "cache"
        self.data = class_folders(folder / "data", split=True)
        self.settings = [
            *(f"dataset.path={self.data}", f"cache.dir={self.cache}", "report=false"),
            *("vocabulary.size=12", "vocabulary.samples=1000", "reduce.size=8", "compute.workers=1"),
        ]

    def run(self, *overrides: str) -> Any:
        return bovw.run(overrides=[*self.settings, *overrides])

    def command(self, name: str, *words: str) -> int:
        return main([name, *self.settings, *words])

    def start(self, name: str, *words: str, prelude: str = "", **options: Any) -> Any:
        """The command in a process of its own, after the code in `prelude`."""
        code = f"{prelude}\nimport sys\nfrom bovw.cli.main import main\nsys.exit(main())"
        return process("-c", code, name, *self.settings, *words, **options)

    def cached(self, stage: str = "") -> set[Path]:
        return set((self.cache / "stages" / stage).rglob("[0-9a-f]*.npz"))


@pytest.fixture
def lab(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Lab:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    # Drawing is tested with the report, and would take most of the time here.
    monkeypatch.setattr("bovw.experiment.writing.write_pictures", lambda folder, result: None)
    return Lab(tmp_path)


@contextmanager
def process(*arguments: str, **options: Any) -> Iterator[subprocess.Popen]:
    """Python with these arguments. It ends with the block, and so do its children."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *arguments], **pipes | options) as child:
        try:
            yield child
        finally:
            if child.poll() is None:
                for member in (*psutil.Process(child.pid).children(recursive=True), child):
                    member.kill()


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def outcome(folder: Path) -> dict[str, Any]:
    """All of a run that must never vary: its predictions and figures. Confidences may differ in rounding."""
    figures = json.loads((folder / "result.json").read_text(encoding="utf-8"))["classifiers"]
    tables = {name: rows(folder / name) for name in ("predictions.csv", "validation.csv")}
    return tables | {
        name: own | dict.fromkeys(("seconds", "calibration_error", "mistakes"))
        for name, own in figures.items()
    }


def model_arrays(folder: Path) -> dict[str, bytes]:
    with np.load(folder / "model.npz") as arrays:
        return {name: arrays[name].tobytes() for name in arrays.files}
