"""No command replaces a file that it did not write, unless it is told to."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from bovw.cli import predict
from bovw.cli.main import main
from bovw.locations import receipts_dir
from lab import lab as lab

FORMAT1 = Path(__file__).parents[1] / "format1"
WRITERS = [
    ("apply a.png blur", "a-blur.png"),
    ("apply a.png blur -o out.npy", "out.npy"),
    ("apply a.png histogram -o scan.png", "scan.csv"),
    ("apply a.png histogram --csv out.csv", "a-histogram.png"),
    ("match a.png b.png --csv out.csv", "out.csv"),
    ("match a.png b.png", "a-in-b.png"),
    ("predict run a.png --csv predictions.csv", "predictions.csv"),
    ("explain run a.png", "a-explained.png"),
    ("regress t.csv --target y --plot thesis.pdf", "thesis.pdf"),
]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FORMAT1 / "run", "run")
    shutil.copy(FORMAT1 / "images/test/class0/00.png", "a.png")
    shutil.copy(FORMAT1 / "images/test/class1/00.png", "b.png")
    Path("t.csv").write_text("x,y\n1,2\n2,4\n3,7\n4,8\n")


def run(words):
    return main(words.split())


def snapshot(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def edit(name):
    with Path(name).open("ab") as file:
        file.write(b"mine")


def assert_refused(words, capsys, *said):
    before = snapshot()
    capsys.readouterr()
    assert run(words) == 2
    printed = capsys.readouterr()
    assert all(part in printed.err for part in said)
    assert not printed.out
    assert snapshot() == before


@pytest.mark.parametrize(("words", "name"), WRITERS)
def test_only_an_unchanged_earlier_output_is_replaced(words, name, capsys):
    edit(name)
    assert_refused(words, capsys, name, "no record", "--force")
    assert run(f"{words} --force") < 2
    assert b"mine" not in Path(name).read_bytes()
    assert run(words) < 2
    edit(name)
    assert_refused(words, capsys, name, "changed since")
    assert run(f"{words} --overwrite") < 2
    assert not list(Path().rglob(".*"))


def test_an_output_may_be_made_again_with_other_content_and_by_another_spelling():
    assert run("predict run a.png --csv out.csv") == 0
    assert run("predict run b.png --csv run/../out.csv") == 0
    assert "b.png" in Path("out.csv").read_text()


def test_a_file_of_another_command_and_a_copy_are_not_earlier_outputs(capsys):
    assert run("predict run a.png --csv scan.csv") == 0
    assert_refused("apply a.png histogram -o scan.png", capsys, "written by bovw predict")
    shutil.copy2("scan.csv", "kept.csv")
    assert_refused("predict run b.png --csv kept.csv", capsys, "no record")
    assert_refused("match a.png b.png --csv run/model.npz", capsys, "no record")


def test_a_table_that_is_not_written_is_in_nobodys_way():
    assert run("apply a.png blur -o t.png") == 0


@pytest.mark.parametrize("target", ["t.csv", "nowhere.csv"])
def test_a_link_is_refused_and_never_written_through(target, capsys):
    Path("link.csv").symlink_to(target)
    assert_refused("predict run a.png --csv link.csv", capsys, "is a link")
    assert run("predict run a.png --csv link.csv --force") == 0
    assert Path("t.csv").read_text().startswith("x,y")
    assert not Path("nowhere.csv").exists()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("apply a.png blur -o here/a.png", "replace the input"),
        ("apply link.png blur -o a.png", "replace the input"),
        ("apply a.png blur -o twin.png", "replace the input"),
        ("regress table.png --target y --plot t.png", "replace the input"),
        ("apply a.png histogram -o c.png --csv here/C.png", "would both be"),
        ("match a.png b.png -o c.png --csv c.png/pairs.csv", "would both be"),
        ("match a.png b.png --csv run", "is a folder"),
    ],
)
def test_what_force_does_not_allow(words, said, capsys):
    Path("here").symlink_to(".")
    Path("link.png").symlink_to("a.png")
    Path("twin.png").hardlink_to("a.png")
    Path("table.png").symlink_to(shutil.copy("t.csv", "t.png"))
    assert_refused(f"{words} --force", capsys, said)


def test_a_file_that_appears_during_the_work_is_kept(monkeypatch):
    load_model = predict.load_model
    monkeypatch.setattr(predict, "load_model", lambda arguments: edit("out.csv") or load_model(arguments))
    assert run("predict run a.png --csv out.csv") == 2
    assert Path("out.csv").read_text() == "mine"


def test_a_repeat_works_where_no_receipt_can_be_kept(monkeypatch, capsys):
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("t.csv/state").absolute()))
    assert [run("predict run a.png --csv predictions.csv") for _ in range(2)] == [0, 0]
    edit("predictions.csv")
    assert_refused("predict run a.png --csv predictions.csv", capsys, "--force")


def test_pruning_drops_the_receipts_of_files_that_are_gone(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    assert run("apply a.png blur -o gone.png") == run("apply a.png blur -o kept.png") == 0
    Path("gone.png").unlink()
    assert run("cache --prune cache.dir=cache") == 0
    assert len(list(receipts_dir().iterdir())) == 1
    assert run("apply b.png blur -o kept.png") == 0


def test_an_evaluation_keeps_corrected_predictions(capsys):
    words = f"evaluate run {FORMAT1 / 'images'} -o scored --cache cache"
    assert run(words) == run(words) == 0
    edit("scored/predictions.csv")
    assert_refused(words, capsys, "predictions.csv has been changed")
    assert run(f"{words} --force") == 0


def test_a_sweep_and_its_report_keep_edited_and_foreign_tables(lab, capsys):
    sweep = ("sweep", "seed=0,1", "classifiers=[ridge]", "output=swept")
    assert lab.command(*sweep) == 0
    for name in ("report.html", "leaderboard.md"):
        edit(f"swept/{name}")
        assert run("report swept") == 2
        assert Path("swept", name).read_text() == "mine"
        Path("swept", name).unlink()
    assert run("report swept") == lab.command(*sweep) == run("report swept") == 0
    shutil.copytree("swept", "moved")
    assert run("report moved") == 0
    edit("swept/leaderboard.csv")
    for status in (run("report swept"), lab.command(*sweep)):
        assert status == 2
    assert Path("swept/leaderboard.csv").read_text().endswith("mine")
    assert run("report swept --force") == 0


def test_a_run_keeps_the_comments_in_its_config_and_an_edited_picture(lab, monkeypatch):
    monkeypatch.undo()
    monkeypatch.chdir(lab.folder)
    assert lab.command("run", "output=out") == 0
    config = Path("out/config.yaml")
    config.write_text("# My best.\n" + config.read_text())
    Image.new("L", (1, 1)).save("out/confusion_svm.png")
    assert lab.command("run", "output=out") == 0
    assert lab.command("run", "output=out", "report=true") == 2
    assert config.read_text().startswith("# My best.")
    assert Image.open("out/confusion_svm.png").size == (1, 1)


@pytest.mark.parametrize("name", [".partial-thesis.tex", ".lock"])
def test_hidden_files_in_an_output_folder_are_the_users(lab, name):
    Path("out").mkdir()
    edit(f"out/{name}")
    assert lab.command("run", "output=out") == 2
    assert snapshot("out") == {Path("out", name): b"mine"}
