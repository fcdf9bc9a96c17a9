"""Each encoding against its formula, written naively."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import norm
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from bovw.encoding.channel import Channel, Described, WholeImageChannel, fit_channel
from bovw.encoding.fisher import Fisher
from bovw.encoding.histogram import Histogram
from bovw.encoding.reduction import PcaReduction, Reduction
from bovw.encoding.soft import SoftHistogram
from bovw.encoding.vlad import Vlad
from bovw.encoding.vocabulary import KMeansVocabulary
from bovw.encoding.weighting import fit_weighting
from bovw.errors import InputError
from bovw.features.extractor import Features
from bovw.learning.clustering.centres import Centres
from bovw.learning.clustering.mixture import Mixture

HEIGHT, WIDTH = 90, 120
GRIDS = ("1x1", "3x1", "2x2")
cases = given(st.integers(0, 60), st.integers(1, 20), st.integers(1, 9))


def case(count, length, words):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(count, length)).astype(np.float32)
    xy = rng.integers((WIDTH, HEIGHT), size=(count, 2)).astype(np.float32)
    features = Features(rows, xy, np.full(count, 3, np.float32), np.zeros(count, np.float32))
    means = rng.normal(size=(words, length)).astype(np.float32)
    return features, means, Mixture(rng.dirichlet(np.full(words, 5)), means, rng.uniform(1, 3, means.shape))


def encoded(encoder, codebook, features):
    channel = Channel(replace(encoder, scale=0), None, codebook)
    vector = channel.vector(channel.code(Described.of(features, (HEIGHT, WIDTH))))
    assert len(vector) == sum(channel.block_lengths())
    return vector


def by_cell(features, formula):
    x, y = features.xy.T
    cells = [
        (y // (HEIGHT // rows) == row) & (x // (WIDTH // columns) == column)
        for rows, columns in [(1, 1), (3, 1), (2, 2)]
        for row in range(rows)
        for column in range(columns)
    ]
    return np.concatenate([formula(features.descriptors[cell].astype(float)) for cell in cells])


def unit(values):
    return values / np.maximum(np.linalg.norm(values, axis=-1, keepdims=True), 1e-30)


def posteriors(rows, mixture):
    logs = norm.logpdf(rows[:, None], mixture.means, np.sqrt(mixture.covariances)).sum(axis=2)
    return softmax(logs + np.log(mixture.weights), axis=1)


@cases
def test_histogram(count, length, words):
    features, means, _ = case(count, length, words)
    expected = by_cell(features, lambda rows: np.bincount(cdist(rows, means).argmin(axis=1), minlength=words))
    assert np.array_equal(encoded(Histogram(GRIDS), Centres(means), features), expected)


@cases
def test_soft_assignment(count, length, words):
    features, means, mixture = case(count, length, words)

    def formula(rows):
        distances = cdist(rows, means, "sqeuclidean")
        near = distances.argsort(axis=1).argsort(axis=1) < 3
        return softmax(np.where(near, -0.4 * distances, -np.inf), axis=1).sum(axis=0)

    encoder = SoftHistogram(GRIDS, neighbours=3, beta=0.4)
    np.testing.assert_allclose(
        encoded(encoder, Centres(means), features), by_cell(features, formula), atol=1e-4
    )
    expected = by_cell(features, lambda rows: posteriors(rows, mixture).sum(axis=0))
    np.testing.assert_allclose(encoded(encoder, mixture, features), expected, atol=0.02)


@cases
def test_vlad(count, length, words):
    features, means, _ = case(count, length, words)

    def formula(rows):
        nearest = cdist(rows, means).argmin(axis=1)
        return unit(
            unit(np.array([(rows[nearest == k] - means[k]).sum(axis=0) for k in range(words)])).ravel()
        )

    np.testing.assert_allclose(
        encoded(Vlad(GRIDS), Centres(means), features), by_cell(features, formula), atol=1e-3
    )


@pytest.mark.parametrize("power", [0.5, 0.3, 1])
@cases
def test_fisher_vector(power, count, length, words):
    features, means, mixture = case(count, length, words)

    def formula(rows):
        q, z = posteriors(rows, mixture)[..., None], (rows[:, None] - means) / np.sqrt(mixture.covariances)
        priors, n = mixture.weights[:, None], max(len(rows), 1)
        u, v = (
            (q * z).sum(axis=0) / (n * np.sqrt(priors)),
            (q * (z**2 - 1)).sum(axis=0) / (n * np.sqrt(2 * priors)),
        )
        values = np.hstack([u, v]).ravel()
        return unit(np.sign(values) * np.abs(values) ** power)

    ours = encoded(Fisher(GRIDS, position=0, power=power, intra=False), mixture, features).reshape(8, -1)
    # A low power magnifies the posteriors under e⁻⁶ that the encoder leaves out.
    exact = by_cell(features, formula).reshape(8, -1)
    np.testing.assert_allclose(
        (ours * exact).sum(axis=1), exact.any(axis=1), atol=0.03 if power < 0.5 else 0.002
    )


def test_position_and_scale_are_appended():
    features = Features(np.ones((1, 2), np.float32), np.float32([[89.5, 44.5]]), np.float32([8]), np.zeros(1))
    rows = Channel(Vlad(position=2, scale=0.5), None, Centres(np.zeros((1, 5)))).rows(
        Described.of(features, (HEIGHT, WIDTH))
    )
    np.testing.assert_allclose(rows, [[1, 1, 2 * 0.25, 0, 0.5 * 3]], atol=1e-4)


def weighted(encoder, counts, words):
    channels = [Channel(encoder, None, Centres(np.zeros((words, 1))))]
    rows = csr_array(counts.astype(np.float32))
    return fit_weighting(encoder, channels, [rows])(rows).toarray()


def test_the_pyramid_weighs_a_quarter_a_quarter_and_a_half_of_the_images_total():
    features, means, _ = case(50, 3, 4)
    counts = encoded(Histogram(levels=2), Centres(means), features)
    expected = counts * np.repeat([0.25, 0.25, 0.5], [4, 16, 64]) / 50
    np.testing.assert_allclose(weighted(Histogram(levels=2), counts[None], 4)[0], expected, rtol=1e-6)


@pytest.mark.parametrize("name", ["l1", "l2", "sqrt"])
def test_tf_idf_and_norms_equal_scikit_learns(name):
    counts = np.random.default_rng(0).poisson(0.6, (12, 9))
    counts[0] = 0
    expected = normalize(
        TfidfTransformer(norm=None).fit_transform(counts).toarray(), "l2" if name == "l2" else "l1"
    )
    found = weighted(Histogram(levels=0, tfidf=True, norm=name), counts, 9)
    np.testing.assert_allclose(found, np.sqrt(expected) if name == "sqrt" else expected, atol=1e-6)


def test_idf_counts_an_image_once_whichever_cells_hold_the_word():
    encoder = Histogram(("1x2",), tfidf=True)
    rows = csr_array(np.float32([[1, 0, 1, 1], [0, 0, 5, 0], [0, 0, 0, 0]]))
    idf = fit_weighting(encoder, [Channel(encoder, None, Centres(np.zeros((2, 1))))], [rows]).idf
    np.testing.assert_allclose(idf, np.log(4 / np.array([3, 2, 3, 2])) + 1, rtol=1e-6)


def test_feature_kinds_share_the_vector_equally():
    encoder = Vlad(("1x1",))
    channels = [Channel(encoder, None, Centres(np.zeros((1, 2)))), WholeImageChannel(2)]
    found = fit_weighting(encoder, channels, [])(np.float32([[0.6, -0.8, 100, 300]]))
    np.testing.assert_allclose(found[0], np.array([0.6, -0.8, 0.5, 0.75**0.5]) / 2**0.5, rtol=1e-6)


def test_whitening_evens_the_components_and_keeps_their_total():
    rows = np.random.default_rng(0).normal(3, [5, 2, 1, 0.1], (2000, 4)).astype(np.float32)
    plain, white = (PcaReduction(3, whiten).fit(rows).apply(rows).var(axis=0) for whiten in (False, True))
    np.testing.assert_allclose(plain, [25, 4, 1], rtol=0.1)
    np.testing.assert_allclose(white, plain.mean(), rtol=1e-3)


@pytest.mark.parametrize(
    ("copies", "message"), [(1, "10 words from the 9 descriptors"), (5, "10 words from 9 distinct")]
)
def test_more_words_than_descriptors_names_both_numbers(copies, message):
    packed = np.tile(Described.of(case(9, 4, 1)[0], (HEIGHT, WIDTH)).packed(), (copies, 1))
    with pytest.raises(InputError, match=message):
        fit_channel(Described.unpack(packed), Reduction(), KMeansVocabulary(10), Histogram(), 0, 1)


@pytest.mark.parametrize("grids", [("3",), ("0x1",), ("2x999",), ()])
def test_a_bad_grid_is_refused(grids):
    with pytest.raises(InputError, match="grid"):
        Histogram(grids)


@given(st.lists(st.tuples(st.integers(1, 7), st.integers(1, 7)), min_size=1, max_size=4))
def test_several_grids_give_what_each_gives_alone(sides):
    rng, grids = np.random.default_rng(0), tuple(f"{rows}x{columns}" for rows, columns in sides)
    rows, places = rng.random((400, 5), np.float32), rng.integers(2**16, size=(400, 2), dtype=np.uint16)
    words = Centres(rows[:3].copy())
    alone = np.concatenate([Vlad((grid,)).residuals(rows, places, words) for grid in grids])
    np.testing.assert_allclose(Vlad(grids).residuals(rows, places, words), alone, atol=1e-3)
