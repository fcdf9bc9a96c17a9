"""Trials ranked by validation accuracy. Test accuracy is shown, and decides nothing."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from bovw.data.layout import listed
from bovw.errors import InputError
from bovw.model.describer import Sizes
from bovw.results.cost import seconds_alone
from bovw.results.held_out import HeldOut
from bovw.results.quote import Quote, quote
from bovw.results.statistics import SIGNIFICANCE
from bovw.results.stored import read_record, read_result
from bovw.results.summary import described, opening, remarks
from bovw.results.tables import aligned, percent, printable

#: These are luck, not settings to choose.
SEEDS = ("seed", "evaluation.seed")
METRICS = ("validation_accuracy", "accuracy", "mean_class_accuracy")
_LEGENDS = {
    "tied": f"A tied row cannot be told from the leader on validation (p ≥ {SIGNIFICANCE}).",
    "too few groups": "With too few groups among the validation images, even a large gap cannot be tested.",
}


@dataclass(frozen=True)
class Trial:
    folder: Path
    #: The value of each swept key.
    values: dict[str, str]
    error: str | None = None


class Finished:
    """What is kept of a finished trial's files. Thousands of whole results would not fit in memory."""

    def __init__(self, trial: Trial) -> None:
        result = read_result(trial.folder)
        best, given = result["classifiers"][result["best"]], result.get("given_test")
        self.trial, self.settings = trial, read_record(trial.folder)[1]
        self.classifier: str = result["best"]
        #: That classifier's accuracies. `rank` adds the `seconds` that the trial would take alone.
        self.metrics: dict[str, float | None] = {key: best[key] for key in METRICS}
        self.spread: dict[str, float | None] = best["spread"]
        self.given_test = given and {"images": given["images"], **given["classifiers"][self.classifier]}
        self.splits = {name: own.get("splits", []) for name, own in result["classifiers"].items()}
        self.test_sizes: list[int] = [split["test"] for split in result["data"].get("splits", [])]
        self.digest: str | None = result["data"].get("digest")
        self.timers: dict[str, float] = result["seconds"]
        self.opening, self.remarks = _blocks(opening(result)), _blocks(remarks(result))


@dataclass(eq=False)
class Row:
    """Finished trials that differ only in their seeds, or one trial that failed and so has no `runs`."""

    trials: list[Trial]
    runs: list[Finished]
    #: docs/reports.md lists the standings.
    standing: str
    #: Of the gap to the leader on validation.
    p_value: float | None = None

    @property
    def other_data(self) -> bool:
        return self.standing == "other data"

    @property
    def competes(self) -> bool:
        return not self.other_data and self.mean("validation_accuracy") is not None

    def value(self, key: str) -> str:
        return ", ".join(dict.fromkeys(trial.values.get(key, "") for trial in self.trials))

    def mean(self, metric: str) -> float | None:
        values = self._all(metric)
        return statistics.mean(values) if values else None

    def spread(self, metric: str) -> float | None:
        """The standard deviation over seeds or, with one seed, over its splits."""
        values = self._all(metric)
        if len(values) > 1:
            return statistics.stdev(values)
        return self.runs[0].spread.get(metric) if values else None

    def _all(self, metric: str) -> list[float]:
        return [value for run in self.runs if (value := run.metrics[metric]) is not None]


@dataclass(frozen=True)
class Leaderboard:
    #: In the order in which they were given.
    trials: list[Trial]
    #: The best first, and failed trials last.
    rows: list[Row]
    quote: Quote | None

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for trial in self.trials for key in trial.values))

    @property
    def winner(self) -> Trial | None:
        """The leading row's first trial: a seed is luck, not a setting to choose."""
        return next((row.trials[0] for row in self.rows if row.standing == "leader"), None)

    @property
    def given_test(self) -> dict[str, Any] | None:
        """The winner's metrics on the data set's own test part, unless a rival learned from that part."""
        if not self.winner or not (given := self.rows[0].runs[0].given_test):
            return None
        digest = self.rows[0].runs[0].digest
        rivals = (run for row in self.rows if row.competes for run in row.runs if run.digest == digest)
        return given if all(run.given_test or run.test_sizes == [given["images"]] for run in rivals) else None

    def conclusion(self) -> list[str]:
        """Say which result to quote."""
        if (given := self.given_test) and self.quote:
            return [
                f"Quote the winner's result on the {given['images']:,} images of the given test part: "
                f"{described(given)}.",
                "The table is of splits inside the training part, where the choice has "
                f"{described(self.quote.metrics)}.",
            ]
        lines = self.quote.sentences() if self.quote else []
        if self.winner and self.rows[0].runs[0].given_test:
            lines.append("The given test part has no result here: other rows were validated on its images.")
        return lines

    def remarks(self) -> list[str]:
        """What the runs have to say, once each. A remark that is not every row's starts with its rows."""
        finished = [row for row in self.rows if row.runs]
        said = _places([remark for run in row.runs for remark in run.remarks] for row in finished)
        lines = [
            text if len(own) == len(finished) else f"{listed(own)}: {text}" for text, own in said.items()
        ]
        if others := [f"#{place}" for place, row in enumerate(finished, 1) if row.other_data]:
            lines.append(
                f"The data set changed between runs: {listed(others)} saw other images or labels than "
                "the rest, and cannot be ranked with them. Run them all on the data as it is now."
            )
        return lines

    def failures(self) -> list[str]:
        errors = _places([trial.error for trial in row.trials if trial.error] for row in self.rows)
        return [f"{', '.join(own)} failed: {error}" for error, own in errors.items()]

    def table(self) -> list[list[str]]:
        keys = self.keys
        table = [["#", *keys, "classifier", "validation", "test", "time", "standing"]]
        for place, row in enumerate(self.rows, 1):
            classifier = ", ".join(dict.fromkeys(run.classifier for run in row.runs)) or "–"
            validation = percent(row.mean("validation_accuracy"), row.spread("validation_accuracy"))
            test = percent(row.mean("mean_class_accuracy"), row.spread("mean_class_accuracy"))
            time = f"{row.mean('seconds'):.1f} s" if row.runs else "–"
            table.append(
                [str(place), *map(row.value, keys), classifier, validation, test, time, row.standing]
            )
        return table

    def legend(self) -> list[str]:
        lines = [
            "The table shows balanced accuracy. The order comes from validation alone.",
            "Each row's time includes the stages that it shares with other rows.",
        ]
        if any(row.spread("validation_accuracy") is not None for row in self.rows):
            lines.append("± is the standard deviation over seeds or, with one seed, over splits.")
        standings = {row.standing for row in self.rows}
        return lines + [line for standing, line in _LEGENDS.items() if standing in standings]

    def text(self, opening: bool = False) -> str:
        """With `opening`, it starts with how the leader read its data, as a run does."""
        first = self.rows[0].runs[0].opening if opening and self.rows[0].runs else []
        notes = [remark for remark in self.remarks() if remark not in first] + self.failures()
        paragraphs = [first, [aligned(self.table())], self.legend(), notes, self.conclusion()]
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def rank(given: Iterable[Trial]) -> Leaderboard:
    """Of equal rows, the one given first leads. A trial whose result cannot be read counts as failed."""
    trials, runs = list(given), []
    for index, trial in enumerate(trials):
        if trial.error is None:
            try:
                runs.append(Finished(trial))
            except InputError as error:
                trials[index] = replace(trial, error=str(error))
    for run, seconds in zip(runs, seconds_alone([(run.settings, run.timers) for run in runs]), strict=True):
        run.metrics["seconds"] = seconds
    rows = _pooled(runs)
    rivals = [row for row in rows if row.competes]
    ranked = sorted(rivals, key=lambda row: -(row.mean("validation_accuracy") or 0))
    _test_against_leader(ranked)
    quoted = quote(
        (ranked.index(row) + 1, run.trial.folder, run.splits) for row in rivals for run in row.runs
    )
    failed = [Row([trial], [], "failed") for trial in trials if trial.error is not None]
    return Leaderboard(trials, [*ranked, *(row for row in rows if not row.competes), *failed], quoted)


def _pooled(runs: Sequence[Finished]) -> list[Row]:
    """Where a data set changed between runs, only the state that most saw can compete, or else the last."""
    states: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
    for run in reversed(runs):
        states[_source(run)][run.digest] += 1
    rows: dict[object, Row] = {}
    for run in runs:
        settings = frozenset(item for item in run.trial.values.items() if item[0] not in SEEDS)
        if run.digest == states[_source(run)].most_common(1)[0][0]:
            row = rows.setdefault(settings, Row([], [], "unranked"))
        else:
            row = rows.setdefault((settings, run.digest), Row([], [], "other data"))
        row.trials.append(run.trial)
        row.runs.append(run)
    return list(rows.values())


def _source(run: Finished) -> str:
    """Stands for where a run's images and labels came from, however their pixels were read."""
    sizes, dataset = {field.name for field in fields(Sizes)}, run.settings.get("dataset", {})
    return repr(sorted(item for item in dataset.items() if item[0] not in sizes and item[1] is not None))


def _test_against_leader(ranked: Sequence[Row]) -> None:
    for row in ranked:
        own = HeldOut("validation.csv", {(run.trial.folder, run.classifier): None for run in row.runs})
        if row is ranked[0]:
            leader, row.standing = own, "leader"
            continue
        row.p_value = leader.p_value(own)
        if row.p_value < SIGNIFICANCE:
            row.standing = "behind"
        else:
            few = leader.sample.too_few_groups or own.sample.too_few_groups
            row.standing = "too few groups" if few else "tied"


def _places(said: Iterable[Iterable[str]]) -> dict[str, list[str]]:
    """From what each row says to the rows that say each thing."""
    places = defaultdict(list)
    for place, texts in enumerate(said, 1):
        for text in dict.fromkeys(texts):
            places[text].append(f"#{place}")
    return places


def _blocks(lines: Iterable[str]) -> list[str]:
    """An indented line, such as a skipped file, belongs to the remark above it."""
    return re.split(r"\n(?! )", text) if (text := "\n".join(map(printable, lines))) else []
