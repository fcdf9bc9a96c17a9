"""The integer screen may pass too much, but never too little."""

import os
import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bovw.learning.clustering.centres import Centres
from bovw.learning.linalg.screen import Screen


@given(
    rows=st.integers(0, 40),
    length=st.integers(1, 35),
    outputs=st.integers(1, 50),
    squares=st.booleans(),
    rank=st.integers(1, 7),
    depth=st.sampled_from([0, 0.5, 6]),
    spread=st.sampled_from([0, 1, 5]),
)
def test_nothing_within_the_depth_is_missed(rows, length, outputs, squares, rank, depth, spread):
    rng = np.random.default_rng([rows, length, outputs])

    def of_many_sizes(*shape):
        return rng.normal(size=shape) * np.exp(spread * rng.normal(size=(shape[0], 1)))

    x, origin = of_many_sizes(rows, length).astype(np.float32), rng.normal(size=length).astype(np.float32)
    units, weights = rng.uniform(0.5, 2, length), of_many_sizes(outputs, length * (1 + squares))
    bias, z = rng.normal(size=outputs), (x - origin) / units
    scores = (np.hstack([z, z**2]) if squares else z) @ weights.T + bias
    passed = np.zeros(scores.shape, bool)
    passed[Screen.of(origin, units, weights, bias)(x, rank, depth)] = True
    assert passed[scores >= np.sort(scores)[:, [-min(rank, outputs)]] - depth].all()


def test_rounding_that_all_goes_one_way_is_allowed_for():
    """Equal values round alike, so their errors add up as far as they can."""
    for length in range(1, 130):
        weights = np.vstack([np.ones(length), np.eye(length)[0] * length])
        screen = Screen.of(np.zeros(length), np.ones(length), weights, np.zeros(2))
        assert screen(np.ones((1, length), np.float32))[1].tolist() == [0, 1]


def test_few_outputs_pass():
    x = np.random.default_rng(0).normal(size=(1000, 64)).astype(np.float32)
    screen = Screen.of(np.zeros(64), np.ones(64), x[:500], -0.5 * (x[:500] ** 2).sum(axis=1))
    assert 500 <= len(screen(x[500:])[0]) < 550


def test_centres_closer_than_an_integer_step_are_told_apart():
    means = np.array([[-1000, 0], [1000, 0], [1000, 0.001], [1000, 0.002]], np.float32)
    assert Centres(means).nearest(means[::-1] + np.float32([0, 0.0002])).tolist() == [3, 2, 1, 0]


def test_a_cpu_without_avx2_finds_the_same_words(tmp_path):
    code = (
        "import numpy as np; from bovw.learning.clustering.centres import Centres;"
        "x = np.random.default_rng(0).normal(size=(300, 21)).astype('f4');"
        "assert (Centres(x[:50]).nearest(x) == ((x[:, None] - x[:50]) ** 2).sum(2).argmin(1)).all()"
    )
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | generic, capture_output=True)
    assert done.returncode == 0, done.stderr
