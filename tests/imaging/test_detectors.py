"""Equalisation, edges, corners and lines, against worked examples, drawings, OpenCV and scikit-image."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import data, feature, transform

from bovw import InputError, imaging

BYTES = data.camera()[60:360, 150:411]
PHOTO = BYTES / np.float32(255)


def test_worked_equalisation():
    values = [52, 55, 58, 59, 60, 61, 62, 63, 64, 65, 66]
    cumulative = [1, 4, 6, 9, 10, 14, 15, 17, 19, 22, 24]
    image = np.r_[np.repeat(values, np.diff(cumulative, prepend=0)), np.arange(100, 140)].reshape(8, 8)
    for variant in (image / 255, image.astype(np.uint8), image):
        result = imaging.equalize(variant).ravel()[np.array(cumulative) - 1]
        assert_allclose(result * 255, [0, 12, 20, 32, 36, 53, 57, 65, 73, 85, 93], atol=1e-4)


def test_equalisation_and_the_histogram_agree_with_opencv():
    assert_allclose(imaging.equalize(PHOTO) * 255, cv2.equalizeHist(BYTES), atol=1e-4)
    assert_array_equal(imaging.histogram(PHOTO), np.bincount(BYTES.ravel(), minlength=256))


def test_a_constant_image_stays_as_it_is():
    for grey in (0.3, -7):
        assert_array_equal(imaging.equalize(np.full((4, 5), grey)), np.full((4, 5), grey, np.float32))


def test_sixteen_bit_levels():
    image = np.array([[1000, 1001], [1002, 1003]], np.uint16)
    assert_allclose(imaging.equalize(image, 2**16), [[0, 1 / 3], [2 / 3, 1]], atol=1e-6)


def test_canny_agrees_with_opencv_given_the_same_gradient():
    gain = 4000
    dx, dy = (
        np.rint(8 * gain * slope).astype(np.int16) for slope in imaging.sobel(imaging.gaussian(PHOTO, 1.5))
    )
    expected = cv2.Canny(dx, dy, 0.1 * gain, 0.3 * gain, L2gradient=True)[1:-1, 1:-1] > 0
    ours = imaging.canny(PHOTO, 1.5, 0.1, 0.3)
    assert (ours[1:-1, 1:-1] != expected).sum() < 0.01 * expected.sum()
    assert_array_equal(imaging.canny(BYTES, 1.5, 0.1, 0.3), ours)


def test_canny_has_the_units_of_scikit_image():
    ours, theirs = imaging.canny(PHOTO), feature.canny(PHOTO)
    for one, other in ((ours, theirs), (theirs, ours)):
        assert ndimage.binary_dilation(other, np.ones((3, 3)))[one].mean() > 0.97


def test_hysteresis_follows_a_whole_chain_and_drops_a_lone_one():
    image = np.zeros((40, 200))
    image[10:] = np.interp(np.arange(200), [0, 60], [0.2, 0.06])
    image[30:] += 0.06
    edges = imaging.canny(image, low=0.1, high=0.4)
    assert_array_equal(edges[:20, 1:-1].sum(axis=0), 1)
    assert not edges[20:].any()


def test_zero_crossings_ring_a_disc():
    radii = np.hypot(*(np.mgrid[:61, :61] - 30))
    edges = imaging.zero_crossings(radii < 15)
    assert np.abs(radii[edges] - 15).max() < 1
    assert ndimage.label(~edges)[1] == 2


def test_harris_agrees_with_scikit_image():
    inner = np.s_[8:-8, 8:-8]
    expected = feature.corner_harris(PHOTO.astype(float), k=0.04, sigma=1.5)
    assert_allclose(imaging.harris_response(PHOTO, 1.5, 0.04)[inner] * 8**4, expected[inner], atol=1e-4)
    eigenvalues = feature.structure_tensor_eigenvalues(feature.structure_tensor(PHOTO, 1.5, order="rc"))
    for ours, theirs in zip(imaging.harris_eigenvalues(PHOTO, 1.5), eigenvalues, strict=True):
        assert_allclose(ours[inner] * 8**2, theirs[inner], atol=1e-4)


def test_a_rectangle_has_four_corners_on_each_level():
    image = np.zeros((100, 140))
    image[24:73, 32:105] = 1
    truth = np.array([(32, 24), (32, 72), (104, 24), (104, 72)])
    assert_array_equal(sorted(imaging.harris(image).tolist()), truth)
    corners = imaging.multiscale_harris(image, 3)
    assert (np.diff(corners[:, 3]) <= 0).all()
    for scale in (1, 2, 4):
        assert_allclose(sorted(corners[corners[:, 2] == scale, :2].tolist()), truth, atol=scale)


def test_a_straight_edge_has_no_corner():
    assert imaging.harris(np.tile(np.arange(40) > 20, (30, 1))).shape == (0, 2)


def test_the_accumulator_agrees_with_scikit_image():
    edges = imaging.canny(PHOTO, 2)
    votes, thetas, rhos = imaging.hough_accumulator(edges)
    expected, _, distances = transform.hough_line(edges, thetas)
    assert_array_equal(rhos, distances)
    assert_array_equal(votes.sum(axis=1), edges.sum())
    # Only a ρ that falls on the boundary between two cells may be rounded the other way.
    assert np.abs(votes - expected.T.astype(int)).sum() < 1e-3 * votes.sum()


@pytest.mark.parametrize(("rho", "degrees"), [(40, 0), (45, 1), (70, 37), (30, 90), (-20, 140), (-50, 179)])
def test_one_line_is_found_once_even_where_theta_wraps(rho, degrees):
    y, x = np.mgrid[:120, :100]
    theta = np.radians(degrees)
    edges = np.abs(x * np.cos(theta) + y * np.sin(theta) - rho) < 0.499
    for variant in (edges, edges * 255):
        assert_allclose(imaging.hough_lines(variant), [[rho, theta, edges.sum()]], atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: imaging.canny(PHOTO, low=0.3), r"low \(0.3\) is above high"),
        (lambda: imaging.harris(PHOTO, k=0.3), "k must be"),
        (lambda: imaging.harris(PHOTO, radius=0), "radius"),
        (lambda: imaging.hough_lines(PHOTO, angles=1), "angles"),
        (lambda: imaging.hough_lines(np.zeros((3, 3, 3), bool)), "2-D"),
        (lambda: imaging.equalize(PHOTO, 1), "levels"),
        (lambda: imaging.gaussian_pyramid(PHOTO, 0), "levels"),
        (lambda: imaging.reconstruct(imaging.laplacian_pyramid(PHOTO)[::-1]), "largest first"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
