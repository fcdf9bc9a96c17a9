import numpy as np
import pytest

import bovw
from bovw.learning.classifiers.kernel_weights import _CrossValidation
from bovw.learning.classifiers.tuning import Precomputed
from synthetic import class_folders, stripes


@pytest.mark.parametrize("features", [["dense_sift", "color_histogram"], ["color_histogram", "dense_sift"]])
def test_blending_moves_the_weight_to_the_kind_of_features_that_tells(features):
    rng, labels = np.random.default_rng(0), np.arange(96) % 16
    # The direction tells the class, and the colour is noise.
    images = [stripes(label, 16, 64, rng)[..., None] * rng.uniform(0.3, 1, 3) / 255 for label in labels]
    words = bovw.BagOfWords(12, features=features, encoding={"grids": "1x1", "blend": True}, norm="l1")
    shares = dict(zip(features, words.fit(images, labels).weighting_.shares, strict=True))
    assert shares["dense_sift"] > 0.6


def test_the_gradient_by_the_weights_equals_finite_differences():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [40, 20, 12])
    views = [rng.normal(size=(72, 12)) + strength * np.eye(12)[labels] for strength in (0, 1, 1.5)]
    validate = _CrossValidation([np.float32(own @ own.T / 12) for own in views], labels, np.arange(72) % 3, 1)
    weights = np.array([0.2, 0.5, 0.3])
    differences = [
        (validate(weights + step)[0].loss - validate(weights - step)[0].loss) / 0.04
        for step in 0.02 * np.eye(3)
    ]
    np.testing.assert_allclose(validate(weights)[1], differences, atol=0.15 * np.abs(differences).max())


@pytest.mark.parametrize(
    "settings",
    [
        [],
        ["encoding.tfidf=true"],
        ["encoding=fisher"],
        ["encoding.norm=sqrt", "classifiers.svm.kernel=linear"],
    ],
)
@pytest.mark.parametrize("rows", [10, 1500])
def test_the_blocks_kernels_add_up_to_that_of_the_models_vectors(lab, monkeypatch, settings, rows):
    monkeypatch.setattr("bovw.model.kernel_weights.MOST_ROWS", rows)
    class_folders(lab.data, split=True, colour=True)
    made = []
    monkeypatch.setattr(
        "bovw.experiment.training.Precomputed", lambda *own: made.append(own) or Precomputed(*own)
    )
    lab.run(*settings)
    ((vectors, kernel),) = made
    vectors = vectors if isinstance(vectors, np.ndarray) else vectors.toarray()
    counts = settings in ([], ["encoding.tfidf=true"])
    expected = np.minimum(vectors[:, None], vectors).sum(axis=2) if counts else vectors @ vectors.T
    np.testing.assert_allclose(kernel, expected, atol=1e-4)
