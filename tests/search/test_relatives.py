import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import bovw
from bovw.data.components import joined
from bovw.imaging.reading.decoding import decode
from bovw.search import relatives
from bovw.search.alignment import by_frames, by_keypoints, solved
from bovw.search.codes import sift_planes
from bovw.search.relatives import find_relatives
from bovw.search.sketch import Sketches, detail_of
from bovw.search.sketching import sketch
from synthetic import EDITS, leaves, stripes


def sketches(images):
    return Sketches.of([sketch(decode(image)) for image in images])


def families(images, **options):
    return joined(len(images), find_relatives(sketches(images), **options)).tolist()


@pytest.mark.parametrize("edit", EDITS)
def test_each_edited_copy_is_linked_to_its_source_alone(edit):
    sources = [leaves(seed) for seed in range(12)]
    assert families([*sources, *map(EDITS[edit], sources)]) == [*range(12)] * 2


def test_tight_sets_of_one_family_are_linked():
    rng, source = np.random.default_rng(0), leaves(0)
    views = [np.asarray(view) for view in (source, EDITS["cropped"](source), EDITS["turned"](source))]
    shots = [(view + rng.normal(0, 2, view.shape)).clip(0, 255) / 255 for view in views for _ in range(40)]
    assert families([*shots, leaves(1)]) == [0] * 120 + [120]


def test_a_panning_clip_is_one_family_though_its_ends_share_nothing():
    scene = leaves(0, (500, 120))
    frames = [scene.crop((x, 0, x + 140, 120)) for x in range(0, 360, 20)]
    assert families(frames) == [0] * 18
    assert families([frames[0], frames[-1]]) == [0, 1]


def with_logo(seed):
    image = leaves(seed)
    image.paste(leaves(99, (80, 60)), (10, 10))
    return image


@pytest.mark.parametrize(
    "picture",
    [
        lambda seed: stripes(0, 3, 96, np.random.default_rng(seed)),
        lambda seed: np.random.default_rng(seed).normal(np.linspace(0.2, 0.8, 128), 0.03, (128, 128)),
        lambda seed: ImageOps.expand(ImageOps.expand(leaves(seed), 8, "white"), 8, "black"),
        lambda seed: leaves(seed).rotate(30),
        lambda seed: np.full((50, 50), seed, np.uint8),
        with_logo,
    ],
    ids=["stripes", "one light", "one frame", "black corners", "blank", "a logo"],
)
def test_pictures_that_only_look_alike_stay_apart(picture):
    assert families([picture(seed) for seed in range(30)]) == list(range(30))


def test_the_frames_of_a_long_clip_need_few_checks_each(monkeypatch):
    rng, scene = np.random.default_rng(0), np.asarray(leaves(0, (96, 96)).convert("L"))
    frames = [(scene + rng.normal(0, 3, scene.shape)).clip(0, 255).astype(np.uint8) for _ in range(1000)]
    checked, agreements = [], relatives.agreements
    monkeypatch.setattr(
        relatives, "agreements", lambda *given: checked.append(len(given[2])) or agreements(*given)
    )
    assert families(frames) == [0] * 1000
    assert sum(checked) < 2000


def test_known_pictures_are_linked_only_to_others():
    first, second = leaves(0), leaves(1)
    images = [first, ImageOps.mirror(first), second, leaves(2), ImageOps.mirror(second)]
    assert find_relatives(sketches(images), known=3).tolist() == [[2, 4]]


def test_the_links_do_not_depend_on_the_workers():
    found = sketches([edit(leaves(seed, (100, 80))) for seed in range(30) for edit in EDITS.values()])
    np.testing.assert_array_equal(find_relatives(found, workers=1), find_relatives(found, workers=3))


@given(st.integers(1, 700), st.integers(1, 700), st.sampled_from([np.uint8, np.float32]), st.booleans())
def test_any_picture_has_a_sound_sketch_of_bounded_size(height, width, dtype, colour):
    levels = np.random.default_rng(height).integers(0, 256, (height, width, 3) if colour else (height, width))
    found = sketches([(levels if dtype == np.uint8 else levels / 255).astype(dtype)] * 2)
    assert found.is_sound() and found.words.nbytes <= 2 * 3000
    assert find_relatives(found).tolist() in ([], [[0, 1]])


def test_a_mirror_complements_the_second_word_of_a_code():
    image = bovw.read_image(leaves(0, (129, 129)))
    xy, angles = np.random.default_rng(0).uniform(40, 88, (20, 2)), np.linspace(0, 6, 20)
    plain = bovw.sift_at(image, xy, 2.0, angles)
    mirrored = bovw.sift_at(image[:, ::-1], xy * (-1, 1) + (128, 0), 2.0, np.pi - angles)
    first, second = (own.descriptors @ sift_planes() for own in (plain, mirrored))
    np.testing.assert_allclose(second, first * np.repeat([1, -1], 64), atol=0.01)


@given(st.floats(-180, 180), st.floats(0.9, 1.2), st.booleans())
def test_keypoints_give_the_map_that_made_a_copy(angle, zoom, mirror):
    source = np.asarray(leaves(3, (224, 224)))
    made = cv2.getRotationMatrix2D((111.5, 111.5), angle, zoom)
    made = made @ [[-1, 0, 223], [0, 1, 0], [0, 0, 1]] if mirror else made
    copy = cv2.warpAffine(source, made, (224, 224), borderMode=cv2.BORDER_REFLECT)
    affine, inliers = by_keypoints(*sketches([source, copy]).each())
    # A sample of a detail map is four of these pixels.
    points = np.array([(20, 20, 1), (36, 20, 1), (28, 36, 1)])
    expected = ((points * (4, 4, 1) + (1.5, 1.5, 0)) @ made.T - 1.5) / 4
    assert inliers >= 5
    np.testing.assert_allclose(points @ affine.T, expected, atol=0.7)


@pytest.mark.parametrize("method", Image.Transpose)
def test_whole_frames_give_each_turn_and_mirror(method):
    first, second = sketches([leaves(0), leaves(0).transpose(method)]).each()
    affine, alike = by_frames(first, second)
    moved = cv2.warpAffine(detail_of(first), affine, detail_of(second).shape[::-1])
    assert alike and np.corrcoef(moved.ravel(), detail_of(second).ravel())[0, 1] > 0.98


def test_small_systems_are_solved_as_numpy_solves_them():
    rng = np.random.default_rng(0)
    rows, targets = rng.normal(size=(20, 6)), rng.normal(size=6)
    np.testing.assert_allclose(solved(rows.T @ rows, targets.copy()), np.linalg.solve(rows.T @ rows, targets))
