import codecs
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bovw.config.compose import Request, compose
from bovw.config.schema import stage_schemas
from bovw.config.settings import Config
from bovw.errors import InputError
from bovw.experiment.trials import plan_trials
from bovw.results.folder import config_text


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def written(text, name="my.yaml"):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def plain(line="", file=None):
    return compose(file and written(file), line.split()).plain()


def test_no_settings_give_the_defaults_of_the_dataclasses():
    assert plain() == Config.of({"features": ["dense_sift", "color"]}).plain()


def test_a_key_left_empty_keeps_its_default():
    assert plain(file="report:\nseed:\nevaluation:\nfeatures:") == plain()


def test_the_file_outranks_the_recipe_and_the_line_outranks_both():
    written("# @package _global_\nseed: 1\nvocabulary: {size: 11, passes: 1}", "experiment/mine.yaml")
    file = "experiment: mine\nvocabulary:\n  size: 22\nseed: 2"
    config = plain("seed=3", file)
    assert (config["vocabulary"]["passes"], config["vocabulary"]["size"], config["seed"]) == (1, 22, 3)
    assert plain("experiment=none", file)["vocabulary"]["passes"] == plain()["vocabulary"]["passes"]


@pytest.mark.parametrize(
    ("line", "file", "names"),
    [
        ("classifiers.svm.C=1", None, ["naive_bayes", "svm"]),
        ("", "classifiers:\n  svm:\n    C: 1", ["naive_bayes", "svm"]),
        ("", "classifiers.svm.C: 1", ["naive_bayes", "svm"]),
        ("classifiers.svm.C=1", "classifiers: [svm]", ["svm"]),
        ("classifiers.svm.C=1 classifiers=[ridge,svm]", None, ["ridge", "svm"]),
        ("classifiers=svm:C=1", None, ["svm"]),
        ("+classifiers.svm.C=1 ~classifiers.naive_bayes", None, ["svm"]),
        ("", "classifiers:\n  - svm: {C: 1}\n  - ridge", ["svm", "ridge"]),
        ("", "classifiers:\n  svm: {kind: svm, C: 1}", ["svm"]),
        ("classifiers.rbf.kernel=rbf classifiers.rbf.kind=svm", "classifiers: ['svm:C=1']", ["svm", "rbf"]),
    ],
)
def test_a_list_chooses_members_and_a_key_keeps_them(line, file, names):
    classifiers = plain(line, file)["classifiers"]
    assert list(classifiers) == names
    assert classifiers["svm"]["C"] == [1]


def test_a_file_that_names_other_features_chooses_them():
    assert list(plain(file="features:\n  filter_bank:\n    step: 3")["features"]) == ["filter_bank"]


def test_choosing_a_group_leaves_no_stale_keys():
    file = "encoding: {kind: histogram, tfidf: yes}\ndataset: {path: mine, max_size: 200}"
    config = plain("encoding.power=0.3 encoding=fisher dataset=scene15", file)
    assert config["encoding"] == plain("encoding=fisher")["encoding"] | {"power": 0.3}
    assert config["vocabulary"]["kind"] == "gmm"
    assert config["dataset"] == plain()["dataset"] | {"name": "scene15", "max_size": 200}


def test_a_hydra_defaults_list_chooses_groups():
    file = "defaults:\n  - bovw\n  - override /encoding: vlad\n  - _self_\nencoding:\n  power: 0.3"
    assert plain(file=file) == plain("encoding=vlad encoding.power=0.3")


@pytest.mark.parametrize(
    "line",
    [
        "preprocess=[equalize,canny:sigma=2,low=0.05]",
        "preprocess=[equalize,'canny:sigma=2,low=0.05']",
        "preprocess=[equalize,{canny:{sigma:2,low:0.05}}]",
        "preprocess.canny.sigma=2 preprocess.1.low=0.05 preprocess=[equalize,canny]",
    ],
)
def test_ways_to_give_a_stage_settings(line):
    stages = [{"kind": "equalize"}, {"kind": "canny", "sigma": 2, "low": 0.05}]
    assert plain(line) == Config.of({"preprocess": stages, "features": ["dense_sift", "color"]}).plain()


@pytest.mark.parametrize(
    ("line", "offer"),
    [
        ("vocabulary.sise=3", "'vocabulary.size'"),
        ("vocab.size=3", "'vocabulary.size'"),
        ("workers=2", "'compute.workers'"),
        ("+sead=3", "'seed'"),
        ("encoding=fischer", "'fisher'"),
        ("classifiers.svn.C=1", "'svm'"),
        ("classifiers.C=1", "'classifiers.svm.C'"),
        ("classifiers.svm.kernel=chi", "'chi2'"),
        ("features=dense", "'dense_sift'"),
        ("features.sift.upright=true", "features=sift"),
        ("dataset=photos", "dataset.path=photos"),
        ("vocabulary.size=many", "whole number"),
        ("classifiers=[]", "at least one"),
        ("classifiers=svm,ridge", "classifiers=[svm,ridge]"),
        ("preprocess.blur.sigma=2", "preprocess=[blur]"),
        ("encoding=fisher classifiers.naive_bayes.variant=multinomial", "negative values"),
        ("seed=${nothing}", "nothing"),
        ("seed=[1", "Cannot read"),
        ("hydra/launcher=joblib", "bovw sweep"),
    ],
)
def test_a_mistake_is_refused_with_its_remedy(line, offer):
    with pytest.raises(InputError, match=re.escape(offer)):
        plain(line)


@pytest.mark.parametrize(
    "name",
    ["Fotos (März), v=2", "2024_01", "1e3", "auto", "it's [a] #1 & ~b", "猫", "a$b{c}\\"],
)
def test_a_path_is_taken_as_typed_and_replays(name):
    config = compose(None, [f"dataset.path={name}", "classifiers=[ridge]", "features=[sift,color_stats]"])
    assert config.dataset.path == os.path.join(os.getcwd(), name)  # noqa: PTH109, PTH118
    assert compose(written(config_text(config.plain()), "run/config.yaml")).plain() == config.plain()


@pytest.mark.parametrize(
    ("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")]
)
def test_a_file_from_a_windows_editor(mark, encoding):
    Path("März/2024_01").mkdir(parents=True)
    text = "dataset:\r\n  path: März\\2024_01\r\nreport: False\r\nclassifiers:\r\n  svm:\r\n    C: 1e3\r\n"
    expected = plain("dataset.path=März/2024_01 report=false classifiers.svm.C=1000")
    assert plain(file=mark + text.encode(encoding)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed: 1\nseed: 2", "line 2"),
        ("vocabulary:\n\tsize: 3", "indent with spaces"),
        ("seed=3", "key: value"),
        ("dataset: {path: März}".encode("cp1252"), "UTF-8"),
        ("seed: !!python/object/apply:os.getcwd []", "line 1"),
        ("seed: !!map [1]", "line 1"),
        ("features: {mine: {kind: [a.b]}}", "cannot be"),
        ('output: "a\\0"', "single quotes"),
        ("seed: &a [*a]", "recursive"),
    ],
)
def test_a_bad_file_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        plain(file=text)


def test_a_relative_path_lies_beside_its_file_unless_only_the_working_folder_has_it(tmp_path):
    file = written("dataset: {path: photos}", "configs/my.yaml")
    Path("configs/photos").mkdir()
    assert compose(file).dataset.path == str(tmp_path / "configs/photos")
    assert compose(file, ["dataset.path=photos"]).dataset.path == str(tmp_path / "photos")
    Path("photos").mkdir()
    with pytest.raises(InputError, match="whole path"):
        compose(file)
    Path("configs/photos").rmdir()
    assert compose(file).dataset.path == str(tmp_path / "photos")


def test_references_reach_overrides_defaults_and_the_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("PHOTOS", str(tmp_path / "far"))
    file = written("dataset:\n  path: ${oc.env:PHOTOS}/a\noutput: runs/${seed}_${evaluation.folds}")
    config = compose(file, ["seed=7"])
    assert config.dataset.path == str(tmp_path / "far/a")
    assert config.output == tmp_path / f"runs/7_{config.evaluation.folds}"


def test_a_plug_in_is_found_beside_the_file_and_takes_settings():
    written("def rows(image, step=1, radii=()):\n    return image[::step]", "configs/beside_the_file.py")
    file = written("features:\n  - beside_the_file.rows: {radii: [1, 2.5]}", "configs/my.yaml")
    config = compose(file, ["features.beside_the_file.rows.step=2"])
    assert config.recipe.features["beside_the_file.rows"].settings == {"radii": [1, 2.5], "step": 2}
    assert compose(written(config_text(config.plain()))).plain() == config.plain()


_PREFIXES = sorted(
    {"experiment", "seed", "output", "sweep", "hydra", *(prefix for prefix, _, _ in stage_schemas())}
)
_NAMES = sorted(
    {name for _, _, schema in stage_schemas() for name in schema.__dataclass_fields__} | {"kind", "0"}
)
_WORDS = [*(kind for _, kind, _ in stage_schemas() if kind), *_NAMES, "features", "classifiers", "preprocess"]
_PIECES = [
    *"[]{}(),:='\"\\ ~-.012\0é",
    "${",
    "null",
    "1e999",
    "nan",
    "true",
    "range(",
    "glob(*)",
    "choice(",
    "???",
]
keys = st.sampled_from([*_PREFIXES, "features", "classifiers", "preprocess", "defaults"]).flatmap(
    lambda prefix: st.just(prefix) | st.sampled_from(_NAMES).map(f"{prefix}.".__add__)
)
texts = st.lists(st.sampled_from(_PIECES) | st.sampled_from(_WORDS), max_size=6).map("".join)
values = st.recursive(
    st.none() | st.sampled_from(_WORDS) | texts,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(keys | st.sampled_from(_WORDS), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(
    st.dictionaries(keys, values, max_size=3),
    st.lists(st.builds("{}={}".format, keys, texts) | keys.map("~".__add__), max_size=3),
)
def test_any_settings_give_a_config_that_replays_or_a_clear_refusal(tmp_path_factory, settings, line):

    file = written(yaml.safe_dump(settings), tmp_path_factory.getbasetemp() / "any.yaml")
    with suppress(InputError):
        plan_trials(Request.read(file, line, sweeping=True))
    try:
        config = compose(file, line).plain()
    except InputError:
        return
    assert compose(written(config_text(config), file)).plain() == config
