import sys

import numpy as np
import pytest

import bovw
from synthetic import class_folders
from trained import command, csv_rows, small_run

SOURCE = """
import numpy as np

def gamma(image, power=1):
    return image**power

class Patches:
    def __init__(self, side):
        self.side = side

    def __call__(self, image):
        patches = np.lib.stride_tricks.sliding_window_view(image, (self.side, self.side))[::6, ::6]
        rows = patches.reshape(-1, self.side**2)
        return rows - rows.mean(axis=1, keepdims=True)

def broken(image):
    return 1 / 0

def not_numbers(image):
    return image * np.nan
"""
PLUGINS = ("--plugin", "own_stages.gamma", "--plugin", "own_stages.Patches")
RECIPE = {
    "preprocess": ["own_stages.gamma:power=2"],
    "features": {"own": {"kind": "own_stages.Patches", "side": 6}},
}


@pytest.fixture
def data(tmp_path, monkeypatch):
    (tmp_path / "own_stages.py").write_text(SOURCE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield class_folders(tmp_path / "data", split=True)
    sys.modules.pop("own_stages", None)


def test_a_model_names_its_plugins_and_never_imports_them(data, tmp_path, capsys):
    folder = small_run(tmp_path / "run", data, **RECIPE)
    stages = sys.modules.pop("own_stages")
    assert command("predict", folder, data) == 2
    assert "--plugin own_stages.gamma" in capsys.readouterr().err
    with pytest.raises(bovw.InputError, match=r"own_stages\.Patches"):
        bovw.load(folder, {"own_stages.gamma": stages.gamma})
    model = bovw.load(folder, {"own_stages.gamma": stages.gamma, "own_stages.Patches": stages.Patches})
    assert "own_stages" not in sys.modules
    rows = csv_rows(folder / "predictions.csv")
    assert model.predict([data / row["path"] for row in rows]).tolist() == [row[model.name] for row in rows]
    assert np.mean([row[model.name] == row["label"] for row in rows]) > 0.7


def test_every_command_takes_plugins(data, tmp_path):
    folder = small_run(tmp_path / "run", data, publish=False, **RECIPE)
    del sys.modules["own_stages"]
    assert command("report", folder) == 2
    assert "own_stages" not in sys.modules
    assert command("report", folder, *PLUGINS) == 0
    assert command("predict", folder, data, *PLUGINS) == 0
    assert command("explain", folder, data / "test/class0/00.png", *PLUGINS) == 0
    assert command("evaluate", folder, data, "--cache", "cache", *PLUGINS) == 0


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ("own_stages.absent", "Cannot load the plug-in own_stages.absent"),
        ("own_stages.gamma:pover=2", "cannot be called"),
        ("own_stages.broken", "own_stages.broken failed: ZeroDivisionError"),
        ("own_stages.not_numbers", "finite numbers"),
    ],
)
def test_a_faulty_plugin_is_named(stage, message, data, tmp_path):
    with pytest.raises(bovw.InputError, match=message):
        small_run(tmp_path / "run", data, preprocess=[stage])
