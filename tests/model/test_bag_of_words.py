import pickle

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import bovw
from synthetic import class_folders, stripes


@pytest.fixture(scope="module")
def stack():
    rng, labels = np.random.default_rng(0), np.arange(18) % 3
    return np.array([stripes(label, 3, 48, rng) for label in labels]), labels


def test_a_grid_search_over_paths_prefers_more_than_one_word(tmp_path):
    paths = sorted(map(str, class_folders(tmp_path, images=6).rglob("*.png")))
    pipeline = make_pipeline(bovw.BagOfWords(min_size=64), LinearSVC())
    search = GridSearchCV(pipeline, {"bagofwords__n_words": [1, 12]}, cv=2).fit(
        paths, np.repeat(list("abc"), 6)
    )
    assert search.best_params_ == {"bagofwords__n_words": 12} and search.best_score_ == 1


@pytest.mark.parametrize("encoding", ["soft", "vlad", "fisher"])
def test_a_stack_of_arrays_is_learned_with_every_encoding(stack, encoding):
    pipeline = make_pipeline(bovw.BagOfWords(6, encoding=encoding, min_size=64), LinearSVC())
    assert cross_val_score(pipeline, *stack, cv=2).mean() > 0.8


def test_without_a_norm_it_counts_every_descriptor(stack):
    settings = {
        "features": {"dense_sift": {"step": 4, "bin_size": 4, "scales": 1}},
        "encoding": {"levels": 0},
    }
    counts = bovw.BagOfWords(8, norm=None, min_size=48, sparse_output=True, **settings).fit_transform(
        stack[0]
    )
    assert counts.shape == (18, 8) and set(counts.sum(axis=1)) == {len(bovw.dense_sift(stack[0][0]))}
    assert MultinomialNB().fit(counts, stack[1]).score(counts, stack[1]) == 1


def test_workers_and_pickling_change_nothing(stack):
    one, many = (bovw.BagOfWords(8, min_size=48, n_jobs=n).fit(stack[0]) for n in (1, 3))
    vectors = one.transform(stack[0])
    assert np.array_equal(vectors, pickle.loads(pickle.dumps(many)).transform(stack[0]))
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-5)


def test_the_sample_is_checked_against_n_words(stack):
    words = bovw.BagOfWords(10, vocabulary={"samples": 200}, encoding={"levels": 0}, min_size=48)
    assert words.fit_transform(stack[0]).shape == (18, 10)
