"""A leaderboard's files: leaderboard.csv, sweep.json and report.html."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bovw.errors import InputError
from bovw.files import write_csv, write_text
from bovw.report.charts import charts
from bovw.report.page import write_page
from bovw.results.leaderboard import SEEDS, Leaderboard, Trial
from bovw.results.stored import read_versioned

SWEEP_FORMAT = 1
_FIGURES = ("validation_accuracy", "accuracy", "mean_class_accuracy")


def write_sweep(folder: Path, leaderboard: Leaderboard, page: bool) -> None:
    write_leaderboard(folder, leaderboard)
    winner = leaderboard.winner
    document = {
        "format": SWEEP_FORMAT,
        "winner": winner and _relative(winner.folder, folder),
        "quoted": _quoted(leaderboard, folder),
        "given_test": leaderboard.given_test,
        "notes": leaderboard.remarks(),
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
    quoted = _quoted_cells(leaderboard)
    rows = [
        [
            place,
            _relative(trial.folder, folder),
            *(trial.values.get(key) for key in keys),
            *(row.figures[index][name] if row.figures else None for name in own),
            *(summary(figure) for figure in _FIGURES for summary in (row.mean, row.spread)),
            *(row.standing, row.p_value, trial.error),
            *(cell if row.leads else None for cell in quoted.values()),
        ]
        for place, row in enumerate(leaderboard.rows, 1)
        for index, trial in enumerate(row.trials)
    ]
    header = ["rank", "folder", *keys, *own, *pooled, "standing", "p_value", "error", *quoted]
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
        chosen_keys=[key for key in leaderboard.keys if key not in SEEDS],
        warnings=warnings,
    )


def _quoted(leaderboard: Leaderboard, folder: Path) -> dict[str, Any] | None:
    if not (quote := leaderboard.quote):
        return None
    choices = [
        {"folder": _relative(entry.folder, folder), "split": entry.split, "classifier": entry.classifier}
        for contest in quote.contests
        for entry in contest.chosen
    ]
    return {"kind": quote.kind, **quote.figures, "choices": choices}


def _quoted_cells(leaderboard: Leaderboard) -> dict[str, Any]:
    quote, given = leaderboard.quote, leaderboard.given_test or {}
    figures = quote.figures if quote else {}
    low, high = figures["intervals"]["mean_class_accuracy"] if quote else (None, None)
    return {
        "quoted": quote and quote.kind,
        "quoted_accuracy": figures.get("accuracy"),
        "quoted_mean_class_accuracy": figures.get("mean_class_accuracy"),
        "quoted_low": low,
        "quoted_high": high,
        "given_test_accuracy": given.get("accuracy"),
        "given_test_mean_class_accuracy": given.get("mean_class_accuracy"),
    }


def _relative(path: Path, start: Path) -> str:
    """So that a folder of runs can be moved as a whole."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # They lie on two drives.
        return path.as_posix()
