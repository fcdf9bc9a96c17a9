"""The figure to quote for a leaderboard's winner: one in which no image counts that helped to choose.

Where there are several splits, the test images of one are validation images of another. So each split chooses
a row and a classifier on its own validation, and tests that choice: nested cross-validation. With one split,
that is the winner's test figure.
"""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from bovw.results.statistics import Sample, best_classifier
from bovw.results.stored import read_groups, read_predictions, read_sides
from bovw.results.tables import percent

_NAMED = 10


@dataclass(frozen=True)
class Entry:
    """One split of one run, with the classifier that is best on that split's validation images."""

    #: Its row's place on the leaderboard, from 1.
    place: int
    folder: Path
    split: int
    classifier: str
    validation: float
    test: float


@dataclass(frozen=True)
class Contest:
    """The entries that share their test images, by row. A row has one for each of its seeds."""

    rows: dict[int, list[Entry]]

    @property
    def chosen(self) -> list[Entry]:
        """Of equal rows the one given first wins. Their places must not decide: other splits set those."""
        return max(self.rows.values(), key=lambda row: statistics.mean(entry.validation for entry in row))


@dataclass(frozen=True)
class Quote:
    contests: list[Contest]
    #: Both accuracies, with their `spread` and `intervals`.
    figures: dict[str, Any]

    @property
    def kind(self) -> str:
        return "nested" if len(self.contests) > 1 else "test"

    def sentences(self) -> list[str]:
        if self.kind == "test":
            seeds = len(self.contests[0].chosen)
            pooled = f", as the mean of {seeds} seeds" if seeds > 1 else ""
            return [f"Quote the winner's test figure: {described(self.figures)}{pooled}."]
        wins = Counter(contest.chosen[0].place for contest in self.contests).most_common()
        chosen = listed([f"#{place} in {count}" for place, count in wins])
        return [
            f"Quote the nested figure: {described(self.figures)}.",
            f"Each of {len(self.contests)} splits chose a row and a classifier on its own validation images, "
            f"and tested that choice ({chosen}).",
            "Do not quote the winner's test column: those images helped to choose it, in other splits.",
            *self._parts(),
        ]

    def _parts(self) -> Iterator[str]:
        parts: defaultdict[tuple[int, ...], list[float]] = defaultdict(list)
        for contest in self.contests:
            parts[tuple(sorted(contest.rows))] += [entry.test for entry in contest.chosen]
        if len(parts) > 1:
            each = [
                f"{percent(statistics.mean(tests))} on those of {listed([f'#{place}' for place in places])}"
                for places, tests in sorted(parts.items())
            ]
            yield f"The rows do not all share their splits, so that figure is a mean of: {'; '.join(each)}."


def described(figures: Mapping[str, Any]) -> str:
    interval = figures["intervals"].get("mean_class_accuracy")
    bounds = f" (95% interval {interval[0] * 100:.1f} to {interval[1] * 100:.1f})" if interval else ""
    balanced, plain = percent(figures["mean_class_accuracy"]), percent(figures["accuracy"])
    return f"{balanced} mean class accuracy{bounds}, and {plain} accuracy"


def quote(runs: Sequence[tuple[int, Path, Mapping[str, Sequence[Mapping[str, Any]]]]]) -> Quote | None:
    """Return the figure for the row in place 1, or None if it has no test images.

    Runs come in the order in which they were given. Each is its row's place, its folder, and each
    classifier's figures by split.
    """
    contests: defaultdict[frozenset[str], Contest] = defaultdict(lambda: Contest(defaultdict(list)))
    for place, folder, classifiers in runs:
        for images, entry in _entries(place, folder, classifiers):
            contests[images].rows[place].append(entry)
    tested = frozenset().union(*(images for images, contest in contests.items() if 1 in contest.rows))
    # The winner also beat rows with other splits. If those saw its test images, they must count as well.
    sides = lru_cache(maxsize=2)(read_sides)
    counted = [
        contest
        for contest in contests.values()
        if 1 in contest.rows
        or any(
            not tested.isdisjoint(sides(first.folder, side)[first.split])
            for first, *_ in contest.rows.values()
            for side in ("train", "validation")
        )
    ]
    if not counted:
        return None
    return Quote(counted, _figures([entry for contest in counted for entry in contest.chosen]))


def _entries(
    place: int, folder: Path, classifiers: Mapping[str, Sequence[Mapping[str, Any]]]
) -> Iterator[tuple[frozenset[str], Entry]]:
    tests = read_sides(folder, "test") if any(classifiers.values()) else []
    for split, (images, *figures) in enumerate(zip(tests, *classifiers.values(), strict=False)):
        by_name = dict(zip(classifiers, figures, strict=True))
        name = best_classifier({name: own["validation_accuracy"] for name, own in by_name.items()})
        validation, test = by_name[name]["validation_accuracy"], by_name[name]["mean_class_accuracy"]
        if test is not None:
            yield images, Entry(place, folder, split, name, validation or 0, test)


def _figures(entries: Sequence[Entry]) -> dict[str, Any]:
    """Score the entries' test predictions as the splits of one run."""
    wanted: defaultdict[tuple[Path, str], dict[str, int]] = defaultdict(dict)
    for number, entry in enumerate(entries):
        wanted[entry.folder, entry.classifier][str(entry.split)] = number
    rows = []
    for (folder, classifier), numbers in wanted.items():
        # Runs may number their groups differently, so a group goes by the first of its names.
        groups = read_groups(folder)
        first_names = {group: name for name, group in sorted(groups.items(), reverse=True)}
        rows += [
            (label, first_names.get(groups.get(path, -1), path), numbers[split], answer == label)
            for split, path, label, answer in read_predictions(folder / "predictions.csv", classifier)
            if split in numbers
        ]
    *columns, right = zip(*rows, strict=True)
    sample = Sample(*(np.unique(column, return_inverse=True)[1] for column in columns))
    return sample.metrics(np.array(right))


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")
