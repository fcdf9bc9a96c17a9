import dataclasses
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import data

from bovw import imaging, read_image
from bovw.cli import apply
from bovw.cli.main import main
from bovw.imaging.drawing import GREEN, ORANGE
from bovw.imaging.stages import STAGES

EVERY_STAGE = {**STAGES, **apply.VIEWS}


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    square = np.zeros((80, 120), np.uint8)
    square[20:61, 30:91] = 255
    Image.fromarray(square).save("square.png")
    Image.fromarray(data.astronaut()[:200:2, 150:350:2]).save("photo.png")
    Image.new("L", (1, 1)).save("dot.png")


def pixels(path):
    return np.asarray(Image.open(path).convert("RGB"))


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True)


@pytest.mark.parametrize("name", EVERY_STAGE)
def test_every_stage_draws_and_is_documented(name):
    for arguments in (["photo.png"], ["photo.png", "--colour"], ["dot.png"]):
        assert main(["apply", *arguments, name]) == 0
    assert pixels(f"photo-{name}.png").std() > 1
    manual = (Path(__file__).parents[2] / "docs/toolbox.md").read_text(encoding="utf-8")
    help_line = re.search(rf"^    {name}\b.*", apply.__doc__, re.MULTILINE)[0]
    manual_line = re.search(rf"^\| `{name}` .*", manual, re.MULTILINE)[0]
    for field in dataclasses.fields(EVERY_STAGE[name]):
        assert field.name in help_line and f"`{field.name}" in manual_line


def test_stages_run_in_order_with_their_settings():
    assert main(["apply", "photo.png", "equalize", "blur:sigma=2", "gradient:part=x", "-o", "out/x.npy"]) == 0
    expected = imaging.sobel(imaging.gaussian(imaging.equalize(read_image("photo.png")), 2))[0]
    assert_array_equal(np.load("out/x.npy"), expected)


def test_greys_are_kept_but_signed_values_are_stretched_about_grey():
    main(["apply", "photo.png", "blur:sigma=0", "--colour", "-o", "same.png"])
    assert_array_equal(pixels("same.png"), pixels("photo.png"))
    main(["apply", "square.png", "gradient:part=x", "-o", "x.png"])
    assert pixels("x.png")[40, [30, 60, 90], 0].tolist() == [255, 128, 0]


def test_corners_are_listed():
    main(["apply", "square.png", "harris", "--csv", "corners.csv"])
    assert sorted(table("corners.csv")[["x", "y"]].tolist()) == [(30, 20), (30, 60), (90, 20), (90, 60)]


@pytest.mark.parametrize("chain", [["hough"], ["canny:sigma=2", "hough"]])
def test_lines_are_listed_and_drawn_on_the_original(chain):
    main(["apply", "square.png", *chain, "-o", "lines.png"])
    lines = table("lines.csv")
    corners = np.array([(29.5, 19.5), (90.5, 19.5), (90.5, 60.5), (29.5, 60.5)])
    on_line = np.abs(corners @ [np.cos(lines["theta"]), np.sin(lines["theta"])] - lines["rho"]) < 1.5
    assert sorted(np.flatnonzero(ends).tolist() for ends in on_line.T) == [[0, 1], [0, 3], [1, 2], [2, 3]]
    assert_allclose(pixels("lines.png")[:40, 5].max(axis=0), ORANGE, atol=80)
    assert pixels("lines.png")[40, 60].tolist() == [255] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("apply photo.png blurr", "Did you mean 'blur'"),
        ("apply photo.png blur:sigm=2", "Did you mean 'blur.sigma'"),
        ("apply photo.png harris:k=3", "harris: k must be"),
        ("apply photo.png harris blur", "Put it last"),
        ("apply photo.png blur --csv a.csv", "gives no table"),
        ("apply photo.png blur -o ./photo.png", "replace the input"),
        ("apply photo.png sift --csv photo.png", "replace the input"),
        ("apply photo.png sift -o a.png --csv a.png", "would both be"),
        ("apply photo.png sift -o a.npy", "End its name in"),
        ("apply missing.png blur", "Cannot read missing.png"),
        ("match photo.png square.png -o square.png", "replace the input"),
        ("match photo.png square.png --ratio 2", "ratio must be"),
    ],
)
def test_a_mistake_is_explained_and_nothing_is_written(arguments, message, capsys):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_match_reports_in_full_size_pixels_and_outlines_the_object(capsys):
    Image.fromarray(data.camera()).save("scene.png")
    Image.fromarray(data.camera()[80:280, 180:380]).save("part.png")
    assert main(["match", "part.png", "scene.png", "--max-size", "256", "--csv", "pairs.csv"]) == 0
    homography = np.loadtxt(capsys.readouterr().out.splitlines()[2:5])
    centre = homography @ (100, 100, 1)
    assert_allclose(centre[:2] / centre[2], (280, 180), atol=0.3)
    pairs = table("pairs.csv")
    assert np.median(pairs["x2"] - pairs["x1"]) == pytest.approx(180, abs=0.2)
    assert (pixels("part-in-scene.png")[140, -256 + 170] == GREEN).all()


@pytest.mark.parametrize("other", ["square.png", "dot.png"])
def test_match_says_when_there_is_none(other, capsys):
    assert main(["match", "photo.png", other]) == 1
    assert "No match" in capsys.readouterr().out
