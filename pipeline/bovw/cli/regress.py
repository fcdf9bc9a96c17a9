"""Fit least squares or ridge regression (Hoerl and Kennard, 1970) to a table, and plot the fit.

    bovw regress houses.csv --target price
    bovw regress houses.csv --target price --features area rooms --ridge auto

The table may use commas, semicolons or tabs, decimal commas, and have a title above its header.
"""

import argparse
import textwrap
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bovw.data.tables.numbers import Variables, read_variables
from bovw.data.tables.table import read_table
from bovw.errors import InputError
from bovw.files import atomic
from bovw.learning.regression import (
    DEFAULT_FOLDS,
    LinearFit,
    choose_penalty,
    cross_validate,
    r_squared,
    ridge,
)
from bovw.overwriting import check_outputs, check_suffix

MIN_ROWS = 3
MAX_TARGETS = 6
MAX_POINTS = 5000
_MARKS = {"point": ".", "comma": ","}
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, help="a CSV, .xlsx or JSON Lines file with a header")
    names: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COLUMN"}
    parser.add_argument("--target", **names, required=True, help="what to predict")
    parser.add_argument("--features", **names, help="what from (default: the other columns of numbers)")
    parser.add_argument(
        "--ridge", type=_penalty, default=0.0, metavar="λ|auto", help="the penalty (default: none)"
    )
    parser.add_argument(
        "--folds", type=int, default=DEFAULT_FOLDS, help="how many folds to cross-validate on"
    )
    parser.add_argument("--seed", type=int, default=0, help="for drawing the folds")
    parser.add_argument("--decimal", choices=_MARKS, help="the decimal mark, if the table leaves it in doubt")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="PNG, SVG or PDF (default: TABLE-fit.png)")


def main(arguments: argparse.Namespace) -> None:
    plot = arguments.plot or Path(f"{arguments.table.stem}-fit.png")
    check_suffix(plot, _PLOT_SUFFIXES)
    check_outputs([plot], [arguments.table])
    features = arguments.features or []
    table = read_table(arguments.table, [[name] for name in arguments.target + features])
    data = read_variables(table, arguments.target, features, _MARKS.get(arguments.decimal))
    if len(data.x) < MIN_ROWS:
        raise InputError(
            f"{table.path} has {len(data.x)} complete rows, and a checked fit needs {MIN_ROWS}. "
            "Add rows, or name fewer columns with --features."
        )
    folds = min(arguments.folds, len(data.x))
    penalty = arguments.ridge
    held_out = cross_validate(data.x, data.y, penalty, folds=folds, seed=arguments.seed)
    if penalty is None:
        penalty = choose_penalty(data.x, data.y, folds=folds, seed=arguments.seed)
    fit = ridge(data.x, data.y, penalty)

    method = f"Ridge regression with λ = {penalty:.6g}" if arguments.ridge != 0 else "Least squares"
    if arguments.ridge is None:
        method += ", chosen by cross-validation,"
    print(f"{method} on {len(data.x)} rows.", *data.notes, sep="\n")
    print_fit(data, fit, held_out, folds)
    plot_fit(plot, data, fit, held_out)
    print(f"\nPlot: {plot}")


def _penalty(text: str) -> float | None:
    try:
        return None if text.lower() == "auto" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give a number such as 0.5, or auto, not {text!r}") from None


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
