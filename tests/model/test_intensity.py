import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bovw.imaging.reading.decoding import decode
from bovw.imaging.reading.pixels import PixelSettings
from bovw.model.bands import Bands
from bovw.model.intensity import common_range, surveyed

GREY = Bands(1)


@pytest.mark.parametrize(
    ("extents", "expected"),
    [
        ([(90, 900), (100, 3900)] * 3, (0, 4095)),
        ([(0, 3900)] * 9 + [(0, 60000)], (0, 4095)),
        ([(0.1, 0.8)], (0, 1)),
        ([(30000, 31000)], (30000, 31000)),
        ([(-1000, 2000)], (-1000, 2000)),
        ([(0, 0)] * 99 + [(0, 900)], (0, 1023)),
        ([(0, 0)], (0, 1)),
    ],
)
def test_worked_ranges(extents, expected):
    assert common_range([None, *(np.array([pair], float) for pair in extents)], GREY) == expected


def test_colours_share_a_range_and_separate_channels_do_not():
    extent = np.array([[0, 200], [0, 4000], [0, 60000]], float)
    assert common_range([extent], Bands(3)) == (0, 65535)
    assert common_range([extent], Bands(3, separate=True)) == ((0, 255), (0, 4095), (0, 65535))
    assert common_range([None, None], GREY) is None


@given(st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 2).map(sorted), min_size=1, max_size=5))
def test_any_extents_give_a_range_that_decoding_takes(extents):
    found = common_range([np.array([pair]) for pair in extents], GREY)
    assert PixelSettings(range=found).range == found


@pytest.mark.parametrize("side", [200, 512])
@pytest.mark.parametrize(
    ("bright", "counts"),
    [(np.s_[0, 0], False), (np.s_[20::70, 20::70], False), (np.s_[50:55, 50:55], True), (np.s_[90], True)],
)
def test_hot_pixels_are_outside_the_extent_but_spots_and_lines_are_in_it(side, bright, counts):
    frame = np.random.default_rng(0).integers(100, 4000, (side, side), np.uint16)
    frame[bright] = 60_000
    extent = surveyed(lambda pixels: decode(frame, 480, pixels), PixelSettings()).extent
    assert extent[0, 1] > 30_000 if counts else extent[0, 1] < 8000
