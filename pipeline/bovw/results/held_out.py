"""Whether two sets of runs differ on validation by more than chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bovw.results.statistics import Sample
from bovw.results.stored import read_groups, read_predictions

# A 95% interval is this many standard errors wide.
_INTERVAL_WIDTH = 3.92


@dataclass(frozen=True)
class HeldOut:
    """The validation predictions of runs that differ only in their seed, taken as splits of one run."""

    #: The split, path and label of each prediction.
    images: list[tuple[str, str, str]]
    sample: Sample
    right: np.ndarray

    @classmethod
    def of(cls, runs: Sequence[tuple[Path, str]]) -> "HeldOut":
        """Read each run's folder for the answers of the classifier named beside it."""
        images, right = [], []
        for index, (folder, classifier) in enumerate(runs):
            for split, path, label, answer in read_predictions(folder / "validation.csv", classifier):
                images.append((f"{index}.{split}", path, label))
                right.append(answer == label)
        splits, paths, labels = zip(*images, strict=True)
        group_of = read_groups(runs[0][0])
        groups = [str(group_of.get(path, path)) for path in paths]
        numbered = (np.unique(column, return_inverse=True)[1] for column in (labels, groups, splits))
        return cls(images, Sample(*numbered), np.array(right))

    def p_value(self, other: "HeldOut") -> float:
        if self.images == other.images:
            return self.sample.p_value(self.right, other.right)
        gap = self.sample.mean(self.right, by_class=True) - other.sample.mean(other.right, by_class=True)
        return math.erfc(abs(gap) / math.hypot(self._error(), other._error()) / math.sqrt(2))

    def _error(self) -> float:
        low, high = self.sample.interval(self.right, by_class=True)
        return (high - low) / _INTERVAL_WIDTH
