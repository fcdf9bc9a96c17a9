"""Linear filters: the worked examples, and SciPy as the oracle."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import filters

from bovw import InputError, imaging

RANDOM = np.random.default_rng(0).random((61, 150), np.float32)


def test_worked_correlation():
    image = [[5, 15, 4, 0, -1], [10, 1, 5, 1, 0], [6, 9, 11, 1, -1], [0, -1, 5, 15, 4], [1, 0, 10, 1, 5]]
    expected = [
        [31, -7, -30, -15, -1],
        [26, -6, -23, -27, -3],
        [18, 10, 0, -30, -18],
        [7, 24, 25, -19, -32],
        [-1, 23, 18, -11, -17],
    ]
    assert_array_equal(
        imaging.correlate(image, [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], border="zero"), expected
    )


def test_worked_mean():
    image = np.zeros((10, 10))
    image[2:7, 3:8], image[5, 4], image[8, 2] = 90, 0, 90
    expected = [
        [0, 20, 40, 60, 60, 60, 40, 20],
        [0, 30, 50, 80, 80, 90, 60, 30],
        [10, 20, 30, 30, 30, 30, 20, 10],
    ]
    assert_allclose(imaging.box(image, 3)[[2, 4, 7], 1:9], expected, atol=1e-4)


def test_convolving_is_correlating_with_the_flip():
    assert_array_equal(imaging.convolve([0, 0, 1, 0, 0], [3, 5, 2]), [0, 3, 5, 2, 0])
    assert_array_equal(imaging.convolve(RANDOM, [3, 5, 2]), imaging.correlate(RANDOM, [2, 5, 3]))


@pytest.mark.parametrize("border", ["zero", "nearest", "reflect", "mirror", "wrap"])
def test_large_kernels_go_through_the_fft_and_agree(border):
    kernel = np.random.default_rng(1).normal(size=(25, 22)) / 25
    expected = ndimage.convolve(RANDOM, kernel, mode=border.replace("zero", "constant"))
    assert_allclose(imaging.convolve(RANDOM, kernel, border), expected, atol=1e-5)


def test_a_nearly_separable_kernel_is_not_taken_for_one():
    kernel = np.outer([1, 2, 1], [1.0, 3, 1])
    kernel[0, 0] += 1e-3
    assert_allclose(
        imaging.correlate(RANDOM, kernel, "reflect"), ndimage.correlate(RANDOM, kernel), atol=1e-5
    )
    assert not imaging.correlate(RANDOM, np.zeros((3, 3))).any()


@pytest.mark.parametrize("sigma", [0.5, 1, 2.7])
def test_gaussian_derivatives(sigma):
    for ours, order in zip(imaging.derivative_of_gaussian(RANDOM, sigma), [(0, 1), (1, 0)], strict=True):
        assert_allclose(ours, ndimage.gaussian_filter(RANDOM, sigma, order), atol=1e-5)
    assert_allclose(
        imaging.laplacian_of_gaussian(RANDOM, sigma), ndimage.gaussian_laplace(RANDOM, sigma), atol=1e-5
    )


def test_laplacian():
    assert_allclose(imaging.laplacian(RANDOM), ndimage.laplace(RANDOM), atol=1e-5)


@pytest.mark.parametrize(
    "gradient", [imaging.sobel, imaging.central_difference, imaging.derivative_of_gaussian]
)
def test_a_ramp_gives_its_true_slope(gradient):
    y, x = np.mgrid[:20, :30]
    magnitude, direction = imaging.polar(*gradient(3 * x + 4 * y))
    assert_allclose(magnitude[5:-5, 5:-5], 5, rtol=1e-3)
    assert_allclose(direction[5:-5, 5:-5], np.arctan2(4, 3), atol=1e-4)


def test_direction_is_atan2_within_one_turn():
    angles = np.linspace(0, 2 * np.pi, 10001)[None, :-1]
    assert_allclose(imaging.polar(np.cos(angles), np.sin(angles))[1], angles, atol=2e-5)
    assert_array_equal(imaging.polar([[0, 1]], [[0, -1e-12]])[1], [[0, 0]])


@pytest.mark.parametrize("order", [1, 2, 30])
def test_low_and_high_pass_are_butterworths(order):
    for ours, high in ((imaging.low_pass, False), (imaging.high_pass, True)):
        expected = filters.butterworth(RANDOM.astype(float), 0.1, high, order)
        assert_allclose(ours(RANDOM, 0.1, order), expected, atol=1e-5)


def test_the_spectrum_of_a_wave_is_two_points_about_the_centre():
    wave = np.tile(np.cos(2 * np.pi * 5 * np.arange(40) / 40), (31, 1))
    picture = imaging.spectrum(wave)
    assert np.argwhere(picture > 1).tolist() == [[15, 15], [15, 25]]
    assert picture.max() == pytest.approx(np.log1p(31 * 40 / 2))


def test_any_layout_or_type_gives_the_same_and_is_left_unchanged():
    image = (RANDOM * 255).astype(np.uint8)
    expected = imaging.gaussian(image.astype(np.float32))
    frozen = image.astype(np.float32)
    frozen.flags.writeable = False
    for variant in (image, image.tolist(), np.asfortranarray(frozen), frozen, frozen.astype(">f4")):
        assert_array_equal(imaging.gaussian(variant), expected)
        assert_array_equal(variant, image)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: imaging.gaussian(np.zeros((4, 4, 3))), r"\(4, 4, 3\). Make it grey"),
        (lambda: imaging.gaussian(np.zeros((0, 4))), "not empty"),
        (lambda: imaging.gaussian("photo.png"), "real numbers"),
        (lambda: imaging.gaussian(RANDOM, -1), "sigma must be at least 0"),
        (lambda: imaging.gaussian(RANDOM, float("nan")), "sigma"),
        (lambda: imaging.gaussian(RANDOM, 1, "miror"), "Did you mean 'mirror'"),
        (lambda: imaging.box(RANDOM, 4), "Use 3 or 5"),
        (lambda: imaging.box(RANDOM, 2.5), "whole number"),
        (lambda: imaging.correlate(RANDOM, [[1, 2], [3]]), "different lengths"),
        (lambda: imaging.correlate(RANDOM, [1, np.nan]), "The kernel holds NaN"),
        (lambda: imaging.polar(RANDOM, RANDOM.T), "one image"),
        (lambda: imaging.low_pass(RANDOM, 2), "cutoff"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_reading_an_image_imports_no_compiler():
    code = "import sys, bovw; bovw.imaging.read_image; print({'numba', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
