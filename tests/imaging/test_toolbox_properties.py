"""What holds for images of any shape. These also run with bounds checking on."""

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from bovw import InputError, imaging
from bovw.imaging.borders import BORDERS, border_code
from bovw.imaging.peaks import find_peaks
from bovw.imaging.separable import separable
from bovw.imaging.stages import STAGES

# Widths on either side of one vector and of one block of them.
sides = st.sampled_from([1, 2, 3, 7, 8, 9, 10, 17, 33, 63, 64, 65, 71, 130])
generators = st.builds(np.random.default_rng, st.integers(0, 99))
images = st.builds(lambda random, *shape: random.random(shape, np.float32), generators, sides, sides)
borders = st.sampled_from(BORDERS)
lengths = st.integers(1, 7)


def scipy_mode(border):
    return border.replace("zero", "constant")


@given(images, st.floats(0, 6), borders)
def test_gaussian(image, sigma, border):
    expected = ndimage.gaussian_filter(image, sigma, mode=scipy_mode(border))
    assert_allclose(imaging.gaussian(image, sigma, border), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["correlate", "convolve"])
@given(images, generators, lengths, lengths, borders, st.booleans())
def test_any_kernel(name, image, random, tall, wide, border, outer):
    kernel = np.outer(random.random(tall), random.random(wide)) if outer else random.normal(size=(tall, wide))
    expected = getattr(ndimage, name)(image, kernel, mode=scipy_mode(border))
    assert_allclose(getattr(imaging, name)(image, kernel, border), expected, atol=1e-5)


@given(images, generators, st.integers(2, 9), borders)
def test_a_step_only_skips_pixels(image, random, step, border):
    arguments = image, random.random(3, np.float32), random.random(7, np.float32), border_code(border)
    assert_allclose(separable(*arguments, step=step), separable(*arguments)[::step, ::step], atol=1e-6)


@given(images)
def test_gradients(image):
    for axis, sobel, central in zip(
        (1, 0), imaging.sobel(image), imaging.central_difference(image), strict=True
    ):
        assert_allclose(sobel, ndimage.sobel(image, axis) / 8, atol=1e-6)
        assert_allclose(central, ndimage.correlate1d(image, [-0.5, 0, 0.5], axis), atol=1e-6)


@given(images)
def test_pyramids_agree_with_opencv_and_reconstruct(image):
    blurred, details = (
        imaging.gaussian_pyramid(image, min_size=1),
        imaging.laplacian_pyramid(image, min_size=1),
    )
    assert blurred[-1].shape == (1, 1)
    for fine, coarse, detail in zip(blurred, blurred[1:], details, strict=False):
        assert_allclose(coarse, cv2.pyrDown(fine), atol=1e-6)
        assert_allclose(detail, fine - cv2.pyrUp(coarse)[: len(fine), : fine.shape[1]], atol=1e-6)
    assert_allclose(imaging.reconstruct(details), image, atol=1e-6)


@given(images, st.floats(0.3, 4))
def test_harris_response_and_eigenvalues(image, sigma):
    dx, dy = (ndimage.sobel(image, axis) / 8 for axis in (1, 0))
    xx, xy, yy = (ndimage.gaussian_filter(product, sigma) for product in (dx * dx, dx * dy, dy * dy))
    assert_allclose(imaging.harris_response(image, sigma), xx * yy - xy**2 - 0.05 * (xx + yy) ** 2, atol=1e-7)
    larger, smaller = imaging.harris_eigenvalues(image, sigma)
    assert_allclose([larger + smaller, larger * smaller], [xx + yy, xx * yy - xy**2], atol=1e-6)


@given(generators, sides, sides, st.integers(0, 1), st.integers(1, 3), st.booleans())
@example(np.random.default_rng(0), 33, 33, 1, 1, True)
def test_peaks_against_a_plain_search(random, height, width, layers, radius, troughs):
    values = random.integers(-20, 21, (3, min(height, 33), width)).astype(np.float32)  # With many ties.
    expected = []
    for s, y, x in np.ndindex(values.shape):
        if layers <= s < 3 - layers and 0 < y < values.shape[1] - 1 and 0 < x < width - 1:
            corner = s - layers, max(y - radius, 0), max(x - radius, 0)
            near = values[corner[0] : s + layers + 1, corner[1] : y + radius + 1, corner[2] : x + radius + 1]
            sign = -1 if troughs and values[s, y, x] < 0 else 1
            first = np.add(corner, np.unravel_index((sign * near).argmax(), near.shape))
            if sign * values[s, y, x] > 5 and first.tolist() == [s, y, x]:
                expected.append([s, y, x])
    assert find_peaks(values, 5.0, (layers, radius, radius), troughs).tolist() == expected


@given(images, st.sampled_from([1, -3, 1e6]))
def test_equalising_keeps_the_order_of_greys(image, gain):
    assert imaging.histogram(image * gain).sum() == image.size
    assert (np.diff(imaging.equalize(image * gain).ravel()[np.argsort(image * gain, axis=None)]) >= 0).all()


@given(images)
def test_edges_are_the_weak_chains_that_touch_a_strong_pixel(image):
    weak, strong = imaging.canny(image, 0.7, 0.3, 0.3), imaging.canny(image, 0.7, 0.9, 0.9)
    expected = ndimage.binary_propagation(strong, np.ones((3, 3)), weak)
    assert_array_equal(imaging.canny(image, 0.7, 0.3, 0.9), expected)


@given(images, st.sampled_from([2, 3, 180]))
def test_each_edge_pixel_votes_once_for_each_angle(image, angles):
    assert_array_equal(imaging.hough_accumulator(image > 0.5, angles)[0].sum(axis=1), (image > 0.5).sum())
    lines = imaging.hough_lines(image > 0.5, angles)
    assert ((lines[:, 1] >= 0) & (lines[:, 1] < np.pi) & (lines[:, 2] >= 10)).all()


@given(images)
def test_every_stage_gives_a_finite_image_and_leaves_its_input(image):
    before = image.copy()
    for stage in STAGES.values():
        result = stage()(image)
        assert (result.dtype, result.ndim) == (np.float32, 2)
        assert result.size and np.isfinite(result).all()
    assert_array_equal(image, before)


@given(images, generators, st.sampled_from([np.nan, np.inf, -np.inf]))
def test_one_bad_pixel_anywhere_is_refused(image, random, bad):
    image.flat[random.integers(image.size)] = bad
    functions = [imaging.harris, imaging.hough_lines, imaging.laplacian_pyramid, imaging.central_difference]
    for function in [*functions, *(stage() for stage in STAGES.values())]:
        with pytest.raises(InputError, match="NaN or infinity"):
            function(image)


@pytest.mark.parametrize(
    "image",
    [
        np.full((40, 50), 0.7),
        np.ones((1, 1)),
        np.eye(2),
        np.arange(500)[None] % 7,
        np.arange(500)[:, None] % 7,
    ],
)
def test_flat_tiny_and_thin_images_give_empty_results(image):
    edges = imaging.canny(image)
    assert not edges.any()
    assert imaging.hough_lines(edges).shape == (0, 3)
    assert imaging.multiscale_harris(image).shape == (0, 4)
