"""Every file in conf/ runs, and the manual lists every key."""

import runpy
from pathlib import Path

import pytest

from bovw.config.compose import Request, compose
from bovw.config.layers import options
from bovw.config.overrides import label
from bovw.config.schema import ONE_OF, SEVERAL, stage_schemas
from bovw.experiment.trials import plan_trials
from bovw.locations import shipped
from bovw.specs import keys_of
from synthetic import class_folders

DOCS = Path(__file__).parents[2] / "docs"
# Downloads, clusters and sweeps are tested apart.
CHOICES = [
    f"{path.parent.name}={path.stem}"
    for path in sorted(shipped("conf").glob("*/*.yaml"))
    if path.parent.name not in ("dataset", "compute", "sweep")
]
_SMALLER = {
    "evaluation=per_class": ["evaluation.train_per_class=6"],
    "evaluation=kfold": ["evaluation.folds=2"],
    "encoding=soft": ["encoding.neighbours=3"],
}


@pytest.mark.parametrize("choice", CHOICES)
def test_each_choice_runs(lab, choice):
    class_folders(lab.data, split=True, colour=True)
    smaller = ["evaluation=given"] if choice.startswith("experiment") else _SMALLER.get(choice, [])
    config = compose(None, [choice])
    if all(extractor.whole_image for extractor in config.recipe.features.values()):
        lab.settings = [word for word in lab.settings if not word.startswith(("reduce.", "vocabulary."))]
    elif config.plain()["reduce"]["kind"] == "none":
        lab.settings.remove("reduce.size=8")
    run = lab.run(choice, *smaller)
    assert (run.folder / "model.npz").exists()
    assert run.result["classifiers"][run.result["best"]]["validation_accuracy"] > 0


@pytest.mark.parametrize(("group", "key"), [("dataset", "name"), ("compute", "kind")])
def test_each_data_set_and_cluster_composes(group, key):
    assert [compose(None, [f"{group}={name}"]).plain()[group][key] for name in options(group)] == options(
        group
    )


@pytest.mark.parametrize("name", options("sweep"))
def test_each_shipped_sweep_has_only_valid_trials(name):
    assert [
        plan.error for plan in plan_trials(Request.read(None, [f"sweep={name}"], True)) if plan.error
    ] == []


@pytest.mark.parametrize("group", SEVERAL | ONE_OF)
def test_each_kind_has_its_file(group):
    assert set((SEVERAL | ONE_OF)[group]) <= set(options(group))


def test_the_manual_lists_every_key_with_its_default_and_meaning():
    page = (DOCS / "configuration.md").read_text(encoding="utf-8")
    remedy = "run python docs/make_configuration.py"
    assert runpy.run_path(str(DOCS / "make_configuration.py"))["with_tables"](page) == page, remedy
    for key, default in compose().plain().items():
        assert f"### {key}\n" in page or f"| `{key}` | `{label(default)}` |" in page
    for prefix, kind, schema in stage_schemas():
        section = prefix.split(".")[0]
        for name, value in keys_of(schema).items():
            key = f"| `{section}{'.NAME' * (section in SEVERAL)}.{name}` |"
            default = label(list(value) if isinstance(value, tuple) else value)
            own = [row for row in page.splitlines() if row.startswith(key) and f"| `{default}` |" in row]
            assert any(kind is None or f"`{kind}`" in row or "| all |" in row for row in own), key
            assert not any(row.endswith("|  |") for row in own), f"{key} needs a #: comment"
