"""Names that are not UTF-8, a console that is not, and closed streams."""

import os
import sys
from pathlib import Path

import pytest

from bovw.cli.main import main
from bovw.config.compose import compose
from bovw.data.listing import list_images
from bovw.results.stored import read_groups, read_predictions
from lab import Lab, process
from lab import lab as lab

ODD = "caf\udce9"  # How Python spells the Latin-1 bytes of café.


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems have no such names.")
def test_every_command_takes_names_that_are_not_utf8(tmp_path, monkeypatch):
    (tmp_path / ODD).mkdir()
    monkeypatch.chdir(tmp_path / ODD)
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("xdg").absolute()))
    lab = Lab(tmp_path / ODD)
    for part in ("train", "test"):
        folder = (lab.data / part / "class0").rename(lab.data / part / ODD)
        image = (folder / "00.png").rename(folder / f"{ODD}.png")
    Path(f"{ODD}.csv").write_text("x,y\n1,2\n2,4\n3,7\n")
    for _ in range(2):
        assert lab.command("run", f"output={ODD}", "report=true") == 0
        assert lab.command("sweep", "vocabulary.size=8,12", "classifiers=[ridge]", "output=swept") == 0
    for words in (
        ["run", f"{ODD}/config.yaml", "output=again"],
        ["report", "swept"],
        ["audit", lab.data],
        ["predict", ODD, lab.data / "test", "--csv", "labels.csv"],
        ["report", ODD, "again"],
        ["audit", lab.data, "--html", "audit.html", "--cache", lab.cache],
        ["evaluate", ODD, "labels.csv"],
        ["explain", ODD, image, "--label", ODD],
        ["apply", image, "harris"],
        ["regress", f"{ODD}.csv", "--target", "y"],
        ["cache", f"cache.dir={lab.cache}", "--clear"],
    ):
        assert main(list(map(str, words))) == 0, words
    assert (image, ODD) in {
        (item.path, item.label) for item in list_images(Path("labels.csv"), lab.cache).items
    }
    names = {row[1] for row in read_predictions(Path(ODD, "predictions.csv"), "svm")}
    assert f"test/{ODD}/{ODD}.png" in names & read_groups(Path(ODD)).keys()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_a_printed_config_reads_back_on_any_console(lab, encoding):
    setting = f"dataset.path=März 猫 🐈 {ODD}"
    with Path("my.yaml").open("w", encoding=encoding) as console, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdout", console)
        assert lab.command("run", setting, "--cfg", "job") == 0
    assert compose("my.yaml").plain() == compose(None, [*lab.settings, setting]).plain()


@pytest.mark.skipif(sys.platform == "win32", reason="It needs fork.")
def test_a_sweep_and_its_workers_need_no_streams(lab):
    words = ("seed=0,1", "classifiers=[ridge]", "hydra/launcher=joblib", "compute.workers=2", "output=swept")
    with lab.start("sweep", *words, preexec_fn=lambda: os.closerange(0, 3)) as child:
        assert child.wait() == 0
    assert Path("swept/leaderboard.csv").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="It needs fork.")
def test_an_error_does_not_go_to_stdout_when_stderr_is_closed():
    with process("-m", "bovw", "predict", "none.npz", "a.png", preexec_fn=lambda: os.close(2)) as child:
        assert child.communicate()[0] == ""
        assert child.returncode == 2
