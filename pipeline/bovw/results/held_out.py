"""Several runs' stored predictions for held-out images, taken as the splits of one run."""

import math
from collections.abc import Container, Mapping
from pathlib import Path

import numpy as np

from bovw.results.statistics import Sample
from bovw.results.stored import read_groups, read_predictions

# A 95% interval is this many standard errors wide.
_INTERVAL_WIDTH = 3.92


class HeldOut:
    def __init__(self, table: str, runs: Mapping[tuple[Path, str], Container[str] | None]) -> None:
        """Read `table` in each run's folder, for the classifier beside it: these splits, or else all."""
        rows = []
        keys: dict[str, str] = {}
        for index, ((folder, classifier), wanted) in enumerate(runs.items()):
            numbers = read_groups(folder)
            # Runs may number their groups differently, so a group is known by the first of its names.
            # Its key starts with its number, as the order of the groups sets the p-value's random signs.
            first_names = {number: name for name, number in sorted(numbers.items(), reverse=True)}
            for split, path, label, answer in read_predictions(folder / table, classifier):
                if wanted is None or split in wanted:
                    first = first_names.get(numbers.get(path, -1), path)
                    group = keys.setdefault(first, f"{numbers.get(path, '')} {first}")
                    rows.append((label, group, f"{index}.{split}", path, answer == label))
        labels, groups, splits, paths, right = zip(*rows, strict=True)
        self.sample = Sample(*(np.unique(own, return_inverse=True)[1] for own in (labels, groups, splits)))
        self.images, self.right = (splits, paths, labels), np.array(right)

    def p_value(self, other: "HeldOut") -> float:
        """The paired test on the same images, and otherwise a z-test with errors from the intervals."""
        if self.images == other.images:
            return self.sample.p_value(self.right, other.right)
        gap = self.sample.mean(self.right, by_class=True) - other.sample.mean(other.right, by_class=True)
        widths = [np.ptp(own.sample.interval(own.right, by_class=True)) for own in (self, other)]
        return math.erfc(abs(gap) / math.hypot(*np.divide(widths, _INTERVAL_WIDTH)) / math.sqrt(2))
