import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from bovw.results.statistics import Sample, calibration_error, confusion_matrix, per_class, verdict


def independent(labels):
    return Sample(np.asarray(labels), np.arange(len(labels)), np.zeros(len(labels), int))


def test_figures_equal_scikit_learns():
    rng = np.random.default_rng(0)
    labels, predictions = rng.choice(4, 300, p=[0.6, 0.2, 0.1, 0.1]), rng.choice(4, 300)
    sample, confusion = independent(labels), confusion_matrix(labels, predictions, 4)
    assert sample.mean(labels == predictions, False) == pytest.approx(
        metrics.accuracy_score(labels, predictions)
    )
    assert sample.mean(labels == predictions, True) == pytest.approx(
        metrics.balanced_accuracy_score(labels, predictions)
    )
    assert np.array_equal(confusion, metrics.confusion_matrix(labels, predictions))
    np.testing.assert_allclose(
        list(per_class(confusion, np.bincount(labels)).values()),
        metrics.precision_recall_fscore_support(labels, predictions),
    )


@pytest.mark.parametrize("right", [0, 7, 43, 50])
def test_the_interval_of_independent_images_is_wilsons(right):
    interval = independent(np.zeros(50, int)).interval(np.arange(50) < right, by_class=False)
    assert interval == pytest.approx(tuple(binomtest(right, 50).proportion_ci(method="wilson")), abs=1e-6)


def test_testing_the_same_images_again_adds_no_evidence():
    labels, right, other = np.arange(40) % 2, np.arange(40) < 30, np.arange(40) < 24
    once, thrice = (
        independent(labels),
        Sample(np.tile(labels, 3), np.tile(np.arange(40), 3), np.repeat([0, 1, 2], 40)),
    )
    assert thrice.interval(np.tile(right, 3), True) == pytest.approx(once.interval(right, True))
    assert thrice.p_value(np.tile(right, 3), np.tile(other, 3)) == pytest.approx(once.p_value(right, other))


def test_the_mean_class_interval_covers_the_truth_with_unequal_classes():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [300, 40, 10])
    recalls, sample = np.array([0.95, 0.8, 0.65]), independent(labels)
    intervals = np.array([sample.interval(rng.random(350) < recalls[labels], True) for _ in range(500)])
    assert 0.93 <= np.mean((intervals[:, 0] <= 0.8) & (intervals[:, 1] >= 0.8)) <= 0.99


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (5, 0), (12, 4), (30, 30), (330, 270)])
def test_the_paired_test_is_mcnemars(wins, losses):
    first, second = np.arange(1000) < wins, (np.arange(1000) >= wins) & (np.arange(1000) < wins + losses)
    expected = binomtest(wins, wins + losses).pvalue if wins else 1
    assert independent(np.arange(1000) % 2).p_value(first, second) == pytest.approx(expected, abs=0.006)


def test_calibration_error_of_a_worked_example():
    # |0.9 − 0.5| for half the images, and |0.5 − 0.5| for the rest.
    assert calibration_error(np.array([0.9, 0.9, 0.5, 0.5]), np.array([1, 0, 1, 0])) == pytest.approx(0.2)


def test_the_verdict_names_a_winner_only_when_there_is_one():
    assert verdict("a", "b", -0.05, 0.001).startswith("b beat a by 5.0 points")
    assert "cannot be told apart" in verdict("a", "b", 0.05, 0.2)
