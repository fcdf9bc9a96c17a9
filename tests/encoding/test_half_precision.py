import numpy as np
from numpy.testing import assert_array_equal

from bovw.encoding.half_precision import from_half, to_half

EVERY_HALF = np.arange(2**16).astype(np.uint16).view(np.float16)


def test_every_half_widens_as_in_numpy():
    with np.errstate(invalid="ignore"):
        assert_array_equal(from_half(EVERY_HALF, 1 / 1024), EVERY_HALF.astype(np.float32) / 1024)


def test_every_tie_and_its_neighbours_round_as_in_numpy():
    exact = np.sort(EVERY_HALF[np.isfinite(EVERY_HALF)].astype(np.float32))
    ties = (exact[1:] + exact[:-1]) / 2
    extremes = np.float32([1e-40, 65519, 65520, -1e30, np.inf, np.nan])
    values = np.concatenate([exact, ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties), extremes])
    with np.errstate(over="ignore"):
        assert_array_equal(to_half(values).view(np.uint16), values.astype(np.float16).view(np.uint16))
