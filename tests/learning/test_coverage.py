"""Intervals and verdicts on simulated test sets, whose true accuracy is known."""

import numpy as np
import pytest

from bovw.results.statistics import Sample, verdict

CLASSES = 4
DRAWS = 1000


def group_sizes(kind, groups, rng):
    if kind == "unequal":
        return np.ceil(rng.lognormal(2.5, 0.8, groups)).astype(int)
    if kind == "families":
        return np.where(rng.random(groups) < 0.08, rng.integers(2, 11, groups), 1)
    return np.full(groups, kind)


def chances(means, correlation, rng):
    """Each group's own accuracy, so that two of its images are right together with this correlation."""
    scale = 1 / correlation - 1 if correlation else None
    return rng.beta(means * scale, (1 - means) * scale) if scale else means


def coverage(count, kind, correlation, accuracy, nested, by_class, splits="one", draws=DRAWS):
    rng, covered = np.random.default_rng(0), 0
    recalls = accuracy + np.linspace(-0.6, 0.6, CLASSES) * (1 - accuracy) * nested
    for _ in range(draws):
        groups = np.repeat(np.arange(count), group_sizes(kind, count, rng))
        labels = groups % CLASSES if nested else rng.choice(CLASSES, len(groups), p=[0.4, 0.3, 0.2, 0.1])
        own = chances(recalls[np.arange(count) % CLASSES], correlation, rng)[groups]
        right, split = rng.random(len(groups)) < own, np.zeros_like(groups)
        if splits == "folds":
            split = groups // CLASSES % 5
        if splits == "holdouts":
            # Five models, each tested on half the groups, answer four images in five alike.
            halves = (rng.permutation(count // CLASSES)[groups // CLASSES] % 2 for _ in range(5))
            split, rows = np.nonzero(list(halves))
            groups, labels = groups[rows], labels[rows]
            right = np.where(rng.random(len(rows)) < 0.9, right[rows], rng.random(len(rows)) < own[rows])
        sample = Sample(labels, groups, split)
        low, high = sample.interval(right, by_class)
        covered += low <= sample.weights(by_class) @ recalls[labels] <= high
    return covered / draws


@pytest.mark.parametrize(
    "case",
    [
        # groups, their sizes, correlation, accuracy, nested in classes, balanced accuracy, splits
        (300, 1, 0, 0.6, False, False),
        (1000, 1, 0, 0.99, False, True),
        (400, "families", 0.8, 0.85, True, True),
        (400, "families", 0.1, 0.95, False, False),
        (10, 50, 0.02, 0.6, False, False),
        (10, 50, 0.5, 0.85, False, True),
        (10, "unequal", 0.1, 0.85, True, True),
        (20, 100, 0, 0.85, True, False),
        (20, 100, 0.02, 0.95, True, True),
        (20, "unequal", 0.5, 0.6, True, False),
        (50, "unequal", 0.02, 0.99, False, False),
        (100, "unequal", 0.1, 0.85, False, True),
        (40, 20, 0.1, 0.85, True, True, "folds"),
        (40, 20, 0.1, 0.85, True, False, "holdouts"),
        (200, 1, 0, 0.85, False, True, "holdouts"),
    ],
    ids=str,
)
def test_an_interval_covers_the_truth_93_to_98_times_in_100(case):
    assert 0.93 <= coverage(*case) <= 0.98


@pytest.mark.parametrize(("groups", "correlation"), [(10, 0.1), (10, 0.5), (100, 0.5)])
def test_an_interval_errs_on_the_wide_side_when_few_groups_have_an_error(groups, correlation):
    assert coverage(groups, 20, correlation, 0.99, True, True) >= 0.95


@pytest.mark.parametrize("correlation", [0, 0.02, 0.05])
def test_large_groups_that_vary_little_give_a_narrow_interval(correlation):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(20), 100)
    right = rng.random(2000) < chances(np.full(20, 0.85), correlation, rng)[groups]
    low, high = Sample(groups % 2, groups, np.zeros_like(groups)).interval(right, True)
    assert 0.015 < (high - low) / 2 < 0.05


def test_groups_with_no_error_count_once_each():
    groups = np.repeat(np.arange(20), 100)
    low, _ = Sample(groups % 2, groups, np.zeros_like(groups)).interval(np.ones(2000, bool), True)
    assert low == pytest.approx(20 / (20 + 1.96**2), abs=1e-4)


@pytest.mark.parametrize(
    ("sizes", "correlation"), [([1] * 100, 0), ([30] * 12, 0.3), ([300] * 4 + [1] * 300, 0.95)], ids=range(3)
)
def test_equally_good_classifiers_are_seldom_told_apart(sizes, correlation, monkeypatch):
    monkeypatch.setattr("bovw.results.statistics._FLIPS", 400)
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    sample = Sample(groups % 2, groups, np.zeros_like(groups))

    def classifier():
        return rng.random(len(groups)) < chances(np.full(len(sizes), 0.5), correlation, rng)[groups]

    assert np.mean([sample.p_value(classifier(), classifier()) < 0.05 for _ in range(DRAWS)]) < 0.06


def test_four_large_groups_among_many_images_are_not_proof():
    groups = np.repeat(np.arange(204), [500] * 4 + [1] * 200)
    first = (groups < 4) | (groups % 4 < 2)
    # The small gaps cancel, so the gap is reached when the four agree and the rest do not pull against them.
    p_value = Sample(groups % 2, groups, np.zeros_like(groups)).p_value(first, ~first)
    assert p_value == pytest.approx(2 / 2**4 / 2, abs=0.008)


@pytest.mark.parametrize(
    ("sizes", "count"),
    [([100] * 5, 5), ([100] * 9, 9), ([500] * 3 + [1] * 40, 3), ([100] * 10, None), ([1] * 4, None)],
)
def test_too_few_groups_are_counted(sizes, count):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    assert Sample(groups % 2, groups, np.zeros_like(groups)).too_few_groups == count


def test_too_few_groups_are_no_tie_and_hide_no_clear_gap():
    assert "too few groups" in verdict("a", "b", 0.5, 0.0625, 5)
    assert "cannot be told" not in verdict("a", "b", 0.5, 0.0625, 5)
    assert "a beat b" in verdict("a", "b", 0.5, 0.008, 8)
