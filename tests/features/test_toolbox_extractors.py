"""The extractors that are built from the image toolbox."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from bovw import InputError
from bovw.features.color_histogram import ColorHistogram
from bovw.features.dense.filter_bank import FilterBank
from bovw.features.hough_lines import HoughLines
from bovw.features.keypoints.harris_sift import HarrisSift

NOISE = np.random.default_rng(0).random((50, 61), np.float32)


def test_harris_sift_describes_turned_corners_alike_unless_upright():
    # Four turned copies of one lopsided corner.
    tile = np.zeros((50, 50), np.float32)
    tile[25:, 25:] = np.linspace(1, 0, 25) ** 2 * np.linspace(1, 0, 25)[:, None]
    image = np.block([[tile, np.rot90(tile, -1)], [np.rot90(tile), np.rot90(tile, 2)]])
    turned, upright = (
        HarrisSift(levels=1, threshold=0.5, upright=upright)(image) for upright in (False, True)
    )
    assert len(turned) == 4
    assert np.triu(upright.descriptors @ upright.descriptors.T, 1).max() < 0.7
    assert (turned.descriptors @ turned.descriptors.T).min() > 0.99
    assert len(HarrisSift(max_corners=3)(image)) == 3


def test_the_filter_bank_against_scipy():
    found = FilterBank(sigmas=(2.0,), step=3)(7 * NOISE - 2)
    image = (NOISE - NOISE.mean()) / NOISE.std()
    blur, dx, dy = (ndimage.gaussian_filter(image, 2, order) for order in (0, (0, 1), (1, 0)))
    x, y = found.xy.T.astype(int)
    expected = np.dstack([0.03 * blur, 2 * dx, 2 * dy, 4 * ndimage.gaussian_laplace(image, 2)])[y, x]
    lengths = np.linalg.norm(expected, axis=1, keepdims=True)
    assert len(found) == 17 * 21
    assert_allclose(found.descriptors, expected * np.log1p(lengths / 0.03) / lengths, atol=1e-4)


def test_line_statistics_tell_direction_side_and_length():
    image = np.zeros((100, 100), np.float32)
    image[:, 20:] = 1
    extract = HoughLines(max_lines=1, directions=4, offsets=2, lengths=3)
    for view, direction, side in ((image, 0, 0), (image[:, ::-1], 0, 1), (image.T, 2, 0)):
        assert np.flatnonzero(extract(view).descriptors).tolist() == [
            2 * direction + side,
            8 + 3 * direction + 2,
        ]


def test_lines_that_lean_either_way_from_upright_share_a_bin():
    y, x = np.mgrid[:100, :100]
    left, right = (HoughLines(max_lines=1, lengths=1)(x > 15 + lean * (y - 50)) for lean in (-0.05, 0.05))
    assert_array_equal(left.descriptors, right.descriptors)


def test_the_colour_histogram_against_numpy():
    image = np.dstack([NOISE, NOISE[::-1] ** 2, NOISE[:, ::-1].round()])
    expected = np.histogramdd(image.reshape(-1, 3), 4, [(0, 1)] * 3)[0]
    assert_array_equal(ColorHistogram(bins=4)(image).descriptors[0], expected.ravel())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HarrisSift(k=1), "k must be"),
        (lambda: FilterBank(sigmas=()), "at least one"),
        (lambda: FilterBank(sigmas=(1, 0)), "sigmas must be at least 0.25"),
        (lambda: HoughLines(low=0.5), "Raise high"),
        (lambda: ColorHistogram()(NOISE), "colour=True"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
