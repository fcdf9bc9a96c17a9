"""What `bovw regress` shows: coefficients and metrics, and for each target the fit and its residuals."""

import textwrap
import warnings
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bovw.data.tables.numbers import Variables
from bovw.files import atomic
from bovw.learning.regression import LinearFit, r_squared

MAX_TARGETS = 6
MAX_POINTS = 5000


def print_fit(data: Variables, fit: LinearFit, held_out: np.ndarray, folds: int) -> None:
    if fit.rank < len(fit.coefficients):
        result = "the penalty shares the effect among them" if fit.penalty else "this is the minimum-norm fit"
        print(f"The columns are collinear or constant (rank {fit.rank} of {len(data.x_names)}): {result}.")

    def scores(prefix: str, predicted: np.ndarray) -> list[tuple[str, np.ndarray]]:
        return [
            (f"{prefix}R²", np.array(list(map(r_squared, data.y.T, predicted.T)))),
            (f"{prefix}RMSE", np.sqrt(np.square(data.y - predicted).mean(axis=0))),
        ]

    coefficients = [("intercept", fit.intercept), *zip(data.x_names, fit.coefficients, strict=True)]
    quality = scores("", fit.predict(data.x)) + scores(f"{folds}-fold cross-validated ", held_out)
    left = max(len(name) for name, _ in coefficients + quality)
    width = max(12, *map(len, data.y_names)) + 2
    print("\n" + " " * left + "".join(name.rjust(width) for name in data.y_names), end="")
    for block in (coefficients, quality):
        print()
        for name, values in block:
            cells = ("undefined" if np.isnan(value) else f"{value:.6g}" for value in values)
            print(name.ljust(left) + "".join(cell.rjust(width) for cell in cells))


def plot_fit(path: Path, data: Variables, fit: LinearFit, held_out: np.ndarray) -> None:
    """Draw the line over one variable, or observed against fitted values for several, and the residuals."""
    targets = data.y_names[:MAX_TARGETS]
    rows = np.random.default_rng(0).permutation(len(data.x))[:MAX_POINTS]
    fitted = fit.predict(data.x[rows])
    size = float(np.clip(3000 / len(rows), 4, 30))
    figure = Figure(figsize=(10, 4 * len(targets)), layout="constrained")
    for target, (left, right) in enumerate(figure.subplots(len(targets), 2, squeeze=False)):
        name, observed, predicted = targets[target], data.y[rows, target], fitted[:, target]
        single = len(data.x_names) == 1
        across = data.x[rows, 0] if single else predicted
        across_name = data.x_names[0] if single else f"fitted {name}"
        ends = [across.argmin(), across.argmax()]
        left.scatter(across, observed, size, alpha=0.7, linewidths=0, label="observed")
        left.plot(across[ends], predicted[ends], color="C3", label="fit")
        _label(left, across_name, name)

        right.axhline(0, color="C3")
        right.scatter(across, observed - predicted, size, alpha=0.7, linewidths=0, label="in the fit")
        errors = observed - held_out[rows, target]
        right.scatter(across, errors, size, "C1", marker="x", linewidths=0.8, label="when held out")
        _label(right, across_name, "residual")
    if len(rows) < len(data.x):
        figure.suptitle(f"{len(rows):,} of {len(data.x):,} rows, drawn at random")
    with atomic(path) as partial, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(partial, dpi=110)


def _label(axes: Axes, across: str, up: str) -> None:
    # Column titles are the user's text: `$a_b$` is not a formula.
    axes.set_xlabel(textwrap.fill(across, 50, max_lines=2), parse_math=False)
    axes.set_ylabel(textwrap.fill(up, 40, max_lines=2), parse_math=False)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
