"""The cache saves work, and never changes a result."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image
from threadpoolctl import threadpool_info

import bovw
from bovw.config.compose import compose
from bovw.errors import InputError
from bovw.execution import pictures
from bovw.execution.cache import Cache, key_of
from bovw.experiment import training
from bovw.model import fitting
from bovw.model.describer import Describer
from bovw.results.folder import claimed
from lab import model_arrays, outcome, process, rows
from synthetic import stripes


def forbid(monkeypatch, *places):
    for holder, name in places:
        monkeypatch.setattr(holder, name, lambda *_, name=name: pytest.fail(f"{name} was called"))


def test_the_same_run_again_decodes_and_fits_nothing(lab, monkeypatch):
    first = lab.run()
    forbid(
        monkeypatch,
        (pictures, "decode"),
        (fitting, "fit_channel"),
        (fitting, "fit_weighting"),
        (training, "tune"),
    )
    again = lab.run()
    assert again.folder != first.folder
    assert outcome(again.folder) == outcome(first.folder)


def test_a_corrected_label_extracts_nothing(lab, monkeypatch):
    wrong = (lab.data / "train/class0/00.png").rename(lab.data / "train/class1/misfiled.png")
    before = lab.run()
    wrong.rename(lab.data / "train/class0/misfiled.png")
    forbid(monkeypatch, (Describer, "__call__"), (fitting, "fit_channel"))
    assert model_arrays(lab.run().folder) != model_arrays(before.folder)


def test_another_c_fits_only_the_svm(lab):
    lab.run("classifiers.svm.C=1")
    before = lab.cached()
    lab.run("classifiers.svm.C=2")
    assert sorted(path.parent.name for path in lab.cached() - before) == ["classifier", "scores"]


@pytest.mark.parametrize(
    "recipe", ["encoding=histogram", "encoding=fisher", "features=sift", "compute.gram_rows=10"]
)
def test_one_worker_or_many_and_a_cold_or_warm_cache_agree(lab, recipe):
    cold = lab.run(recipe)
    many = lab.run(recipe, "compute.workers=3", "cache.dir=other")
    for stage in ("weighting", "gram", "classifier", "scores"):
        shutil.rmtree(lab.cache / "stages" / stage, ignore_errors=True)
    warm = lab.run(recipe)
    assert outcome(cold.folder) == outcome(many.folder) == outcome(warm.folder)
    assert model_arrays(cold.folder) == model_arrays(many.folder) == model_arrays(warm.folder)


def test_an_image_replaced_under_its_name_and_time_is_seen(lab):
    path = lab.data / "test/class0/00.png"
    lab.run()
    before = path.stat()
    Image.fromarray(stripes(2, 3, 64, np.random.default_rng(9))).save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    answers = {row["path"]: row["svm"] for row in rows(lab.run().folder / "predictions.csv")}
    assert answers["test/class0/00.png"] == "class2"


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: bytes(len(data))]
)
def test_damaged_entries_are_computed_again(lab, damage):
    first = lab.run()
    for path in lab.cached():
        path.write_bytes(damage(path.read_bytes()))
    assert outcome(lab.run().folder) == outcome(first.folder)


def test_two_launches_at_once_share_a_cache_and_keep_their_own_folders(lab):
    with lab.start("run") as one, lab.start("run") as other:
        assert [one.wait(), other.wait()] == [0, 0]
    first, second = (lab.folder / "outputs").iterdir()
    assert outcome(first) == outcome(second) == outcome(lab.run("cache.dir=other").folder)


def test_folders_made_in_one_second_differ(lab, monkeypatch):
    monkeypatch.setattr("time.strftime", lambda pattern: "noon")
    with claimed(None, {}) as first, claimed(None, {}) as second:
        assert first != second


def test_an_output_is_resumed_only_by_its_own_experiment(lab):
    lab.run("output=mine")
    before = (lab.folder / "mine/result.json").read_bytes()
    lab.run("output=mine", "compute.workers=2")
    with pytest.raises(InputError, match="differs in: seed"):
        lab.run("output=mine", "seed=1")
    with pytest.raises(InputError, match="other files"):
        lab.run("output=data")
    (lab.data / "test/class0/00.png").unlink()
    with pytest.raises(InputError, match="have changed"):
        lab.run("output=mine")
    assert (lab.folder / "mine/result.json").read_bytes() == before


def test_an_output_in_use_is_refused(lab):
    with claimed(lab.folder / "mine", compose(None, lab.settings).plain()), ThreadPoolExecutor() as pool:
        assert "Another run" in str(pool.submit(lab.run, "output=mine").exception())


def test_pruning_removes_what_was_used_longest_ago(tmp_path):
    cache, keys = Cache(tmp_path), [key_of(number) for number in range(3)]
    for age, key in enumerate(keys):
        cache.put("stage", key, (None, {"values": np.zeros(1000)}))
        os.utime(cache.stages / "stage" / f"{key}.npz", (age, age))
    cache.get("stage", keys[0])
    cache.prune(cache.usage()["stage"][1] - 1)
    assert [cache.get("stage", key) is not None for key in keys] == [True, False, True]


def test_a_run_keeps_the_cache_under_its_limit_and_restores_thread_settings(lab):
    lab.run()
    before = cv2.getNumThreads(), threadpool_info()
    lab.run("cache.max_gb=0")
    assert not lab.cached()
    assert (cv2.getNumThreads(), threadpool_info()) == before


def test_a_blas_that_loads_late_has_one_thread_too():
    code = """
from threadpoolctl import ThreadpoolController
from bovw.execution.compute import Compute
with Compute().start():
    import scipy.linalg
    print({pool["num_threads"] for pool in ThreadpoolController().select(user_api="blas").info()})
"""
    with process("-c", code, env=os.environ | {"OPENBLAS_NUM_THREADS": "2"}) as child:
        assert child.communicate()[0].strip() in ("{1}", "set()")


def test_a_run_needs_no_home_folder(lab, monkeypatch):
    monkeypatch.setattr(
        "bovw.execution.cache.default_cache_dir", lambda: lab.data / "test/class0/00.png/cache"
    )
    run = lab.run("cache.dir=null")
    assert run.result["classifiers"]["svm"]["accuracy"] == 1


def test_a_runs_model_predicts_from_four_threads(lab):

    run = lab.run()
    model, expected = bovw.load(run.folder / "model.npz"), rows(run.folder / "predictions.csv")
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda row: model.predict([lab.data / row["path"]])[0], expected))
    assert answers == [row[run.result["best"]] for row in expected]
