"""Trials ranked by validation accuracy. Test figures are shown, and decide nothing."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from bovw.errors import InputError
from bovw.model.describer import Sizes
from bovw.results.cost import seconds_alone
from bovw.results.held_out import HeldOut
from bovw.results.quote import Quote, described, listed, quote
from bovw.results.statistics import SIGNIFICANCE
from bovw.results.stored import read_record, read_result
from bovw.results.summary import opening, remarks
from bovw.results.tables import aligned, percent, printable

#: These are luck, not settings to choose.
SEEDS = ("seed", "evaluation.seed")


@dataclass(frozen=True)
class Trial:
    folder: Path
    #: The value of each swept key.
    values: dict[str, str]
    error: str | None = None


@dataclass(frozen=True)
class Row:
    """Finished trials that differ only in their seeds, or one trial that failed."""

    trials: tuple[Trial, ...]
    #: Of each trial's result: its best classifier's name as `classifier`, that one's figures, and what
    #: `_read` keeps of the rest.
    figures: tuple[dict[str, Any], ...] = ()
    #: Of the gap to the leader on validation.
    p_value: float | None = None
    leads: bool = False
    #: Its validation images, or the leader's, are of too few groups to show a gap.
    too_few_groups: bool = False
    #: Its data set had other images or labels than for the ranked rows.
    other_data: bool = False

    @property
    def competes(self) -> bool:
        return not self.other_data and self.mean("validation_accuracy") is not None

    @property
    def error(self) -> str | None:
        return self.trials[0].error

    def value(self, key: str) -> str:
        return ", ".join(dict.fromkeys(trial.values.get(key, "") for trial in self.trials))

    def mean(self, figure: str) -> float | None:
        values = self._all(figure)
        return statistics.mean(values) if values else None

    def spread(self, figure: str) -> float | None:
        """The standard deviation over seeds or, with one seed, over its splits."""
        values = self._all(figure)
        if len(values) > 1:
            return statistics.stdev(values)
        return self.figures[0]["spread"].get(figure) if values else None

    @property
    def standing(self) -> str:
        if self.error is not None:
            return "failed"
        if self.other_data:
            return "other data"
        if self.p_value is None:
            return "leader" if self.leads else "unranked"
        if self.p_value < SIGNIFICANCE:
            return "behind"
        return "too few groups" if self.too_few_groups else "tied"

    def _all(self, figure: str) -> list[float]:
        return [own[figure] for own in self.figures if own[figure] is not None]


@dataclass(frozen=True)
class Leaderboard:
    #: In the order in which they were given.
    trials: tuple[Trial, ...]
    #: The best first, and failed trials last.
    rows: tuple[Row, ...]
    quote: Quote | None

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for trial in self.trials for key in trial.values))

    @property
    def winner(self) -> Trial | None:
        """The leading row's first trial: a seed is luck, not a setting to choose."""
        return next((row.trials[0] for row in self.rows if row.leads), None)

    @property
    def given_test(self) -> dict[str, Any] | None:
        """The winner's figures on the data set's own test part, unless a rival learned from that part."""
        given = self.winner and self.rows[0].figures[0]["given_test"]
        if not given:
            return None
        rivals = [own for row in self.rows if row.competes for own in row.figures]
        same_data = (own for own in rivals if own["digest"] == self.rows[0].figures[0]["digest"])
        if not all(own["given_test"] or own["test_sizes"] == [given["images"]] for own in same_data):
            return None
        return given

    def conclusion(self) -> list[str]:
        """Say which figure to quote."""
        if (given := self.given_test) and self.quote:
            return [
                f"Quote the winner's figure on the {given['images']:,} images of the given test part: "
                f"{described(given)}.",
                "The table is of splits inside the training part, where the choice has "
                f"{described(self.quote.figures)}.",
            ]
        lines = self.quote.sentences() if self.quote else []
        if self.winner and self.rows[0].figures[0]["given_test"]:
            lines.append(
                "The given test part has no figure here, as other rows were validated on its images."
            )
        return lines

    def remarks(self) -> list[str]:
        """What the runs have to say, once each. A remark that is not every row's starts with its rows."""
        finished = [row for row in self.rows if row.error is None]
        places = defaultdict(list)
        for place, row in enumerate(finished, 1):
            for remark in dict.fromkeys(remark for own in row.figures for remark in own["remarks"]):
                places[remark].append(f"#{place}")
        lines = [
            remark if len(own) == len(finished) else f"{listed(own)}: {remark}"
            for remark, own in places.items()
        ]
        if others := [f"#{place}" for place, row in enumerate(finished, 1) if row.other_data]:
            lines.append(
                f"The data set changed between runs: {listed(others)} saw other images or labels than "
                "the rest, and cannot be ranked with them. Run them all on the data as it is now."
            )
        return lines

    def table(self) -> list[list[str]]:
        header = ["#", *self.keys, "classifier", "validation", "test", "time", "standing"]
        return [header, *(self._cells(place, row) for place, row in enumerate(self.rows, 1))]

    def legend(self) -> list[str]:
        lines = [
            "Figures are mean class accuracies. The order comes from validation alone.",
            "Each row's time includes the stages that it shares with other rows.",
        ]
        if any(row.spread("validation_accuracy") is not None for row in self.rows):
            lines.append("± is the standard deviation over seeds or, with one seed, over splits.")
        if any(row.standing == "tied" for row in self.rows):
            lines.append(f"A tied row cannot be told from the leader on validation (p ≥ {SIGNIFICANCE}).")
        if any(row.standing == "too few groups" for row in self.rows):
            lines.append(
                "With too few groups among the validation images, even a large gap cannot be tested."
            )
        return lines

    def failures(self) -> list[str]:
        places = defaultdict(list)
        for place, row in enumerate(self.rows, 1):
            if row.error is not None:
                places[row.error].append(f"#{place}")
        return [f"{', '.join(own)} failed: {error}" for error, own in places.items()]

    def text(self, opening: bool = False) -> str:
        """With `opening`, it starts with how the leader read its data, as a run does."""
        first = self.rows[0].figures[0]["opening"] if opening and self.rows[0].figures else []
        paragraphs = [
            first,
            [aligned(self.table())],
            self.legend(),
            [remark for remark in self.remarks() if remark not in first] + self.failures(),
            self.conclusion(),
        ]
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)

    def _cells(self, place: int, row: Row) -> list[str]:
        seconds = row.mean("seconds")
        return [
            str(place),
            *map(row.value, self.keys),
            ", ".join(dict.fromkeys(own["classifier"] for own in row.figures)) or "–",
            *(
                percent(row.mean(key), row.spread(key))
                for key in ("validation_accuracy", "mean_class_accuracy")
            ),
            "–" if seconds is None else f"{seconds:.1f} s",
            row.standing,
        ]


def rank(trials: Iterable[Trial]) -> Leaderboard:
    """Of equal rows, the one given first leads. A trial whose result cannot be read counts as failed."""
    read = _set_aside(_charged(list(map(_read, trials))))
    pools = defaultdict(list)
    for row in read:
        if row.error is None:
            settings = frozenset(item for item in row.trials[0].values.items() if item[0] not in SEEDS)
            pools[settings, row.other_data and row.figures[0]["digest"]].append(row)
    rows = [
        replace(
            pool[0],
            trials=tuple(one.trials[0] for one in pool),
            figures=tuple(one.figures[0] for one in pool),
        )
        for pool in pools.values()
    ]
    rivals = [row for row in rows if row.competes]
    order = sorted(rivals, key=lambda row: -(row.mean("validation_accuracy") or 0))
    places = {row.trials[0].folder: place for place, row in enumerate(order, 1)}
    runs = [
        (places[row.trials[0].folder], trial.folder, own["splits"])
        for row in rivals
        for trial, own in zip(row.trials, row.figures, strict=True)
    ]
    unranked = [row for row in rows if not row.competes]
    failed = [row for row in read if row.error is not None]
    return Leaderboard(
        tuple(row.trials[0] for row in read), (*_tested(order), *unranked, *failed), quote(runs)
    )


def _read(trial: Trial) -> Row:
    if trial.error is not None:
        return Row((trial,))
    try:
        result = read_result(trial.folder)
    except InputError as error:
        return Row((replace(trial, error=str(error)),))
    best = result["classifiers"][result["best"]]
    kept = {key: best[key] for key in ("validation_accuracy", "accuracy", "mean_class_accuracy", "spread")}
    given = result.get("given_test")
    kept |= {
        "classifier": result["best"],
        "seconds": result["seconds"],
        "settings": read_record(trial.folder)[1],
        "splits": {name: own.get("splits", []) for name, own in result["classifiers"].items()},
        "test_sizes": [split["test"] for split in result["data"].get("splits", [])],
        "given_test": given and {"images": given["images"], **given["classifiers"][result["best"]]},
        "digest": result["data"].get("digest"),
        "opening": _blocks(opening(result)),
        "remarks": _blocks(remarks(result)),
    }
    return Row((trial,), (kept,))


def _blocks(lines: Iterable[str]) -> list[str]:
    """An indented line, such as a skipped file, belongs to the remark above it."""
    return re.split(r"\n(?! )", text) if (text := "\n".join(map(printable, lines))) else []


def _set_aside(rows: Sequence[Row]) -> list[Row]:
    """Where a data set changed between runs, keep the state that most of them saw, or else the last."""
    sizes = {field.name for field in fields(Sizes)}

    def source(row: Row) -> str:
        dataset = row.figures[0]["settings"].get("dataset", {})
        return repr(sorted(item for item in dataset.items() if item[0] not in sizes and item[1] is not None))

    seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in reversed(rows):
        if row.figures:
            seen[source(row)][row.figures[0]["digest"]] += 1
    return [
        replace(row, other_data=row.figures[0]["digest"] != seen[source(row)].most_common(1)[0][0])
        if row.figures
        else row
        for row in rows
    ]


def _charged(rows: Sequence[Row]) -> list[Row]:
    """Replace each trial's stage times by the time that it would take alone."""
    runs = [(row.figures[0]["settings"], row.figures[0]["seconds"]) for row in rows if row.figures]
    alone = iter(seconds_alone(runs))
    return [
        replace(row, figures=tuple(own | {"seconds": next(alone)} for own in row.figures)) for row in rows
    ]


def _tested(rows: Sequence[Row]) -> list[Row]:
    def held_out(row: Row) -> HeldOut:
        return HeldOut.of(
            [(trial.folder, own["classifier"]) for trial, own in zip(row.trials, row.figures, strict=True)]
        )

    if not rows:
        return []
    leader, tested = held_out(rows[0]), [replace(rows[0], leads=True)]
    for row in rows[1:]:
        own = held_out(row)
        few = bool(leader.sample.too_few_groups or own.sample.too_few_groups)
        tested.append(replace(row, p_value=leader.p_value(own), too_few_groups=few))
    return tested
