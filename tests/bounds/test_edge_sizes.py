"""Whole runs and reading, at sizes on either side of a vector, a panel and a block."""

import numpy as np
import pytest
from PIL import Image, ImageOps

import bovw
from synthetic import EDITS, class_folders, leaves

#: (width, height): too small for a patch, strips, and odd sides.
ODD_SIZES = [(1, 1), (2, 3), (1, 300), (300, 1), (7, 9), (13, 13), (16, 17), (33, 500), (500, 15), (127, 129)]
RECIPES = [
    "vocabulary.size=1 reduce.size=1 classifiers=[naive_bayes,ridge]",
    "vocabulary.size=7 encoding.grids=[64x64] classifiers=svm classifiers.svm.solver=descent",
    "vocabulary.size=9 reduce.size=9 encoding.tfidf=true classifiers=ridge classifiers.ridge.kernel=chi2",
    "vocabulary.size=17 encoding=soft encoding.position=1 classifiers=[ridge,svm] compute.gram_rows=5",
    "vocabulary.size=5 classifiers=svm classifiers.svm.kernel=chi2 compute.gram_rows=5",
    "vocabulary.size=5 reduce.size=7 encoding=vlad classifiers=svm compute.gram_rows=5",
    "vocabulary.size=3 reduce.size=5 encoding=fisher classifiers=ridge features=[dense_sift,color_stats]",
]


def run(folder, *overrides):
    places = [f"dataset.path={folder / 'data'}", f"cache.dir={folder / 'cache'}", f"output={folder / 'run'}"]
    return bovw.run(overrides=[*places, "report=false", *overrides])


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize(("classes", "images"), [(2, 5), (9, 5)])
def test_a_model_scores_images_of_any_size(tmp_path, classes, images, recipe):
    data = class_folders(tmp_path / "data", classes, images, size=33, colour=True)
    done = run(tmp_path, "dataset.min_size=1", "evaluation.duplicates=keep", *recipe.split())
    model = bovw.load(done.folder)
    odd = [np.asarray(leaves(0).resize(size)) for size in ODD_SIZES]
    probabilities = model.predict_proba([*odd, *sorted(data.glob("*/*"))])
    described = ~np.isnan(probabilities).any(axis=1)
    assert not described[0] and described[len(odd) - 1 :].all()
    assert np.allclose(probabilities[described].sum(axis=1), 1)
    assert np.allclose(model.predict_proba(odd[-1:]), probabilities[len(odd) - 1], atol=1e-4)


@pytest.mark.parametrize("duplicates", ["related", "exact"])
def test_duplicates_are_sought_among_images_of_any_size(tmp_path, duplicates):
    data = class_folders(tmp_path / "data", classes=2, images=12)
    photo = leaves(1)
    pictures = [
        photo,
        *(edit(photo) for edit in EDITS.values()),
        ImageOps.expand(photo, 90),
        Image.new("L", (40, 40)),
    ]
    for size in ODD_SIZES:
        picture = leaves(sum(size)).resize(size)
        pictures += [picture, ImageOps.mirror(picture), picture.resize((2 * size[0], 2 * size[1]))]
    for number, picture in enumerate(pictures):
        picture.save(data / f"class0/odd{number}.png")
    settings = f"evaluation.duplicates={duplicates}", "vocabulary.size=8", "classifiers=naive_bayes"
    model = bovw.load(run(tmp_path, *settings).folder)
    assert model.predict([data / "class1/00.png"]).tolist() == ["class1"]


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("height", "width", "max_size"), [(1001, 1003, 500), (1023, 1031, 31), (9, 120_001, 15_000)]
)
def test_a_large_deep_image_keeps_its_level_when_shrunk(height, width, max_size, channels):
    deep = np.full((height, width, channels), 1000, np.uint16)
    image = bovw.read_image(deep, max_size=max_size, range=(0, 4000))
    assert max(image.shape) == max_size and np.allclose(image, 0.25, atol=1e-3)
