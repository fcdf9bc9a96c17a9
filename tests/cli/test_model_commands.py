import io
import json
import shutil

import pytest
from PIL import Image

import bovw
from bovw.results.stored import read_result
from synthetic import class_folders
from trained import command, csv_rows, small_run


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = class_folders(tmp_path_factory.mktemp("data"), split=True)
    (root / "test/class0/03.png").rename(root / "test/class1/astray.png")
    return root


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    return small_run(tmp_path_factory.mktemp("model") / "run", data)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_predict_gives_a_bad_file_its_own_row(run, data, tmp_path):
    folder = shutil.copytree(data / "test/class2", tmp_path / "Öl, 猫")
    (folder / "01.png").write_bytes(b"")
    (folder / "notes.txt").touch()
    assert command("predict", run / "model.npz", folder, "absent.jpg", "--csv", "out.csv") == 0
    rows = csv_rows(tmp_path / "out.csv")
    assert list(rows[0]) == ["path", "label", "confidence", "error"]
    assert [row["label"] for row in rows] == ["class2", "", "class2", "class2", ""]
    assert [bool(row["error"]) for row in rows] == [False, True, False, False, True]
    assert float(rows[2]["confidence"]) == bovw.load(run).predict_proba(rows[2]["path"]).max()
    assert command("predict", run, "absent.jpg") == 1


def test_predict_spells_out_what_the_terminal_cannot_show(run, data, monkeypatch):
    shutil.copy(data / "test/class2/00.png", "猫.png")
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(printed := io.BytesIO(), "ascii", write_through=True))
    assert command("predict", run, "猫.png") == 0
    assert printed.getvalue().split()[:2] == [rb"\u732b.png", b"class2"]


def test_predict_lists_the_top_classes_and_can_answer_unknown(run, data, tmp_path, capsys):
    image = data / "test/class1/00.png"
    command("predict", run, image, "absent.jpg", "--top", 9, "--threshold", 1, "--json", "--csv", "out.csv")
    answer = json.loads(capsys.readouterr().out)[0]
    chances = [one["confidence"] for one in answer["top"]]
    assert (answer["label"], answer["top"][0]["label"]) == ("unknown", "class1")
    assert chances == sorted(chances, reverse=True)
    assert sum(chances) == pytest.approx(1)
    assert [row["label_3"] for row in csv_rows(tmp_path / "out.csv")] == [answer["top"][2]["label"], ""]
    command("predict", run, image, "--top", 2)
    assert capsys.readouterr().out.split()[-4:-1] == [
        "class1",
        f"{chances[0]:.1%}",
        answer["top"][1]["label"],
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("predict MODEL mine.png --csv mine.png", "Cannot write"),
        ("predict MODEL mine.png --top 0", "--top must be"),
        ("predict MODEL mine.png --threshold 80", "--threshold must be"),
        ("predict MODEL mine.png --plugin mine", "module.name"),
        ("predict mine.png mine.png", "not a bovw model"),
        ("predict absent.npz mine.png", "Cannot open the model"),
        ("explain MODEL mine.png -o mine.png", "would replace the input"),
        ("explain MODEL other.png -o mine.png", "no record of writing it"),
        ("explain MODEL mine.png --label clas1", "Did you mean 'class1'"),
        ("explain MODEL absent.png", "Cannot read absent.png"),
        ("evaluate MODEL absent --cache cache", "does not exist"),
        ("evaluate MODEL DATA --cache cache --part val", "no val part"),
        ("evaluate MODEL DATA --cache cache -o MODEL", "already holds other files"),
        ("report .", "no finished run"),
        ("report MODEL -o DATA", "already holds other files"),
    ],
)
def test_a_mistake_gets_a_message_and_harms_no_image(arguments, message, run, data, tmp_path, capsys):
    image = data / "test/class0/00.png"
    for name in ("mine.png", "other.png"):
        shutil.copy(image, name)
    assert command(*({"MODEL": run, "DATA": data}.get(word, word) for word in arguments.split())) == 2
    assert message in capsys.readouterr().err
    assert (tmp_path / "mine.png").read_bytes() == image.read_bytes()


def test_explain_draws_beside_the_image_and_may_replace_its_own_picture(run, data, tmp_path, capsys):
    drawn = set()
    for label in ("class0", "class1"):
        assert command("explain", run, data / "test/class0/00.png", "--label", label) == 0
        assert capsys.readouterr().out.startswith(f"{label}: ")
        drawn.add((tmp_path / "00-explained.png").read_bytes())
    width, height = Image.open(tmp_path / "00-explained.png").size
    assert (len(drawn), width) == (2, 2 * height)


def test_evaluate_gives_the_runs_own_figures_on_its_test_part(run, data, tmp_path):
    assert command("evaluate", run, data, "--cache", "cache") == 0
    (folder,) = (tmp_path / "outputs").iterdir()
    name = read_result(run)["best"]
    ours, theirs = (read_result(own)["classifiers"][name] for own in (folder, run))
    for key in ("accuracy", "mean_class_accuracy", "confusion", "per_class", "mistakes"):
        assert ours[key] == theirs[key]
    columns = ("path", "label", name)
    assert csv_rows(folder / "predictions.csv") == [
        {key: row[key] for key in columns} for row in csv_rows(run / "predictions.csv")
    ]
    assert "astray.png" in (folder / "report.html").read_text(encoding="utf-8")
    assert (folder / f"confusion_{name}.png").exists()
    assert command("report", folder, run) == 0


def test_evaluate_matches_classes_by_name(run, tmp_path, capsys):
    fresh = class_folders(tmp_path / "fresh", images=4, seed=5)
    (fresh / "class0").rename(fresh / "zebra")
    (fresh / "class1/broken.png").touch()
    assert command("evaluate", run, fresh, "-o", "scored", "--cache", "cache") == 0
    printed, result = capsys.readouterr().out, read_result(tmp_path / "scored")
    assert "never seen zebra" in printed
    assert "broken.png" in printed
    assert "trained on" not in printed
    assert result["classifiers"][result["best"]]["per_class"]["recall"] == [None, 1, 1, 0]
    for name in ("class1", "class2"):
        (fresh / name).rename(fresh / f"other {name}")
    assert command("evaluate", run, fresh, "--cache", "cache") == 2
    assert "none of the model's classes" in capsys.readouterr().err
