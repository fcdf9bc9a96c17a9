"""What Hydra's users know works as Hydra documents it."""

import os
import subprocess
import sys
import time
from pathlib import Path

import hydra
import numpy as np
import pytest
import yaml
from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf

from bovw.cli.main import main
from bovw.config.compose import Request, compose
from bovw.config.schema import store_schemas
from bovw.config.settings import Config
from bovw.errors import InputError
from bovw.experiment.trials import plan_trials
from bovw.locations import shipped


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(**files):
    """Two underscores in a name stand for a slash."""
    for name, text in files.items():
        path = Path(f"{name.replace('__', '/')}.yaml")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def plain(line="", file=None):
    return compose(file, line.split()).plain()


def printed(capsys, *words):
    assert main(["run", *words, "--cfg", "job"]) == 0
    return yaml.safe_load(capsys.readouterr().out)


@pytest.mark.parametrize(
    "line",
    [
        "vocabulary.size=400",
        "encoding=fisher features=[dense_sift,color_stats] preprocess=blur reduce=none",
        "+features=color_stats features.color_stats.step=3 ~classifiers.naive_bayes",
        *(f"experiment={name}" for name in Request().options("experiment")),
    ],
)
def test_hydra_alone_composes_conf_to_the_same_config(line, monkeypatch):
    store = ConfigStore.instance()
    monkeypatch.setattr(store, "repo", dict(store.repo))
    store_schemas(store)
    with hydra.initialize_config_dir(str(shipped("conf")), version_base="1.3"):
        theirs = Config.of(OmegaConf.to_container(hydra.compose("bovw", line.split()))).plain()
    assert (theirs, list(theirs["features"])) == (plain(line), list(plain(line)["features"]))


def test_the_global_store_is_neither_changed_nor_read(monkeypatch):
    store = ConfigStore.instance()
    monkeypatch.setattr(store, "repo", dict(store.repo))
    store.store("fisher", {"of": "another app"}, "encoding")
    assert plain("encoding=fisher")["encoding"]["kind"] == "fisher"
    assert store.list("encoding") == ["fisher.yaml"]


@pytest.mark.parametrize(
    ("line", "file", "same"),
    [
        ("+features=color_stats", None, "features=[dense_sift,color,color_stats]"),
        ("+features=color_stats +features=sift", None, "features=[dense_sift,color,color_stats,sift]"),
        ("features=sift +features=color_stats:step=3", None, "features=[sift,color_stats:step=3]"),
        ("+features=sift", "features: {filter_bank: {step: 3}}", "features=[filter_bank:step=3,sift]"),
        ("+classifiers=ridge", "classifiers: [svm]", "classifiers=[svm,ridge]"),
        ("+preprocess=blur", "preprocess: [equalize]", "preprocess=[equalize,blur]"),
        ("~preprocess=equalize", "preprocess: [equalize, blur]", "preprocess=blur"),
        ("experiment=preprocessed ~preprocess=equalize", None, "preprocess=blur:sigma=0.6"),
        ("experiment=preprocessed ~preprocess", None, ""),
        ("~classifiers=svm", None, "classifiers=naive_bayes"),
        ("~experiment", "experiment: fast", ""),
        ("~vocabulary.size=9", "vocabulary.size: ${oc.decode:${oc.env:NO_SUCH_NAME,9}}", ""),
        ("++vocabulary.size=9 ++seed=2", "vocabulary.size: 5", "vocabulary.size=9 seed=2"),
        ("+vocabulary.size=9", None, "vocabulary.size=9"),
        ("+experiment=fast", None, "experiment=fast"),
        ("+words=9 vocabulary.size=${words}", None, "vocabulary.size=9"),
        (
            "+features@features.fine=dense_sift features.fine.step=2",
            None,
            "features.fine.kind=dense_sift features.fine.step=2",
        ),
        ("vocabulary=gmm", "vocabulary: {size: 9, passes: 5}", "vocabulary=gmm vocabulary.size=9"),
        ("classifiers=[svm,ridge]", "classifiers.svm.C: 3", "classifiers=[svm:C=3,ridge]"),
        ("classifiers=ridge", "classifiers.svm.C: 3", "classifiers=ridge"),
    ],
)
def test_prefixes_and_choices_mean_what_they_do_in_hydra(line, file, same):
    write(my=file or "")
    ours, expected = plain(line, "my.yaml"), plain(same)
    assert (ours, list(ours["features"])) == (expected, list(expected["features"]))


@pytest.mark.parametrize(
    ("line", "file", "cause"),
    [
        ("+seed=3", "", "already at 'seed'"),
        ("~features=sift", "", "'features.sift' does not exist"),
        ("+features=dense_sift", "", "already at 'features.dense_sift"),
        ("+note=unused", "", "no key note"),
        ("", "dataset: {path: '???'}", "dataset.path: Missing mandatory value"),
        ("", "defaults: [{dataset: '???'}]", "You must specify 'dataset'"),
        ("", "defaults: [missing]", "no config missing"),
        ("", "defaults: [my]", "recursion|more than once"),
        ("", "defaults: [{a: b, c: d}]", "Too many keys"),
        ("dataset=open", "", "dataset.path: Missing mandatory value"),
        ("output=out/${sead}", "", "'sead' not found"),
    ],
)
def test_what_hydra_refuses_gets_one_line(line, file, cause):
    write(my=file, dataset__open="path: ???")
    with pytest.raises(InputError, match=cause) as caught:
        plain(line, "my.yaml")
    assert "\n" not in str(caught.value)


def test_a_defaults_list_includes_the_users_files_and_groups(tmp_path):
    write(
        conf__base="vocabulary.size: 9\nseed: 1\nencoding: {kind: soft, beta: 3}\n"
        "features: [sift, color_stats]",
        conf__paths__lab="root: /lab",
        conf__paths__home="root: /home",
        conf__dataset__birds="path: ${paths.root}/birds\nmax_size: 200",
        conf__encoding__rooted="defaults: [vlad]\npower: 0.25",
        conf__my="defaults: [base, {paths: lab}, {dataset: birds}, _self_]\n"
        "seed: 2\nfeatures: {sift: {upright: true}}",
    )
    shared = "vocabulary.size=9 seed=2 dataset.max_size=200 features=[sift:upright=true,color_stats]"
    assert plain("", "conf/my.yaml") == plain(
        f"{shared} dataset.path=/lab/birds encoding=soft encoding.beta=3"
    )
    assert plain("paths=home encoding=rooted", "conf/my.yaml") == plain(
        f"{shared} dataset.path=/home/birds encoding=vlad encoding.power=0.25"
    )


def test_self_says_which_file_wins():
    write(base="seed: 1", first="defaults: [_self_, base]\nseed: 2", last="defaults: [base]\nseed: 2")
    assert [compose(name).seed for name in ("first.yaml", "last.yaml")] == [1, 2]


@pytest.mark.parametrize(
    "entries", ["{encoding: soft}, _self_", "_self_, {encoding: soft}, {experiment: null}"]
)
def test_an_experiment_of_the_users_outranks_their_primary_config(entries, capsys):
    write(
        conf__config=f"defaults: [{entries}]\nseed: 1",
        conf__experiment__mine="# @package _global_\ndefaults: [{override /encoding: vlad}]\nseed: 2",
    )
    word = "experiment=mine" if "experiment" in entries else "+experiment=mine"
    config = printed(capsys, "--config-dir", "conf", "--config-name", "config", word)
    assert (config["encoding"]["kind"], config["seed"]) == ("vlad", 2)
    assert printed(capsys, "-cp", "conf", "-cn", "config.yaml")["encoding"]["kind"] == "soft"


def test_config_dir_and_searchpath_add_options(capsys, tmp_path):
    write(more__encoding__flat="kind: histogram\nlevels: 0")
    for words in (["--config-dir", "more"], [f"hydra.searchpath=[file://{tmp_path}/more]"]):
        assert printed(capsys, *words, "encoding=flat")["encoding"]["levels"] == 0
    request = Request.read(None, ["encoding=glob(f*)"], True, [tmp_path / "more"])
    assert request.axes == {"encoding": ["fisher", "flat"]}


@pytest.mark.parametrize("name", ["bovw.yaml", "my.yml", "März 2.conf"])
def test_a_file_may_have_any_name_and_any_folder_beside_it(name):
    for folder in ("output", "seed", "dataset", "cache"):
        Path(folder).mkdir()
    Path(name).write_text("vocabulary.size: 9")
    config = compose(name, ["output=run", "seed=1", "dataset=scene15"])
    assert (config.recipe.vocabulary.size, config.seed, config.output.name) == (9, 1, "run")


def test_paths_take_references_unless_they_exist_as_typed(tmp_path):
    def output(*words, file=None):
        return compose(file, words).output.relative_to(tmp_path).as_posix()

    assert output("hydra.run.dir=out/${now:%Y}") == f"out/{time.strftime('%Y')}"
    assert output("output=${hydra:runtime.cwd}/${encoding.kind}_${vocabulary.size}") == "histogram_768"
    assert output("experiment=fast", "output=${hydra:runtime.choices.experiment}") == "fast"
    assert output("output=\\${seed}") == "${seed}"
    write(conf__my="hydra: {run: {dir: 'one/${seed}'}, sweep: {dir: many}}")
    assert output(file="conf/my.yaml") == "one/0"
    assert plan_trials(Request.read("conf/my.yaml", ["seed=0,1"], True))[0].config.output == tmp_path / "many"
    for name in ("${seed}", "???"):
        Path(name).mkdir()
        assert compose(None, [f"dataset.path={name}"]).dataset.path == str(tmp_path / name)


def test_overrides_may_be_a_dict():
    expected = plain(
        "dataset.path=a encoding=vlad encoding.grids=[1x1] vocabulary.size=9 classifiers=svm:C=2"
    )
    for overrides in (
        {
            "dataset.path": Path("a"),
            "encoding": "vlad",
            "encoding.grids": ("1x1",),
            "vocabulary.size": np.int64(9),
        },
        {"dataset": {"path": "a"}, "encoding": {"kind": "vlad", "grids": ["1x1"]}, "vocabulary": {"size": 9}},
        OmegaConf.create(
            {"dataset.path": "a", "encoding": {"kind": "vlad", "grids": "1x1"}, "vocabulary.size": 9}
        ),
    ):
        assert compose(None, {"classifiers": ["svm:C=2"], **overrides}).plain() == expected
        assert compose(None, overrides).recipe == Config.of(expected).recipe


def test_info_and_hydras_own_config_are_shown(capsys):
    write(base="encoding: vlad", my="defaults: [base]\nclassifiers: [ridge]")
    shown = subprocess.run(
        [sys.executable, "-m", "bovw", "run", "my.yaml", "--info"], capture_output=True, text=True
    )
    for part in ("encoding/vlad", "classifiers/ridge", "Config search path", "kind: vlad"):
        assert part in shown.stdout
    assert main(["sweep", "hydra/launcher=joblib", "seed=0,1", "--cfg", "hydra", "-p", "hydra.launcher"]) == 0
    assert "JoblibLauncher" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("bovw sw", "sweep"),
        ("bovw run enc", "encoding. encoding="),
        ("bovw run encoding=f", "encoding=fisher"),
        ("bovw run encoding=fisher encoding.pow", "encoding.power="),
        ("bovw sweep my.yaml seed=0,1 classifiers.ridge.pen", "classifiers.ridge.penalty="),
        ("bovw run --config-dir more encoding=fl", "encoding=flat"),
        ("bovw run +features=color_st", "+features=color_stats"),
        ("bovw run missing.yaml enc", ""),
    ],
)
def test_tab_completion(line, offered, monkeypatch, capsys):
    write(my="classifiers: [ridge]", more__encoding__flat="levels: 0")
    monkeypatch.setenv("COMP_LINE", line)
    assert main(["-sc", "query=bash"]) == 0
    assert capsys.readouterr().out.strip() == offered


@pytest.mark.skipif(sys.platform != "linux", reason="It needs a recent bash.")
def test_bash_installs_the_completion():
    script = """eval "$(bovw -sc install=bash)"
COMP_LINE="bovw run experiment=fi" COMP_CWORD=2 hydra_bash_completion
echo "${COMPREPLY[@]}"; complete -p bovw"""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", script], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[0] == "experiment=filter_bank experiment=fisher"
    assert "hydra_bash_completion bovw" in done.stdout


def test_launcher_settings_reach_the_launcher(lab):
    write(conf__hydra__launcher__mine="defaults: [joblib]\nn_jobs: ${compute.workers}\nverbose: 1")
    words = "-cd", "conf", "hydra/launcher=mine", "+hydra.job.env_set.MARK=a", "output=out"
    assert lab.command("sweep", "seed=0,1", "classifiers=ridge", *words) == 0
    used = yaml.safe_load(Path("out/multirun.yaml").read_text())["hydra"]
    assert (used["launcher"]["verbose"], used["job"]["env_set"]) == (1, {"MARK": "a"})
    slurm = ["hydra/launcher=submitit_slurm", "+hydra.launcher.additional_parameters.x=1"]
    assert Request.read(None, slurm, True).loaded[0].hydra.launcher.additional_parameters == {"x": 1}


def test_a_file_in_multirun_mode_is_a_sweep_and_another_sweeper_is_refused(lab, capsys):
    write(
        my="hydra: {mode: MULTIRUN, sweeper: {params: {seed: '0,1'}}}", hydra__sweeper__other="_target_: a.B"
    )
    assert lab.command("run", "my.yaml", "--dry-run") == 0
    assert "trial_2" in capsys.readouterr().out
    assert lab.command("run", "my.yaml", "hydra/sweeper=other") == 2
    assert "hydra/sweeper" in capsys.readouterr().err
