"""Nothing about the test images may reach what is learned or chosen."""

import json
import shutil

import cv2
import numpy as np
import pytest

from bovw.files import write_csv
from lab import model_arrays, rows
from synthetic import class_folders, stripes


def add_copies(source, folder):
    picture = cv2.imread(str(source))
    shutil.copy(source, folder / "renamed.png")
    cv2.imwrite(str(folder / "resized.png"), cv2.resize(picture, (96, 96), interpolation=cv2.INTER_CUBIC))
    cv2.imwrite(str(folder / "recompressed.jpg"), picture, [cv2.IMWRITE_JPEG_QUALITY, 85])


def test_training_copies_of_a_test_image_are_left_out_and_counted(lab, capsys):
    clean = lab.run()
    add_copies(lab.data / "test/class0/00.png", lab.data / "train/class1")
    assert lab.command("run", "output=copies") == 0
    data = json.loads((lab.folder / "copies/result.json").read_text())["data"]
    assert data["left_out"] == [
        f"train/class1/{name}" for name in ("recompressed.jpg", "renamed.png", "resized.png")
    ]
    assert [conflict["labels"] for conflict in data["label_conflicts"]] == [["class0", "class1"]]
    assert "Left 3 images out" in capsys.readouterr().out
    assert model_arrays(lab.folder / "copies") == model_arrays(clean.folder)


def test_drawn_splits_keep_copies_on_one_side(lab):
    add_copies(lab.data / "test/class0/00.png", lab.data / "train/class0")
    tested = rows(
        lab.run("evaluation=kfold", "evaluation.folds=3", "evaluation.pool=true").folder / "predictions.csv"
    )
    copies = [row for row in tested if "/re" in row["path"] or row["path"] == "test/class0/00.png"]
    assert len(copies) == 4
    assert len({row["split"] for row in copies}) == 1


def test_crops_of_sources_with_arbitrary_labels_score_near_chance_when_grouped(lab):
    rng, table = np.random.default_rng(0), []
    for source in range(10):
        for crop in range(20):
            cv2.imwrite(f"{source}_{crop}.png", stripes(source, 10, 48, rng))
            # Neighbouring directions get different labels, so only a crop's own source tells its label.
            table.append([f"{source}_{crop}.png", "ab"[source % 2], source])
    write_csv(lab.folder / "grouped.csv", ["path", "label", "group"], table)
    write_csv(lab.folder / "leaky.csv", ["path", "label"], [row[:2] for row in table])
    grouped, leaky = (
        lab.run(f"dataset.path={name}.csv", "vocabulary.size=40").result["classifiers"]["svm"]["accuracy"]
        for name in ("grouped", "leaky")
    )
    assert grouped < 0.65 < 0.9 < leaky


def replace_images(test):
    shutil.rmtree(test)
    class_folders(test, images=5, seed=1)


def swap_labels(test):
    (test / "class0").rename(test / "spare")
    (test / "class1").rename(test / "class0")
    (test / "spare").rename(test / "class1")


@pytest.mark.parametrize("change", [replace_images, swap_labels])
def test_other_test_images_or_labels_change_no_model_and_no_winner(lab, change):
    def sweep(name):
        words = "vocabulary.size=1,12", "encoding.tfidf=true", "encoding.blend=true"
        assert lab.command("sweep", *words, f"output={name}", f"cache.dir={name}_cache") == 0
        board = rows(lab.folder / name / "leaderboard.csv")
        learned = [(row["folder"], row["validation_accuracy"]) for row in board]
        winner = lab.folder / name / board[0]["folder"]
        return (learned, model_arrays(winner)), rows(winner / "predictions.csv")

    learned, tested = sweep("before")
    change(lab.data / "test")
    learned_again, tested_again = sweep("after")
    assert learned_again == learned
    assert tested_again != tested
