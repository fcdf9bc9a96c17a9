"""Files that users already have. If one of these tests fails, mend the code, not the files."""

import json
import shutil
from pathlib import Path

import pytest

import bovw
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
