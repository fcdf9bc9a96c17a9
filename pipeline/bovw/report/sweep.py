"""A leaderboard's report.html."""

from collections.abc import Sequence
from pathlib import Path

from bovw.report.charts import charts
from bovw.report.page import write_page
from bovw.results.leaderboard import SEEDS, Leaderboard
from bovw.results.sweep_files import relative, write_leaderboard, write_sweep_json


def write_sweep(folder: Path, leaderboard: Leaderboard, page: bool) -> None:
    write_leaderboard(folder, leaderboard)
    write_sweep_json(folder, leaderboard)
    if page:
        write_comparison(folder, leaderboard, "Sweep")


def write_comparison(folder: Path, board: Leaderboard, title: str, warnings: Sequence[str] = ()) -> None:
    with_pages = [trial.folder for trial in board.trials if (trial.folder / "report.html").exists()]
    write_page(
        folder / "report.html",
        "sweep.html",
        title=title,
        board=board,
        charts=charts(board),
        links={own: relative(own, folder) for own in with_pages},
        chosen_keys=[key for key in board.keys if key not in SEEDS],
        warnings=warnings,
    )
