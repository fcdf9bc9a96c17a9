"""Edited copies and near-identical views never flatter a figure, and a fixed camera is no leak."""

import json
import shutil
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image, ImageDraw

import bovw
from bovw.files import write_csv
from bovw.imaging.reading.decoding import decode
from lab import rows
from synthetic import EDITS, leaves
from trained import command

WORDS = "vocabulary.size=200", "vocabulary.samples=20000", "reduce.size=16", "encoding.grids=[1x1]"
GENTLE = [EDITS[name] for name in ("brightened", "grey", "cropped")]


def save(image, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def result_of(folder):
    return json.loads(Path(folder, "result.json").read_text())


def scenes(folder, seeds):
    """The labels are arbitrary, so nothing can be learned."""
    for seed in seeds:
        save(leaves(seed), f"{folder}/{'ab'[seed % 2]}/{seed}.png")


def edited(folder, seeds, edits):
    for seed in seeds:
        for number, edit in enumerate(edits):
            save(edit(leaves(seed)), f"{folder}/{'ab'[seed % 2]}/{seed}_{number}.png")


def source_of(name):
    return Path(name).stem.partition("_")[0]


def test_a_split_that_is_all_copies_is_drawn_again_and_scores_chance(lab, capsys):
    scenes("set/test", range(60))
    edited("set/train", range(60), GENTLE[:2])
    leaky = lab.run("dataset.path=set", *WORDS, "evaluation.duplicates=exact")
    assert leaky.result["classifiers"]["svm"]["accuracy"] > 0.9
    assert lab.command("run", "dataset.path=set", *WORDS, "output=run", "report=true") == 0
    assert capsys.readouterr().out.startswith("The given split was not used")
    assert result_of("run")["classifiers"]["svm"]["accuracy"] < 0.75
    tested, validated = (
        {source_of(row["path"]) for row in rows(Path("run", name))}
        for name in ("predictions.csv", "validation.csv")
    )
    assert len(tested) == 20 and len(validated) == 40 and tested.isdisjoint(validated)
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert page.index("The given split was not used") < page.index('class="lead"')
    assert "Families of related pictures: 60" in page


def test_inner_folds_keep_families_whole(lab):
    edited("set/train", range(40), GENTLE)
    scenes("set/test", range(40, 50))
    kept, divided = (
        lab.run("dataset.path=set", *WORDS, f"evaluation.duplicates={name}").result["classifiers"]["svm"]
        for name in ("related", "keep")
    )
    assert kept["validation_accuracy"] < 0.6 < 0.75 < divided["validation_accuracy"]


def test_the_audit_shows_each_pair_and_a_run_leaves_out_the_training_one(lab, capsys):
    scenes("set/train", range(20))
    scenes("set/test", range(20, 26))
    save(EDITS["mixed"](leaves(20)), "set/train/b/<i>.png")
    assert command("audit", "set", "--html", "audit.html", "--cache", lab.cache) == 0
    assert "test/a/20.png ~ train/b/<i>.png (a, b)" in capsys.readouterr().out
    page = Path("audit.html").read_text(encoding="utf-8")
    assert page.count("<img") == 2 and "&lt;i&gt;.png" in page and "In test and train." in page
    assert lab.run("dataset.path=set").result["data"]["left_out"] == ["train/b/<i>.png"]


def fixed_camera(folder, seed=0):
    rng, part = np.random.default_rng(seed), leaves(0, (300, 300)).convert("L")
    for label in ("good", "scratched"):
        for number in range(12):
            shot, (x, y) = part.copy(), rng.uniform(40, 220, 2)
            if label == "scratched":
                ImageDraw.Draw(shot).line((x, y, x + 30, y + 20), 255)
            pixels = (np.asarray(shot) + rng.normal(0, 2, (300, 300))).clip(0, 255).astype(np.uint8)
            save(
                Image.fromarray(pixels), f"{folder}/{'train' if number < 9 else 'test'}/{label}/{number}.png"
            )


@pytest.mark.parametrize("duplicates", ["related", "exact"])
def test_shots_of_a_fixed_camera_are_distinct_but_their_copies_are_not(lab, capsys, duplicates):
    fixed_camera("set")
    Image.open("set/test/good/9.png").save("set/train/good/again.bmp")
    Image.open("set/test/scratched/9.png").save("set/train/scratched/again.jpg", quality=95)
    run = lab.run("dataset.path=set", f"evaluation.duplicates={duplicates}")
    assert run.result["data"]["left_out"] == ["train/good/again.bmp", "train/scratched/again.jpg"]
    assert run.result["data"]["splits"] == [{"train": 18, "validation": 0, "test": 6, "left_out": 2}]
    assert any("only exact duplicates count" in note for note in run.result["notes"]) == (
        duplicates == "related"
    )
    assert command("audit", "set", "--cache", lab.cache) == 0
    assert "delete" not in capsys.readouterr().out.lower()
    fixed_camera("next_day", seed=1)
    assert (
        command("evaluate", run.folder, "next_day", "--part", "all", "-o", "new", "--cache", lab.cache) == 0
    )
    assert result_of("new")["data"]["seen"] == []


def test_folds_on_a_given_split_leave_its_test_part_a_figure_of_its_own(lab, capsys):
    given = lab.run()
    assert lab.command("run", "evaluation=kfold", "evaluation.folds=2", "output=folds", "report=true") == 0
    assert "12 images of the given test part" in capsys.readouterr().out
    assert "12 images of the given test part" in Path("folds/report.html").read_text(encoding="utf-8")
    assert {row["path"][:6] for row in rows(Path("folds/predictions.csv"))} == {"train/"}
    assert rows(Path("folds/given_test.csv")) == rows(given.folder / "predictions.csv")
    figures = result_of("folds")["given_test"]["classifiers"]["svm"]
    assert figures["accuracy"] == given.result["classifiers"]["svm"]["accuracy"]
    best, tested = result_of("folds")["best"], rows(Path("folds/given_test.csv"))
    answers = bovw.load("folds").predict([lab.data / row["path"] for row in tested])
    assert answers.tolist() == [row[best] for row in tested]


def test_a_sweep_quotes_the_given_test_part_and_says_what_its_runs_say(lab, capsys):
    shutil.copy(lab.data / "test/class0/00.png", lab.data / "train/class0/again.png")
    assert (
        lab.command("sweep", "evaluation=kfold", "evaluation.folds=2", "vocabulary.size=8,12", "output=s")
        == 0
    )
    assert capsys.readouterr().out.count("Left 1 image out of training") == 1
    assert json.loads(Path("s/sweep.json").read_text())["given_test"]["images"] == 12


@pytest.mark.parametrize(
    "settings",
    [
        ["evaluation.repeats=3"],
        ["evaluation.test_fraction=0.5"],
        ["evaluation=holdout", "evaluation.folds=3"],
        ["evaluation=given", "evaluation.pool=true"],
    ],
)
def test_a_setting_that_the_protocol_would_ignore_is_refused(lab, settings):
    with pytest.raises(bovw.InputError, match=f"{settings[-1]} has no effect"):
        lab.run(*settings)


@pytest.fixture
def moved_model(lab):
    scenes("set/train", range(20))
    scenes("set/test", range(20, 30))
    return shutil.move(lab.run("dataset.path=set").folder / "model.npz", "elsewhere.npz")


def test_a_model_leaves_what_it_has_seen_out_of_its_figures(lab, moved_model):
    for seed, edit in enumerate([*EDITS.values(), lambda image: image.resize((100, 80))]):
        edited("set/test", [seed], [edit])
    assert command("evaluate", moved_model, "set", "-o", "some", "--cache", lab.cache) == 0
    assert sorted(int(source_of(name)) for name in result_of("some")["data"]["seen"]) == list(range(11))
    assert sorted(int(source_of(row["path"])) for row in rows(Path("some/predictions.csv"))) == list(
        range(20, 30)
    )
    assert (
        command("evaluate", moved_model, "set", "-o", "all", "--duplicates", "keep", "--cache", lab.cache)
        == 0
    )
    assert len(rows(Path("all/predictions.csv"))) == 21 and "too high" in result_of("all")["preface"][0]


def test_a_model_says_first_that_resized_training_images_are_no_test(lab, moved_model, capsys):
    edited("small", range(20), [lambda image: image.resize((150, 120))])
    assert command("evaluate", moved_model, "small", "--cache", lab.cache) == 0
    assert capsys.readouterr().out.startswith("The model was trained on 20 of these 20 images")


def test_a_model_leaves_out_new_images_of_a_patient_that_it_has_seen(lab):
    scenes("set", range(30))
    table = [
        (f"{'ab'[n % 2]}/{n}.png", "ab"[n % 2], n % 12 if n < 24 else n, "test" if n > 19 else "train")
        for n in range(30)
    ]
    write_csv(Path("set/first.csv"), ["path", "label", "patient"], [row[:3] for row in table[:20]])
    write_csv(Path("set/all.csv"), ["path", "label", "patient", "split"], table)
    run = lab.run("dataset.path=set/first.csv", "evaluation=none")
    assert command("evaluate", run.folder, "set/all.csv", "-o", "later", "--cache", lab.cache) == 0
    assert sorted(map(source_of, result_of("later")["data"]["seen"])) == ["20", "21", "22", "23"]


def audit_of(folder, lab, capsys):
    assert command("audit", folder, "--json", "--cache", lab.cache) == 0
    return json.loads(capsys.readouterr().out)


def test_hot_pixels_neither_hide_copies_nor_make_them(lab, capsys):
    for seed in range(12):
        for number, view in enumerate([leaves(seed), EDITS["cropped"](leaves(seed))]):
            pixels = np.asarray(view.convert("L"), np.uint16) + 100
            pixels[[10, 50, 90], [20, 70, 110]] = 65535
            save(Image.fromarray(pixels), f"set/{'ab'[seed % 2]}/{seed}_{number}.png")
    found = audit_of("set", lab, capsys)
    assert [len(set(map(source_of, family["names"]))) for family in found["related"]] == [1] * 12
    assert found["copies"] == found["crowds"] == []


@pytest.mark.parametrize(("patients", "groups"), [(6, 6), (1, 0), (2, 0)])
def test_the_patients_of_dicom_files_are_groups_unless_they_are_placeholders(lab, capsys, patients, groups):
    for seed in range(12):
        data = pydicom.Dataset()
        data.set_pixel_data(np.asarray(leaves(seed).convert("L")), "MONOCHROME2", 8)
        data.PatientID, data.SOPClassUID = f"P{seed % patients}", pydicom.uid.SecondaryCaptureImageStorage
        Path("set", "ab"[seed % 2]).mkdir(parents=True, exist_ok=True)
        data.save_as(f"set/{'ab'[seed % 2]}/{seed}.dcm", enforce_file_format=True)
    assert audit_of("set", lab, capsys)["groups"] == groups


def test_masks_two_folders_down_are_no_class(lab, capsys):
    for seed in range(8):
        name = f"{['cat', 'dog'][seed % 2]}_{seed}"
        save(leaves(seed), f"set/images/{name}.jpg")
        save(Image.fromarray(np.tri(160, 200, seed, np.uint8) + 1), f"set/annotations/trimaps/{name}.png")
    assert audit_of("set", lab, capsys)["classes"] == {"cat": 4, "dog": 4}


@pytest.mark.parametrize("marker", [-9999, np.finfo(np.float32).min])
def test_no_data_that_has_lost_its_tag_is_left_out_of_the_range(marker):
    band = np.linspace(0.1, 0.3, 400, dtype=np.float32).reshape(20, 20)
    band[0, 1:5] = marker
    np.testing.assert_allclose(decode(band).extent, [[0.1, 0.3]], rtol=1e-6)
