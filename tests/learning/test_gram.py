import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csc_array, csr_array

from bovw.learning.kernels.feature_maps import additive_feature_map
from bovw.learning.kernels.gram import KERNELS, gram, gram_by_columns

FORMULAS = {
    "linear": lambda a, b: (a * b).sum(-1),
    "hellinger": lambda a, b: np.sqrt(a * b).sum(-1),
    "intersection": lambda a, b: np.minimum(a, b).sum(-1),
    "chi2": lambda a, b: (2 * a * b / np.where(a + b > 0, a + b, 1)).sum(-1),
    "rbf": lambda a, b: np.exp(-3 * ((a - b) ** 2).sum(-1)),
}


def histograms(rows, length, seed=0):
    counts = np.random.default_rng(seed).poisson(0.7, (rows, length))
    return (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).astype(np.float32)


@pytest.mark.parametrize("kind", KERNELS)
@given(
    st.integers(1, 70),
    st.integers(1, 9),
    st.sampled_from([1, 7, 2048, 4100]),
    st.sampled_from([np.array, csr_array]),
)
def test_kernels_equal_their_formulas(kind, rows, columns, length, form):
    a, b = histograms(rows, length), histograms(columns, length, seed=1)
    expected = FORMULAS[kind](a[:, None].astype(float), b)
    np.testing.assert_allclose(gram(form(a), form(b), kind, gamma=3, workers=2), expected, atol=2e-5)


@pytest.mark.parametrize("kind", KERNELS)
@pytest.mark.parametrize("form", [np.array, csr_array])
def test_the_half_computed_matrix_is_whole(kind, form):
    a = histograms(300, 20)
    rows = form(a)
    np.testing.assert_allclose(
        gram(rows, rows, kind, gamma=3, workers=2), FORMULAS[kind](a[:, None], a), atol=1e-5
    )


@pytest.mark.parametrize("kind", ["intersection", "chi2"])
def test_a_few_rows_get_what_they_would_in_a_batch(kind):
    a, b = csr_array(histograms(3, 3000)), csr_array(histograms(20, 3000, seed=1))
    assert np.array_equal(gram_by_columns(a, csc_array(b), kind), gram(a, b, kind))


@pytest.mark.parametrize(("kind", "error"), [("chi2", 0.01), ("intersection", 0.06)])
def test_explicit_maps_approximate_their_kernels(kind, error):
    a, b = (np.random.default_rng(seed).dirichlet(np.ones(200), 20).astype(np.float32) for seed in (0, 1))
    products = (additive_feature_map(a, kind) @ additive_feature_map(b, kind).T).toarray()
    np.testing.assert_allclose(products, FORMULAS[kind](a[:, None], b), atol=error)
