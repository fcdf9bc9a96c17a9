"""The plot of a search: validation accuracy against the time spent."""

from pathlib import Path

from bovw.files import atomic
from bovw.results.tuning_files import KEPT, Tuning


def write_tuning_plot(folder: Path, tuning: Tuning) -> None:
    from matplotlib.figure import Figure

    kept = [own for own in tuning.attempts if own.outcome == KEPT]
    others = [own for own in tuning.attempts if own.outcome != KEPT and own.accuracy is not None]
    seconds, end = [own.seconds for own in kept], tuning.attempts[-1].seconds
    figure = Figure(figsize=(7, 5))
    figure.subplots_adjust(0.12, 0.1, 0.98, 0.98, hspace=0.06)
    upper, lower = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    for axes, metric, factor in ((upper, "accuracy", 100), (lower, "loss", 1)):
        values, rest = ([factor * getattr(own, metric) for own in some] for some in (kept, others))
        axes.step([*seconds, end], [*values, values[-1]], where="post", color="C0")
        axes.plot(seconds, values, "o", color="C0", label="kept")
        axes.plot([own.seconds for own in others], rest, "x", color="0.55", label="not kept")
        axes.grid(alpha=0.3)
    upper.set(ylabel="Validation accuracy (%)")
    lower.set(xlim=(0, None), xlabel="Time spent (s)", ylabel="Log loss, which decides")
    lower.legend()
    with atomic(folder / "tune.png") as partial:
        figure.savefig(partial, dpi=110)
