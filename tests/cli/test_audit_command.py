import json

import numpy as np
import pytest
from PIL import Image

from bovw.cli.main import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    rng = np.random.default_rng(0)
    for name in ("train/Öl", "train/b", "test/b", "test/Öl"):
        (tmp_path / "set" / name).mkdir(parents=True)
        for number in range(5):
            picture = Image.fromarray(rng.integers(0, 256, (8, 8), np.uint8)).resize((96, 96))
            picture.save(tmp_path / "set" / name / f"{number}.png")
    return tmp_path / "set"


def test_a_clean_folder(folder, capsys):
    assert main(["audit", str(folder)]) == 0
    output = capsys.readouterr().out
    assert ["b", "5", "5", "10"] in [line.split() for line in output.splitlines()]
    assert "Nothing is wrong" in output


def test_a_messy_folder(folder, capsys):
    Image.open(folder / "train/Öl/0.png").resize((64, 64)).save(folder / "test/b/猫.jpg")
    (folder / "train/b/page.jpg").write_text("<html>")
    (folder / "train/empty").mkdir()
    (folder / "test/b").rename(folder / "test/B")
    for number in range(12):
        (folder / f"{number}.txt").touch()
    assert main(["audit", str(folder)]) == 0
    output = capsys.readouterr().out
    for expected in (
        "train/b/page.jpg: it is a web page",
        "different labels: 1\n  test/B/猫.jpg ≈ train/Öl/0.png (B, Öl)",
        "missing from train: 1\n  B\n",
        "no readable image: 1\n  empty\n",
        "missing from test: 1\n  b\n",
        "and 2 more",
    ):
        assert expected in output
    main(["audit", str(folder), "--json"])
    assert json.loads(capsys.readouterr().out)["copies_across_parts"] == 1
