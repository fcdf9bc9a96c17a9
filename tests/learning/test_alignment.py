import numpy as np
import pytest

from bovw.learning.kernels.alignment import aligned_weights

LABELS, UNITS = np.arange(120) % 4, np.arange(120)


def kernel(marked, rng):
    """Rows that are marked alike are alike, under noise."""
    rows = np.eye(marked.max() + 1)[marked] @ rng.normal(size=(marked.max() + 1, 200)) + rng.normal(
        size=(120, 200)
    )
    return rows @ rows.T


def test_noise_gets_next_to_nothing_and_repeats_share_a_weight():
    rng = np.random.default_rng(0)
    halves, parity = kernel(LABELS // 2, rng), kernel(LABELS % 2, rng)
    weights = aligned_weights([parity, *[halves] * 4, kernel(rng.permutation(LABELS), rng)], LABELS, UNITS)
    # With a ridge of 2, a lone kernel gets 1 / (1 + 2), and each of four alike 1 / (4 + 2).
    assert weights[0] == pytest.approx(1 / 3, abs=0.03)
    assert weights[1:5] == pytest.approx([weights[1]] * 4)
    assert 0 < weights[5] < 0.02


def test_a_kernel_that_only_knows_the_groups_gets_next_to_nothing():
    rng, groups = np.random.default_rng(0), np.arange(120) % 24
    assert aligned_weights([kernel(LABELS, rng), kernel(groups, rng)], LABELS, groups)[1] < 0.05


def test_kernels_that_say_nothing_weigh_the_same():
    assert aligned_weights([np.ones((120, 120))] * 2, LABELS, UNITS).tolist() == [0.5, 0.5]
