"""A setting that the user gave takes effect, or is refused."""

import re

import numpy as np
import pytest

import bovw
from bovw.config.compose import Request, compose
from bovw.config.settings import Config
from bovw.errors import InputError
from bovw.experiment.trials import plan_trials
from bovw.results.folder import config_text
from synthetic import class_folders, stripes
from trained import small_run

WHOLE = "features=color_histogram"
BAYES = "classifiers=[naive_bayes]"
# A setting, what leaves it without effect, and what gives it one.
CASES = [
    ("classifiers.svm.gamma=0.5", "", "classifiers.svm.kernel=rbf"),
    ("classifiers.ridge.gamma=2.0", "classifiers.ridge.kernel=chi2", "classifiers.ridge.kernel=rbf"),
    ("encoding.beta=0.0", "encoding=soft vocabulary=gmm", "encoding=soft"),
    ("encoding.beta=3.0", "encoding=soft encoding.neighbours=1", "encoding=soft encoding.neighbours=2"),
    ("encoding.neighbours=3", "encoding=soft vocabulary=gmm", "encoding=soft"),
    ("encoding.neighbours=9", "encoding=soft vocabulary.size=8", "encoding=soft vocabulary.size=9"),
    ("encoding=vlad", WHOLE, "features=[color_histogram,filter_bank]"),
    ("encoding=soft", "experiment=hough_lines", ""),
    ("encoding.grids=[2x2]", WHOLE, ""),
    ("encoding.grids=[2x2]", "encoding.levels=1", "experiment=lazebnik"),
    ("encoding.levels=1", WHOLE, "experiment=fast"),
    ("encoding.position=1.0", WHOLE, ""),
    ("encoding.scale=0.5", "experiment=lazebnik", "features=sift"),
    ("encoding.scale=0.5", "features=filter_bank", ""),
    ("encoding.tfidf=true", BAYES, WHOLE),
    ("encoding.norm=l2", BAYES, WHOLE),
    ("vocabulary=gmm", WHOLE, ""),
    ("vocabulary.size=100", WHOLE, ""),
    ("vocabulary.size=100", "features=[hough_lines,dense_sift] vocabulary.minor_size=50", ""),
    ("vocabulary.samples=999", WHOLE, ""),
    ("vocabulary.minor_size=9", "features=dense_sift", "features=[dense_sift,color_stats]"),
    ("vocabulary.minor_size=9", "features=[dense_sift,hough_lines]", "features=[hough_lines,dense_sift]"),
    ("vocabulary.minor_size=99", "experiment=accurate", "encoding=fisher"),
    ("vocabulary.passes=5", "experiment=lazebnik", "vocabulary.algorithm=auto"),
    ("vocabulary.max_iterations=5", "", "vocabulary=gmm"),
    ("vocabulary.max_iterations=5", "experiment=fast", "experiment=lazebnik"),
    ("reduce.size=9", WHOLE, ""),
    ("reduce.size=129", "", "features=[dense_sift,color_sift]"),
    ("reduce.size=13", "features=filter_bank", "features=filter_bank features.filter_bank.sigmas=[1,2,3,4]"),
    ("dataset.min_size=600", "", "dataset.max_size=600"),
    ("dataset.archive=/copy.zip", "dataset.path=photos", "dataset=scene15"),
    ("dataset.name=scene15", "dataset.path=photos", ""),
]


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "my.yaml").write_text(text, encoding="utf-8")
        return tmp_path / "my.yaml"

    return write


def unchecked(line):
    return Request.read(None, line.split()).composed().config


@pytest.mark.parametrize(("setting", "against", "along"), CASES)
def test_a_setting_is_refused_just_where_it_has_no_effect(setting, against, along):
    with pytest.raises(InputError, match=re.escape(f"{setting} has no effect")):
        compose(None, f"{setting} {against}".split())
    assert compose(None, f"{setting} {along}".split()).plain() != compose(None, along.split()).plain()


@pytest.mark.parametrize("against", [BAYES, WHOLE, "features=dense_sift encoding.levels=0"])
def test_blending_that_is_asked_for_is_refused_where_there_is_nothing_to_blend(against):
    with pytest.raises(InputError, match=re.escape("encoding.blend=true has no effect")):
        compose(None, f"encoding.blend=true {against}".split())


@pytest.mark.parametrize(("setting", "against"), [case[:2] for case in CASES])
def test_a_file_is_held_to_the_same_but_a_complete_config_runs(setting, against, file, capsys):
    with pytest.raises(InputError, match="has no effect"):
        compose(file("\n".join(word.replace("=", ": ") for word in f"{setting} {against}".split())))
    stored = unchecked(f"{setting} {against}").plain()
    assert compose(file(config_text(stored))).plain() == stored
    assert "has no effect" in capsys.readouterr().err or "name" in setting


@pytest.mark.parametrize(
    ("base", "idle"),
    [
        ({}, {"classifiers": {"naive_bayes": {}, "svm": {"gamma": 9}}}),
        ({}, {"vocabulary": {"size": 8, "max_iterations": 1, "minor_size": 2}}),
        ({"classifiers": ["naive_bayes"]}, {"encoding": {"tfidf": True, "norm": "l2", "blend": True}}),
        ({"features": ["color_histogram"]}, {"encoding": {"kind": "soft", "levels": 3}, "reduce": "none"}),
        ({"encoding": {"levels": 0}}, {"encoding": {"levels": 0, "blend": True, "grids": "2x2"}}),
        ({"reduce": {"size": 128}}, {"reduce": {"size": 500}}),
        ({}, {"encoding": {"scale": 0.5}}),
    ],
)
def test_what_is_refused_does_leave_the_scores_as_they_are(base, idle, tmp_path):
    data = class_folders(tmp_path / "data")
    one, other = (
        bovw.load(small_run(tmp_path / name, data, **settings)).decision_function(sorted(data.glob("*/*")))
        for name, settings in (("one", base), ("other", base | idle))
    )
    np.testing.assert_allclose(one, other, atol=1e-4)


@pytest.mark.parametrize("given", ["encoding.grids: [1x1]", "encoding: {grids: [1x1]}"])
def test_grids_outrank_the_levels_of_an_earlier_layer(given, file):
    def layout(path, *words):
        return compose(path, words).recipe.encoding.layout.tolist()

    assert layout(None, "experiment=lazebnik", "encoding.grids=[1x1]") == [[1, 1]]
    assert layout(file(given), "experiment=lazebnik") == [[1, 1]]
    assert layout(file(given), "encoding.levels=1") == [[1, 1], [2, 2]]
    stored = file(config_text(compose(None, ["experiment=lazebnik"]).plain()))
    assert layout(stored) == [[1, 1], [2, 2], [4, 4]]
    assert layout(stored, "encoding.grids=[1x1,3x1,2x2,4x4]") == [[1, 1], [3, 1], [2, 2], [4, 4]]


@pytest.mark.parametrize("recipe", Request().options("experiment"))
def test_a_recipes_own_values_are_never_refused(recipe, file, capsys):
    stored = compose(None, [f"experiment={recipe}"]).plain()
    assert Config.of(stored) == compose(file(config_text(stored)))
    assert capsys.readouterr().err == ""
    compose(None, [f"experiment={recipe}", WHOLE, BAYES])


def test_a_setting_typed_over_a_complete_config_is_still_checked(file):
    with pytest.raises(InputError, match="gamma"):
        compose(file(config_text(compose().plain())), ["classifiers.svm.gamma=3"])


def test_a_file_may_spell_out_defaults_and_be_outranked(file, capsys):
    compose(file("vocabulary: {kind: kmeans, passes: 3, max_iterations: 300}\nclassifiers.svm.gamma: 1"))
    compose(None, [WHOLE, "reduce=none", "encoding.blend=false", "encoding.scale=0", "vocabulary.size=null"])
    assert capsys.readouterr().err == ""
    compose(file("classifiers.svm: {kernel: rbf, gamma: 2}"), ["classifiers.svm.kernel=chi2"])
    assert "classifiers.svm.gamma=2.0 has no effect" in capsys.readouterr().err


def failures(line):
    return [plan.error is not None for plan in plan_trials(Request.read(None, line.split(), sweeping=True))]


@pytest.mark.parametrize(
    "line",
    [
        "classifiers.svm.kernel=chi2,rbf classifiers.svm.gamma=0.5",
        "classifiers.svm.kernel=chi2,rbf classifiers.svm.gamma=0.5,2",
        "features=dense_sift,color_histogram vocabulary.size=100",
        "features=color_histogram,dense_sift encoding=histogram,vlad",
        "experiment=sift,color_histogram vocabulary.size=400",
        "encoding.levels=null,2 encoding.grids=[3x1]",
    ],
)
def test_a_sweep_may_give_what_only_some_trials_use(line):
    assert not any(failures(line))


def test_a_sweep_may_not_give_what_no_trial_uses():
    for line in ("classifiers.svm.kernel=chi2,linear classifiers.svm.gamma=3", "classifiers.svm.gamma=1,2"):
        with pytest.raises(InputError, match="has no effect"):
            failures(line)
    assert failures("reduce.size=64,200") == [False, True]


def test_libsvm_is_refused_where_the_images_are_too_many_for_it(lab, file):
    words = "classifiers.svm.solver=libsvm", "compute.gram_rows=8"
    with pytest.raises(InputError, match=r"Set compute\.gram_rows=24"):
        lab.run(*words)
    assert bovw.run(file(config_text(compose(None, [*lab.settings, *words]).plain()))).result["best"]


@pytest.mark.parametrize("key", ["vocabulary.sise", "classifiers.svm.c", "features.dense_sift.stepp"])
def test_removing_a_key_that_does_not_exist_is_refused(key):
    with pytest.raises(InputError, match=f"'{key}' does not exist"):
        compose(None, [f"~{key}"])
    compose(None, ["~vocabulary.size", "~classifiers.svm.C", "~encoding.levels"])


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"n_words": 8, "features": "color_histogram"}, "n_words=8"),
        ({"features": "color_histogram", "encoding": "vlad"}, "encoding=vlad"),
        ({"n_words": 8, "vocabulary": {"size": 9}}, "n_words and"),
        ({"encoding": {"kind": "soft", "beta": 2}, "vocabulary": "gmm"}, "encoding.beta=2"),
        ({"encoding": "vlad", "norm": None}, "norm=None"),
        ({"encoding": "fisher", "sparse_output": True}, "sparse_output"),
        ({"encoding": {"tfidf": True}, "norm": None}, "encoding.tfidf=True"),
        ({"encoding": {"norm": "l1"}, "norm": "l2"}, "norm=l2"),
        ({"min_size": 500}, "min_size=500"),
    ],
)
def test_the_transformer_refuses_the_same(arguments, named):
    with pytest.raises(InputError, match=f"^{named}"):
        bovw.BagOfWords(**arguments).fit(stripes(0, 3, 64, np.random.default_rng(0)))
