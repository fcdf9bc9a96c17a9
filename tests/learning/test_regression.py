import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import bovw
from bovw.learning.regression import choose_penalty, cross_validate, least_squares, r_squared, ridge


def problem(rows, variables, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(3, 1, (rows, variables))
    return x, x @ rng.normal(size=variables) + 5 + rng.normal(0, noise, rows)


def test_house_prices():
    area, price = [1600, 1400, 2100, 2400], np.array([220, 180, 350, 500])
    fit = least_squares(area, price)
    assert fit.coefficients == pytest.approx([0.311155], abs=1e-6)
    assert fit.intercept == pytest.approx(-270.916, abs=1e-3)
    assert r_squared(price, fit.predict(area)) == pytest.approx(np.corrcoef(area, price)[0, 1] ** 2)


@given(st.integers(2, 20), st.integers(1, 12), st.integers(1, 3), st.floats(1e-3, 1e3), st.booleans())
def test_ridge_agrees_with_scikit_learn(rows, variables, targets, penalty, intercept):
    rng = np.random.default_rng(rows)
    x = rng.normal(2, 1, (rows, variables)) * rng.uniform(0.1, 10, variables)
    y = rng.normal(9, 1, (rows, targets))
    ours = bovw.Ridge(penalty, fit_intercept=intercept).fit(x, y)
    theirs = linear_model.Ridge(penalty, fit_intercept=intercept, solver="svd").fit(x, y)
    np.testing.assert_allclose(ours.coef_.ravel(), theirs.coef_.ravel(), atol=1e-8)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-7)


def test_collinear_columns_give_the_least_norm():
    x, y = problem(20, 2)
    x = np.column_stack([x, 2 * x[:, 0] - x[:, 1], np.full(20, 0.1)])
    fit = least_squares(x, y)
    assert fit.rank == 2
    np.testing.assert_allclose(fit.coefficients, np.linalg.pinv(x - x.mean(0), 1e-10) @ y, atol=1e-10)


def test_a_constant_column_alone_gives_the_mean():
    fit = ridge(np.full(7, 0.1), np.arange(7), None)
    assert (fit.rank, fit.coefficients[0], fit.intercept) == (0, 0, 3)


def test_units_far_apart_are_not_taken_for_collinear():
    x, y = problem(50, 3)
    units = np.array([1e-9, 1e9, 1])
    fit = least_squares(x * units + [0, 0, 1e7], y)
    expected = np.linalg.lstsq(np.column_stack([x, np.ones(50)]), y)[0][:3]
    np.testing.assert_allclose(fit.coefficients * units, expected, rtol=1e-6)


def test_leaving_one_out_agrees_with_scikit_learn():
    x, y = problem(14, 8, noise=3)
    expected = cross_val_predict(linear_model.Ridge(2), x, y, cv=LeaveOneOut())
    np.testing.assert_allclose(cross_validate(x, y, 2, folds=99), expected)
    penalties = np.logspace(-2, 3, 11).tolist()
    best = linear_model.RidgeCV(penalties).fit(x, y).alpha_
    assert penalties[0] < best < penalties[-1]
    assert choose_penalty(x, y, penalties, folds=14) == best


def test_a_chosen_penalty_predicts_better_from_few_noisy_rows():
    x, y = problem(530, 25, noise=4)
    chosen, plain = (r_squared(y[30:], ridge(x[:30], y[:30], p).predict(x[30:])) for p in (None, 0))
    assert chosen > plain + 0.2


def test_a_held_out_target_does_not_reach_its_own_prediction():
    x, y = problem(20, 6, noise=3)
    changed = np.append(1000, y[1:])
    assert cross_validate(x, changed, None)[0] == cross_validate(x, y, None)[0]


@pytest.mark.parametrize(
    ("x", "y", "penalty", "message"),
    [
        ([1, 2], [1, 2, 3], 0, "2 rows and y has 3"),
        ([1, np.nan], [1, 2], 0, "x holds NaN"),
        ([], [], 0, "not be empty"),
        (["a", "b"], [1, 2], 0, "array of numbers"),
        ([1, 2], [1, 2], -1, "at least 0"),
        ([1], [1], None, "at least 2 rows"),
    ],
)
def test_bad_input_is_named(x, y, penalty, message):
    with pytest.raises(bovw.InputError, match=message):
        ridge(x, y, penalty)


@pytest.mark.parametrize("alpha", [1.0, "auto"])
def test_ridge_is_a_scikit_learn_estimator(alpha):
    check_estimator(bovw.Ridge(alpha), on_skip=None)


def test_ridge_works_in_a_grid_search():
    search = GridSearchCV(make_pipeline(StandardScaler(), bovw.Ridge()), {"ridge__alpha": [1e4, 0.01]})
    assert search.fit(*problem(40, 3, noise=0.1)).best_params_ == {"ridge__alpha": 0.01}
