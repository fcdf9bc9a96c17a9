"""The accuracy and time of the recipes to pick from, on four data sets, and of the others on Scene-15."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import DATA_SETS, beside
from benchmarks.timing import Comparison

_EXAMPLES = "sift harris_sift opencv_sift filter_bank hough_lines color_histogram combined preprocessed ridge"


def measure(data: Path) -> Iterator[Comparison]:
    cases = [(name, recipe) for name in DATA_SETS for recipe in ("fisher", "accurate")]
    cases += [("aerial", "texture"), *(("scene15", recipe) for recipe in _EXAMPLES.split())]
    for name, recipe in cases:
        yield beside(f"{name}, `{recipe}`", [f"experiment={recipe}", f"dataset.path={data / name}"])
