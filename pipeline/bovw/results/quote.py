"""The result to quote for a leaderboard's winner: one in which no image counts that helped to choose.

Where there are several splits, the test images of one are validation images of another. So each split chooses
a row and a classifier on its own validation, and tests that choice: nested cross-validation (Varma and Simon,
2006; Cawley and Talbot, 2010). With one split, that is the winner's test result.
"""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from bovw.data.layout import listed
from bovw.results.held_out import HeldOut
from bovw.results.statistics import BySplit, best_by_split
from bovw.results.stored import read_sides
from bovw.results.summary import described
from bovw.results.tables import percent


class Entry(NamedTuple):
    """One split of one run, with the classifier that is best on that split's validation images."""

    #: Its row's place on the leaderboard, from 1.
    place: int
    folder: Path
    split: int
    classifier: str
    validation: float
    test: float


#: The entries that share their test images, by their row's place. A row has one for each of its seeds.
Contest = dict[int, list[Entry]]


class Quote:
    def __init__(self, contests: list[Contest]) -> None:
        self._contests = contests
        self.kind = "nested" if len(contests) > 1 else "test"
        self.choices = [entry for contest in contests for entry in _chosen(contest)]
        splits = defaultdict(set)
        for entry in self.choices:
            splits[entry.folder, entry.classifier].add(str(entry.split))
        tested = HeldOut("predictions.csv", splits)
        #: Both accuracies, with their `spread` and `intervals`.
        self.metrics = tested.sample.metrics(tested.right)

    def sentences(self) -> list[str]:
        if self.kind == "test":
            pooled = f", as the mean of {len(self.choices)} seeds" if len(self.choices) > 1 else ""
            return [f"Quote the winner's test result: {described(self.metrics)}{pooled}."]
        wins = Counter(_chosen(contest)[0].place for contest in self._contests).most_common()
        lines = [
            f"Quote the nested cross-validation result: {described(self.metrics)}.",
            f"Each of {len(self._contests)} splits chose a row and a classifier on its own validation "
            f"images, and tested that choice ({listed([f'#{place} in {count}' for place, count in wins])}).",
            "Do not quote the winner's test column: those images helped to choose it, in other splits.",
        ]
        tests_by_rows: defaultdict[tuple[int, ...], list[float]] = defaultdict(list)
        for contest in self._contests:
            tests_by_rows[tuple(sorted(contest))] += [entry.test for entry in _chosen(contest)]
        if len(tests_by_rows) > 1:
            parts = "; ".join(
                f"{percent(statistics.mean(tests))} on those of {listed([f'#{place}' for place in places])}"
                for places, tests in sorted(tests_by_rows.items())
            )
            lines.append(f"The rows do not all share their splits, so that result is a mean of: {parts}.")
        return lines


def quote(runs: Iterable[tuple[int, Path, BySplit]]) -> Quote | None:
    """Return the result for the row in place 1, or None if it has no test images.

    Runs come in the order in which they were given, each as its row's place, its folder and its metrics.
    """
    sides = lru_cache(maxsize=2)(read_sides)
    contests: defaultdict[frozenset[str], Contest] = defaultdict(lambda: defaultdict(list))
    for place, folder, by_split in runs:
        for split, name in enumerate(best_by_split(by_split)):
            own = by_split[name][split]
            if (test := own["mean_class_accuracy"]) is not None:
                entry = Entry(place, folder, split, name, own["validation_accuracy"] or 0, test)
                contests[sides(folder, "test")[split]][place].append(entry)
    tested = frozenset().union(*(images for images, contest in contests.items() if 1 in contest))

    def learned_from_tested(entry: Entry) -> bool:
        return any(tested & sides(entry.folder, side)[entry.split] for side in ("train", "validation"))

    # The winner also beat rows with other splits. If those saw its test images, they must count as well.
    counted = [
        contest
        for contest in contests.values()
        if 1 in contest or any(learned_from_tested(row[0]) for row in contest.values())
    ]
    return Quote(counted) if counted else None


def _chosen(contest: Contest) -> list[Entry]:
    """Of equal rows the one given first wins. Their places must not decide: other splits set those."""
    return max(contest.values(), key=lambda row: statistics.mean(entry.validation for entry in row))
