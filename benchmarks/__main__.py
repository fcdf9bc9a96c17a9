"""Time bovw beside its peers, and print the tables that docs/benchmarks.md holds."""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks.timing import HEADER

SUITES = [
    *("runs", "reading", "stages", "keypoints", "related", "toolbox"),
    *("commands", "sweeps", "scale", "recipes", "fisher", "tuning", "estimates"),
]

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; default: all")
parser.add_argument(
    "--data", type=Path, required=True, help="the folder of data sets that docs/benchmarks.md names"
)
arguments = parser.parse_args()
for suite in arguments.suites or SUITES:
    print(f"\n## {suite}\n\n{HEADER}", flush=True)
    for comparison in import_module(f"benchmarks.{suite}").measure(arguments.data.resolve()):
        print(comparison.row(), flush=True)
