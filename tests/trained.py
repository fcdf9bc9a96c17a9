"""Small real runs, for the tests of models, reports and the commands that use them."""

import csv
from pathlib import Path

from bovw.cli.main import main
from bovw.config.settings import Config
from bovw.experiment.run import run_config


def small_run(folder: Path, data: Path, publish: bool = True, **settings) -> Path:
    """Run into `folder`, with a cache beside it, few words and no page unless `settings` say otherwise."""
    plain = {
        "dataset": {"path": str(data), "min_size": 64},
        "features": {"dense_sift": {"step": 8, "bin_size": 4, "scales": [1], "mirror": False}},
        "reduce": {"size": 8},
        "vocabulary": {"size": 8},
        "compute": {"workers": 1},
        "cache": {"dir": str(folder.parent / "cache")},
        "output": str(folder),
        "report": False,
    }
    return run_config(Config.of(plain | settings), publish=publish).folder


def command(*arguments) -> int:
    return main(list(map(str, arguments)))


def csv_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
