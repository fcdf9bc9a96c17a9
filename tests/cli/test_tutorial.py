import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image

from bovw.results.stored import read_result
from synthetic import class_folders
from trained import command, csv_rows

DOCS = Path(__file__).parents[2] / "docs"
TREES = ("birch", "maple", "oak")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def trees(root, images, seed):
    class_folders(root, images=images, size=128, seed=seed, colour=True)
    for number, name in enumerate(TREES):
        (root / f"class{number}").rename(root / name)
    return root


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")


def test_the_tutorial_leads_from_a_messy_folder_to_labels(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("bovw.experiment.tuning.agenda.Agenda.next", lambda *_: None)
    photos, later = trees(tmp_path / "photos", 16, seed=0), trees(tmp_path / "later", 3, seed=1)
    (photos / "birch/autumn").mkdir()
    for source, target in (("birch/00.png", "birch/autumn/IMG 1.JPG"), ("maple/00.png", "maple/scan.tif")):
        Image.open(photos / source).save(photos / target)
    (photos / "maple/Thumbs.db").touch()
    (photos / "oak/half.png").write_bytes((photos / "oak/00.png").read_bytes()[:500])
    Image.open(later / "oak/00.png").save(later / "oak/leaf.jpg")
    shutil.copytree(later / "maple", tmp_path / "unsorted")
    (tmp_path / "trees.yaml").write_text(blocks("tutorial.md", "yaml")[0])

    for line in "".join(blocks("tutorial.md", "sh")).splitlines():
        assert command(*shlex.split(line)[1:]) == 0, capsys.readouterr().err
    exec(blocks("tutorial.md", "python")[0], {})

    printed = capsys.readouterr()
    assert "oak/half.png" in printed.out
    assert "test images of #2 differ" in printed.err
    assert printed.out.endswith("['oak']\n")
    assert [row["label"] for row in csv_rows(tmp_path / "labels.csv")] == ["maple"] * 3
    result = read_result(tmp_path / "outputs/later")
    assert result["classifiers"][result["best"]]["accuracy"] > 0.8
    assert (tmp_path / "leaf-explained.png").exists()


def test_the_documented_plugins_train_and_predict(tmp_path, monkeypatch, request):
    monkeypatch.setattr(sys, "path", list(sys.path))
    request.addfinalizer(lambda: sys.modules.pop("mine", None))
    for name, language in (("mine.py", "python"), ("mine.yaml", "yaml")):
        (tmp_path / name).write_text(next(text for text in blocks("models.md", language) if name in text))
    photos = trees(tmp_path / "photos", 6, seed=0)
    assert command("run", "mine.yaml", "dataset.path=photos", "vocabulary.size=16", "output=run") == 0
    shutil.copy("run/model.npz", tmp_path)
    shutil.copy(photos / "oak/00.png", "photo.jpg")
    line = next(text for text in blocks("models.md", "sh") if "--plugin" in text)
    assert command(*shlex.split(line)[1:], "--csv", "out.csv") == 0
    assert csv_rows(tmp_path / "out.csv")[0]["label"] == "oak"


def test_the_table_of_limits_names_every_public_limit():
    sources = "\n".join(path.read_text(encoding="utf-8") for path in (DOCS.parent / "pipeline").rglob("*.py"))
    limits = set(re.findall(r"(?<![\w.])MAX_[A-Z_]+", sources))
    assert set(re.findall(r"MAX_[A-Z_]+", (DOCS / "formats.md").read_text(encoding="utf-8"))) == limits
