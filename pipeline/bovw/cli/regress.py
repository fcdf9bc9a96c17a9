"""Fit least squares or ridge regression (Hoerl and Kennard, 1970) to a table, and plot the fit.

    bovw regress houses.csv --target price
    bovw regress houses.csv --target price --features area rooms --ridge auto

The table may use commas, semicolons or tabs, decimal commas, and have a title above its header.
"""

import argparse
from pathlib import Path
from typing import Any

from bovw.errors import InputError
from bovw.overwriting import check_outputs, check_suffix

MIN_ROWS = 3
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
    parser.add_argument("--folds", type=int, help="how many folds to cross-validate on")
    parser.add_argument("--seed", type=int, default=0, help="for drawing the folds")
    parser.add_argument("--decimal", choices=_MARKS, help="the decimal mark, if the table leaves it in doubt")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="PNG, SVG or PDF (default: TABLE-fit.png)")


def main(arguments: argparse.Namespace) -> None:
    from bovw.cli.regress_output import plot_fit, print_fit
    from bovw.data.tables.numbers import read_variables
    from bovw.data.tables.table import read_table
    from bovw.learning.regression import DEFAULT_FOLDS, choose_penalty, cross_validate, ridge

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
    folds = min(DEFAULT_FOLDS if arguments.folds is None else arguments.folds, len(data.x))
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
