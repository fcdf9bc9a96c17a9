import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import bovw
from bovw.encoding.kinds import ENCODERS
from bovw.features.kinds import EXTRACTORS
from bovw.learning.kernels.gram import KERNELS
from synthetic import class_folders
from trained import csv_rows, small_run

MACHINES = [{kind: {"kernel": kernel}} for kind in ("svm", "ridge") for kernel in KERNELS]
RECIPES = [
    *({"features": [kind], "vocabulary": {"size": 4}} for kind in EXTRACTORS),
    {"features": ["color_stats", "color_histogram"], "encoding": {"tfidf": True, "blend": True}},
    {"preprocess": ["blur:sigma=1", "equalize"], "reduce": "none"},
    {"encoding": "soft", "vocabulary": {"kind": "gmm", "size": 4, "covariance": "full"}},
    *({"encoding": kind, "classifiers": [name]} for kind in ENCODERS for name in ("naive_bayes", "svm")),
    *({"classifiers": {"naive_bayes": {"variant": name}}} for name in ("bernoulli", "gaussian")),
    *({"classifiers": machine} for machine in MACHINES),
    *({"classifiers": machine, "compute": {"gram_rows": 8}} for machine in MACHINES),
    *(
        {"encoding": "vlad", "classifiers": {"svm": {"kernel": "rbf"}}, "compute": {"gram_rows": rows}}
        for rows in (8, 99)
    ),
]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Most test images blend two classes, so that any change to a model changes what it makes of them."""
    root = class_folders(tmp_path_factory.mktemp("data"), images=6, split=True, colour=True)
    rng = np.random.default_rng(0)
    for path in sorted(root.glob("test/*/*"))[1:]:
        others = sorted(root.glob("train/*/*"))
        mixed = np.mean([np.rot90(Image.open(others[row]), 2) for row in rng.choice(len(others), 4)], axis=0)
        Image.fromarray(mixed.astype(np.uint8)).save(path)
    return root


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    return small_run(tmp_path_factory.mktemp("model") / "run", data)


@pytest.mark.parametrize("settings", RECIPES, ids=json.dumps)
def test_a_saved_model_gives_the_runs_own_predictions(settings, data, tmp_path):
    folder = small_run(tmp_path / "run", data, **settings)
    model, rows = bovw.load(folder), csv_rows(folder / "predictions.csv")
    paths = [data / row["path"] for row in rows]
    assert model.predict(paths).tolist() == [row[model.name] for row in rows]
    together = model.predict_proba(paths)
    np.testing.assert_allclose(np.vstack([model.predict_proba(path) for path in paths]), together, atol=1e-4)
    figures = json.loads((folder / "result.json").read_text())["classifiers"][model.name]
    assert figures["mistakes"]
    for mistake in figures["mistakes"]:
        assert together[paths.index(data / mistake["path"])].max() == pytest.approx(
            mistake["confidence"], abs=1e-4
        )
    if settings.get("compute", {}).get("gram_rows") == 8:
        assert figures["splits"][0]["fit"]["solver"].startswith("linear")


def test_a_new_process_needs_only_the_model_and_imports_nothing_heavy(data, tmp_path):
    copy = shutil.copytree(data, tmp_path / "work/data")
    folder = small_run(tmp_path / "work/run", copy)
    model, rows = bovw.load(folder), csv_rows(folder / "predictions.csv")
    paths = [str(data / row["path"]) for row in rows]
    shutil.move(folder / "model.npz", tmp_path)
    shutil.rmtree(tmp_path / "work")
    script = """
import json, sys, bovw
from bovw.cli.main import main
main(["predict", "model.npz", *sys.argv[1:], "--csv", "out.csv"])
model = bovw.load("model.npz")
scores = [model.decision_function(path)[0].tolist() for path in sys.argv[1:]]
print(json.dumps([scores, sorted({"hydra", "omegaconf", "sklearn", "matplotlib"} & set(sys.modules))]))
"""
    printed = subprocess.check_output([sys.executable, "-c", script, *paths], cwd=tmp_path)
    assert json.loads(printed) == [model.decision_function(paths).tolist(), []]
    assert [row["label"] for row in csv_rows(tmp_path / "out.csv")] == [row[model.name] for row in rows]


def test_an_install_where_nothing_can_be_written_predicts(data, tmp_path):
    """Files stand where the folders for compiled code would go, which stops even root."""
    folder, image = (
        small_run(tmp_path / "run", data, features=["color_histogram"]),
        data / "test/class0/00.png",
    )
    package = tmp_path / "site/bovw"
    shutil.copytree(Path(bovw.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    unset = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "PYTHONPYCACHEPREFIX")
    environment = {key: value for key, value in os.environ.items() if key not in unset}
    environment |= {"HOME": os.devnull, "PYTHONPATH": str(package.parent)}
    before = sorted(tmp_path.rglob("*"))
    script = "import bovw, sys; print(bovw.__path__[0], *bovw.load(sys.argv[1]).predict(sys.argv[2]))"
    printed = subprocess.check_output(
        [sys.executable, "-c", script, folder, image], cwd=tmp_path, env=environment, text=True
    )
    assert printed.strip() == f"{package} class0"
    assert sorted(tmp_path.rglob("*")) == before


def test_four_threads_share_a_model_that_was_just_loaded(run, data):
    paths = sorted(data.glob("test/*/*")) * 4
    alone, shared = bovw.load(run).decision_function(paths, workers=1), bovw.load(run)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(np.vstack(list(pool.map(shared.decision_function, paths))), alone)
    np.testing.assert_array_equal(shared.decision_function(paths, workers=4), alone)


def test_paths_bytes_and_arrays_give_the_same_scores(run, data):
    model, path = bovw.load(run), data / "test/class1/00.png"
    pixels = np.asarray(Image.open(path))
    scores = model.decision_function([path, str(path), path.read_bytes(), pixels, Image.open(path)])
    assert len(np.unique(scores, axis=0)) == 1
    np.testing.assert_array_equal(model.decision_function(np.stack([pixels] * 5)), scores)
    assert model.predict(pixels).shape == (1,)
    assert model.predict([]).shape == (0,)


def test_a_threshold_turns_only_the_less_confident_into_unknown(run, data):
    model, paths = bovw.load(run), sorted(data.glob("test/*/*"))
    confidences = model.predict_proba(paths).max(axis=1)
    threshold = float(np.median(confidences))
    expected = np.where(confidences < threshold, "unknown", model.predict(paths))
    assert model.predict(paths, threshold).tolist() == expected.tolist()
    assert 0 < (expected == "unknown").sum() < len(paths)


def test_a_loaded_model_can_be_saved_again(run, data, tmp_path):
    model, paths = bovw.load(run), sorted(data.glob("test/*/*"))
    model.save(tmp_path / "shipped.bovw")
    np.testing.assert_array_equal(
        bovw.load(tmp_path / "shipped.bovw").predict_proba(paths), model.predict_proba(paths)
    )
    assert [path.name for path in tmp_path.iterdir()] == ["shipped.bovw"]
