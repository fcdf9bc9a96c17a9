"""The picture of a regression: for each target, the fit and what it leaves over."""

import textwrap
import warnings
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bovw.data.tables.numbers import Variables
from bovw.files import atomic
from bovw.learning.regression import LinearFit

MAX_TARGETS = 6
MAX_POINTS = 5000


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
