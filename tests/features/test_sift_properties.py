"""What holds for any image and any point. These also run with bounds checking on."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import ndimage

from bovw.features.color_histogram import ColorHistogram
from bovw.features.dense.filter_bank import FilterBank
from bovw.features.hough_lines import HoughLines
from bovw.features.keypoints.harris_sift import HarrisSift
from bovw.features.keypoints.opencv_sift import OpenCvSift
from bovw.features.keypoints.scale_space import octaves
from bovw.features.keypoints.sift import Sift, sift_at

EXTRACTORS = [
    Sift(),
    Sift(upsample=False),
    HarrisSift(),
    OpenCvSift(),
    FilterBank(),
    HoughLines(),
    ColorHistogram(),
]
sides = st.sampled_from([1, 2, 3, 5, 6, 11, 12, 24, 37, 70])
fractions = st.floats(0, 1)


def texture(*shape):
    return ndimage.gaussian_filter(np.random.default_rng(shape).normal(0.5, 1, shape), 1.5).astype(np.float32)


def naive_descriptor(layer, x, y, sigma, angle):
    dy, dx = (slope[1:-1, 1:-1] for slope in np.gradient(layer.astype(float)))
    rows, columns = np.mgrid[1 : len(layer) - 1, 1 : layer.shape[1] - 1]
    turned = (columns - x + 1j * (rows - y)) * np.exp(-1j * angle) / (3 * sigma)
    weights = np.hypot(dx, dy) * np.exp(-(np.abs(turned) ** 2) / (2 * 2**2))
    heading = (np.arctan2(dy, dx) - angle) * 8 / (2 * np.pi)
    distances = (
        turned.imag[..., None] - (np.arange(4) - 1.5),
        turned.real[..., None] - (np.arange(4) - 1.5),
        (heading[..., None] - np.arange(8) + 4) % 8 - 4,
    )
    values = np.einsum(
        "yx,yxr,yxc,yxo->rco", weights, *(np.maximum(1 - np.abs(d), 0) for d in distances)
    ).ravel()
    values = np.minimum(values / np.linalg.norm(values), 0.2)
    return values / np.linalg.norm(values)


@given(fractions, fractions, st.integers(1, 3), st.sampled_from([0, np.pi / 2, np.pi]) | st.floats(-7, 7))
def test_the_descriptor_against_a_naive_one(across, down, layer, angle):
    image, x, y, sigma = texture(45, 60), 59 * across, 44 * down, 1.6 * 2 ** (layer / 3)
    octave, _ = next(octaves(image, upsample=False))
    assert_allclose(
        octave[layer], ndimage.gaussian_filter(image, (sigma**2 - 0.25) ** 0.5, mode="mirror"), atol=1e-3
    )
    found = sift_at(image, [(x, y)], sigma, angle, upsample=False, root=False)
    assert_allclose(found.descriptors[0], naive_descriptor(octave[layer], x, y, sigma, angle), atol=2e-4)


@given(sides, sides, st.sampled_from([0.1, 1, 4, 50, 1e6]), st.none() | st.floats(0, 7), st.booleans())
def test_points_on_the_border_at_any_scale(height, width, scale, angle, upsample):
    xy = [(-0.5, -0.5), (width - 0.5, height - 0.5), (width - 1, 0), (width / 2, height / 2)]
    lengths = np.linalg.norm(
        sift_at(texture(height, width), xy, scale, angle, upsample=upsample).descriptors, axis=1
    )
    assert (np.isclose(lengths, 1, atol=1e-4) | (lengths == 0)).all()


@pytest.mark.parametrize("extractor", EXTRACTORS, ids=lambda extractor: type(extractor).__name__)
@given(sides, sides, st.sampled_from([0, 1, -40, 1e6]))
def test_any_size_and_range_gives_well_formed_features(extractor, height, width, gain):
    def extract(*shape):
        return extractor(gain * texture(*shape, *[3] * extractor.colour))

    found = extract(height, width)
    arrays = found.descriptors, found.xy, found.scale, found.angle
    count, length = len(found), extract(1, 1).descriptors.shape[1]
    assert [array.shape for array in arrays] == [(count, length), (count, 2), (count,), (count,)]
    assert all(array.dtype == np.float32 and np.isfinite(array).all() for array in arrays)
    assert ((found.xy >= 0) & (found.xy <= (width - 1, height - 1))).all()
    if extractor.whole_image:
        assert count == 1 and found.descriptors.min() >= 0
    elif extractor.costly and (gain == 0 or min(height, width) < 3):
        assert found.descriptors.shape == (0, 128)
