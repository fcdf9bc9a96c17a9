import json
import shutil
import statistics

import pytest
from scipy.stats import binomtest

from bovw.files import write_csv
from bovw.report.charts import charts
from bovw.report.sweep import write_sweep
from bovw.results.cost import seconds_alone
from bovw.results.leaderboard import Trial, rank
from bovw.results.sweep_files import read_sweep
from trained import csv_rows

IMAGES = 200


@pytest.fixture
def trial(tmp_path):
    def make(wrong, test=0.5, images="a", group=1, seconds=1.0, **values):
        """Write a run that is wrong on these validation images. Every `group` in a row are one group."""
        folder = tmp_path / "sweep" / str(len(list(tmp_path.glob("sweep/*"))))
        names = [f"{images}{row}.png" for row in range(IMAGES)]
        rows = [(name, "=+"[row % 2], "=+"[(row + (row in wrong)) % 2]) for row, name in enumerate(names)]
        write_csv(folder / "validation.csv", ["path", "label", "svm"], rows)
        metrics = {
            "validation_accuracy": 1 - len(wrong) / IMAGES,
            "accuracy": test,
            "mean_class_accuracy": test,
        }
        result = {
            "best": "svm",
            "classifiers": {"svm": metrics | {"spread": {}}},
            "data": {},
            "seconds": {"total": seconds},
        }
        splits = {"names": names, "units": [row // group for row in range(IMAGES)]}
        for name, document in (("result", result), ("splits", splits)):
            (folder / f"{name}.json").write_text(json.dumps({"format": 1, **document}))
        return Trial(folder, {key: str(value) for key, value in values.items()})

    return make


def test_validation_alone_chooses_the_winner_and_the_first_wins_a_tie(trial):
    trials = [
        trial(range(40), test=0.99, C=1),
        trial(range(20), test=0.1, C=2),
        trial(range(20), test=0.9, C=3),
    ]
    assert rank(trials).winner == trials[1]


def test_seeds_are_pooled_so_that_one_lucky_seed_does_not_win(trial):
    lucky = [trial(range(wrong), k=1, seed=seed) for seed, wrong in enumerate((0, 80))]
    steady = [trial(range(wrong), k=2, seed=seed) for seed, wrong in enumerate((30, 20))]
    board = rank([*lucky, *steady])
    assert board.winner == steady[0]
    assert board.rows[0].spread("validation_accuracy") == pytest.approx(statistics.stdev([0.85, 0.9]))
    assert "87.5% ± 3.5" in board.text()


def test_the_same_images_get_mcnemars_test(trial):
    board = rank([trial(range(20), k=1), trial(range(4, 28), k=2), trial(range(28), k=3)])
    assert [row.standing for row in board.rows] == ["leader", "tied", "behind"]
    assert [row.p_value for row in board.rows[1:]] == pytest.approx(
        [binomtest(4, 12).pvalue, binomtest(0, 8).pvalue], abs=0.01
    )


def test_other_images_need_a_larger_gap(trial):
    board = rank(
        [trial(range(20), k=1), trial(range(28), images="b", k=2), trial(range(60), images="b", k=3)]
    )
    assert [row.standing for row in board.rows] == ["leader", "tied", "behind"]


def test_a_gap_that_lies_in_one_group_is_no_evidence(trial):
    assert rank([trial(range(20), group=20, k=1), trial(range(40), group=20, k=2)]).rows[1].standing == "tied"


def test_failed_trials_keep_their_rows_in_every_file(trial, tmp_path):
    folder = tmp_path / "sweep"
    trials = [
        Trial(folder / "x", {"k": "=1+1"}, "<i>too</i> few words"),
        trial(range(8), k=1),
        Trial(folder / "gone", {"k": "2"}),
    ]
    board = rank(trials)
    write_sweep(folder, board, page=True)
    rows = csv_rows(folder / "leaderboard.csv")
    assert [(row["k"], row["standing"]) for row in rows] == [
        ("1", "leader"),
        ("'=1+1", "failed"),
        ("2", "failed"),
    ]
    assert "no finished run" in rows[2]["error"]
    assert "few words" in board.text()
    assert "&lt;i&gt;too" in (folder / "report.html").read_text(encoding="utf-8")
    assert rank(read_sweep(shutil.move(folder, tmp_path / "moved"))).table() == board.table()


def test_a_sweep_in_which_everything_failed_has_no_winner(tmp_path):
    board = rank([Trial(tmp_path / "0", {"k": "1"}, "no"), Trial(tmp_path / "1", {"k": "2"}, "no")])
    write_sweep(tmp_path, board, page=True)
    assert board.winner is None
    assert json.loads((tmp_path / "sweep.json").read_text())["winner"] is None


def test_a_trial_is_charged_for_the_stages_that_it_reused():
    def settings(words, c):
        return {"vocabulary": {"size": words}, "classifiers": {"svm": {"C": c}}}

    runs = [
        (settings(10, 1), {"audit": 1, "vocabulary": 2, "encode": 4, "svm": 8, "total": 15}),
        (settings(10, 2), {"audit": 0, "vocabulary": 0, "svm": 16, "total": 16}),
        (settings(20, 1), {"audit": 0, "vocabulary": 32, "encode": 64, "svm": 128, "total": 224}),
    ]
    assert seconds_alone(runs) == [15, 23, 225]


def test_trials_that_append_another_scale_share_no_vocabulary():
    runs = [
        ({"encoding": {"scale": scale}}, {"vocabulary": own, "total": own}) for scale, own in ((0, 1), (1, 9))
    ]
    assert seconds_alone(runs) == [1, 9]


def test_charts_follow_the_best_row_of_each_value_on_a_fitting_scale(trial):
    wrong = {(100, "a"): 40, (100, "b"): 60, (1, "a"): 80, (1, "b"): 20, (10, "a"): 0, (10, "b"): 10}
    by_c, by_kind, by_time = charts(
        rank([trial(range(count), C=c, kind=kind, seconds=c) for (c, kind), count in wrong.items()])
    )
    assert [label for _, label in by_c.x_ticks] == ["1", "10", "100"]
    assert by_c.x_ticks[1][0] == pytest.approx(0.5)
    line = sorted((point.x, point.title) for point in by_c.series["validation"] if point.chosen)
    assert [title.split()[-1] for _, title in line] == ["90.0%", "100.0%", "80.0%"]
    assert (by_c.ordered, by_kind.ordered) == (True, False)
    assert sum(point.chosen for point in by_time.series["test"]) == 2
    assert all(0 <= point.y <= 1 for points in by_c.series.values() for point in points)
