import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import bovw
from bovw.features.dense.binary_patterns import BinaryPatterns
from bovw.features.dense.color_stats import ColorStats
from bovw.features.dense.dense_sift import ColorSift, DenseSift, RidgeSift


def texture(height, width, seed=0, channels=()):
    noise = np.random.default_rng(seed).random((height, width, *channels))
    return ndimage.gaussian_filter(noise, 1, axes=(0, 1)).astype(np.float32)


def triangle_pooled(plane, bin_size):
    triangle = (bin_size - np.abs(np.arange(1 - bin_size, bin_size))) / bin_size**2
    return ndimage.correlate(plane.astype(float), np.outer(triangle, triangle), mode="nearest")


def patch_cells(maps, step, bin_size):
    """Sample full-size maps (height, width, n) at each patch's 4×4 cell centres."""
    tops, lefts = (range(0, side - 3 * bin_size, step) for side in maps.shape[:2])
    cells = [maps[y::bin_size, x::bin_size][:4, :4] for y in tops for x in lefts]
    centres = [(x + 1.5 * bin_size, y + 1.5 * bin_size) for y in tops for x in lefts]
    return np.reshape(cells, (-1, 4, 4, maps.shape[2])), np.reshape(centres, (-1, 2))


def naive_dense_sift(image, step, bin_size):
    padded = np.pad(image.astype(float), 1, mode="edge")
    dx, dy = (padded[1:-1, 2:] - padded[1:-1, :-2]) / 2, (padded[2:, 1:-1] - padded[:-2, 1:-1]) / 2
    angle = np.arctan2(dy, dx) / (np.pi / 4)
    shares = [np.maximum(1 - np.abs((angle - o + 4) % 8 - 4), 0) for o in range(8)]
    maps = np.dstack([triangle_pooled(np.hypot(dx, dy) * share, bin_size) for share in shares])
    return naive_descriptors(maps, step, bin_size)


def naive_descriptors(maps, step, bin_size):
    cells, centres = patch_cells(maps, step, bin_size)
    reach = np.arange(1 - bin_size, bin_size)
    side = [np.exp(-0.5 * ((reach + (c - 1.5) * bin_size) / (2 * bin_size)) ** 2).mean() for c in range(4)]
    rows = (cells * np.outer(side, side)[..., None]).reshape(-1, 128)
    rows = np.minimum(rows / np.linalg.norm(rows, axis=1, keepdims=True), 0.2)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True), centres


@given(st.integers(1, 45), st.integers(1, 45), st.integers(1, 30), st.integers(1, 9))
def test_any_size_step_and_bin_equal_the_naive_version(height, width, step, bin_size):
    image = texture(height, width)
    features = bovw.dense_sift(image, step=step, bin_size=bin_size)
    rows, centres = naive_dense_sift(image, step, bin_size)
    np.testing.assert_allclose(features.descriptors, rows, atol=2e-4)
    np.testing.assert_allclose(features.xy, centres, atol=1e-4)


@given(st.integers(1, 45), st.integers(1, 45), st.integers(1, 30), st.integers(1, 9))
def test_ridges_are_the_hessians_eigenvalues_by_direction(height, width, step, bin_size):
    image = texture(height, width)
    bend, smooth, slope = np.array([[1, -2, 1], [0.25, 0.5, 0.25], [-0.5, 0, 0.5]])
    xx, yy, xy = (
        ndimage.correlate(image.astype(float), np.outer(*pair), mode="nearest")
        for pair in ((smooth, bend), (bend, smooth), (slope, slope))
    )
    values, vectors = np.linalg.eigh(np.stack([xx, xy, xy, yy], -1).reshape(height, width, 2, 2))
    angle = np.arctan2(vectors[..., 1, 1], vectors[..., 0, 1]) / (np.pi / 4)
    shares = [np.maximum(1 - np.abs((angle - o + 2) % 4 - 2), 0) for o in range(4)]
    strengths = np.maximum(values[..., 1], 0), np.maximum(-values[..., 0], 0)
    maps = np.dstack([triangle_pooled(own * share, bin_size) for own in strengths for share in shares])
    found = RidgeSift(step, bin_size, (1.0,), blur=0, flat=0, root=False)(image)
    np.testing.assert_allclose(found.descriptors, naive_descriptors(maps, step, bin_size)[0], atol=2e-4)


def test_a_flat_image_has_no_ridges_and_a_dark_line_has_one_kind():
    ridges = RidgeSift(scales=(1.0,), blur=0)
    assert not ridges(np.full((20, 20), 0.3, np.float32)).descriptors.any()
    line = np.ones((13, 13), np.float32)
    line[:, 6] = 0
    assert ridges(line).descriptors.reshape(16, 8).sum(axis=0).argmax() == 0


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 12), st.integers(1, 5))
def test_binary_patterns_equal_filtered_indicator_maps(height, width, step, bin_size):
    image = np.random.default_rng(0).integers(0, 4, (height, width)).astype(np.float32) / 8
    padded, ring = (
        np.pad(image, 1, mode="edge"),
        [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)],
    )
    bits = np.dstack([padded[y : y + height, x : x + width] - image > 0.2 for y, x in ring])
    every = np.arange(256)[:, None] >> np.arange(8) & 1
    uniform = every[(every != np.roll(every, 1, axis=1)).sum(axis=1) <= 2]
    planes = [(bits == pattern).all(axis=2) for pattern in uniform]
    maps = np.dstack([triangle_pooled(plane, bin_size) for plane in (*planes, ~np.any(planes, axis=0))])
    quarters = patch_cells(maps, step, bin_size)[0].reshape(-1, 2, 2, 2, 2, 59).sum(axis=(2, 4))
    found = BinaryPatterns(step, bin_size, (1.0,), threshold=0.2)(image)
    np.testing.assert_allclose(found.descriptors**2, quarters.reshape(-1, 236) / 16, atol=1e-6)


def test_root_sift_is_the_root_of_the_l1_normalised_descriptor():
    plain = bovw.dense_sift(texture(40, 50)).descriptors
    rooted = bovw.dense_sift(texture(40, 50), root=True).descriptors
    np.testing.assert_allclose(rooted, np.sqrt(plain / plain.sum(axis=1, keepdims=True)), atol=1e-5)


@pytest.mark.parametrize(("slope", "length"), [(0, 0), (0.001, 0.25), (0.002, 0.5), (0.008, 1)])
def test_flat_patches_fade_with_their_gradient(slope, length):
    ramp = np.tile(slope * np.arange(60), (60, 1))
    features = bovw.dense_sift(ramp, flat=0.004)
    inner = (np.abs(features.xy - 30) < 15).all(axis=1)
    np.testing.assert_allclose(np.linalg.norm(features.descriptors[inner], axis=1), length, atol=1e-3)


@pytest.mark.parametrize(
    "settings", [{"scales": (2,)}, {"scales": (0.4,)}, {"mirror": True}, {"rotations": 8}]
)
def test_every_view_reports_points_in_the_image(settings):
    y, x = np.mgrid[:150, :190]
    blob = np.exp(-((x - 120) ** 2 + (y - 60) ** 2) / 50).astype(np.float32)
    features = bovw.dense_sift(blob, step=2, flat=10, **settings)
    assert (features.xy >= 0).all() and (features.xy <= (189, 149)).all()
    for view in np.array_split(np.arange(len(features)), 2 if "mirror" in settings else 1):
        for angle in np.unique(features.angle):
            own = view[features.angle[view] == angle]
            energy = np.linalg.norm(features.descriptors[own], axis=1)
            np.testing.assert_allclose(
                np.average(features.xy[own], axis=0, weights=energy), (120, 60), atol=0.3
            )


def test_rotations_give_a_turned_image_the_same_descriptors():
    image, extractor = texture(41, 41), DenseSift(scales=(1,), rotations=4)
    upright, turned = extractor(image).descriptors, extractor(np.rot90(image).copy()).descriptors
    assert (upright @ turned.T).max(axis=1).min() > 0.999


def test_rgb_sift_is_grey_sift_on_each_channel():
    image = texture(40, 44, channels=(3,))
    planes = [DenseSift()(image[..., channel].copy()).descriptors for channel in range(3)]
    np.testing.assert_allclose(ColorSift(space="rgb")(image).descriptors, np.hstack(planes), atol=2e-3)


def test_opponent_sift_finds_no_colour_in_grey_and_finds_it_at_equal_intensity():
    grey = texture(40, 40)
    descriptors = ColorSift(flat=0)(np.dstack([grey] * 3)).descriptors
    assert not descriptors[:, :256].any()
    np.testing.assert_allclose(descriptors[:, 256:], DenseSift(flat=0)(grey).descriptors, atol=2e-3)
    red_green = ColorSift()(np.dstack([grey, 1 - grey, 0 * grey])).descriptors
    assert np.linalg.norm(red_green[:, :128], axis=1).min() > 0.5 > 100 * red_green[:, 256:].max()


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 9), st.integers(1, 6))
def test_colour_statistics_equal_filtered_moments(height, width, step, bin_size):
    image = texture(height, width, channels=(3,))
    means = np.dstack([triangle_pooled(image[..., c], bin_size) for c in range(3)])
    squares = np.dstack([triangle_pooled(image[..., c].astype(float) ** 2, bin_size) for c in range(3)])
    cells, _ = patch_cells(np.dstack([means, np.sqrt(np.maximum(squares - means**2, 0))]), step, bin_size)
    found = ColorStats(step=step, bin_size=bin_size, scales=(1,))(image).descriptors
    np.testing.assert_allclose(found, cells.reshape(-1, 96), atol=5e-4)


@pytest.mark.parametrize(
    ("image", "settings", "message"),
    [
        (np.full((30, 30), np.nan), {}, "NaN"),
        (np.zeros((30, 30, 3)), {}, "2-D"),
        (np.zeros((30, 30)), {"step": 0}, "step"),
        (np.zeros((30, 30)), {"step": 2.5}, "step"),
        (np.zeros((30, 30)), {"scales": [0]}, "scales"),
    ],
)
def test_bad_input_is_named(image, settings, message):
    with pytest.raises(bovw.InputError, match=message):
        bovw.dense_sift(image, **settings)
