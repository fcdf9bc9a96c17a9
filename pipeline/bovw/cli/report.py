"""Compare finished runs and sweeps, or make the report and model that a run lacks.

With several folders, or one sweep, it writes report.html, and the table as leaderboard.csv, .md and .tex.
Runs are labelled by the settings in which they differ, and ranked on validation.
With one run, such as a trial of a sweep, it makes that run's own report.html and model.npz.
"""

import argparse
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from bovw.cli.models import add_plugins, allowed_plugins
from bovw.config.references import check_references
from bovw.config.resolving import resolved
from bovw.config.settings import Config
from bovw.errors import InputError
from bovw.experiment.run import run_config
from bovw.files import write_text
from bovw.model.describer import Sizes
from bovw.model.loading import load
from bovw.model.recipe import Recipe
from bovw.plugins.plugin import only
from bovw.report.run import write_pictures, write_report
from bovw.report.sweep import write_comparison
from bovw.results.comparison import labelled, unlike_tests
from bovw.results.folder import claimed
from bovw.results.leaderboard import Trial, rank
from bovw.results.result_file import Run
from bovw.results.stored import EVALUATION_RECORD, read_record, read_result
from bovw.results.summary import run_summary
from bovw.results.sweep_files import read_sweep, write_leaderboard
from bovw.results.tables import latex, markdown


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, metavar="RUN_DIR")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        help="the comparison's folder (default: the sweep's, or a new one under outputs/)",
    )
    add_plugins(parser)


def main(arguments: argparse.Namespace) -> None:
    folders = list({folder.resolve(): folder for folder in arguments.folders}.values())
    sweeps = [folder for folder in folders if (folder / "sweep.json").exists()]
    runs = [Run(folder, read_result(folder)) for folder in folders if folder not in sweeps]
    if len(folders) == len(runs) == 1 and not arguments.output:
        _complete(runs[0], arguments)
        print(run_summary(runs[0].result), f"Report: {folders[0] / 'report.html'}", sep="\n\n")
        return
    for run in runs:
        try:
            _complete(run, arguments)
        except InputError as error:  # Its metrics can still be compared.
            print(f"bovw: warning: {run.folder} gets no report of its own. {error}", file=sys.stderr)
    _compare(folders, sweeps, arguments.output)


def _complete(run: Run, arguments: argparse.Namespace) -> None:
    """Make the model and the report that a run lacks."""
    folder, has_report = run.folder, (run.folder / "report.html").exists()
    if (folder / EVALUATION_RECORD).exists():
        if not has_report:
            raise InputError(f"{folder} has lost its report. Run bovw evaluate again, with -o {folder}.")
    elif not (folder / "model.npz").exists():
        if not (record := read_record(folder)[1]):
            raise InputError(f"{folder} has no config.yaml to make its model from. Run the experiment again.")
        check_references(record)
        settings = resolved(record)
        # The folder may be someone else's, so it gets to import no code that was not asked for.
        Recipe.of(Sizes(), settings, only(allowed_plugins(arguments), folder))
        run_config(replace(Config.of(settings), output=folder.absolute(), report=True))
    elif not has_report:
        write_pictures(folder, run.result)
        write_report(folder, run.result, load(folder, allowed_plugins(arguments)))


def _compare(folders: list[Path], sweeps: list[Path], output: Path | None) -> None:
    listed = [read_sweep(folder) if folder in sweeps else [Trial(folder, {})] for folder in folders]
    trials = list({trial.folder.resolve(): trial for own in listed for trial in own}.values())
    one_sweep = len(folders) == len(sweeps) == 1
    board = rank(trials if one_sweep else labelled(trials))
    warnings = unlike_tests(board)
    in_place, record = one_sweep and not output, {"command": "bovw report"}
    with nullcontext(sweeps[0]) if in_place else claimed(output, record, "comparison.yaml") as target:
        write_leaderboard(target, board)
        write_comparison(target, board, "Sweep" if one_sweep else "Comparison", warnings)
        write_text(target / "leaderboard.md", markdown(board.table()))
        write_text(target / "leaderboard.tex", latex(board.table()))
    print(board.text(), f"Report: {target / 'report.html'}", sep="\n\n")
    for warning in warnings:
        print(f"bovw: warning: {warning}", file=sys.stderr)
