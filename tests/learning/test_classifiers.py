import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn import naive_bayes
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, LinearSVC

from bovw.errors import InputError
from bovw.learning.classifiers.calibration import fit_inverse_temperature, probabilities
from bovw.learning.classifiers.kernel_weights import choose_kernel_weights
from bovw.learning.classifiers.naive_bayes import NaiveBayes
from bovw.learning.classifiers.ridge import RidgeClassifier
from bovw.learning.classifiers.svm import Svm
from bovw.learning.classifiers.tuning import Precomputed, Training, balanced_accuracy, tune
from bovw.learning.kernels.gram import KERNELS, gram


def documents(sizes, seed=0, words=30, length=40):
    """Word counts from one distribution a class."""
    topics = np.random.default_rng(7).dirichlet(np.full(words, 8), len(sizes))
    labels = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(seed).multinomial(length, topics[labels]).astype(np.float32), labels


def training(classifier, rows, labels, gram_rows=6000, workers=1):
    signed = rows.min() < 0
    matrix = rows if signed else sparse.csr_array(rows)
    kernel = classifier.precomputed_kernel(signed) if len(labels) <= gram_rows else None
    return Training(
        blocks=lambda: iter([matrix]),
        labels=labels,
        class_count=labels.max() + 1,
        folds=np.arange(len(labels)) % 3,
        final=np.ones(len(labels), bool),
        signed=signed,
        stack=lambda blocks: (
            np.vstack(parts) if isinstance((parts := list(blocks))[0], np.ndarray) else sparse.vstack(parts)
        ),
        precomputed=kernel and Precomputed(matrix, gram(matrix, matrix, kernel)),
        landmarks=gram_rows,
        seed=0,
        workers=workers,
    )


def tuned(classifier, rows, labels, **settings):
    return tune(classifier, training(classifier, rows, labels, **settings))


def scores(classifier, rows, labels, new, **settings):
    scorer = tuned(classifier, rows, labels, **settings).scorer
    return scorer(new if new.min() < 0 else sparse.csr_array(new))


@pytest.mark.parametrize("variant", ["multinomial", "bernoulli", "gaussian"])
def test_naive_bayes_equals_scikit_learn_on_all_rows(variant):
    (x, y), (new, _) = documents([20] * 3), documents([5] * 3, seed=1)
    within = np.mean([x[y == label].var(axis=0) for label in range(3)])
    oracle = {
        "multinomial": naive_bayes.MultinomialNB(alpha=0.5),
        "bernoulli": naive_bayes.BernoulliNB(alpha=0.5),
        "gaussian": naive_bayes.GaussianNB(var_smoothing=0.5 * within / x.var(axis=0).max()),
    }[variant]
    ours = softmax(scores(NaiveBayes(variant, (0.5,)), x, y, new), axis=1)
    np.testing.assert_allclose(ours, oracle.fit(x, y).predict_proba(new), atol=1e-4)


@pytest.mark.parametrize("length", [1, 31, 32, 33, 70])
def test_naive_bayes_on_signs_equals_scikit_learn_at_any_length(length):
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    x, new = (rng.normal(size=(60, length)).astype(np.float32) + 0.3 * y[:, None] for _ in range(2))
    ours = softmax(
        scores(NaiveBayes(smoothing=(0.5,)), x.astype(np.float32), y, new.astype(np.float32)), axis=1
    )
    np.testing.assert_allclose(
        ours, naive_bayes.BernoulliNB(alpha=0.5).fit(x, y).predict_proba(new), atol=1e-4
    )


@pytest.mark.parametrize("kind", KERNELS)
def test_the_svm_equals_one_against_rest_on_the_kernel(kind):
    (x, y), (new, _) = documents([20] * 3), documents([5] * 3, seed=1)
    x, new = x / 40, new / 40
    gamma = 1 / ((x[:, None] - x) ** 2).sum(-1).mean()
    oracle = OneVsRestClassifier(SVC(kernel="precomputed", C=5)).fit(gram(x, x, kind, gamma), y)
    expected = oracle.decision_function(gram(new, x, kind, gamma))
    np.testing.assert_allclose(scores(Svm(kind, C=(5,)), x, y, new), expected, atol=5e-3)


@pytest.mark.parametrize("kind", KERNELS)
def test_descent_on_the_kernel_matrix_comes_close_to_libsvm(kind):
    (x, y), (new, _) = documents([30] * 10, length=100), documents([20] * 10, seed=1, length=100)
    exact, quick = (
        scores(Svm(kind, C=(8,), solver=name), x / 100, y, new / 100) for name in ("libsvm", "descent")
    )
    assert np.abs(exact - quick).mean() < 0.1  # The margins are met to within this.
    assert np.mean(exact.argmax(axis=1) == quick.argmax(axis=1)) > 0.9


@pytest.mark.parametrize(("words", "solver"), [(30, "libsvm"), (5000, "descent")])
def test_descent_is_the_default_only_on_long_vectors_where_it_gives_libsvms_answers(words, solver):
    (x, y), (new, _) = (documents([20] * 10, seed, words, length=2000) for seed in (0, 1))
    found = {name: scores(Svm(solver=name), x / 2000, y, new / 2000) for name in (None, "libsvm", "descent")}
    np.testing.assert_array_equal(found[None], found[solver])
    assert np.mean(found[None].argmax(axis=1) == found["libsvm"].argmax(axis=1)) > 0.97


@pytest.mark.parametrize(("sizes", "whiten"), [([6] * 10, True), ([10] * 6, False)])
def test_the_svm_whitens_where_classes_outnumber_their_images(sizes, whiten):
    x, y = documents(sizes)
    found = {own: scores(Svm(whiten=own), x / 40, y, x / 40).tolist() for own in (None, True, False)}
    assert found[None] == found[whiten] != found[not whiten]


def test_the_shortcut_along_c_equals_solving_each_value():
    x, y = documents([15] * 3, length=400)
    values, train, test = (0.1, 100, 1e4, 1e6), np.arange(0, 45, 2), np.arange(1, 45, 2)
    together = (
        Svm(C=values, solver="libsvm").problem(training(Svm(), x / 400, y)).held_out_scores(train, test)
    )
    alone = [
        Svm(C=(value,), solver="libsvm").problem(training(Svm(), x / 400, y)).held_out_scores(train, test)[0]
        for value in values
    ]
    np.testing.assert_allclose(together, alone, atol=5e-3)


def test_ridge_equals_scikit_learns_regression_on_signs():
    (x, y), (new, _) = documents([20] * 3), documents([5] * 3, seed=1)
    expected = Ridge(alpha=30).fit(x, 2 * np.eye(3)[y] - 1).predict(new)
    np.testing.assert_allclose(
        scores(RidgeClassifier("linear", penalty=(30,)), x, y, new), expected, atol=1e-4
    )


@pytest.mark.parametrize("shift", [0, 1.5])
def test_the_linear_solver_reaches_liblinears_optimum(shift):
    x, y = documents([30] * 10)
    x = x - np.float32(shift)
    constant = np.sqrt((x**2).sum(axis=1).mean())
    oracle = LinearSVC(C=0.02, loss="hinge", intercept_scaling=constant, tol=1e-6, max_iter=10**6).fit(x, y)
    scorer = tuned(Svm("linear", C=(0.02,)), x, y, gram_rows=10, workers=2).scorer

    def objective(weights, bias):
        losses = np.maximum(1 - (2 * np.eye(10)[y] - 1) * (x @ weights + bias), 0).sum(axis=0)
        return ((weights**2).sum(axis=0) + (bias / constant) ** 2) / 2 + 0.02 * losses

    np.testing.assert_allclose(
        objective(scorer.weights, scorer.bias), objective(oracle.coef_.T, oracle.intercept_), rtol=0.03
    )


@pytest.mark.parametrize("machine", [Svm, RidgeClassifier])
@pytest.mark.parametrize("kind", KERNELS)
def test_leaving_the_kernel_matrix_keeps_the_accuracy(machine, kind):
    (x, y), (new, truth) = documents([60] * 4, length=100), documents([100] * 4, seed=1, length=100)
    exact, linear = (
        np.mean(scores(machine(kind), x / 100, y, new / 100, gram_rows=limit).argmax(axis=1) == truth)
        for limit in (6000, 200)
    )
    assert exact > 0.9 and linear > exact - 0.03


def bands(count, seed):
    """One class has middling values and the other extreme ones, which no weight on √x tells apart."""
    rng = np.random.default_rng(seed)
    labels, rows = np.arange(count) % 2, rng.uniform(0.01, 1, (count, 8))
    rows[:, :4] = rng.normal(np.where(labels[:, None], 0.45, rng.choice([0.15, 0.85], (count, 4))), 0.1)
    return rows.clip(0.01).astype(np.float32) / 4, labels


@pytest.mark.parametrize("machine", [Svm, RidgeClassifier])
def test_one_row_past_the_limit_changes_neither_the_default_kernel_nor_its_answers(machine):
    (x, y), (new, truth) = bands(300, 0), bands(1000, 1)
    below, above = (tuned(machine(), x, y, gram_rows=limit) for limit in (300, 299))
    assert below.facts["kernel"] == above.facts["kernel"] == "intersection"
    assert [value for value, _ in below.facts["search"]] == [value for value, _ in above.facts["search"]]
    for found in (below, above):
        assert np.mean(found.scorer(sparse.csr_array(new)).argmax(axis=1) == truth) > 0.97


def test_a_table_that_replaces_many_support_vectors_keeps_their_scores():
    (x, y), (new, _) = bands(300, 0), bands(100, 1)
    scorer = tuned(Svm(C=(2,)), x, y).scorer
    oracle = SVC(kernel="precomputed", C=2).fit(np.minimum(x[:, None], x).sum(axis=2), y)
    expected = oracle.decision_function(np.minimum(new[:, None], x).sum(axis=2))
    assert scorer.support is None
    assert np.abs(scorer(sparse.csr_array(new))[:, 1] - expected).mean() < 0.05


def test_rbf_past_the_limit_keeps_its_scores_though_rows_repeat():
    (x, y), (new, _) = documents([40] * 3), documents([20] * 3, seed=1)
    x, y = np.vstack([x, x[::4]]) / 40, np.append(y, y[::4])
    exact, mapped = (scores(Svm("rbf", C=(2,)), x, y, new / 40, gram_rows=limit) for limit in (150, 149))
    assert np.abs(exact - mapped).mean() < 0.05


@pytest.mark.parametrize("gram_rows", [6000, 10])
def test_workers_change_no_score(gram_rows):
    x, y = documents([10] * 11)
    one, many = (scores(Svm(), x / 40, y, x / 40, gram_rows=gram_rows, workers=n) for n in (1, 3))
    assert np.array_equal(one, many)


@pytest.mark.parametrize("classifier", [NaiveBayes(), Svm(), Svm("rbf"), RidgeClassifier()], ids=repr)
def test_a_large_class_does_not_drown_a_small_one(classifier):
    (x, y), (new, truth) = (
        documents([400, 12], words=300, length=150),
        documents([200, 200], 1, words=300, length=150),
    )
    scale = 1 if classifier.raw else 150
    predictions = scores(classifier, x / scale, y, new / scale).argmax(axis=1)
    assert np.mean(predictions[truth == 1] == 1) > 0.6 and balanced_accuracy(truth, predictions) > 0.75


def test_contradictory_labels_and_a_huge_c_end_and_say_so():
    x, _ = documents([60])
    found = tuned(
        Svm("hellinger", C=(1e10,)), np.vstack([x, x[:20]]) / 40, np.repeat([0, 1, 1], [30, 30, 20])
    )
    assert found.facts["converged"] is False and np.isfinite(found.scorer.weights).all()


def test_calibration_recovers_the_true_temperature_and_stays_modest_on_few_images():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(20_000, 4))
    assert fit_inverse_temperature(
        logits, (2.5 * logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    ) == pytest.approx(2.5, rel=0.03)
    sure = np.eye(3)[[0, 1, 2, 0]]
    assert probabilities(sure, fit_inverse_temperature(sure, sure.argmax(axis=1))).max() == pytest.approx(
        5 / 6, abs=1e-3
    )


def test_blending_favours_the_kernel_that_knows_the_labels():
    x, y = documents([30] * 3, length=100)
    useful, noise = x / 100, np.random.default_rng(0).permutation(x) / 100
    kernels = np.array([gram(rows, rows, "hellinger") for rows in (noise, useful)])
    shares = choose_kernel_weights(
        kernels, np.array([0.5, 0.5]), np.eye(2), y, np.arange(90) % 3, workers=2
    ).weights
    assert shares[1] > 0.75 and shares.sum() == pytest.approx(1)


def test_blending_moves_a_group_of_kernels_together():
    x, y = documents([30] * 3, length=100)
    useful, noise = (gram(rows / 100, rows / 100, "hellinger") for rows in (x, x[::-1][np.argsort(x[:, 0])]))
    groups = np.array([[1, 1, 0], [0, 0, 1]], bool)
    shares = choose_kernel_weights(
        np.array([useful, noise, noise]), np.array([0.1, 0.2, 0.7]), groups, y, np.arange(90) % 3, 1
    ).weights
    assert shares[0] > 0.15 and shares[1] == pytest.approx(2 * shares[0])


@pytest.mark.parametrize(
    "classifier", [NaiveBayes("multinomial"), Svm("chi2"), RidgeClassifier("hellinger")], ids=repr
)
def test_methods_for_counts_refuse_signed_vectors(classifier):
    with pytest.raises(InputError, match="negative values"):
        classifier.check(signed=True)
