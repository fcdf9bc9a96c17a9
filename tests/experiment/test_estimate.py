"""Dry runs. Their times are set beside real ones in benchmarks/estimates.py."""

from pathlib import Path

import pytest

from bovw.config.compose import compose
from bovw.execution.workspace import Workspace
from bovw.experiment.auditing import list_dataset
from bovw.experiment.estimate import Survey, total
from synthetic import class_folders


def surveyed(lab, function, *words):
    config = compose(None, [*lab.settings, *words])
    with Workspace.open(config.cache, config.compute) as space:
        return function(Survey(config, list_dataset(config.dataset, space), space), config)


@pytest.mark.parametrize("words", ["encoding=histogram", "encoding=fisher", "encoding=vlad", "encoding=soft"])
def test_disk_and_model_size_are_near_those_of_the_run(lab, words):
    class_folders(lab.data, images=30, split=True, colour=True)
    settings = words, "vocabulary.size=64", "evaluation.duplicates=exact"
    estimate = surveyed(lab, lambda survey, config: total([survey.stages(config)]), *settings)
    run = lab.run(*settings)
    written = sum(path.stat().st_size for path in (*lab.cached(), run.folder / "model.npz"))
    assert 0.4 < estimate.disk / written < 2.5


@pytest.mark.parametrize(
    "words",
    [
        "evaluation=auto",
        "evaluation=none",
        "evaluation=kfold evaluation.folds=4",
        "evaluation=holdout evaluation.pool=true evaluation.repeats=2",
        "evaluation=per_class evaluation.train_per_class=5 evaluation.max_test_per_class=2",
    ],
)
def test_the_splits_sizes_are_those_of_the_run(lab, words):
    counts, splits = surveyed(lab, lambda survey, config: survey.counts(config.evaluation), *words.split())
    result = lab.run(*words.split()).result
    first = result["data"]["splits"][0]
    assert (counts, splits) == (
        (first["train"], first["test"], 3),
        len(result["data"]["splits"]) + ("given_test" in result),
    )


def test_trials_pay_once_for_what_they_share(lab):
    def estimates(survey, config):
        first, other_c, other_words = (
            survey.stages(compose(None, [*lab.settings, word]))
            for word in ("classifiers.svm.C=1", "classifiers.svm.C=2", "vocabulary.size=13")
        )
        return [total(runs).disk for runs in ([first], [first, other_c], [first, other_words])]

    alone, with_other_c, with_other_words = surveyed(lab, estimates)
    assert alone < with_other_c < 1.3 * alone < 1.6 * alone < with_other_words


@pytest.mark.parametrize(
    "words", ["run", "sweep seed=0,1", "sweep trials=5 encoding.position=interval(0,1)", "tune"]
)
def test_each_dry_run_gives_an_estimate_and_writes_nothing(lab, capsys, words):
    name, *rest = words.split()
    assert lab.command(name, *rest, "--dry-run") == 0
    assert "GB of disk" in capsys.readouterr().out
    assert [path.name for path in lab.folder.iterdir()] == ["data"]


@pytest.mark.parametrize(
    ("words", "reason"), [("dataset=scene15", "not downloaded"), ("dataset.path=none", "none")]
)
def test_without_images_a_dry_run_is_still_a_config(lab, capsys, words, reason):
    lab.settings = lab.settings[1:]
    assert lab.command("run", words, "--dry-run") == 0
    Path("printed.yaml").write_text(printed := capsys.readouterr().out)
    assert printed.splitlines()[-1].startswith("# No estimate") and reason in printed.splitlines()[-1]
    assert compose("printed.yaml").recipe.vocabulary.size == 12
