"""`Classifier`, `BagOfWords` and a run fit by one route, and their chains and models save alike."""

import pickle

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.svm import SVC

import bovw
from lab import lab as lab
from lab import model_arrays
from synthetic import stripes

SMALL = {"vocabulary.size": 12, "vocabulary.samples": 1000, "reduce.size": 8}


@pytest.fixture(scope="module")
def stack():
    rng, labels = np.random.default_rng(0), np.arange(24) % 3
    return np.array([stripes(label, 3, 64, rng) for label in labels]), labels


def training_files(lab):
    paths = sorted(lab.data.glob("train/*/*"), reverse=True)
    return paths, [path.parent.name for path in paths]


@pytest.mark.parametrize("recipe", [{}, {"encoding": "fisher", "encoding.blend": True, "seed": 3}])
def test_a_classifier_is_the_model_of_a_run_on_the_same_images(lab, recipe):
    words = [f"{key}={value}" for key, value in recipe.items()]
    run = lab.run(f"dataset.path={lab.data / 'train'}", "evaluation=none", *words)
    paths, labels = training_files(lab)
    classifier = bovw.Classifier(overrides=SMALL | recipe).fit([path.read_bytes() for path in paths], labels)
    classifier.save("own/model.npz")
    assert model_arrays(lab.folder / "own") == model_arrays(run.folder)
    validation = {name: own["validation_accuracy"] for name, own in run.result["classifiers"].items()}
    assert classifier.validation_scores_ == pytest.approx(validation)


def test_the_transformer_fits_the_chain_of_a_run(lab):
    model, (paths, _) = bovw.load(lab.run("seed=5", "classifiers=svm").folder), training_files(lab)
    words = bovw.BagOfWords(12, vocabulary={"samples": 1000}, reduce={"size": 8}, norm="l1", random_state=5)
    np.testing.assert_array_equal(words.fit_transform(paths), model.transform(paths))


def test_a_models_vectors_are_what_its_classifier_saw(lab):
    model = bovw.load(lab.run("classifiers=[svm:kernel=linear,C=100]").folder)
    (paths, labels), new = training_files(lab), sorted(lab.data.glob("test/*/*"))
    first_against_rest = SVC(kernel="linear", C=100, tol=1e-5).fit(
        model.transform(paths), np.equal(labels, "class0")
    )
    expected = first_against_rest.decision_function(model.transform(new))
    np.testing.assert_allclose(model.decision_function(new)[:, 0], expected, atol=5e-3)
    np.testing.assert_array_equal(model.transform(new, sparse=True).toarray(), model.transform(new))
    assert model.transform([]).shape == (0, 12 * 24)
    with pytest.raises(bovw.InputError, match="nothing"):
        model.transform([new[0], "nothing.png"])


@pytest.mark.parametrize("arguments", [{"encoding": {"tfidf": True}}, {"encoding": "fisher"}, {"norm": None}])
def test_a_chain_is_saved_and_used_with_no_labels(stack, tmp_path, arguments):
    words = bovw.BagOfWords(8, min_size=64, **arguments).fit(stack[0])
    words.save(tmp_path / "words.npz")
    chain = bovw.load_chain(tmp_path / "words.npz")
    np.testing.assert_array_equal(chain.transform(stack[0]), words.transform(stack[0]))
    with pytest.raises(bovw.InputError, match="load_chain"):
        bovw.load(tmp_path / "words.npz")


def test_the_chain_of_a_saved_model_opens_alone(lab):
    folder, (paths, _) = lab.run().folder, training_files(lab)
    np.testing.assert_array_equal(
        bovw.load_chain(folder).transform(paths), bovw.load(folder).transform(paths)
    )


def test_labels_keep_their_type_and_columns_their_order(stack):
    images, labels = stack[0], np.array([2, 10, 100])[stack[1]]  # As text, 2 would sort last.
    classifier = bovw.Classifier(overrides=SMALL).fit(images[:18], labels[:18])
    assert classifier.classes_.tolist() == [2, 10, 100]
    assert classifier.predict(images[18:]).tolist() == labels[18:].tolist()
    chances = pickle.loads(pickle.dumps(classifier)).predict_proba(images[18:])
    assert chances.argmax(axis=1).tolist() == stack[1][18:].tolist()
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert classifier.predict([np.zeros((2, 2)), images[0]]).tolist() == [-1, 2]


def test_scikit_learn_searches_and_scores_it(stack):
    images = [Image.fromarray(image) for image in stack[0]]
    grid = {"overrides": [SMALL | {"vocabulary.size": words} for words in (1, 12)]}
    search = GridSearchCV(bovw.Classifier(), grid, cv=2).fit(images, stack[1])
    assert search.best_params_["overrides"]["vocabulary.size"] == 12 and search.best_score_ == 1
    two = cross_val_score(bovw.Classifier("fast", SMALL), stack[0], stack[1] == 0, cv=2, scoring="roc_auc")
    assert two.tolist() == [1, 1]
    with pytest.raises(NotFittedError):
        clone(search.best_estimator_).predict(images)


def test_no_inner_fold_divides_a_group():
    rng, groups = np.random.default_rng(0), np.arange(48) // 4
    images = [stripes(group, 12, 64, rng) for group in groups]  # Each group has a direction of its own.
    classifier = bovw.Classifier(overrides=SMALL | {"vocabulary.size": 64, "evaluation.duplicates": "exact"})
    leaky = max(classifier.fit(images, groups % 2).validation_scores_.values())
    assert max(classifier.fit(images, groups % 2, groups).validation_scores_.values()) < 0.6 < 0.85 < leaky


def test_an_unreadable_image_is_named_and_skipped(stack):
    with pytest.warns(UserWarning, match=r"Skipped 1 of 25 images: <image 24>"):
        classifier = bovw.Classifier(overrides=SMALL).fit([*stack[0], b"no picture"], [*stack[1], 7])
    assert classifier.classes_.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("arguments", "labels", "cause"),
    [
        ({"experiment": "fsat"}, [0, 1] * 12, "'fast'"),
        ({"overrides": {"dataset.path": "photos"}}, [0, 1] * 12, "no effect in a Classifier"),
        ({"overrides": {"evaluation": "kfold"}}, [0, 1] * 12, "no effect in a Classifier"),
        ({"overrides": {"compute": "dask"}}, [0, 1] * 12, "Give paths"),
        ({}, [0] * 24, "only one class"),
        ({}, [0, 1], "inconsistent"),
        ({}, np.linspace(0, 1, 24), "continuous"),
    ],
)
def test_a_mistake_is_named(stack, arguments, labels, cause):
    with pytest.raises(ValueError, match=cause):
        bovw.Classifier(**arguments).fit(stack[0], labels)
