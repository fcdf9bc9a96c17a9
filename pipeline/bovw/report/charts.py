"""Where a leaderboard's figures lie on a chart. Positions are shares of the plot, from its lower left."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bovw.results.leaderboard import SEEDS, Leaderboard, Row
from bovw.results.tables import percent

_SERIES = {"test": "mean_class_accuracy", "validation": "validation_accuracy"}
_MARGIN = 0.06
# Ticks nearer than this would print over each other.
_TICK_GAP = 0.11

Ticks = list[tuple[float, str]]


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    spread: float
    title: str
    #: The line passes through it.
    chosen: bool


@dataclass(frozen=True)
class Chart:
    title: str
    x_ticks: Ticks
    y_ticks: Ticks
    series: dict[str, list[Point]]
    #: Its x values have an order, so a line may join them.
    ordered: bool


def charts(leaderboard: Leaderboard) -> list[Chart]:
    """One for each key that varies, and one for time."""
    rows = [row for row in leaderboard.rows if row.error is None and not row.other_data]
    keys = [key for key in leaderboard.keys if key not in SEEDS and len({row.value(key) for row in rows}) > 1]
    titles = [", ".join(f"{key}={row.value(key)}" for key in leaderboard.keys) for row in rows]
    if len(rows) < 2:
        return []
    found = []
    for key in keys:
        values = [row.value(key) for row in rows]
        given = dict.fromkeys(trial.values.get(key, "") for trial in leaderboard.trials)
        ticks, ordered = _value_ticks([value for value in given if value in values])
        places = {value: place for place, value in ticks}
        # Rows come best first, so the first with a value is the best that it allows.
        chosen = [value not in values[:index] for index, value in enumerate(values)]
        xs = [places[value] for value in values]
        found.append(_chart(key, rows, titles, xs, chosen, _thinned(ticks) if ordered else ticks, ordered))
    seconds = [max(row.mean("seconds") or 0, 0.01) for row in rows]
    scale = _scale(seconds)
    fastest = [own < min(seconds[:index], default=math.inf) for index, own in enumerate(seconds)]
    ticks = _thinned([(scale(own), f"{float(f'{own:.2g}'):g}") for own in sorted(seconds)])
    return [*found, _chart("time in seconds", rows, titles, list(map(scale, seconds)), fastest, ticks, True)]


def _chart(
    name: str,
    rows: Sequence[Row],
    titles: list[str],
    xs: list[float],
    chosen: list[bool],
    ticks: Ticks,
    ordered: bool,
) -> Chart:
    figures = {
        series: [(row.mean(figure), row.spread(figure)) for row in rows] for series, figure in _SERIES.items()
    }
    ends = [
        mean + side * (spread or 0)
        for own in figures.values()
        for mean, spread in own
        if mean is not None
        for side in (-1, 1)
    ]
    step = next(
        step for step in (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5) if max(ends) - min(ends) <= 4 * step
    )
    last = max(math.ceil(max(ends) / step), 1)
    first = min(math.floor(min(ends) / step), last - 1)
    low, span = first * step, (last - first) * step
    points = {
        series: [
            Point(
                x,
                (mean - low) / span,
                (spread or 0) / span,
                f"{title}: {series} {percent(mean, spread)}",
                on_line,
            )
            for (mean, spread), x, title, on_line in zip(own, xs, titles, chosen, strict=True)
            if mean is not None
        ]
        for series, own in figures.items()
    }
    y_ticks = [
        ((index - first) / (last - first), f"{index * step * 100:g}%") for index in range(first, last + 1)
    ]
    return Chart(name, ticks, y_ticks, points, ordered)


def _value_ticks(values: list[str]) -> tuple[Ticks, bool]:
    """Numbers lie on a scale. Other values are spaced evenly, in the order given."""
    try:
        numbers = [float(value) for value in values]
    except ValueError:
        numbers = [math.nan]
    if not np.isfinite(numbers).all():
        return [((index + 0.5) / len(values), value) for index, value in enumerate(values)], False
    return sorted(zip(map(_scale(numbers), numbers), values, strict=True)), True


def _scale(numbers: Sequence[float]) -> Callable[[float], float]:
    """Linear or logarithmic, whichever leaves the smaller largest gap."""

    def scale_by(warp: Callable[[float], float]) -> Callable[[float], float]:
        low, span = warp(min(numbers)), warp(max(numbers)) - warp(min(numbers))
        return lambda number: _MARGIN + (1 - 2 * _MARGIN) * (warp(number) - low) / span if span else 0.5

    scales = [scale_by(warp) for warp in ((float, math.log) if min(numbers) > 0 else (float,))]
    return min(scales, key=lambda scale: max(b - a for a, b in pairwise(sorted(map(scale, numbers)))))


def _thinned(ticks: Ticks) -> Ticks:
    kept = ticks[:1]
    for tick in ticks[1:]:
        if tick[0] - kept[-1][0] >= _TICK_GAP:
            kept.append(tick)
    return kept
