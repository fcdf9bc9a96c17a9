"""Whether two sets of runs differ on validation by more than chance."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bovw.results.statistics import Sample
from bovw.results.stored import read_groups, read_predictions

# A 95% interval is this many standard errors wide.
_INTERVAL_WIDTH = 3.92


class HeldOut:
    """The validation predictions of runs that differ only in their seed, taken as splits of one run."""

    def __init__(self, runs: Sequence[tuple[Path, str]]) -> None:
        """Read each run's folder for the answers of the classifier named beside it."""
        rows = [
            (f"{index}.{split}", path, label, answer == label)
            for index, (folder, classifier) in enumerate(runs)
            for split, path, label, answer in read_predictions(folder / "validation.csv", classifier)
        ]
        splits, paths, labels, right = zip(*rows, strict=True)
        group_of = read_groups(runs[0][0])
        self.sample = Sample.of(labels, [str(group_of.get(path, path)) for path in paths], splits)
        self.images, self.right = (splits, paths, labels), np.array(right)

    def p_value(self, other: "HeldOut") -> float:
        """The paired test on the same images, and otherwise a z-test with errors from the intervals."""
        if self.images == other.images:
            return self.sample.p_value(self.right, other.right)
        gap = self.sample.mean(self.right, by_class=True) - other.sample.mean(other.right, by_class=True)
        widths = [np.ptp(own.sample.interval(own.right, by_class=True)) for own in (self, other)]
        return math.erfc(abs(gap) / math.hypot(*np.divide(widths, _INTERVAL_WIDTH)) / math.sqrt(2))
