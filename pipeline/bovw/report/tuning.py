"""The plot of a search: validation accuracy against the time spent."""

from pathlib import Path

from bovw.files import atomic
from bovw.results.tuning_files import KEPT, Tuning


def write_tuning_plot(folder: Path, tuning: Tuning) -> None:
    from matplotlib.figure import Figure

    judged = [(own.seconds, 100 * own.accuracy, own) for own in tuning.attempts if own.accuracy is not None]
    kept = [point for point in judged if point[2].outcome == KEPT]
    others = [point for point in judged if point[2].outcome != KEPT]
    seconds, accuracies, _ = zip(*kept, strict=True)
    figure = Figure(figsize=(7.5, 4))
    figure.subplots_adjust(0.09, 0.12, 0.98, 0.97)
    axes = figure.subplots()
    axes.step(
        [*seconds, tuning.attempts[-1].seconds], [*accuracies, accuracies[-1]], where="post", color="C0"
    )
    axes.plot(seconds, accuracies, "o", color="C0", label="kept, as the log loss fell")
    if others:
        axes.plot([own[0] for own in others], [own[1] for own in others], "x", color="0.55", label="not kept")
    axes.set(xlim=(0, None), xlabel="Time spent (s)", ylabel="Balanced accuracy on validation (%)")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    with atomic(folder / "tune.png") as partial:
        figure.savefig(partial, dpi=110)
