"""Strips keep a usable short side, and an image with no descriptor gets no answer."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import bovw
from bovw.imaging.reading.decoding import decode
from bovw.model.describer import Sizes
from bovw.model.undescribed import NoDescriptors, undescribed_notes
from synthetic import class_folders, stripes
from trained import command, csv_rows, small_run

BLANK, DOT, THREAD = (np.full(shape, 128, np.uint8) for shape in ((64, 64), (1, 1), (1, 20_000)))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return class_folders(tmp_path_factory.mktemp("data"), split=True)


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ((8000, 60), (4267, 32)),
        ((60, 8000), (32, 4267)),
        ((100, 3), (1067, 32)),
        ((300, 8), (1200, 32)),
        ((40_000, 100), (8000, 20)),
        ((6000, 500), (480, 40)),
    ],
)
@pytest.mark.parametrize(("suffix", "kind"), [("png", np.uint8), ("png", np.uint16), ("jpg", np.uint8)])
def test_a_strip_keeps_a_short_side(size, expected, suffix, kind, tmp_path):
    path = tmp_path / f"strip.{suffix}"
    Image.fromarray(np.zeros(size[::-1], kind)).save(path)
    assert decode(path, 480).array(min_size=192).shape[::-1] == Sizes().described(size) == expected
    assert max(bovw.read_image(path, max_size=480).shape) == min(480, max(size))


@given(st.integers(1, 10**8), st.integers(1, 10**4))
def test_only_strips_leave_the_bounds_and_they_stay_small(width, height):
    size = Sizes().described((width, height))
    assert min(size) >= 1 and max(size) <= 8000 and size[0] * size[1] <= 8000 * 32
    if max(width, height) <= 10 * min(width, height):
        factor = np.clip(max(width, height), 192, 480) / max(width, height)
        assert size == (round(width * factor), round(height * factor))


def test_a_strip_is_labelled_by_what_it_shows(data, tmp_path):
    model, rng = (
        bovw.load(small_run(tmp_path / "run", data, encoding={"levels": 0})),
        np.random.default_rng(1),
    )
    strips = [np.hstack([stripes(label, 3, 40, rng) for _ in range(150)]) for label in range(3)]
    assert model.predict(strips).tolist() == ["class0", "class1", "class2"]


@pytest.mark.parametrize(
    ("settings", "empty"),
    [
        ({}, DOT),
        ({}, THREAD),
        ({"encoding": "fisher"}, THREAD),
        ({"encoding": "soft"}, DOT),
        ({"features": ["filter_bank"], "encoding": "vlad"}, DOT),
        ({"features": ["sift"]}, BLANK),
        ({"features": ["harris_sift", "hough_lines"]}, BLANK),
    ],
)
def test_no_descriptor_is_no_answer_and_costs_the_others_nothing(settings, empty, data, tmp_path):
    model = bovw.load(small_run(tmp_path / "run", data, **settings))
    first, last = data / "test/class0/00.png", data / "test/class2/00.png"
    images = [first, empty, last]
    assert model.predict(images).tolist() == [*model.predict(first), "unknown", *model.predict(last)]
    assert model.predict(empty).tolist() == ["unknown"]
    for method in (model.predict_proba, model.decision_function):
        assert np.isnan(method(images)[1]).all()
        np.testing.assert_allclose(method(images)[::2], method([first, last]), atol=1e-4, equal_nan=False)
    _, outcome, _ = model.outcomes([b"no image", empty, last], workers=1)
    assert "Cannot label the given ndarray: it gives no descriptor" in str(
        pickle.loads(pickle.dumps(outcome))
    )
    with pytest.raises(NoDescriptors):
        model.explain(empty)


def test_one_kind_that_finds_something_is_enough(data, tmp_path):
    model = bovw.load(small_run(tmp_path / "run", data, features=["sift", "color_histogram"]))
    assert np.isfinite(model.predict_proba([BLANK, DOT])).all()


def test_the_command_gives_an_error_row(data, tmp_path):
    folder, dot, table = small_run(tmp_path / "run", data), tmp_path / "dot.png", tmp_path / "out.csv"
    Image.fromarray(DOT).save(dot)
    assert command("predict", folder, dot, data / "test/class1/00.png", "--csv", table) == 0
    rows = {row["label"]: row for row in csv_rows(table)}
    assert set(rows) == {"", "class1"} and "no descriptor" in rows[""]["error"] and not rows[""]["confidence"]
    assert command("predict", folder, dot) == 1


def test_the_note_counts_each_image_once_and_names_the_first():
    assert undescribed_notes([]) == []
    (note,) = undescribed_notes([f"{number:02}.png" for number in range(12)] * 2)
    assert note.startswith("12 test images give") and "09.png and 2 more" in note


@pytest.mark.parametrize("encoding", ["histogram", "fisher"])
def test_a_run_and_an_evaluation_count_no_answer_as_an_error_and_name_it(encoding, tmp_path):
    data = class_folders(tmp_path / "data", split=True)
    for label in range(3):  # Whichever class the bias favours, a guess would be right once.
        Image.fromarray(np.full((1, label + 1), 80 * label, np.uint8)).save(
            data / f"test/class{label}/dot.png"
        )
    settings = {"encoding": encoding, "classifiers": {"svm": {"C": 8}}}
    small_run(tmp_path / "first", data, encoding=encoding)  # The next finds its kernel values stored.
    run = small_run(tmp_path / "run", data, **settings)
    assert command("evaluate", run, data, "-o", tmp_path / "again", "--cache", tmp_path / "cache") == 0
    for folder in (tmp_path / "first", run, tmp_path / "again"):
        result = json.loads((folder / "result.json").read_text(encoding="utf-8"), parse_constant=pytest.fail)
        figures = result["classifiers"]["svm"]
        assert figures["accuracy"] == figures["top5_accuracy"] == pytest.approx(12 / 15)
        assert figures["per_class"]["recall"] == [0.8] * 3 and figures["per_class"]["precision"] == [1] * 3
        assert figures["confusion"] == (4 * np.eye(3)).tolist() and figures["mistakes"] == []
        unanswered = [row["path"] for row in csv_rows(folder / "predictions.csv") if not row["svm"]]
        assert unanswered == [f"test/class{label}/dot.png" for label in range(3)]
        assert any(
            note.startswith("3 test images") and ", ".join(unanswered) in note for note in result["notes"]
        )
