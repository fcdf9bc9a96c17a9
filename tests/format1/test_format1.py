"""Files that users already have. If one of these tests fails, mend the code, not the files."""

import json
import shutil
from pathlib import Path

import pytest

import bovw
from bovw.results.stored import read_record
from trained import command, csv_rows

HERE = Path(__file__).parent
SCORES = json.loads((HERE / "scores.json").read_text())


@pytest.mark.parametrize("name", SCORES)
def test_a_stored_model_gives_its_stored_scores(name):
    model = bovw.load(HERE / name)
    assert model.classes == ("class0", "class1")
    for image, scores in SCORES[name].items():
        # On another CPU a descriptor may fall to a neighbouring word.
        assert model.decision_function(HERE / "images" / image)[0] == pytest.approx(scores, abs=0.02)


def test_a_stored_run_is_reported_and_compared(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE, tmp_path / "copy") / "run")
    assert command("report", ".", "-o", tmp_path / "table") == 0
    (row,) = csv_rows(tmp_path / "table/leaderboard.csv")
    assert (row["standing"], row["accuracy"]) == ("leader", "0.75")
    assert 'alt="test/class1/astray.png"' in Path("report.html").read_text(encoding="utf-8")


def test_a_stored_config_and_its_splits_run_again(tmp_path):
    paths = {
        "evaluation.splits": HERE / "run/splits.json",
        "output": tmp_path / "run",
        "cache.dir": tmp_path / "cache",
    }
    again = bovw.run(HERE / "run/config.yaml", [f"{key}={path}" for key, path in paths.items()])
    assert csv_rows(again.folder / "predictions.csv") == csv_rows(HERE / "run/predictions.csv")


def test_a_stored_sweep_keeps_its_table_and_gains_the_nested_result(tmp_path, capsys):
    assert command("report", HERE / "sweep", "-o", tmp_path) == 0
    for old, new in zip(
        csv_rows(HERE / "sweep/leaderboard.csv"), csv_rows(tmp_path / "leaderboard.csv"), strict=True
    ):
        assert old | {"folder": None} == {key: new[key] for key in old} | {"folder": None}
    # Each of its seeds drew another split.
    assert "Quote the nested cross-validation result" in capsys.readouterr().out


def test_a_stored_sweep_whose_seeds_drew_their_own_splits_says_why_it_is_not_resumed(tmp_path, capsys):
    folder = shutil.copytree(HERE / "sweep", tmp_path / "sweep")
    paths = f"dataset.path={HERE / 'images'}", f"cache.dir={tmp_path / 'cache'}", f"output={folder}"
    assert command("sweep", "vocabulary.size=2,8", "seed=0,1", "evaluation=holdout", *paths) == 2
    assert "each of its seeds drew its own splits" in capsys.readouterr().err
    assert (folder / "trial_1/config.yaml").read_bytes() == (HERE / "sweep/trial_1/config.yaml").read_bytes()


def test_a_stored_run_is_read_with_the_protocol_that_it_had(tmp_path):
    stored = (HERE / "run/config.yaml").read_text()
    (tmp_path / "config.yaml").write_text(stored.replace("kind: auto", "kind: kfold"))
    for folder, pool in ((HERE / "run", False), (tmp_path, True)):
        evaluation = read_record(folder)[1]["evaluation"]
        assert (evaluation["duplicates"], evaluation["pool"]) == ("exact", pool)


def test_a_stored_model_knows_its_training_images_by_its_run(tmp_path):
    given = "--part", "all", "-o", tmp_path / "out", "--cache", tmp_path / "cache"
    assert command("evaluate", HERE / "run", HERE / "images", *given) == 0
    assert {row["path"][:5] for row in csv_rows(tmp_path / "out/predictions.csv")} == {"test/"}
