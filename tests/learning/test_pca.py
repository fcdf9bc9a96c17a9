import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import decomposition

import bovw


@given(st.integers(3, 25), st.integers(2, 25), st.booleans())
def test_tall_and_wide_tables_equal_scikit_learn(rows, columns, whiten):
    x = np.random.default_rng(0).normal(5, np.arange(1, columns + 1), (rows, columns))
    count = min(rows - 1, columns)
    ours, theirs = bovw.PCA(count, whiten=whiten).fit(x), decomposition.PCA(count, whiten=whiten).fit(x)
    for name in ("components_", "explained_variance_", "explained_variance_ratio_", "singular_values_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-6)
    np.testing.assert_allclose(ours.transform(x), theirs.transform(x), atol=1e-6)
    np.testing.assert_allclose(ours.inverse_transform(ours.transform(x)), x, atol=1e-6)


def test_the_worked_example():
    a = np.array([[1, 1], [0, 1], [1, 0]])
    # With its negative beside it, the table is centred and each squared singular value doubles.
    assert bovw.PCA().fit(np.vstack([a, -a])).singular_values_ == pytest.approx(np.sqrt([6, 2]))


@pytest.mark.parametrize("shape", [(20, 4), (4, 20)])
def test_axes_with_no_variance_are_orthonormal_and_not_amplified(shape):
    x = np.ones(shape)
    x[:, 0] = np.arange(len(x))
    pca = bovw.PCA(whiten=True).fit(x)
    np.testing.assert_allclose(pca.components_ @ pca.components_.T, np.eye(4), atol=1e-9)
    np.testing.assert_allclose(pca.transform(x).std(axis=0, ddof=1), [1, 0, 0, 0], atol=1e-9)


def test_a_share_of_the_variance_chooses_the_count():
    x = np.random.default_rng(0).normal(0, [10, 5, 1, 1], (500, 4))
    assert bovw.PCA(0.9).fit(x).n_components_ == 2
