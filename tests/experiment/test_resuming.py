"""A finished run is handed back only for the very experiment that it was."""

import shutil
import sys

import pytest

import bovw


def test_another_solver_is_another_experiment_but_another_number_of_workers_is_not(lab):
    output = f"output={(first := lab.run()).folder}"
    assert lab.run(output, "compute.workers=3").result == first.result
    with pytest.raises(bovw.InputError, match="differs in: compute"):
        lab.run(output, "compute.gram_rows=5")


def test_a_replaced_splits_file_is_noticed(lab, tmp_path):
    one, other = (lab.run("evaluation=holdout", f"seed={seed}").folder / "splits.json" for seed in (1, 2))
    settings = f"evaluation.splits={tmp_path / 'saved.json'}", f"output={tmp_path / 'again'}"
    shutil.copy(one, tmp_path / "saved.json")
    lab.run(*settings)
    shutil.copy(other, tmp_path / "saved.json")
    with pytest.raises(bovw.InputError, match="have changed since"):
        lab.run(*settings)


def test_an_edited_plug_in_is_noticed(lab, tmp_path, monkeypatch, request):
    monkeypatch.syspath_prepend(tmp_path)
    request.addfinalizer(lambda: sys.modules.pop("edited", None))
    settings = "preprocess=[edited.stage]", f"output={tmp_path / 'again'}"
    (tmp_path / "edited.py").write_text("def stage(image):\n    return image\n")
    lab.run(*settings)
    (tmp_path / "edited.py").write_text("def stage(image):\n    return 1 - image\n")
    with pytest.raises(bovw.InputError, match="have changed since"):
        lab.run(*settings)


def test_the_order_of_feature_kinds_makes_another_experiment(lab, tmp_path):
    settings = "vocabulary.minor_size=5", f"output={tmp_path / 'run'}"
    lab.run("features=[dense_sift,filter_bank]", *settings)
    with pytest.raises(bovw.InputError, match="differs in: features"):
        lab.run("features=[filter_bank,dense_sift]", *settings)


def test_a_folder_that_lacks_a_later_key_is_still_the_same_experiment(lab):
    first = lab.run()
    config = first.folder / "config.yaml"
    assert "    solver: null\n" in config.read_text()
    config.write_text(config.read_text().replace("    solver: null\n", ""))
    assert lab.run(f"output={first.folder}").result == first.result
    with pytest.raises(bovw.InputError, match="differs in: classifiers"):
        lab.run(f"output={first.folder}", "classifiers.svm.solver=descent")


def test_a_plug_ins_null_is_not_its_default(lab, tmp_path, monkeypatch, request):
    monkeypatch.syspath_prepend(tmp_path)
    request.addfinalizer(lambda: sys.modules.pop("dimmer", None))
    (tmp_path / "dimmer.py").write_text("def stage(image, by=2):\n    return image / (by or 1)\n")
    output = f"output={tmp_path / 'run'}"
    lab.run("preprocess=[dimmer.stage]", output)
    with pytest.raises(bovw.InputError, match="differs in: preprocess"):
        lab.run("preprocess=[{kind:dimmer.stage,by:null}]", output)


def test_a_sweep_with_other_fixed_settings_is_refused_before_any_trial(lab, tmp_path, capsys):
    words = "seed=0,1", f"output={tmp_path / 'sweep'}"
    assert lab.command("sweep", *words) == 0
    shutil.rmtree(tmp_path / "sweep/trial_2")
    (tmp_path / "sweep/trial_1/result.json").unlink()
    assert lab.command("sweep", *words, "encoding.levels=0") == 2
    assert "differs in: encoding" in capsys.readouterr().err and not (tmp_path / "sweep/trial_2").exists()
