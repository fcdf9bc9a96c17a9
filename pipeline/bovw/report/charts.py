"""Where a leaderboard's accuracies lie on a chart. Positions are shares of the plot, from its lower left."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np

from bovw.results.leaderboard import SEEDS, Leaderboard, Row
from bovw.results.tables import percent

_SERIES = {"test": "mean_class_accuracy", "validation": "validation_accuracy"}
_STEPS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
_MARGIN = 0.06
# Ticks nearer than this would print over each other.
_TICK_GAP = 0.11

Ticks = list[tuple[float, str]]


class Point(NamedTuple):
    x: float
    y: float
    spread: float
    title: str
    #: The line passes through it.
    chosen: bool


class Chart(NamedTuple):
    title: str
    x_ticks: Ticks
    y_ticks: Ticks
    series: dict[str, list[Point]]
    #: Its x values have an order, so a line may join them.
    ordered: bool


def charts(board: Leaderboard) -> list[Chart]:
    """One for each key that varies, and one for time."""
    rows = [row for row in board.rows if row.runs and not row.other_data]
    if len(rows) < 2:
        return []
    keys, (low, span, y_ticks) = board.keys, _accuracy_axis(rows)

    def chart(title: str, xs: list[float], chosen: list[bool], x_ticks: Ticks, ordered: bool) -> Chart:
        series: dict[str, list[Point]] = {name: [] for name in _SERIES}
        for (row, x, on_line), (name, metric) in product(zip(rows, xs, chosen, strict=True), _SERIES.items()):
            if (mean := row.mean(metric)) is not None:
                settings, spread = ", ".join(f"{key}={row.value(key)}" for key in keys), row.spread(metric)
                tip = f"{settings}: {name} {percent(mean, spread)}"
                series[name].append(Point(x, (mean - low) / span, (spread or 0) / span, tip, on_line))
        return Chart(title, _thinned(x_ticks) if ordered else x_ticks, y_ticks, series, ordered)

    found = []
    for key in keys:
        values = [row.value(key) for row in rows]
        if key not in SEEDS and len(set(values)) > 1:
            given = dict.fromkeys(trial.values.get(key, "") for trial in board.trials)
            ticks, ordered = _value_ticks([value for value in given if value in values])
            places = {value: place for place, value in ticks}
            # Rows come best first, so the first with a value is the best that it allows.
            chosen = [value not in values[:index] for index, value in enumerate(values)]
            found.append(chart(key, [places[value] for value in values], chosen, ticks, ordered))
    seconds = [max(row.mean("seconds") or 0, 0.01) for row in rows]
    fastest = [own < min(seconds[:index], default=math.inf) for index, own in enumerate(seconds)]
    xs = _placed(seconds)
    ticks = sorted((x, f"{float(f'{own:.2g}'):g}") for x, own in zip(xs, seconds, strict=True))
    return [*found, chart("time in seconds", xs, fastest, ticks, ordered=True)]


def _accuracy_axis(rows: Sequence[Row]) -> tuple[float, float, Ticks]:
    """Return the start, length and ticks of an axis in round steps that holds every mean and its spread."""
    ends = []
    for row, metric in product(rows, _SERIES.values()):
        if (mean := row.mean(metric)) is not None:
            spread = row.spread(metric) or 0
            ends += [mean - spread, mean + spread]
    step = next(step for step in _STEPS if max(ends) - min(ends) <= 4 * step)
    last = max(math.ceil(max(ends) / step), 1)
    first = min(math.floor(min(ends) / step), last - 1)
    ticks = [((tick - first) / (last - first), f"{tick * step * 100:g}%") for tick in range(first, last + 1)]
    return first * step, (last - first) * step, ticks


def _value_ticks(values: list[str]) -> tuple[Ticks, bool]:
    """Numbers lie on a scale. Other values are spaced evenly, in the order given."""
    with suppress(ValueError):
        numbers = list(map(float, values))
        if np.isfinite(numbers).all():
            return sorted(zip(_placed(numbers), values, strict=True)), True
    return [((index + 0.5) / len(values), value) for index, value in enumerate(values)], False


def _placed(numbers: list[float]) -> list[float]:
    """Place numbers on a linear or a logarithmic scale, whichever leaves the smaller largest gap."""
    if min(numbers) == max(numbers):
        return [0.5] * len(numbers)
    scales = [np.array(numbers), np.log(numbers)] if min(numbers) > 0 else [np.array(numbers)]
    placed = [np.interp(own, (own.min(), own.max()), (_MARGIN, 1 - _MARGIN)) for own in scales]
    return list(min(placed, key=lambda xs: np.diff(np.sort(xs)).max()))


def _thinned(ticks: Ticks) -> Ticks:
    kept = ticks[:1]
    for tick in ticks[1:]:
        if tick[0] - kept[-1][0] >= _TICK_GAP:
            kept.append(tick)
    return kept
