"""Score a saved model on a labelled data set, and write the same report and tables as a run.

DATA is a folder of class folders, a zip or tar of one, or a CSV with the columns path and label.
Classes match by name. Images of a class that the model has never seen count as errors. Images that it has
learned from, their copies and pictures related to them are left out and counted.
"""

import argparse
from pathlib import Path

from bovw.cli.models import add_model, load_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("-o", "--output", type=Path, help="the folder (default: a new one under outputs/)")
    parser.add_argument(
        "--part",
        choices=("train", "val", "test", "all"),
        help="what to score (default: test, if DATA has that part)",
    )
    parser.add_argument(
        "--duplicates",
        choices=("related", "exact", "keep"),
        help="which images count as known to the model (default: its run's evaluation.duplicates)",
    )
    parser.add_argument("--cache", metavar="DIR", help="where archives are unpacked and checks are kept")
    parser.add_argument("--workers", type=int, metavar="N", help="threads (default: one for each core)")


def main(arguments: argparse.Namespace) -> None:
    from bovw.experiment.cache import CacheSettings
    from bovw.experiment.compute import Compute
    from bovw.experiment.evaluate import evaluate
    from bovw.experiment.workspace import Workspace
    from bovw.model.file import model_file
    from bovw.report.terminal import run_summary

    model = load_model(arguments)
    with Workspace.open(CacheSettings(arguments.cache), Compute(arguments.workers)) as space:
        file, data = model_file(arguments.model), arguments.data
        run = evaluate(model, file, data, space, arguments.part, arguments.output, arguments.duplicates)
    print(run_summary(run.result), f"Report: {run.folder / 'report.html'}", sep="\n\n")
