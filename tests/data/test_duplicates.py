import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from bovw.data import duplicates
from bovw.data.duplicates import close_up, find_duplicates, fingerprint, has_spot
from bovw.imaging.reading.decoding import decode


def scene(seed, size=(200, 150)):
    blobs = np.random.default_rng(seed).integers(0, 256, (9, 12, 3), np.uint8)
    return Image.fromarray(blobs).resize(size, Image.Resampling.BICUBIC)


def jpeg(image, quality):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def shape(colour, dot=False):
    image = Image.new("RGB", (256, 256), "white")
    ImageDraw.Draw(image).ellipse((80, 80, 170, 170), colour)
    if dot:
        image.paste("black", (18, 18, 23, 23))
    return image


def ids(sources):
    pictures = [decode(source) for source in sources]
    sizes = np.array([(picture.width, picture.height) for picture in pictures])
    views = list(map(close_up, pictures))

    def confirm(pairs):
        return np.array([not has_spot(views[a], views[b]) for a, b in pairs], bool)

    return find_duplicates(np.array(list(map(fingerprint, pictures))), sizes, confirm)[0].tolist()


def trust(pairs):
    return np.ones(len(pairs), bool)


def scratched(image, y):
    image = image.copy()
    ImageDraw.Draw(image).line((100, y, 130, y + 20), "white")
    return image


@given(st.integers(1, 50), st.integers(1, 50))
def test_a_fingerprint_holds_area_means_in_any_form(height, width):
    grey = np.random.default_rng(height).integers(0, 256, (height, width), np.uint8)
    means = np.kron(grey, np.ones((16, 16))).reshape(16, height, 16, width).mean(axis=(1, 3))
    for source in (grey, grey / 255, np.dstack([grey] * 3)):
        found = fingerprint(decode(source))
        assert found.dtype == np.uint8
        np.testing.assert_allclose(found, [*means.ravel(), *[128] * 32], atol=0.501)


def test_resized_and_recompressed_duplicates_are_found():
    original = scene(0)
    variants = [
        jpeg(original, 40),
        jpeg(original.resize((100, 75)), 75),
        original.resize((400, 300)),
        original.resize((128, 128)),
        original.resize((150, 112), Image.Resampling.NEAREST),
        np.asarray(original).astype(np.uint16) * 257,
    ]
    for variant in variants:
        assert ids([scene(1), original, variant]) == [0, 1, 1]


@pytest.mark.parametrize(
    "pictures",
    [
        [np.random.default_rng(seed).normal(0.5, 0.03, (200, 200)) for seed in range(9)],
        [np.random.default_rng(s).normal(np.linspace(0.2, 0.8, 200), 0.03, (200, 200)) for s in range(9)],
        [np.indices((64, 64))[axis] % 2 == 0 for axis in (0, 1)],
        [shape((255, 0, 0)), shape((0, 130, 0)), shape((76, 76, 76))],
        [shape("red"), shape("red", dot=True)],
        [scene(0, (400, 300)), *(scratched(scene(0, (400, 300)), y) for y in (50, 150))],
    ],
    ids=[
        "fine texture",
        "texture under one light",
        "stripes",
        "colours of one brightness",
        "one small mark",
        "a scratch",
    ],
)
def test_look_alikes_are_not_duplicates(pictures):
    assert ids(pictures) == list(range(len(pictures)))


def test_the_search_finds_every_planted_pair_in_far_from_quadratic_work(monkeypatch):
    rng = np.random.default_rng(0)
    originals = rng.integers(20, 230, (4000, 288))
    noisy = originals + rng.integers(-1, 2, originals.shape)
    compared, leaves = [], duplicates._leaves

    def counted(coarse, rows):
        if len(rows) <= duplicates._BLOCK_ROWS:
            compared.append(len(rows) ** 2)
        return leaves(coarse, rows)

    monkeypatch.setattr(duplicates, "_leaves", counted)
    found, _ = find_duplicates(np.vstack([originals, noisy]).astype(np.uint8), np.full((8000, 2), 200), trust)
    np.testing.assert_array_equal(found, np.tile(np.arange(4000), 2))
    assert 0 < sum(compared) < 8000**2 / 8


def test_a_thousand_duplicates_form_one_set():
    noisy = fingerprint(decode(scene(0))) + np.random.default_rng(0).integers(0, 2, (1000, 288), np.uint8)
    assert not find_duplicates(noisy, np.full((1000, 2), 200), trust)[0].any()


def test_a_thousand_look_alikes_need_few_close_ups():
    noisy = fingerprint(decode(scene(0))) + np.random.default_rng(0).integers(0, 2, (1000, 288), np.uint8)
    asked = []

    def refute(pairs):
        asked.append(len(pairs))
        return np.zeros(len(pairs), bool)

    found, mistakable = find_duplicates(noisy, np.full((1000, 2), 200), refute)
    assert found.tolist() == list(range(1000)) and mistakable.all()
    assert sum(asked) <= 3000
