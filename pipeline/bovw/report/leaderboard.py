"""Trials ranked by validation accuracy. Test figures are shown, and decide nothing."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bovw.errors import InputError
from bovw.learning.statistics import SIGNIFICANCE
from bovw.report.cost import seconds_alone
from bovw.report.held_out import HeldOut
from bovw.report.stored import read_record, read_result
from bovw.report.tables import aligned, percent

SEED = "seed"


@dataclass(frozen=True)
class Trial:
    folder: Path
    #: The value of each swept key.
    values: dict[str, str]
    error: str | None = None


@dataclass(frozen=True)
class Row:
    """Finished trials that differ only in their seed, or one trial that failed."""

    trials: tuple[Trial, ...]
    #: Of each trial's result: its best classifier's name as `classifier`, that one's figures, and `seconds`.
    figures: tuple[dict[str, Any], ...] = ()
    #: Of the gap to the leader on validation.
    p_value: float | None = None
    leads: bool = False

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
        if self.p_value is None:
            return "leader" if self.leads else "unranked"
        return "behind" if self.p_value < SIGNIFICANCE else "tied"

    def _all(self, figure: str) -> list[float]:
        return [own[figure] for own in self.figures if own[figure] is not None]


@dataclass(frozen=True)
class Leaderboard:
    #: In the order in which they were given.
    trials: tuple[Trial, ...]
    #: The best first, and failed trials last.
    rows: tuple[Row, ...]

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for trial in self.trials for key in trial.values))

    @property
    def winner(self) -> Trial | None:
        """The leading row's first trial: a seed is luck, not a setting to choose."""
        return next((row.trials[0] for row in self.rows if row.leads), None)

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
        return lines

    def failures(self) -> list[str]:
        places = defaultdict(list)
        for place, row in enumerate(self.rows, 1):
            if row.error is not None:
                places[row.error].append(f"#{place}")
        return [f"{', '.join(own)} failed: {error}" for error, own in places.items()]

    def text(self) -> str:
        return "\n".join([aligned(self.table()), "", *self.legend(), *self.failures()])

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
    read = _charged(list(map(_read, trials)))
    pools = defaultdict(list)
    for row in read:
        if row.error is None:
            pools[frozenset(item for item in row.trials[0].values.items() if item[0] != SEED)].append(row)
    rows = [
        Row(tuple(one.trials[0] for one in pool), tuple(one.figures[0] for one in pool))
        for pool in pools.values()
    ]
    validated = [row for row in rows if row.mean("validation_accuracy") is not None]
    validated.sort(key=lambda row: -(row.mean("validation_accuracy") or 0))
    unranked = [row for row in rows if row.mean("validation_accuracy") is None]
    failed = [row for row in read if row.error is not None]
    return Leaderboard(tuple(row.trials[0] for row in read), (*_tested(validated), *unranked, *failed))


def _read(trial: Trial) -> Row:
    if trial.error is not None:
        return Row((trial,))
    try:
        result = read_result(trial.folder)
    except InputError as error:
        return Row((replace(trial, error=str(error)),))
    best = result["classifiers"][result["best"]]
    kept = {key: best[key] for key in ("validation_accuracy", "accuracy", "mean_class_accuracy", "spread")}
    return Row((trial,), (kept | {"classifier": result["best"], "seconds": result["seconds"]},))


def _charged(rows: Sequence[Row]) -> list[Row]:
    """Replace each trial's stage times by the time that it would take alone."""
    runs = [(read_record(row.trials[0].folder)[1], row.figures[0]["seconds"]) for row in rows if row.figures]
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
    leader = held_out(rows[0])
    return [
        replace(rows[0], leads=True),
        *(replace(row, p_value=leader.p_value(held_out(row))) for row in rows[1:]),
    ]
