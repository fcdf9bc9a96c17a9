import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs

import bovw
from bovw.learning.clustering.centres import Centres
from bovw.learning.clustering.kmeans import lloyd
from bovw.learning.linalg.panels import packed_by_groups, project

sizes = st.integers(1, 40)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


@given(st.integers(0, 40), sizes, sizes)
def test_the_panel_product_is_a_matrix_product(rows, inputs, outputs):
    x, origin, weights, bias = (
        noise(rows, inputs),
        noise(inputs, seed=1),
        noise(outputs, inputs, seed=2),
        noise(outputs),
    )
    packed = packed_by_groups(np.column_stack([bias, weights]))
    np.testing.assert_allclose(
        project(x, origin, packed, outputs, 0), (x - origin) @ weights.T + bias, atol=1e-4
    )


@given(sizes, sizes, sizes, st.sampled_from([0, 1000]))
def test_search_agrees_with_all_distances(rows, length, words, offset):
    x, centres = noise(rows, length) + offset, Centres(noise(words, length, seed=1) + offset)
    distances = cdist(x, centres.means, "sqeuclidean")
    np.testing.assert_allclose(
        distances[np.arange(rows), centres.nearest(x)], distances.min(axis=1), atol=1e-4
    )
    found, extra = centres.several_nearest(x, 3)
    ordered = np.sort(distances, axis=1)[:, :3]
    np.testing.assert_allclose(np.take_along_axis(distances, found, axis=1), ordered, atol=1e-4)
    np.testing.assert_allclose(extra, ordered - ordered[:, :1], atol=1e-3)


def test_lloyd_ends_where_scikit_learn_does_from_the_same_start():
    x = noise(600, 5)
    ours = lloyd(x, x[:7], 300, workers=1)
    theirs = cluster.KMeans(7, init=x[:7], n_init=1, tol=0).fit(x)
    assert ours.converged
    np.testing.assert_allclose(ours.centres.means, theirs.cluster_centers_, atol=1e-4)


def test_an_empty_cluster_is_seeded_again():
    x, _ = make_blobs(300, centers=[[0, 0], [10, 0], [0, 10]], random_state=0)
    start = np.float32([[0, 0], [10, 0], [1000, 1000]])
    means = lloyd(x.astype(np.float32), start, 100, workers=1).centres.means
    np.testing.assert_allclose(means, [[0, 0], [10, 0], [0, 10]], atol=0.4)


def test_kmeans_plus_plus_finds_rare_far_clusters_that_a_random_start_misses():
    x = np.vstack([noise(2000, 2), [[500, 0], [0, 500], [-500, 0]]])
    spread, random = (
        bovw.KMeans(4, init=init, max_iter=1, random_state=0).fit(x) for init in ("k-means++", "random")
    )
    assert spread.inertia_ < 5000 < random.inertia_


def test_minibatches_come_close_to_lloyd():
    x = noise(30_000, 6)
    batched, exact = (
        bovw.KMeans(40, algorithm=name, random_state=0).fit(x) for name in ("minibatch", "lloyd")
    )
    assert batched.inertia_ < 1.02 * exact.inertia_


def test_minibatches_starve_no_centre_in_many_dimensions():
    x = noise(40_000, 64)
    sizes = np.bincount(bovw.KMeans(512, algorithm="minibatch", random_state=0).fit(x).labels_, minlength=512)
    assert np.mean(sizes < 0.1 * sizes.mean()) < 0.02


def test_minibatches_keep_a_small_far_cluster():
    x = np.vstack([noise(30_000, 2), noise(60, 2) + 100])
    centres = bovw.KMeans(20, algorithm="minibatch", random_state=0).fit(x).cluster_centers_
    assert np.linalg.norm(centres - 100, axis=1).min() < 2


@pytest.mark.parametrize("algorithm", ["lloyd", "minibatch"])
def test_any_number_of_workers_gives_the_same_bits(algorithm):
    x = noise(9000, 7)
    before = x.copy()
    one, many = (
        bovw.KMeans(20, algorithm=algorithm, max_iter=15, random_state=3, n_jobs=n).fit(x) for n in (1, 3)
    )
    assert np.array_equal(one.cluster_centers_, many.cluster_centers_)
    assert np.array_equal(x, before)


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("algorithm", ["lloyd", "minibatch"])
def test_nine_distinct_rows_make_nine_words_but_not_ten(init, algorithm):
    x = np.repeat(noise(9, 4), [9000, *[1] * 8], axis=0)
    assert bovw.KMeans(9, init=init, algorithm=algorithm, random_state=0).fit(x).inertia_ < 1e-6
    with pytest.raises(bovw.InputError, match="10 clusters from 9 distinct"):
        bovw.KMeans(10, init=init, algorithm=algorithm).fit(x)


def test_float64_far_from_zero_keeps_its_detail():
    x = 1e9 + np.array([[0.0], [0.1], [5.0], [5.1]])
    centres = bovw.KMeans(2, random_state=0).fit(x).cluster_centers_
    np.testing.assert_allclose(np.sort(centres.ravel()) - 1e9, [0.05, 5.05], atol=1e-5)
