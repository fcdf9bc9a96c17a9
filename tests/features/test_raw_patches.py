import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from bovw.features.dense.raw_patches import Color, ColorPatches, Patches

SIDES, SMALL = st.integers(1, 30), st.integers(1, 4)


@given(SIDES, SIDES, SMALL, SMALL, SMALL, st.booleans())
def test_patches_are_numpys_windows_less_their_mean_over_their_contrast(
    height, width, step, gap, side, colour
):
    image = np.random.default_rng(0).random((height, width, 3 if colour else 1), np.float32)
    kind = (ColorPatches if colour else Patches)(step=step, bin_size=gap, side=side, scales=(1,), flat=0.1)
    found, reach = kind(image if colour else image[..., 0]), (side - 1) * gap
    if min(height, width) <= reach:
        assert found.descriptors.shape == (0, kind.length)
        return
    windows = sliding_window_view(image, (reach + 1, reach + 1, image.shape[2]))[
        ::step, ::step, 0, ::gap, ::gap
    ]
    raw = windows.reshape(len(found), -1)
    expected = (raw - raw.mean(axis=1, keepdims=True)) / np.sqrt(raw.var(axis=1, keepdims=True) + 0.1**2)
    np.testing.assert_allclose(found.descriptors * np.sqrt(kind.length), expected, atol=1e-4)
    np.testing.assert_allclose(
        found.xy[-1], (np.array(windows.shape[1::-1]) - 1) * step + reach / 2, atol=1e-4
    )


def test_colour_words_keep_the_colour_itself():
    image = np.broadcast_to(np.float32([0.8, 0.4, 0.1]), (64, 48, 3)).copy()
    descriptors = Color()(image).descriptors
    assert len(descriptors) == 8 * 6 + 4 * 3
    np.testing.assert_allclose(descriptors, np.tile([0.8, 0.4, 0.1], (len(descriptors), 4)), atol=1e-6)


@pytest.mark.parametrize("rotations", [4, 8])
def test_each_turned_view_reports_where_its_pixels_came_from(rotations):
    y, x = np.mgrid[:21, :34].astype(np.float32)
    found = ColorPatches(step=3, side=1, scales=(1,), flat=None, rotations=rotations)(np.dstack([x, y, x]))
    np.testing.assert_allclose(found.descriptors[:, :2], found.xy, atol=0.04)
