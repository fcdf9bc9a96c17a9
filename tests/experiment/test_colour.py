"""The default uses colour where the images have it, and pays nothing for it where they are grey."""

import numpy as np
import pytest
from PIL import Image

import bovw
from lab import outcome
from synthetic import stripes

# Red, green and blue of one brightness, which grey features cannot tell apart.
TINTS = np.array([[1, 0.42, 0.5], [0.3, 0.8, 0.35], [0.45, 0.6, 1]])


def kinds(run):
    return list(bovw.load(run.folder).chain.channels)


@pytest.mark.parametrize("experiment", ["none", "fast", "fisher"])
def test_classes_that_differ_in_colour_alone_are_learned(lab, experiment):
    rng = np.random.default_rng(0)
    for path in sorted(lab.data.glob("*/*/*.png")):
        pixels = stripes(rng.integers(3), 3, 64, rng)[..., None] * TINTS[int(path.parent.name[-1])]
        Image.fromarray(pixels.astype(np.uint8)).save(path)
    assert lab.run(f"experiment={experiment}").result["classifiers"]["svm"]["accuracy"] == 1
    assert lab.run("features=dense_sift").result["classifiers"]["svm"]["accuracy"] < 0.7


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_grey_images_get_the_run_that_sift_alone_gives_however_they_are_saved(lab, mode):
    for path in list(lab.data.glob("*/*/*.png")):
        Image.open(path).convert(mode).save(path.with_suffix(".jpg"))
        path.unlink()
    default = lab.run()
    assert kinds(default) == ["dense_sift"]
    assert outcome(default.folder) == outcome(lab.run("features=dense_sift").folder)
    assert kinds(lab.run("features=color")) == ["color"]


def test_only_training_images_decide_whether_there_is_colour(lab):
    for path in lab.data.glob("test/*/*.png"):
        Image.fromarray((np.asarray(Image.open(path))[..., None] * TINTS[0]).astype(np.uint8)).save(path)
    assert kinds(lab.run()) == ["dense_sift"]


def test_images_with_fewer_colours_than_words_still_train(lab):
    rng = np.random.default_rng(0)
    for path in sorted(lab.data.glob("*/*/*.png")):
        # The stripes are too fine for colour words, which see one plain tint for each class.
        checks = rng.integers(0, 2, (96, 96)).repeat(2, 0).repeat(2, 1) * np.tile(
            [[1, -1], [-1, 1]], (96, 96)
        )
        pixels = TINTS[int(path.parent.name[-1])] * 160 + 40 * checks[..., None]
        Image.fromarray(pixels.astype(np.uint8)).save(path)
    run = lab.run("vocabulary.size=64", "evaluation.duplicates=keep")
    assert kinds(run) == ["dense_sift", "color"]
    assert run.result["classifiers"]["svm"]["accuracy"] == 1
