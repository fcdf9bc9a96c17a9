import json
from pathlib import Path

import numpy as np
import pytest

from bovw.config.compose import Request
from bovw.experiment.adaptive import Space
from lab import rows

SPACE = "classifiers.svm.C=tag(log,interval(0.01,100))", "encoding.levels=0,1"


def space(*words):
    return Space(Request.read(None, words, sweeping=True).axes)


def proposals(folder):
    return json.loads(Path(folder, "proposals.json").read_text())["trials"]


def test_proposals_close_in_on_the_best_where_random_ones_do_not():
    def distance(values):
        return abs(np.log10(values["classifiers.svm.C"]) - 1) + (values["encoding.levels"] != 1)

    own, tried = space(*SPACE), []
    for _ in range(40):
        tried.append(own.propose(tried, [-distance(values) for values in tried], seed=0))
    assert np.median(list(map(distance, tried[20:]))) < np.median(list(map(distance, own.random(100)))) / 3


def test_intervals_are_whole_or_logarithmic_as_asked():
    drawn = space(
        "vocabulary.size=tag(log,int(interval(10,100000)))", "encoding.position=interval(0,2)"
    ).random(300)
    sizes, positions = zip(*(values.values() for values in drawn), strict=True)
    assert all(isinstance(size, int) and 10 <= size <= 100_000 for size in sizes)
    assert 400 < np.median(sizes) < 2500
    assert 0.8 < np.median(positions) < 1.2 and len(set(positions)) > 100


def test_more_trials_go_on_as_one_longer_sweep_would_have(lab, capsys):
    assert lab.command("sweep", *SPACE, "trials=9", "output=whole") == 0
    assert lab.command("sweep", *SPACE, "trials=7", "output=parts") == 0
    first = Path("parts/trial_001/result.json").stat().st_mtime_ns
    assert lab.command("sweep", *SPACE, "trials=9", "output=parts") == 0
    assert "of which 7 are finished" in capsys.readouterr().err
    assert proposals("parts") == proposals("whole")
    assert Path("parts/trial_001/result.json").stat().st_mtime_ns == first
    board = rows(Path("parts/leaderboard.csv"))
    assert len({row["classifiers.svm.C"] for row in board}) == 9
    assert Path("parts", board[0]["folder"], "model.npz").exists()


def test_a_file_holds_the_space_and_a_key_may_be_idle_in_some_trials(lab):
    Path("my.yaml").write_text(
        "trials: 8\nsweep:\n  classifiers.svm.kernel: [rbf, linear]\n"
        "  classifiers.svm.gamma: interval(0.5, 2)\n"
    )
    assert lab.command("sweep", "my.yaml", "output=out", "hydra/launcher=joblib") == 0
    assert {values["classifiers.svm.kernel"] for values in proposals("out")} == {"rbf", "linear"}
    assert len(rows(Path("out/leaderboard.csv"))) == 8


def test_a_small_space_ends_when_it_is_used_up(lab):
    assert lab.command("sweep", "encoding.levels=0,1,2", "trials=50", "output=out") == 0
    assert sorted(values["encoding.levels"] for values in proposals("out")) == [0, 1, 2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sweep encoding.position=interval(0,1)", "Set trials="),
        ("sweep encoding.position=tag(log,interval(0,1)) trials=3", "start above 0"),
        ("sweep encoding.position=interval(2,1) trials=3", "must rise"),
        ("sweep encoding.levels=0,1 trials=3 evaluation=kfold", "needs one split"),
        ("sweep seed=0,1 trials=3", "lucky seed"),
        ("sweep encoding.levels=0,1 trials=0", "trials must be"),
        ("sweep encoding.levels=0,1 hydra/sweeper=optuna", "set trials="),
        ("sweep encoding.levels=0,1 time=30", "setting of bovw tune"),
        ("run trials=3", "setting of bovw sweep"),
    ],
)
def test_bad_input_is_named(lab, capsys, words, message):
    assert lab.command(*words.split()) == 2
    assert message in capsys.readouterr().err


def test_a_variable_of_the_users_may_be_called_trials(lab):
    Path("my.yaml").write_text("trials: 2\nevaluation: {kind: holdout, repeats: '${trials}'}\n")
    assert lab.command("run", "my.yaml", "output=out") == 0
    assert len(json.loads(Path("out/result.json").read_text())["data"]["splits"]) == 2
