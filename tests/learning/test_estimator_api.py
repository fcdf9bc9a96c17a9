import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import bovw


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [bovw.KMeans(), bovw.GaussianMixture(), bovw.GaussianMixture(2, covariance_type="full"), bovw.PCA()],
    ids=repr,
)
def test_scikit_learns_checks_pass(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (bovw.KMeans(0), "n_clusters"),
        (bovw.KMeans(init="kmeans++"), "init"),
        (bovw.KMeans(algorithm="elkan"), "algorithm"),
        (bovw.GaussianMixture(0), "n_components"),
        (bovw.GaussianMixture(covariance_type="tied"), "covariance_type"),
    ],
)
def test_a_bad_argument_is_refused_under_its_own_name(estimator, name):
    with pytest.raises(bovw.InputError, match=f"^{name} "):
        estimator.fit(np.eye(9))


def test_a_grid_search_finds_the_number_of_gaussians():
    x, _ = make_blobs(300, 5, centers=3, random_state=0)
    pipeline = make_pipeline(bovw.PCA(3), bovw.GaussianMixture(random_state=0))
    search = GridSearchCV(pipeline, {"gaussianmixture__n_components": [1, 3, 30]}).fit(x)
    assert search.best_params_ == {"gaussianmixture__n_components": 3}


def test_distances_to_centres_feed_a_regression():
    x, labels = make_blobs(200, 2, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
    pipeline = make_pipeline(bovw.KMeans(3, random_state=0), bovw.Ridge())
    assert np.mean(pipeline.fit(x, labels).predict(x).round() == labels) > 0.98
