import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn import mixture
from sklearn.datasets import make_blobs

import bovw
from bovw.learning.clustering.em import em_step
from bovw.learning.clustering.mixture import EXACT_DEPTH, Mixture

both = pytest.mark.parametrize("covariance", ["diag", "full"])


def blobs():
    x, _ = make_blobs(1500, 3, centers=4, cluster_std=2, random_state=1)
    return (x @ [[1, 0.5, 0], [0, 1, 0], [0, 0.3, 2]]).astype(np.float32)


@given(st.integers(1, 40), st.integers(1, 20), st.integers(1, 20), st.booleans())
def test_posteriors_equal_scipys_densities(rows, length, k, full):
    rng = np.random.default_rng(0)
    x, means = rng.normal(size=(rows, length)).astype(np.float32), rng.normal(size=(k, length))
    weights, roots = rng.dirichlet(np.ones(k)), rng.normal(size=(k, length, length))
    covariances = (
        roots @ roots.transpose(0, 2, 1) + np.eye(length) if full else rng.uniform(0.2, 3, (k, length))
    )
    logs = np.column_stack(
        [multivariate_normal(m, c).logpdf(x) for m, c in zip(means, covariances, strict=True)]
    )
    logs += np.log(weights)
    model = Mixture(weights, means, covariances)
    shares, likelihoods = model.posteriors(x, EXACT_DEPTH)
    table = np.zeros((rows, k))
    table[shares.rows, shares.words] = shares.weights
    np.testing.assert_allclose(likelihoods, logsumexp(logs, axis=1), atol=1e-4)
    np.testing.assert_allclose(table, np.exp(logs - logsumexp(logs, axis=1, keepdims=True)), atol=1e-4)
    assert np.array_equal(model.nearest(x), logs.argmax(axis=1))


@both
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_one_step_equals_scikit_learns(covariance):
    x = blobs()
    unit = np.ones((4, 3)) if covariance == "diag" else np.tile(np.eye(3), (4, 1, 1))
    start = {"weights_init": np.full(4, 0.25), "means_init": x[:4], "precisions_init": unit / 9}
    theirs = mixture.GaussianMixture(4, covariance_type=covariance, max_iter=1, reg_covar=0, **start)
    theirs.fit(x.astype(float))
    ours, likelihood = em_step(x, Mixture(np.full(4, 0.25), x[:4], 9 * unit), np.full(3, 1e-9), workers=1)
    assert likelihood == pytest.approx(theirs.lower_bound_, abs=1e-4)
    for name in ("weights", "means", "covariances"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, f"{name}_"), rtol=1e-3, atol=1e-4)


@both
def test_the_likelihood_never_falls_and_workers_change_nothing(covariance):
    x = np.tile(blobs(), (4, 1))
    one, many = (
        bovw.GaussianMixture(6, covariance_type=covariance, tol=0, max_iter=20, random_state=0, n_jobs=n).fit(
            x
        )
        for n in (1, 3)
    )
    assert np.diff(one.log_likelihoods_).min() > -1e-6 and one.log_likelihoods_[-1] > one.log_likelihoods_[0]
    assert np.array_equal(one.covariances_, many.covariances_)


def test_one_component_is_the_maximum_likelihood_gaussian():
    x = blobs()
    fitted = bovw.GaussianMixture(covariance_type="full").fit(x)
    np.testing.assert_allclose(fitted.means_[0], x.mean(axis=0, dtype=float), atol=1e-4)
    np.testing.assert_allclose(fitted.covariances_[0], np.cov(x.T, bias=True), rtol=1e-4)


@both
def test_far_points_and_a_constant_column_give_floored_variances(covariance):
    x = np.float32([[9999, 7], [0, 7]] * 10)
    fitted = bovw.GaussianMixture(2, covariance_type=covariance, random_state=0).fit(x)
    variances = fitted.covariances_ if covariance == "diag" else np.linalg.eigvalsh(fitted.covariances_)
    np.testing.assert_allclose(np.sort(fitted.means_[:, 0]), [0, 9999])
    assert (variances > 0).all() and np.isfinite(fitted.score(x))


def test_narrow_neighbours_far_from_the_middle_are_told_apart():
    model = Mixture(np.full(3, 1 / 3), np.array([[0.0], [9999], [9999.5]]), np.full((3, 1), 0.01))
    shares, _ = model.posteriors(np.float32([[9999.25]]))
    assert shares.weights[shares.words > 0] == pytest.approx([0.5, 0.5])
    assert model.nearest(np.float32([[9999.1], [9999.4]])).tolist() == [1, 2]


def test_a_component_that_loses_all_its_rows_stays_finite():
    x = blobs()
    start = Mixture(np.full(2, 0.5), np.float32([[0, 0, 0], [1e4, 0, 0]]), np.ones((2, 3)))
    after, _ = em_step(x, start, np.full(3, 1e-3), workers=1)
    assert np.isfinite(after.posteriors(x)[1]).all() and after.weights[0] == pytest.approx(1)
