import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.svm import LinearSVC

from bovw.learning.classifiers.linear_solver import LinearSolver
from bovw.learning.kernels.knots import COARSE, FINE, choose_knots, hats, locate_rows, table_of


def counts(seed, rows=40, columns=6):
    """Assignments of totals that differ from row to row, with an empty row and an empty column."""
    rng = np.random.default_rng(seed)
    values = rng.poisson(rng.gamma(1, 3, columns), (rows, columns)) / rng.integers(20, 24, (rows, 1))
    values[0] = values[:, 0] = 0
    return values.astype(np.float32)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([COARSE, FINE]))
def test_a_table_joins_the_kernel_sums_at_its_knots_by_lines(seed, quantiles):
    support, new = counts(seed), 1.5 * counts(seed + 1)[::-1, ::-1]
    alphas = np.random.default_rng(seed).normal(size=(len(support), 3))
    knots = choose_knots(sparse.csr_array(support), np.arange(len(support)), quantiles)
    expected = np.zeros((len(new), 3))
    for own, known, values in zip(knots, support.T, new.T, strict=True):
        heights = np.minimum(own[:, None], known) @ alphas
        expected += np.column_stack([np.interp(values, own, column) for column in heights.T])
    table = table_of(sparse.csr_array(support), alphas, knots)
    np.testing.assert_allclose(hats(sparse.csr_array(new), knots) @ table, expected, atol=1e-4)


def test_a_common_value_takes_one_knot_and_held_out_rows_take_none():
    column = np.repeat([1, 2, 3, 4, 99], [70, 20, 7, 3, 50]).astype(np.float32)
    knots = choose_knots(sparse.csr_array(np.column_stack([column, 0 * column])), np.arange(100), COARSE)
    assert knots.tolist() == [[0, 1, 2, 3, 4, 4, 4, 4, 4]] * 2


def test_rows_of_zeros_score_zero():
    rows = sparse.csr_array((3, 4), dtype=np.float32)
    knots = choose_knots(rows, np.arange(3), COARSE)
    table = table_of(rows, np.ones((3, 2)), knots)
    assert not (hats(sparse.csr_array(np.ones((1, 4), np.float32)), knots) @ table).any()


@pytest.mark.parametrize("earlier", [None, 0.5, 20])
def test_descent_on_a_table_reaches_liblinears_optimum_on_the_kernels_explicit_map(earlier):
    x = counts(0, rows=200, columns=30)
    signs = np.where(np.abs(x[:, 1:11] - x[:, 1:11].mean(axis=0)) < 0.7 * x[:, 1:11].std(axis=0), 1, -1)
    rows, train, ones = sparse.csr_array(x), np.arange(len(x)), np.ones(len(x))
    knots = choose_knots(rows, train, COARSE)
    lifted, gaps = hats(rows, knots), np.maximum(np.diff(knots), 1e-30)
    # Maji and Berg's map: how much of each gap between knots a value fills.
    mapped = (np.clip(x[..., None] - knots[:, :-1], 0, gaps) / np.sqrt(gaps)).reshape(len(x), -1)
    norms = locate_rows(rows, knots, workers=2)
    np.testing.assert_allclose(norms, (mapped**2).sum(axis=1), rtol=1e-4)

    solver = LinearSolver(rows, norms, train, signs, 0, 1, knots=knots)
    if earlier:
        half = LinearSolver(rows, norms, train[::2], signs[::2], 0, 1, knots=knots)
        half.solve(0 * ones[::2], earlier * ones[::2], 0 * ones[::2])
        solver.take_over(half)
    table, bias, converged = solver.solve(0 * ones, 2 * ones, 0 * ones)
    assert converged
    np.testing.assert_allclose(solver.scores(train), lifted @ table + bias, atol=1e-3)

    def objective(weights, bias, own):
        losses = np.maximum(1 - own * (mapped @ weights + bias), 0).sum()
        return (weights @ weights + (bias / solver.constant) ** 2) / 2 + 2 * losses

    for own, heights, offset in zip(signs.T, table.T, bias, strict=True):
        oracle = LinearSVC(C=2, loss="hinge", intercept_scaling=float(solver.constant), max_iter=10**6)
        oracle.fit(mapped, own)
        weights = (np.diff(heights.reshape(knots.shape)) / np.sqrt(gaps)).ravel()
        least = objective(oracle.coef_[0], oracle.intercept_[0], own)
        assert objective(weights, offset, own) == pytest.approx(least, rel=0.05)  # Margins are met to 0.1.
