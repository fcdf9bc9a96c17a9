"""`bovw tune`. Its clock is wound by hand here, so that no result depends on the machine's speed."""

import json
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import bovw
from bovw.config.compose import compose
from bovw.execution.clock import Clock
from bovw.experiment.training import Examples
from bovw.experiment.tuning import search
from bovw.experiment.tuning.candidates import KINDS, Candidate, Frame
from bovw.experiment.tuning.judge import Judge
from bovw.experiment.tuning.moves import MOVES
from bovw.results.tuning_files import read_tuning
from lab import model_arrays, outcome, rows, wait_until
from synthetic import class_folders, stripes

LONG = "time=100000"
# A process that a script starts in the background is deaf to Ctrl-C.
STALLED_SEARCH = """
import signal, time
from bovw.experiment.tuning.agenda import Agenda
signal.signal(signal.SIGINT, signal.default_int_handler)
Agenda.next = lambda *_: time.sleep(600)
"""


@pytest.fixture
def lab(lab):
    lab.settings = [word for word in lab.settings if not word.startswith(("vocabulary.", "reduce."))]
    lab.settings += ["dataset.max_size=64", "vocabulary.size=4", "vocabulary.samples=600", "output=out"]
    return lab


@pytest.fixture
def each_attempt_takes_1000_s(monkeypatch):
    now, note = [0.0], search.Search._note

    def noted(*arguments):
        now[0] += 1000
        note(*arguments)

    monkeypatch.setattr(search.Search, "_note", noted)
    monkeypatch.setattr(Clock, "__call__", lambda clock: now[0] - vars(clock).setdefault("began", now[0]))


def attempts(folder="out"):
    return [(own.change, own.outcome, own.loss) for own in read_tuning(Path(folder)).attempts]


def test_it_ends_with_a_runs_folder_that_its_short_file_repeats(lab, capsys):
    class_folders(lab.data, split=True, colour=True)
    assert lab.command("tune", LONG, "report=true") == 0
    printed = capsys.readouterr()
    assert "Nothing is left to try" in printed.err and "naive_bayes" in printed.out
    assert {kind for own in read_tuning(Path("out")).attempts for kind in own.kinds} == set(KINDS)
    losses = [loss for _, result, loss in attempts() if result == "kept"]
    assert losses == sorted(losses, reverse=True)
    assert rows(Path("out/leaderboard.csv"))[0]["log_loss"] == str(losses[-1])
    assert Image.open("out/tune.png").width > 500 and 'id="search"' in Path("out/report.html").read_text()

    assert len(Path("out/best.yaml").read_text().splitlines()) < 60
    again = bovw.run("out/best.yaml", {"cache.dir": "other", "report": False})
    assert outcome(again.folder) == outcome(Path("out"))
    tested = rows(Path("out/predictions.csv"))
    model = bovw.load("out")
    assert list(model.predict([lab.data / row["path"] for row in tested])) == [
        row[model.name] for row in tested
    ]


def test_it_finds_the_kind_of_features_that_tells(lab, each_attempt_takes_1000_s):
    rng = np.random.default_rng(0)
    for path in sorted(class_folders(lab.data, images=16, split=True).glob("*/*/*.png")):
        # Only the brightness tells, which the first kinds of features take no notice of.
        pixels = stripes(rng.integers(3), 3, 64, rng) // 4 + 60 * int(path.parent.name[-1])
        Image.fromarray(np.uint8(pixels[..., None] + [20, 0, 0])).save(path)
    assert lab.command("tune", LONG) == 0
    start, winner = (own for own in (read_tuning(Path("out")).attempts[0], read_tuning(Path("out")).winner))
    assert start.accuracy < 0.9 and winner.accuracy == 1
    assert {"color", "color_stats"} & set(winner.kinds)


def test_test_images_and_their_labels_decide_nothing(lab, each_attempt_takes_1000_s):
    assert lab.command("tune", "time=5500") == 0
    (lab.data / "test/class0").rename(lab.folder / "moved")
    shutil.copytree(class_folders(lab.folder / "others", seed=5) / "class1", lab.data / "test/class0")
    assert lab.command("tune", "time=5500", "output=other") == 0
    assert attempts("other") == attempts() and len(attempts()) == 6
    assert Path("other/best.yaml").read_text() == Path("out/best.yaml").read_text()


def test_a_longer_time_goes_on_from_where_it_ended(lab, each_attempt_takes_1000_s, capsys):
    lab.settings.remove("output=out")
    assert lab.command("tune", "time=1500") == 0
    (folder,) = Path("outputs").iterdir()
    first = attempts(folder)
    assert lab.command("tune", LONG) == 0
    assert "Going on" in capsys.readouterr().err and list(Path("outputs").iterdir()) == [folder]
    changes = [change for change, result, _ in attempts(folder) if result != "dropped early"]
    assert attempts(folder)[:2] == first and len(set(changes)) == len(changes) > 6
    assert set(bovw.load(folder).chain.channels) == set(read_tuning(folder).winner.kinds)

    stamp, tests = (folder / "result.json").stat().st_mtime_ns, read_tuning(folder).tests
    assert lab.command("tune", LONG) == 0
    assert ((folder / "result.json").stat().st_mtime_ns, read_tuning(folder).tests) == (stamp, tests)


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_finishes_the_best_so_far_and_a_kill_leaves_a_model(lab, sent):
    with lab.start("tune", LONG, prelude=STALLED_SEARCH) as child:
        wait_until(lambda: Path("out/tune.json").exists() or child.poll() is not None)
        child.send_signal(sent)
        _, errors = child.communicate()
    assert (child.returncode, Path("out/result.json").exists()) == (
        (0, True) if sent == signal.SIGINT else (-9, False)
    ), errors
    assert list(bovw.load("out").predict(sorted(lab.data.glob("test/*/00.png")))) == [
        "class0",
        "class1",
        "class2",
    ]
    assert compose("out/best.yaml").recipe.vocabulary.size == 4


def test_what_the_user_sets_is_held_fixed(lab):
    assert (
        lab.command("tune", LONG, "features=patches", "classifiers.svm.kernel=chi2", "encoding.levels=1") == 0
    )
    config = compose("out/config.yaml").plain()
    assert list(config["features"]) == ["patches"] and not config["features"]["patches"]["mirror"]
    assert (config["encoding"]["kind"], config["encoding"]["levels"]) == ("histogram", 1)
    assert (config["vocabulary"]["size"], config["dataset"]["max_size"]) == (4, 64)
    assert list(config["classifiers"]) == ["naive_bayes", "svm"]


@pytest.mark.parametrize(
    ("words", "features", "classifiers"),
    [
        ("features=color_histogram", ["color_histogram"], ["naive_bayes", "svm", "ridge"]),
        ("features=patches encoding=histogram", ["patches"], ["naive_bayes", "svm", "ridge"]),
        ("~features=color ~classifiers.naive_bayes", ["dense_sift"], ["svm"]),
        (
            "+features=hough_lines reduce=none encoding=soft",
            ["dense_sift", "color", "hough_lines"],
            ["naive_bayes", "svm", "ridge"],
        ),
    ],
)
def test_any_choice_is_kept_and_repeated(lab, each_attempt_takes_1000_s, words, features, classifiers):
    class_folders(lab.data, split=True, colour=True)
    lab.settings = [word for word in lab.settings if not word.startswith("vocabulary.")]
    assert lab.command("tune", "time=2500", *words.split()) == 0
    config = compose("out/config.yaml")
    assert list(config.recipe.features) == features
    assert list(config.classifiers) in (classifiers, classifiers[:2])
    again = bovw.run("out/best.yaml", {"report": False})
    assert model_arrays(again.folder) | {"header": None} == model_arrays(Path("out")) | {"header": None}


def test_a_winner_that_differs_only_in_image_size_replaces_the_earlier_one(lab, each_attempt_takes_1000_s):
    lab.settings.remove("dataset.max_size=64")
    assert lab.command("tune", "time=500") == 0
    record = json.loads(Path("out/tune.json").read_text())
    larger = record["attempts"][0] | {"change": "larger images"}
    record["attempts"].append(larger | {"candidate": larger["candidate"] | {"side": 200}})
    Path("out/tune.json").write_text(json.dumps(record))
    assert lab.command("tune", "time=0.5", "--force") == 0
    assert bovw.load("out").chain.recipe.sizes.min_size == 200
    assert "winner number 2" in Path("out/result.json").read_text()


def test_with_very_many_classes_it_judges_on_enough_images_of_some():
    labels = np.random.default_rng(0).permutation(np.arange(20_000) % 1000)
    examples = Examples(labels, [None] * len(labels), (), labels, labels, labels, len(labels))
    counts = np.bincount(Judge(examples, compose(), 6, 1).sample.labels)
    assert counts.sum() == 1500 and set(counts.tolist()) == {0, 6}


@pytest.mark.parametrize("move", MOVES, ids=lambda move: move.name)
def test_each_move_changes_the_config(move):
    frame, start = (
        Frame(compose(), (), np.array([[300, 200]])),
        Candidate(tuple(KINDS), position=False, scale=False),
    )
    assert frame.config_of(move.change(start, frame)).plain() != frame.config_of(start).plain()


def test_the_model_keeps_to_a_limit_on_its_size(lab):
    class_folders(lab.data, split=True, colour=True)
    lab.settings = [word for word in lab.settings if not word.startswith("vocabulary.")]
    assert lab.command("tune", LONG, "limits.model_mb=0.4") == 0
    assert 100_000 < Path("out/model.npz").stat().st_size < 400_000


@pytest.mark.parametrize("sizes", [(3, 3, 3), (300, 3)])
def test_three_images_a_class_and_a_hundred_to_one_work(lab, each_attempt_takes_1000_s, sizes):
    shutil.rmtree(lab.data / "train")
    rng = np.random.default_rng(1)
    for label, size in enumerate(sizes):
        (folder := lab.data / f"train/class{label}").mkdir(parents=True)
        for number in range(size):
            Image.fromarray(stripes(label, 3, 64, rng)).save(folder / f"{number}.png")
    if len(sizes) == 2:
        shutil.rmtree(lab.data / "test/class2")
    assert lab.command("tune", "time=3500", "evaluation.duplicates=exact") == 0
    result = json.loads(Path("out/result.json").read_text())
    assert result["classifiers"][result["best"]]["mean_class_accuracy"] >= 0.85


def test_a_validation_part_is_what_it_chooses_on(lab, each_attempt_takes_1000_s):
    shutil.copytree(class_folders(lab.folder / "more", images=4, seed=3), lab.data / "val")
    (lab.data / "val/class0").rename(lab.data / "val/swapped")
    (lab.data / "val/class1").rename(lab.data / "val/class0")
    (lab.data / "val/swapped").rename(lab.data / "val/class1")
    assert lab.command("tune", "time=500") == 0
    assert read_tuning(Path("out")).attempts[0].accuracy == pytest.approx(1 / 3)


def test_too_short_a_time_says_what_it_needs_and_leaves_nothing(lab, capsys):
    assert lab.command("tune", "time=0.001") == 2
    assert (
        int(re.search(r"too short for one model .* Set time=(\d+) or more", capsys.readouterr().err)[1]) >= 2
    )
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("time=soon", "time must be a number"),
        ("time=-1", "time must be"),
        ("limits.model_mb=0.001", "over limits.model_mb=0.001"),
        ("limits.predict_ms=0.001", "over limits.predict_ms=0.001"),
        ("limits.speed=1", "limits.speed"),
        ("evaluation=kfold evaluation.folds=2", "chooses on one split"),
        ("trials=5", "setting of bovw sweep"),
        ("output=data", "already holds other files"),
    ],
)
def test_bad_input_is_named(lab, capsys, words, message):
    assert lab.command("tune", *words.split()) == 2
    assert message in capsys.readouterr().err


def test_a_search_is_not_resumed_on_other_images_nor_over_an_edited_file(
    lab, each_attempt_takes_1000_s, capsys
):
    assert lab.command("tune", "time=500") == 0
    text = Path("out/best.yaml").read_text()
    Path("out/best.yaml").write_text(f"{text}# mine\n")
    assert lab.command("tune", "time=500") == 2
    assert "best.yaml has been changed" in capsys.readouterr().err
    Path("out/best.yaml").write_text(text)
    (lab.data / "train/class0/00.png").unlink()
    assert lab.command("tune", "time=500") == 2
    assert "other images" in capsys.readouterr().err
