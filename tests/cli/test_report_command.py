import shutil

import pytest

import bovw
from bovw.report.sweep import write_sweep
from bovw.results.leaderboard import Trial, rank
from synthetic import class_folders
from trained import command, csv_rows, small_run


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return class_folders(tmp_path / "${odd} data")


def compared(*folders):
    assert command("report", *folders, "-o", "table") == 0
    rows = csv_rows(folders[0].parent / "table/leaderboard.csv")
    keys = list(rows[0])[2 : list(rows[0]).index("classifier")]
    return {row["folder"].removeprefix("../"): {key: row[key] for key in keys} for row in rows}


def test_runs_are_labelled_by_the_settings_that_differ(data, tmp_path, capsys):
    first = small_run(tmp_path / "a", data, encoding="histogram", compute={"workers": 2})
    second = small_run(tmp_path / "b", data, encoding="soft", preprocess=["equalize"])
    labels = compared(first, second)
    assert labels["a"] == {"preprocess": "[]", "encoding": "histogram"}
    assert labels["b"]["preprocess"].startswith("equalize")
    assert "warning" not in capsys.readouterr().err
    for name in ("report.html", "leaderboard.md", "leaderboard.tex"):
        assert "equalize" in (tmp_path / "table" / name).read_text(encoding="utf-8")


def test_other_test_images_get_a_warning(data, tmp_path, capsys):
    first = small_run(tmp_path / "a", data)
    class_folders(data, seed=1)
    labels = compared(first, small_run(tmp_path / "b", data))
    assert list(labels["a"]) == ["images"]
    assert "test images of #2 differ" in capsys.readouterr().err
    assert "test images of #2 differ" in (tmp_path / "table/report.html").read_text(encoding="utf-8")


def test_seeds_are_pooled_and_plain_repeats_are_not(data, tmp_path):
    a, b, c = (
        small_run(tmp_path / name, data, seed=seed) for name, seed in zip("abc", (0, 1, 0), strict=True)
    )
    for folders, ranks in (((a, b), ["1", "1"]), ((a, c), ["1", "2"])):
        compared(*folders)
        assert [row["rank"] for row in csv_rows(tmp_path / "table/leaderboard.csv")] == ranks


def test_a_trial_gets_its_model_and_report_on_demand(data, tmp_path):
    folder = small_run(tmp_path / "trial", data, publish=False)
    stored = (folder / "result.json").read_bytes()
    with pytest.raises(bovw.InputError, match="bovw report"):
        bovw.load(folder)
    shutil.rmtree(tmp_path / "cache")
    assert command("report", "trial") == 0
    model, rows = bovw.load(folder), csv_rows(folder / "predictions.csv")
    assert model.predict([data / row["path"] for row in rows]).tolist() == [row[model.name] for row in rows]
    assert (folder / "report.html").exists()
    assert (folder / "result.json").read_bytes() == stored


def test_runs_whose_data_is_gone_can_still_be_compared(data, tmp_path, capsys):
    trial = small_run(tmp_path / "a", data, publish=False)
    run = small_run(tmp_path / "b", data, vocabulary={"size": 5})
    shutil.rmtree(data)
    assert compared(trial, run) == {"a": {"vocabulary.size": "8"}, "b": {"vocabulary.size": "5"}}
    assert "gets no report of its own" in capsys.readouterr().err
    assert (run / "report.html").exists()


def test_a_sweep_is_reported_in_place_or_beside_other_runs(data, tmp_path):
    sweep = tmp_path / "sweep"
    trials = [
        Trial(small_run(sweep / size, data, False, vocabulary={"size": size}), {"vocabulary.size": size})
        for size in "45"
    ]
    write_sweep(sweep, rank([*trials, Trial(sweep / "0", {"vocabulary.size": "0"}, "no words")]), page=False)
    assert command("report", sweep) == 0
    assert "failed" in (sweep / "leaderboard.md").read_text(encoding="utf-8")
    labels = compared(sweep, small_run(tmp_path / "run", data), sweep / "4")
    assert sorted(own["vocabulary.size"] for own in labels.values()) == ["0", "4", "5", "8"]
    assert not (sweep / "5/model.npz").exists()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("result.json", '{"format": 1', "damaged"),
        ("result.json", '{"format": 1}', "damaged"),
        (
            "result.json",
            '{"format": 1, "best": "a", "classifiers": {}, "data": {}, "seconds": {}}',
            "damaged",
        ),
        ("result.json", '{"format": 2}', "Upgrade bovw"),
        ("validation.csv", "path;label\n1;2\n", "damaged"),
        ("config.yaml", "[", "damaged"),
        ("splits.json", "[]", "damaged"),
    ],
)
def test_a_damaged_file_is_named(name, text, message, data, tmp_path, capsys):
    folder = small_run(tmp_path / "run", data)
    (folder / name).write_text(text)
    assert command("report", folder, "-o", "table") == 2
    error = capsys.readouterr().err
    assert name in error
    assert message in error
