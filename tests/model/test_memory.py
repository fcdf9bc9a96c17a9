"""The estimates against what is really allocated, and the limits that rest on them."""

import json
import threading
import tracemalloc
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import bovw
from bovw.bundles import load_bundle, save_bundle
from bovw.config.compose import compose
from bovw.errors import InputError
from bovw.execution.workers import Workers
from bovw.execution.workspace import Workspace
from bovw.experiment.feasibility import check_feasible
from bovw.features.dense import grid
from bovw.features.dense.dense_sift import DenseSift
from bovw.imaging.reading.decoding import decode
from bovw.imaging.stages import STAGES
from bovw.model import memory
from bovw.model.describer import Describer
from synthetic import class_folders
from trained import command, small_run

_SPARSE = {"dense_sift": {"step": 64, "scales": 1}}
SETTINGS = [
    *({"features": kind} for kind in ("dense_sift", "color_sift", "color_stats", "binary_patterns")),
    *({"features": kind} for kind in ("sift", "harris_sift", "filter_bank")),
    {"features": {"sift": {"upsample": False}}},
    {"features": {"harris_sift": {"max_corners": 10**6, "radius": 1, "threshold": 1e-12}}},
    {"features": {"filter_bank": {"step": 1}}, "encoding": {"kind": "soft", "neighbours": 8}},
    {"features": {"filter_bank": {"step": 2}}, "encoding": "fisher"},
    {"features": "filter_bank", "encoding": "soft", "vocabulary": {"kind": "gmm", "covariance": "full"}},
    {"features": {"dense_sift": {"step": 2, "scales": 1}}, "reduce": "none", "encoding": "vlad"},
    {"features": {"ridge_sift": {"step": 40, "scales": [3, 1], "mirror": True, "rotations": 8}}},
    {"features": {"dense_sift": {"step": 5, "mirror": True, "rotations": 8}}},
    {"features": {"binary_patterns": {"step": 5, "scales": 1}}},
    {"features": {"color_sift": {"step": 32, "scales": 2, "mirror": True, "blur": 1}}},
    {"features": {"color_stats": {"step": 32, "scales": 1}}, "preprocess": ["gradient"]},
    {"features": "sift", "preprocess": ["pyramid"]},
    *({"features": _SPARSE, "preprocess": [stage]} for stage in STAGES if stage != "pyramid"),
]


def blobs(height, width, seed=0):
    """Blurred noise, which has more keypoints than any photograph."""
    noise = cv2.GaussianBlur(np.random.default_rng(seed).random((height, width), np.float32), (0, 0), 1.2)
    return cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def allocated(function):
    function()
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("settings", SETTINGS, ids=json.dumps)
def test_the_estimate_is_above_what_is_allocated_but_not_far(settings):
    chain = bovw.BagOfWords(8, **settings).fit([blobs(200, 200, seed) for seed in range(2)]).chain_
    picture = decode(blobs(360, 480))
    ratio = memory.image_need(chain.recipe, picture.size).peak / allocated(lambda: chain.codes(picture))
    assert 1 <= ratio <= 4.5


@pytest.mark.parametrize("kind", ["color_histogram", "hough_lines"])
def test_the_estimate_covers_whole_image_features(kind):
    chain, picture = bovw.BagOfWords(features=kind).fit(blobs(64, 64)).chain_, decode(blobs(360, 480))
    assert memory.image_need(chain.recipe, picture.size).peak >= allocated(lambda: chain.codes(picture))


def test_the_geometry_of_large_grids_is_not_kept():
    grid._frames.cache_clear()
    DenseSift(step=1, scales=(1,))(np.zeros((200, 200), np.float32))
    assert grid._frames.cache_info().currsize == 0


def workspace(line, sizes, tmp_path, workers=8):
    space = Workspace(SimpleNamespace(folder=tmp_path), Workers(workers, workers, None, None), None)
    return check_feasible(compose(None, line.split()), 2, 20, 10, np.array(sizes), space)


def paced(line, sizes, tmp_path):
    return workspace(line, sizes, tmp_path).workers.slots


PHOTOS = [(6000, 4000)] * 30


@pytest.mark.parametrize(
    ("line", "sizes", "message"),
    [
        ("features=sift dataset.max_size=6000", PHOTOS, "sift features of one 6000×4000 .*upsample=false"),
        ("features=opencv_sift dataset.max_size=4000", PHOTOS, "4000×2667.*Lower dataset.max_size"),
        (
            "features=dense_sift:step=1 features.dense_sift.scales=[8]",
            [(640, 480)],
            "step or smaller scales, or",
        ),
        ("features=dense_sift:step=2,rotations=72,mirror=true", [(640, 480)], "fewer rotations"),
        ("dataset.min_size=16384 dataset.max_size=16384", [(28, 28)], "Lower dataset.min_size"),
        ("features=filter_bank:step=1 dataset.max_size=6000", [(28, 28), *PHOTOS], "filter_bank"),
        ("features=color_histogram preprocess=gradient dataset.max_size=9000", [(9000, 6000)], "GB"),
    ],
)
def test_an_image_beyond_the_budget_is_refused_with_a_budget_that_would_do(line, sizes, message, tmp_path):
    with pytest.raises(InputError, match=message) as refusal:
        paced(line, sizes, tmp_path)
    assert paced(f"{line} {str(refusal.value).split()[-1].rstrip('.')}", sizes * 8, tmp_path) == 1


def test_fewer_images_are_taken_at_once_only_where_that_is_needed(tmp_path):
    line = "features=sift dataset.max_size=2400"  # Its scale space alone takes 0.35 GB for a photo.
    assert 2 <= paced(line, PHOTOS, tmp_path) <= 4
    assert paced(f"{line} compute.memory_gb=16", PHOTOS, tmp_path) == 8
    assert paced(line, [PHOTOS[0], *[(640, 480)] * 30], tmp_path) == 8
    assert paced("experiment=accurate", [(640, 480)] * 30, tmp_path) == 8
    assert paced("experiment=texture", [(8000, 60)], tmp_path) == 8
    assert paced("", [(15000, 15000)] * 30, tmp_path) == 1


def test_batches_are_short_where_their_keypoints_would_not_fit(tmp_path):
    def longest(line):
        return max(workspace(line, PHOTOS, tmp_path, workers=1).over_batches("", len, range(1000)))

    assert longest("features=sift") == 64
    # A dense 3000×2000 picture has 300,000 keypoints, of 0.15 GB.
    assert 1 < longest("features=sift dataset.max_size=3000") <= 8


@pytest.fixture
def watch(monkeypatch):
    """Makes each image wait for a second one to be under way, and tells whether one ever was."""

    def start(patience):
        met, call = [], Describer.__call__
        barrier = threading.Barrier(2, action=lambda: met.append(True))

        def waiting(self, picture):
            try:
                barrier.wait(patience)
                barrier.abort()
            except threading.BrokenBarrierError:
                pass
            return call(self, picture)

        monkeypatch.setattr(Describer, "__call__", waiting)
        return met

    return start


@pytest.mark.parametrize(("megabytes", "together"), [(1, True), (1500, False)])
def test_runs_and_models_keep_to_the_pace(megabytes, together, tmp_path, monkeypatch, watch):
    data = class_folders(tmp_path / "data")
    monkeypatch.setattr(memory, "_peak", lambda *_: megabytes * 2**20)
    met = watch(60 if together else 0.3)
    model = bovw.load(small_run(tmp_path / "run", data, compute={"workers": 2}))
    assert bool(met) == together
    met = watch(60 if together else 0.3)
    model.decision_function(sorted(data.glob("*/*"))[:4], workers=2)
    assert bool(met) == together


def test_a_model_that_no_machine_could_run_is_refused(tmp_path, capsys):
    data = class_folders(tmp_path / "data")
    path = small_run(tmp_path / "run", data) / "model.npz"
    header, arrays = load_bundle(path, max_bytes=2**30)
    header["sizes"] = {"min_size": 16384, "max_size": 16384}
    header["recipe"]["features"]["dense_sift"] |= {"step": 1, "scales": [8], "rotations": 72}
    save_bundle(path, header, arrays)
    assert command("predict", path, data) == 2
    assert "more than this machine has" in capsys.readouterr().err
