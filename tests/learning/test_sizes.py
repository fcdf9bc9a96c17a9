"""Data of any size, and columns of mixed sizes: scikit-learn's answer, or a clear refusal."""

import numpy as np
import pytest
from sklearn import cluster, decomposition, linear_model, mixture
from sklearn.metrics import adjusted_rand_score

import bovw
from bovw.encoding.reduction import PcaReduction, Reduction
from bovw.learning.clustering.em import MixtureSettings, fit_mixture

SIZES = [(size, dtype) for size in (1e-25, 1e20) for dtype in (np.float32, np.float64)]
SIZES += [(1e-100, np.float64), (1e100, np.float64)]


def blobs(count=300, columns=5):
    rng = np.random.default_rng(0)
    labels = np.arange(count) % 3
    return rng.normal(0, 6, (3, columns))[labels] + rng.normal(size=(count, columns)), labels


def in_order(fitted, means):
    return fitted[np.argsort(means[:, -1])]


@pytest.mark.parametrize(("size", "dtype"), SIZES)
def test_kmeans_of_any_size(size, dtype):
    x, labels = blobs()
    oracle = cluster.KMeans(3, n_init=3, random_state=0).fit(x)
    ours = bovw.KMeans(3, random_state=0).fit(scaled := (x * size).astype(dtype))
    assert adjusted_rand_score(labels, ours.predict(scaled)) == 1
    assert ours.inertia_ / size**2 == pytest.approx(oracle.inertia_, rel=1e-4)
    centres = [in_order(fit.cluster_centers_, fit.cluster_centers_) for fit in (ours, oracle)]
    np.testing.assert_allclose(centres[0] / size, centres[1], atol=1e-4)


def test_one_far_row_leaves_the_other_clusters_apart():
    x, labels = blobs()
    x[0], labels[0] = 1e13, 3
    assert adjusted_rand_score(labels, bovw.KMeans(4, random_state=0).fit_predict(x)) == 1


@pytest.mark.parametrize("covariance", ["diag", "full"])
@pytest.mark.parametrize(
    ("sizes", "dtype"),
    [
        *SIZES,
        ([1e7, 1, 1, 1, 1], np.float32),
        ([1, 1, 1e-9, 1, 1], np.float32),
        ([1e20, 1e20, 1, 1e-25, 1], np.float64),
    ],
)
def test_a_mixture_of_any_size(sizes, dtype, covariance):
    (x, labels), sizes = blobs(), np.broadcast_to(sizes, 5)
    x[:, 0] += 30 * labels  # The start, by k-means, sees only the largest columns.
    oracle = mixture.GaussianMixture(3, covariance_type=covariance, random_state=0).fit(x)
    ours = bovw.GaussianMixture(3, covariance_type=covariance, random_state=0)
    ours.fit(scaled := (x * sizes).astype(dtype))
    assert adjusted_rand_score(labels, ours.predict(scaled)) == 1
    expected = oracle.score_samples(x) - np.log(sizes).sum()
    np.testing.assert_allclose(ours.score_samples(scaled), expected, atol=1e-2)
    assert ours.log_likelihoods_[-1] == pytest.approx(expected.mean(), abs=1e-2)
    units = sizes**2 if covariance == "diag" else np.outer(sizes, sizes)
    for name, unit in (("means_", sizes), ("covariances_", units)):
        found, wanted = (in_order(getattr(fit, name), fit.means_) for fit in (ours, oracle))
        np.testing.assert_allclose(found / unit, wanted, atol=1e-3)


@pytest.mark.parametrize("shape", [(300, 5), (12, 40)])
@pytest.mark.parametrize("large", [1, 1e6, 1e9])
@pytest.mark.parametrize(("size", "dtype"), [(1, np.float32), (1, np.float64), *SIZES[:4]])
def test_whitening_of_any_size_and_beside_a_large_column(size, dtype, large, shape):
    x, _ = blobs(*shape)
    x[:, 2] *= large
    x = (x * size).astype(dtype)
    oracle = decomposition.PCA(4, whiten=True, svd_solver="full").fit(plain := x.astype(np.float64) / size)
    ours = bovw.PCA(4, whiten=True).fit(x)
    np.testing.assert_allclose(ours.transform(x), oracle.transform(plain), atol=2e-3)
    np.testing.assert_allclose(ours.explained_variance_ / size**2, oracle.explained_variance_, rtol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_whitening_amplifies_neither_a_constant_nor_a_dependent_column(dtype):
    x, _ = blobs()
    x = np.column_stack([x * [1e6, 1, 1, 1, 1], x[:, 1] / 3 + x[:, 2], np.full(len(x), 1e5 / 3)])
    white = bovw.PCA(whiten=True).fit_transform(x.astype(dtype))
    np.testing.assert_allclose(white.std(axis=0, ddof=1), [1, 1, 1, 1, 1, 0, 0], atol=1e-3)


@pytest.mark.parametrize(("size", "dtype"), SIZES)
def test_ridge_of_any_size(size, dtype):
    x, y = blobs()
    expected = linear_model.Ridge(alpha=500).fit(x, y).predict(x)
    scaled = (x * size).astype(dtype)
    np.testing.assert_allclose(bovw.Ridge(500 * size**2).fit(scaled, y).predict(scaled), expected, atol=1e-5)
    chosen = bovw.Ridge("auto").fit(x, y).predict(x)
    np.testing.assert_allclose(bovw.Ridge("auto").fit(scaled, y).predict(scaled), chosen, atol=1e-5)


@pytest.mark.parametrize("size", [1e-200, 1e200])
@pytest.mark.parametrize(
    "estimator", [bovw.KMeans(3), bovw.GaussianMixture(3), bovw.PCA(2), bovw.Ridge("auto")]
)
def test_what_float64_cannot_square_is_refused(estimator, size):
    x, y = blobs()
    with pytest.raises(bovw.InputError, match="size near 1"):
        estimator.fit(x * size, y)


def test_rows_out_of_reach_and_columns_too_unlike_are_refused():
    x, _ = blobs()
    for estimator in (bovw.KMeans(3), bovw.GaussianMixture(3)):
        with pytest.raises(bovw.InputError, match="too far"):
            estimator.fit(x).predict(x * 1e20)
    with pytest.raises(bovw.InputError, match="like sizes"):
        bovw.PCA(whiten=True).fit(x * [1, 1e20, 1, 1, 1])


@pytest.mark.parametrize("size", [1e-25, 1e20])
@pytest.mark.parametrize("reduction", [Reduction(), PcaReduction(3, True)])
def test_descriptors_of_such_sizes_are_refused(reduction, size):
    with pytest.raises(bovw.InputError, match="size near 1"):
        reduction.fit((blobs()[0] * size).astype(np.float32))


def test_descriptors_keep_their_small_columns_but_not_their_rounding():
    x, labels = blobs()
    x[:, 0] += 30 * labels
    rows = (x * [1e7, 1, 1, 1, 1e-8]).astype(np.float32)
    projection = PcaReduction(5, True).fit(rows)
    spreads = projection.apply(rows).std(axis=0)
    np.testing.assert_allclose(spreads / spreads[0], [1, 1, 1, 1, 0], atol=1e-3)
    assert np.abs(projection.axes).max() <= 1e6  # What a model file may hold.
    settings = MixtureSettings("diag", max_iterations=5, tolerance=0, variance_floor=1e-6)
    fitted = fit_mixture(rows, 3, settings, np.random.default_rng(0), workers=1).mixture
    np.testing.assert_allclose(fitted.covariances[:, 1:4], 1, rtol=0.4)
