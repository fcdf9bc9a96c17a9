"""Score a saved model on a labelled data set, and write the same report and tables as a run.

DATA is a folder, an archive, a label table or a .npz file. Settings for reading it follow, as for bovw run.
Classes match by name. Images of a class that the model has never seen count as errors. Images that it has
learned from, their duplicates and their near-duplicates are left out and counted.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from bovw.cli.data_settings import HELP, one_data_set, with_pixel_settings
from bovw.cli.models import add_model, load_model
from bovw.execution.compute import Compute
from bovw.execution.workspace import Workspace
from bovw.experiment.evaluate import evaluate
from bovw.model.loading import model_file
from bovw.results.summary import run_summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.usage = f"%(prog)s MODEL DATA {HELP} [options]"
    parser.add_argument("data", nargs="+", metavar="DATA", help="the data set, and settings for reading it")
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
    config = one_data_set("evaluate", arguments.data, "evaluation.duplicates", "compute.workers")
    model = with_pixel_settings(load_model(arguments), config)
    cache = replace(config.cache, dir=arguments.cache or config.cache.dir)
    workers = config.compute.workers if arguments.workers is None else arguments.workers
    duplicates = arguments.duplicates
    if duplicates is None and "evaluation.duplicates" in config.asked:
        duplicates = config.evaluation.duplicates
    with Workspace.open(cache, Compute(workers)) as space:
        file = model_file(arguments.model)
        run = evaluate(model, file, config.dataset, space, arguments.part, arguments.output, duplicates)
    print(run_summary(run.result), f"Report: {run.folder / 'report.html'}", sep="\n\n")
