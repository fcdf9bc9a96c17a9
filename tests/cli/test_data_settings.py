"""Every command takes the settings of a data set, and says how it read one."""

import json
import shutil

import numpy as np
import pytest
import tifffile
import yaml
from PIL import Image

from bovw.cli.main import main
from bovw.config.compose import Request, compose
from bovw.data.layout import Columns
from bovw.experiment.trials import plan_trials
from bovw.results.stored import read_result
from synthetic import class_folders
from trained import csv_rows

SMALL = ["vocabulary.size=12", "vocabulary.samples=1000", "reduce.size=8", "compute.workers=1"]
CLASSES = "Classes (3): class0, class1, class2."


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The classes lie at the second level, and `pred` has no labels."""
    home = tmp_path_factory.mktemp("settings")
    flat = class_folders(home / "flat", split=True)
    for folder in sorted(flat.glob("*/*")):
        upper = "odd" if folder.name == "class1" else "even"
        shutil.copytree(folder, home / "data" / f"seg_{folder.parent.name}" / upper / folder.name)
    shutil.copytree(flat / "test/class0", home / "data/seg_pred")
    (home / "my.yaml").write_text("dataset:\n  path: data\n  level: 2\ncache.dir: cache\n")
    assert main(["run", str(home / "my.yaml"), *SMALL, f"output={home / 'run'}"]) == 0
    return home


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "default"))


@pytest.mark.parametrize(
    "words",
    [
        ["run", "my.yaml", *SMALL, "output=run"],
        ["sweep", "my.yaml", *SMALL, "classifiers.svm.C=1,10", "output=sweep"],
        ["audit", "my.yaml"],
        ["audit", "dataset.level=-1", "data"],
    ],
    ids=" ".join,
)
def test_a_command_starts_with_how_it_read_the_data(words, capsys):
    assert main(words) == 0
    lines = capsys.readouterr().out.splitlines()
    assert (lines[0], lines.count(CLASSES)) == (CLASSES, 1)
    assert lines[2:6] == [
        "Another level of folders: dataset.level=1 gives 2 classes: even, odd.",
        "Of the parts, seg_test/ is test, seg_train/ is train.",
        "Given parts: train 24, test 12. Groups: none.",
        "Left out 4 files, such as seg_pred/00.png: no label in seg_pred/.",
    ]


def test_the_pages_say_it_too(home):
    assert main(["audit", "my.yaml", "--html", "audit.html"]) == 0
    for page in ("audit.html", "run/report.html"):
        text = (home / page).read_text(encoding="utf-8")
        assert text.count("class0, class1, class2.") == 1
        assert "seg_pred/03.png" in text


@pytest.mark.parametrize("words", [["my.yaml"], ["run/config.yaml"], ["data", "dataset.level=2"], ["data"]])
def test_evaluate_gives_the_figure_of_the_run(home, tmp_path, words, capsys):
    assert main(["evaluate", "run", *words, "-o", str(tmp_path / "out")]) == 0
    assert capsys.readouterr().out.startswith(CLASSES)
    run, again = read_result(home / "run"), read_result(tmp_path / "out")
    assert again["classifiers"][run["best"]]["confusion"] == run["classifiers"][run["best"]]["confusion"]


def test_predict_takes_folders_archives_and_tables(home, tmp_path, capsys):
    folder = shutil.copytree(home / "flat/test/class1", tmp_path / "new")
    (folder / "raw.CR2").touch()
    archive = shutil.make_archive(tmp_path / "new", "zip", folder)
    (tmp_path / "ids.csv").write_text("size,key\n7,03\n9,01\n")
    assert main(["predict", "run", str(folder), archive, "--csv", str(tmp_path / "out.csv")]) == 0
    rows = csv_rows(tmp_path / "out.csv")
    assert [row["confidence"] for row in rows[:5]] == [row["confidence"] for row in rows[5:]]
    assert (rows[5]["path"], "camera RAW" in rows[4]["error"]) == (f"{archive}/00.png", True)
    words = [str(tmp_path / "ids.csv"), "dataset.columns.path=key", "dataset.images=new", "--json"]
    assert main(["predict", "run", *words]) == 0
    answers = json.loads(capsys.readouterr().out)
    assert [(own["path"], own["label"]) for own in answers] == [
        (rows[n]["path"], rows[n]["label"]) for n in (3, 1)
    ]


def test_images_that_are_stored_in_another_way_get_the_same_answers(home, tmp_path, capsys):
    plain = sorted(home.glob("flat/test/*/00.png"))
    for path in plain:
        grey = np.asarray(Image.open(path), np.uint16)
        (tmp_path / "deep" / path.parent.name).mkdir(parents=True)
        planes = np.stack([np.full_like(grey, 7), 1000 + 2 * grey])
        tifffile.imwrite(tmp_path / "deep" / path.parent.name / "0.tif", planes, metadata={"axes": "CYX"})

    def answers(*words):
        main(["predict", "run", *map(str, words), "--json"])
        return [own["confidence"] for own in json.loads(capsys.readouterr().out)]

    settings = ["dataset.channels=[2]", "dataset.range=[1000,1510]"]
    assert answers(tmp_path / "deep") == [None] * 3
    assert answers(tmp_path / "deep", *settings) == pytest.approx(answers(*plain), abs=0.01)
    assert main(["evaluate", "run", str(tmp_path / "deep"), *settings, "-o", str(tmp_path / "out")]) == 0
    assert len(csv_rows(tmp_path / "out/predictions.csv")) == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["audit", "data", "vocabulary.size=3"], "but not vocabulary.size"),
        (["audit", "data", "dataset.level=1,2"], "one value"),
        (["audit", "data", "dataset.path=flat"], "both name the data set"),
        (["audit", "dataset.level=1"], "needs a data set"),
        (["audit", "data", "flat"], "Give one data set"),
        (["evaluate", "run", "flat", "dataset.max_size=300"], "learned its words at 480"),
        (["predict", "run", "dataset.level=1"], "needs images"),
    ],
)
def test_what_cannot_be_honoured_is_refused(words, message, capsys):
    assert main(words) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "dataset:\n  columns:\n    path: id\n    label: old\n    group: g\n",
        "dataset.columns: {path: id, group: g}\n",
        "dataset:\n  columns.path: id\ndataset.columns.group: g\n",
        "defaults: [{dataset: demo}]\ndataset:\n  columns: {path: id, group: g}\n",
    ],
)
def test_the_keys_of_a_group_are_set_one_by_one(tmp_path, text, capsys):
    (tmp_path / "a.yaml").write_text(text)
    words = [str(tmp_path / "a.yaml"), "dataset.columns.label=Class (name), 2", "~dataset.columns.group"]
    assert compose(words[0], words[1:]).dataset.columns == Columns("id", "Class (name), 2")
    assert main(["run", *words, "--cfg", "job"]) == 0
    (tmp_path / "b.yaml").write_text(printed := capsys.readouterr().out)
    assert yaml.safe_load(printed)["dataset"]["parts"] == {"train": None, "val": None, "test": None}
    assert compose(tmp_path / "b.yaml") == compose(words[0], words[1:])


def test_columns_are_swept(tmp_path):
    (tmp_path / "a.yaml").write_text("sweep:\n  dataset:\n    columns:\n      group: [g, null]\n")
    plans = plan_trials(Request.read(tmp_path / "a.yaml", ["dataset.columns.label=a,b c"], sweeping=True))
    expected = [Columns(label=label, group=group) for group in ("g", None) for label in ("a", "b c")]
    assert [plan.config.dataset.columns for plan in plans] == expected
