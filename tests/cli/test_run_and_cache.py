import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

import bovw
from bovw.cli.main import main
from bovw.config.compose import compose
from bovw.results.summary import run_summary
from lab import lab as lab
from lab import outcome, process


def test_a_run_prints_its_comparison_and_what_it_skipped(lab, capsys):
    (lab.data / "train/class0/empty.jpg").touch()
    (lab.data / "test/class1/page.jpg").write_text("<html>")
    assert lab.command("run", "output=Fotos (März), v=2", "report=true") == 0
    lines = capsys.readouterr().out.splitlines()
    table = {line.split("  ")[0]: line for line in lines}
    assert "100.0% (" in table["naive_bayes"]
    assert "33.3%" in table["majority class"]
    assert "svm *" in table
    text = "\n".join(lines)
    for part in ("cannot be told apart", "Skipped 2 ", "train/class0/empty.jpg", "test/class1/page.jpg"):
        assert part in text
    assert lines[-1].endswith(str(lab.folder / "Fotos (März), v=2"))
    assert Path("Fotos (März), v=2/report.html").exists()


def test_a_summary_copes_with_missing_figures(lab):
    result = lab.run("evaluation=none").result
    assert "accuracy" not in run_summary(result)
    assert "No images were held out" in run_summary(result)
    scored = {"classifiers": {"svm": {"accuracy": 0.5, "validation_accuracy": None}}}
    assert run_summary(scored).split() == ["classifier", "accuracy", "(95%", "interval)", "svm", "50.0%"]


def test_a_runs_config_and_splits_replay_from_anywhere(lab, monkeypatch):
    first = lab.run("classifiers=[ridge]", "evaluation=holdout", "evaluation.repeats=2", "seed=5")
    monkeypatch.chdir(first.folder)
    assert main(["run", "config.yaml", "output=../again", "cache.dir=../cache"]) == 0
    assert outcome(Path("../again")) == outcome(first.folder)
    saved = bovw.run("config.yaml", ["evaluation=auto", "evaluation.splits=splits.json"])
    assert outcome(saved.folder) == outcome(first.folder)


def test_cfg_job_prints_the_whole_config_and_runs_nothing(lab, capsys):
    assert lab.command("run", "--cfg", "job", "encoding=fisher") == 0
    expected = compose(None, [*lab.settings, "encoding=fisher"]).plain()
    expected["dataset"]["parts"] = dict.fromkeys(("train", "val", "test"))
    expected["dataset"]["columns"] = dict.fromkeys(("path", "label", "group", "split"))
    assert yaml.safe_load(capsys.readouterr().out) == expected | {"output": None}
    assert not Path("outputs").exists()


def test_help_lists_the_groups(capsys):
    with pytest.raises(SystemExit):
        main(["run", "--help"])
    assert "fisher, histogram" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.yaml"], "missing.yaml"),
        (["seed", "=", "3"], "no space around"),
        (["dataset.path=nowhere"], "nowhere"),
        (["dataset.path=data/train/class0"], "class0"),
        (["cache.dir=data/test/class0/00.png"], "00.png"),
        (["vocabulary.size=30000", "vocabulary.samples=30000"], "vocabulary.size"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_folder(lab, capsys, words, cause):
    assert lab.command("run", *words) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not list(Path().glob("outputs/*"))


def test_runs_inside_another_hydra_app(lab):
    Path("app.py").write_text(f"""
import argparse, bovw, hydra
from hydra.core.hydra_config import HydraConfig

argparse.ArgumentParser._check_help = lambda *_: None  # Hydra's own parser needs this on Python 3.14.

@hydra.main(version_base="1.3")
def app(config):
    for seed in range(2):
        run = bovw.run(overrides={lab.settings!r} + ["classifiers=[ridge]", f"seed={{seed}}"])
        print(run.result["seed"], HydraConfig.get().job.name)
app()
""")
    with process("app.py") as child:
        assert child.communicate()[0].split() == ["0", "app", "1", "app"]


def test_cache_shows_prunes_and_removes_only_its_own_files(lab, capsys):
    lab.run(f"dataset.path={shutil.make_archive('photos', 'zip', lab.data)}")
    (unpacked,) = (lab.cache / "datasets").glob("[!.]*")
    foreign = [lab.cache / "datasets/scene15/mine.txt", lab.cache / "stages/mine.npz"]
    for path in foreign:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    where, entries = f"cache.dir={lab.cache}", lab.cached()
    assert main(["cache", where]) == 0
    listed = capsys.readouterr().out
    assert "vocabulary" in listed
    assert "data sets  " in listed
    assert main(["cache", where, "--prune", "cache.max_gb=0.00002"]) == 0
    assert set() < lab.cached() < entries
    assert main(["cache", where, "--clear"]) == 0
    assert unpacked.exists()
    assert main(["cache", where, "--datasets"]) == 0
    assert {path for path in lab.cache.rglob("*") if path.is_file()} == set(foreign)


def test_cache_counts_and_removes_the_images_of_a_npz_file(lab, capsys):
    images = np.random.default_rng(0).integers(0, 255, (6, 16, 16), np.uint8)
    np.savez("set.npz", x_train=images[:4], y_train=[0, 1] * 2, x_test=images[4:], y_test=[0, 1])
    where = f"cache.dir={lab.cache}"
    assert main(["audit", "set.npz", where]) == main(["cache", where]) == 0
    assert re.search(r"data sets +6 ", capsys.readouterr().out)
    assert main(["cache", where, "--datasets"]) == 0
    assert not list((lab.cache / "datasets").iterdir())
