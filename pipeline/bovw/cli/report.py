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
from bovw.errors import InputError
from bovw.files import write_text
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
    from bovw.results.stored import read_result
    from bovw.results.summary import run_summary

    folders = list({folder.resolve(): folder for folder in arguments.folders}.values())
    runs = {folder: read_result(folder) for folder in folders if not (folder / "sweep.json").exists()}
    if len(folders) == len(runs) == 1 and not arguments.output:
        _complete(folders[0], arguments)
        print(run_summary(runs[folders[0]]), f"Report: {folders[0] / 'report.html'}", sep="\n\n")
        return
    for folder in runs:
        try:
            _complete(folder, arguments)
        except InputError as error:  # Its figures can still be compared.
            print(f"bovw: warning: {folder} gets no report of its own. {error}", file=sys.stderr)
    _compare(folders, arguments.output)


def _complete(folder: Path, arguments: argparse.Namespace) -> None:
    from bovw.model.loading import load
    from bovw.report.run import write_pictures, write_report
    from bovw.results.stored import EVALUATION_RECORD, read_result

    has_report = (folder / "report.html").exists()
    if (folder / EVALUATION_RECORD).exists():
        if not has_report:
            raise InputError(f"{folder} has lost its report. Run bovw evaluate again, with -o {folder}.")
    elif not (folder / "model.npz").exists():
        _train_again(folder, arguments)
    elif not has_report:
        result = read_result(folder)
        write_pictures(folder, result)
        write_report(folder, result, load(folder, allowed_plugins(arguments)))


def _train_again(folder: Path, arguments: argparse.Namespace) -> None:
    from bovw.config.references import check_references
    from bovw.config.resolving import resolved
    from bovw.config.settings import Config
    from bovw.experiment.run import run_config
    from bovw.model.describer import Sizes
    from bovw.model.recipe import Recipe
    from bovw.plugins.plugin import only
    from bovw.results.stored import read_record

    settings = read_record(folder)[1]
    if not settings:
        raise InputError(
            f"{folder} has no config.yaml, so its model cannot be made. Run the experiment again."
        )
    check_references(settings)
    settings = resolved(settings)
    # The folder may be someone else's, so it gets to import no code that was not asked for.
    Recipe.of(Sizes(), settings, only(allowed_plugins(arguments), folder))
    run_config(replace(Config.of(settings), output=folder.absolute(), report=True))


def _compare(folders: list[Path], output: Path | None) -> None:
    from bovw.report.sweep import read_sweep, write_comparison, write_leaderboard
    from bovw.results.comparison import labelled, unlike_tests
    from bovw.results.folder import claimed
    from bovw.results.leaderboard import Trial, rank

    listed = [
        read_sweep(folder) if (folder / "sweep.json").exists() else [Trial(folder, {})] for folder in folders
    ]
    trials = list({trial.folder.resolve(): trial for own in listed for trial in own}.values())
    one_sweep = len(folders) == 1 and (folders[0] / "sweep.json").exists()
    board = rank(trials if one_sweep else labelled(trials))
    warnings = unlike_tests(board)
    in_place = one_sweep and not output
    with (
        nullcontext(folders[0])
        if in_place
        else claimed(output, {"command": "bovw report"}, "comparison.yaml") as target
    ):
        write_leaderboard(target, board)
        write_comparison(target, board, "Sweep" if one_sweep else "Comparison", warnings)
        write_text(target / "leaderboard.md", markdown(board.table()))
        write_text(target / "leaderboard.tex", latex(board.table()))
    print(board.text(), f"Report: {target / 'report.html'}", sep="\n\n")
    for warning in warnings:
        print(f"bovw: warning: {warning}", file=sys.stderr)
