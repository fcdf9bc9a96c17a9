"""A leaderboard's files, leaderboard.csv and sweep.json. docs/formats.md describes them."""

import json
import os
from itertools import zip_longest
from pathlib import Path
from typing import Any

from bovw.errors import InputError
from bovw.files import write_csv, write_text
from bovw.results.leaderboard import METRICS, Leaderboard, Trial
from bovw.results.stored import read_versioned

SWEEP_FORMAT = 1


def write_sweep_json(folder: Path, board: Leaderboard) -> None:
    quoted = None
    if board.quote:
        choices = [
            {"folder": relative(entry.folder, folder), "split": entry.split, "classifier": entry.classifier}
            for entry in board.quote.choices
        ]
        quoted = {"kind": board.quote.kind, **board.quote.metrics, "choices": choices}
    document = {
        "format": SWEEP_FORMAT,
        "winner": board.winner and relative(board.winner.folder, folder),
        "quoted": quoted,
        "given_test": board.given_test,
        "notes": board.remarks(),
        "trials": [vars(trial) | {"folder": relative(trial.folder, folder)} for trial in board.trials],
    }
    write_text(folder / "sweep.json", json.dumps(document, ensure_ascii=False, indent=1) + "\n")


def read_sweep(folder: Path) -> list[Trial]:
    path = folder / "sweep.json"
    listed = read_versioned(path, SWEEP_FORMAT, "trials")["trials"]
    try:
        return [Trial(folder / trial["folder"], dict(trial["values"]), trial["error"]) for trial in listed]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged. Run the sweep again: it keeps its finished trials.") from error


def write_leaderboard(folder: Path, board: Leaderboard) -> None:
    """Write a line for each trial. Cells that it has no value for stay empty."""
    quoted, lines = _quoted_cells(board), []
    for place, row in enumerate(board.rows, 1):
        shared = {"rank": place, "standing": row.standing, "p_value": row.p_value}
        for metric in METRICS:
            shared |= {f"{metric}_mean": row.mean(metric), f"{metric}_spread": row.spread(metric)}
        if row.standing == "leader":
            shared |= quoted
        for trial, run in zip_longest(row.trials, row.runs):
            cells = {"folder": relative(trial.folder, folder), "error": trial.error, **trial.values, **shared}
            lines.append(cells | ({"classifier": run.classifier, **run.metrics} if run else {}))
    pooled = [f"{metric}_{kind}" for metric in METRICS for kind in ("mean", "spread")]
    header = ["rank", "folder", *board.keys, "classifier", *METRICS, "seconds", *pooled]
    header += ["standing", "p_value", "error", *quoted]
    write_csv(folder / "leaderboard.csv", header, ([line.get(name) for name in header] for line in lines))


def _quoted_cells(board: Leaderboard) -> dict[str, Any]:
    quote, given = board.quote, board.given_test or {}
    low, high = quote.metrics["intervals"]["mean_class_accuracy"] if quote else (None, None)
    return {
        "quoted": quote and quote.kind,
        "quoted_accuracy": quote and quote.metrics["accuracy"],
        "quoted_mean_class_accuracy": quote and quote.metrics["mean_class_accuracy"],
        "quoted_low": low,
        "quoted_high": high,
        "given_test_accuracy": given.get("accuracy"),
        "given_test_mean_class_accuracy": given.get("mean_class_accuracy"),
    }


def relative(path: Path, start: Path) -> str:
    """So that a folder of runs can be moved as a whole."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # They lie on two drives.
        return path.as_posix()
