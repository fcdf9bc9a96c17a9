"""The accuracy and time of the other shipped recipes on Scene-15."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import beside
from benchmarks.timing import Comparison

_RECIPES = (
    "texture sift harris_sift opencv_sift filter_bank hough_lines color_histogram combined preprocessed ridge"
)


def measure(data: Path) -> Iterator[Comparison]:
    for recipe in _RECIPES.split():
        yield beside(f"scene15, `{recipe}`", [f"experiment={recipe}", f"dataset.path={data / 'scene15'}"])
