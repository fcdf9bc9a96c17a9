"""A leaderboard's files: leaderboard.csv, sweep.json and report.html."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from bovw.errors import InputError
from bovw.files import write_csv, write_text
from bovw.report.charts import charts
from bovw.report.leaderboard import Leaderboard, Trial
from bovw.report.page import write_page
from bovw.report.stored import read_versioned

SWEEP_FORMAT = 1
_FIGURES = ("validation_accuracy", "accuracy", "mean_class_accuracy")


def write_sweep(folder: Path, leaderboard: Leaderboard, page: bool) -> None:
    write_leaderboard(folder, leaderboard)
    winner = leaderboard.winner
    document = {
        "format": SWEEP_FORMAT,
        "winner": winner and _relative(winner.folder, folder),
        "trials": [
            {"folder": _relative(trial.folder, folder), "values": trial.values, "error": trial.error}
            for trial in leaderboard.trials
        ],
    }
    write_text(folder / "sweep.json", json.dumps(document, ensure_ascii=False, indent=1) + "\n")
    if page:
        write_comparison(folder, leaderboard, "Sweep")


def read_sweep(folder: Path) -> list[Trial]:
    path = folder / "sweep.json"
    listed = read_versioned(path, SWEEP_FORMAT, "trials")["trials"]
    try:
        return [Trial(folder / trial["folder"], dict(trial["values"]), trial["error"]) for trial in listed]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged. Run the sweep again: it keeps its finished trials.") from error


def write_leaderboard(folder: Path, leaderboard: Leaderboard) -> None:
    keys = leaderboard.keys
    own = ("classifier", *_FIGURES, "seconds")
    pooled = [f"{figure}_{kind}" for figure in _FIGURES for kind in ("mean", "spread")]
    rows = [
        [
            place,
            _relative(trial.folder, folder),
            *(trial.values.get(key) for key in keys),
            *(row.figures[index][name] if row.figures else None for name in own),
            *(summary(figure) for figure in _FIGURES for summary in (row.mean, row.spread)),
            *(row.standing, row.p_value, trial.error),
        ]
        for place, row in enumerate(leaderboard.rows, 1)
        for index, trial in enumerate(row.trials)
    ]
    header = ["rank", "folder", *keys, *own, *pooled, "standing", "p_value", "error"]
    write_csv(folder / "leaderboard.csv", header, rows)


def write_comparison(
    folder: Path, leaderboard: Leaderboard, title: str, warnings: Sequence[str] = ()
) -> None:
    links = [
        [
            (trial.folder.name, (trial.folder / "report.html").exists() and _relative(trial.folder, folder))
            for trial in row.trials
        ]
        for row in leaderboard.rows
    ]
    write_page(
        folder / "report.html",
        "sweep.html",
        title=title,
        board=leaderboard,
        charts=charts(leaderboard),
        links=links,
        warnings=warnings,
    )


def _relative(path: Path, start: Path) -> str:
    """So that a folder of runs can be moved as a whole."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # They lie on two drives.
        return path.as_posix()
