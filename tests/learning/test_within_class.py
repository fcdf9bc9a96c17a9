import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bovw.learning.classifiers.ridge import RidgeClassifier
from bovw.learning.classifiers.svm import Svm
from bovw.learning.classifiers.tuning import Precomputed, Training, tune
from bovw.learning.kernels.within_class import WithinClassWhitening


@given(st.integers(2, 5), st.integers(1, 6), st.integers(2, 60), st.sampled_from([0.1, 0.5, 2.0]))
def test_the_kernel_is_that_of_vectors_whitened_by_the_within_class_scatter(classes, each, length, ridge):
    rng, labels = np.random.default_rng(0), np.arange(classes * each) % classes
    rows, new = (rng.normal(size=(count, length)) / length**0.5 for count in (len(labels), 4))
    offsets = rows - np.array([rows[labels == label].mean(axis=0) for label in labels])
    metric = ridge * np.linalg.inv(offsets.T @ offsets + ridge * np.eye(length))
    whitening = WithinClassWhitening((rows @ rows.T).astype(np.float32), labels, ridge)
    np.testing.assert_allclose(whitening.kernel, rows @ metric @ rows.T, atol=2e-4)
    own = rng.normal(size=(len(labels), 3))
    np.testing.assert_allclose(
        new @ rows.T @ whitening.on_original(own), new @ metric @ rows.T @ own, atol=2e-3
    )


def test_with_few_images_a_class_the_svm_keeps_up_with_ridge_only_if_it_whitens():
    rng, classes = np.random.default_rng(0), 40
    means, lighting = rng.normal(size=(classes, 400)), rng.normal(size=(60, 400))

    def draw(each):
        labels = np.arange(classes * each) % classes
        rows = 0.33 * means[labels] + rng.normal(size=(len(labels), 60)) @ lighting / 4
        rows += rng.normal(size=rows.shape)
        return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32), labels

    (rows, labels), (new, truth) = draw(4), draw(50)
    training = Training(
        blocks=lambda: iter([rows]),
        precomputed=Precomputed(rows, rows @ rows.T),
        labels=labels,
        class_count=classes,
        folds=np.arange(len(labels)) // classes,
        final=np.ones(len(labels), bool),
        signed=True,
        stack=np.vstack,
        landmarks=0,
        seed=0,
        workers=1,
    )
    plain, whitened, ridge = (
        np.mean(tune(classifier, training).scorer(new).argmax(axis=1) == truth)
        for classifier in (Svm(whiten=False), Svm(), RidgeClassifier())
    )
    assert plain < ridge / 2 and whitened > 0.85 * ridge
