"""`bovw.fisher_vector` and `bovw.vlad` against their formulas, scikit-image, and the encoders of a run."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import norm
from skimage import feature
from sklearn import cluster, mixture

import bovw
from bovw.encoding.fisher import Fisher
from bovw.encoding.vlad import Vlad
from bovw.learning.clustering.centres import Centres
from bovw.learning.clustering.mixture import Mixture

sizes = st.integers(0, 40), st.integers(1, 20), st.integers(1, 9)
options = st.fixed_dictionaries(
    {"power": st.sampled_from([1, 0.5, 0.3]), "intra": st.booleans(), "l2": st.booleans()}
)
TRAINING, ROWS = np.split(np.random.default_rng(0).normal(size=(460, 5)), [400])


def case(count, length, words):
    rng = np.random.default_rng([count, length, words])
    gmm = mixture.GaussianMixture(words, covariance_type="diag")
    gmm.weights_, gmm.means_ = rng.dirichlet(np.full(words, 5)), rng.normal(0, 0.5, (words, length))
    gmm.covariances_ = rng.uniform(1, 2, (words, length))
    return rng.normal(size=(count, length)), gmm


def unit(values):
    return values / np.maximum(np.linalg.norm(values, axis=-1, keepdims=True), 1e-30)


def assert_is_normalized(vector, by_word, power, intra, l2):
    values = np.sign(by_word) * np.abs(by_word) ** power
    values = (unit(values) if intra else values).ravel()
    assert vector.dtype == np.float32
    # A root magnifies the rounding of values near 0, so the two are compared without it.
    ours, expected = (np.sign(v) * np.abs(v) ** (1 / power) for v in (vector, unit(values) if l2 else values))
    assert_allclose(ours, expected, atol=2e-5 * max(np.abs(expected).max(), 1e-3))


@given(*sizes, options)
def test_the_fisher_vector_follows_its_formula(count, length, words, options):
    rows, gmm = case(count, length, words)
    z = (rows[:, None] - gmm.means_) / np.sqrt(gmm.covariances_)
    logs = norm.logpdf(rows[:, None], gmm.means_, np.sqrt(gmm.covariances_)).sum(axis=2)
    q = softmax(logs + np.log(gmm.weights_), axis=1)[..., None]
    sums = np.hstack([(q * z).sum(axis=0), (q * (z**2 - 1)).sum(axis=0) / np.sqrt(2)])
    by_word = sums / (max(count, 1) * np.sqrt(gmm.weights_[:, None]))
    assert_is_normalized(bovw.fisher_vector(rows, gmm, **options), by_word, **options)


@given(*sizes, options)
def test_vlad_follows_its_formula(count, length, words, options):
    rows, gmm = case(count, length, words)
    nearest = cdist(rows, gmm.means_).argmin(axis=1)
    by_word = np.array([(rows[nearest == word] - mean).sum(axis=0) for word, mean in enumerate(gmm.means_)])
    assert_is_normalized(bovw.vlad(rows, gmm.means_, **options), by_word, **options)


@pytest.mark.parametrize("improved", [False, True])
def test_the_fisher_vector_is_scikit_images_in_another_order(improved):
    gmm = feature.learn_gmm(TRAINING, n_modes=4, gm_args={"covariance_type": "diag", "random_state": 0})
    u, v = feature.fisher_vector(ROWS, gmm, improved=improved)[4:].reshape(2, 4, 5)
    expected = np.hstack([u, -v]).ravel()
    if improved:
        assert_allclose(bovw.fisher_vector(ROWS, gmm), unit(expected), atol=1e-5)
    else:
        assert_allclose(bovw.fisher_vector(ROWS, gmm, power=1, l2=False), expected, atol=1e-6)


def test_both_give_the_vector_of_a_run_with_one_cell():
    gmm = bovw.GaussianMixture(3, random_state=0).fit(TRAINING)
    for encoder, codebook, vector in [
        (
            Fisher(("1x1",)),
            Mixture(gmm.weights_, gmm.means_, gmm.covariances_),
            bovw.fisher_vector(ROWS, gmm, intra=True),
        ),
        (Vlad(("1x1",)), Centres(gmm.means_), bovw.vlad(ROWS, gmm.means_)),
    ]:
        code = encoder.code(ROWS, np.zeros((len(ROWS), 2), np.uint16), codebook)
        assert_allclose(vector, encoder.vector(code, 3), atol=3e-3)


@pytest.mark.parametrize(("gain", "offset"), [(1e-25, 0), (1e25, 0), (1, 1e9)])
def test_the_size_and_place_of_the_data_do_not_matter(gain, offset):
    def encode(training, rows):
        gmm = bovw.GaussianMixture(1).fit(training)
        raw = bovw.vlad(rows, training[:4], intra=False, l2=False)
        return bovw.fisher_vector(rows, gmm), bovw.vlad(rows, training[:4]), raw

    plain, moved = encode(TRAINING, ROWS), encode(TRAINING * gain + offset, ROWS * gain + offset)
    for expected, found in zip(plain, (moved[0], moved[1], moved[2] / np.float32(gain)), strict=True):
        assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("kind", [bovw.KMeans, cluster.KMeans, cluster.MiniBatchKMeans])
def test_vlad_takes_features_and_any_fitted_k_means(kind):
    found = bovw.dense_sift(np.random.default_rng(0).random((40, 40)))
    before, kmeans = found.descriptors.copy(), kind(3, random_state=0).fit(found.descriptors[::2])
    assert_array_equal(bovw.vlad(found, kmeans), bovw.vlad(before, kmeans.cluster_centers_))
    assert_array_equal(found.descriptors, before)


@pytest.mark.parametrize("nothing", [[], np.empty((0, 5))])
def test_no_descriptors_give_zeros(nothing):
    gmm = case(0, 5, 3)[1]
    assert bovw.fisher_vector(nothing, gmm).tolist() == [0] * 30
    assert bovw.vlad(nothing, gmm.means_).tolist() == [0] * 15


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda gmm: bovw.fisher_vector(ROWS[:, :4], gmm), r"shape \(n, 5\).*not \(60, 4\)"),
        (lambda gmm: bovw.fisher_vector(ROWS[0], gmm), r"shape \(n, 5\)"),
        (lambda gmm: bovw.fisher_vector(ROWS * np.nan, gmm), "descriptors holds NaN"),
        (lambda gmm: bovw.fisher_vector([ROWS, ROWS[1:]], gmm), "array of numbers"),
        (lambda gmm: bovw.fisher_vector(ROWS * 1e30, gmm), "too far"),
        (lambda gmm: bovw.fisher_vector(ROWS, gmm, power=0), "power must be above 0"),
        (lambda gmm: bovw.fisher_vector(ROWS, gmm.means_), "must be a GaussianMixture"),
        (lambda gmm: bovw.fisher_vector(ROWS, bovw.GaussianMixture()), "fitted"),
        (lambda gmm: bovw.fisher_vector(ROWS, mixture.GaussianMixture().fit(ROWS)), "'diag'"),
        (lambda gmm: bovw.vlad(ROWS, bovw.KMeans()), "fitted"),
        (lambda gmm: bovw.vlad(ROWS, gmm), "or a KMeans"),
        (lambda gmm: bovw.vlad(ROWS, ROWS[0]), "one row for each word"),
        (lambda gmm: bovw.vlad(ROWS, ROWS[:0]), "one row for each word"),
        (lambda gmm: bovw.vlad(ROWS, ROWS[:, :4]), r"shape \(n, 4\)"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(bovw.InputError, match=message):
        call(case(0, 5, 3)[1])
