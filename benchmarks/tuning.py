"""`bovw tune` on four data sets, from an empty cache. TUNE_SECONDS, such as `30,120`, chooses the times."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import DATA_SETS, EXACT, run_in, scratch
from benchmarks.timing import Comparison


def measure(data: Path) -> Iterator[Comparison]:
    with scratch() as folder:  # So that the kernels are compiled.
        run_in(folder, f"dataset.path={data / 'aerial'}", "time=15", command="tune")
    for seconds in os.environ.get("TUNE_SECONDS", "30,120,600").split(","):
        for name in filter(lambda own: (data / own).is_dir(), DATA_SETS):
            with scratch() as folder:
                finished = run_in(
                    folder, EXACT, f"dataset.path={data / name}", f"time={seconds}", command="tune"
                )
                result = json.loads((folder / "run/result.json").read_text(encoding="utf-8"))
            best, classifiers = result["best"], result["classifiers"]
            scores = ", ".join(
                f"{own} {classifiers[own]['mean_class_accuracy']:.1%}" for own in ("naive_bayes", best)
            )
            kinds = len(result["vectors"]["vocabularies"])
            note = f"{scores}; {kinds} kinds; {finished.gigabytes:.1f} GB"
            yield Comparison(f"{name}, `tune time={seconds}`", finished.seconds, "", None, note)
