"""Every option of every group runs, and the manual lists every key."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from bovw.config import schema
from bovw.config.compose import Request, compose
from bovw.config.schema import SEVERAL, stage_schemas
from bovw.experiment.trials import plan_trials
from bovw.specs import keys_of, label
from synthetic import class_folders

DOCS = Path(__file__).parents[2] / "docs"
GROUPS = {group: Request().options(group) for group in schema.GROUPS}
# Downloads, clusters and sweeps are tested apart.
CHOICES = [
    f"{group}={option}"
    for group, options in GROUPS.items()
    for option in options
    if group not in ("dataset", "compute", "sweep")
]
_SMALLER = {
    "evaluation=per_class": ["evaluation.train_per_class=6"],
    "evaluation=kfold": ["evaluation.folds=2"],
    "encoding=soft": ["encoding.neighbours=3"],
}


def draw_shapes(data):
    """Keypoints that turn with the picture cannot tell stripes apart, so these classes differ in shape."""
    rng = np.random.default_rng(0)
    for path in sorted(data.glob("*/*/*.png")):
        image = Image.new("L", (128, 128), 128)
        draw = ImageDraw.Draw(image)
        for x, y in np.mgrid[16:128:32, 16:128:32].reshape(2, -1).T + rng.integers(-4, 5, (16, 2)):
            circle, turn = (int(x), int(y), int(rng.integers(7, 11))), int(rng.integers(360))
            sides, fill = {"class0": (30, 250), "class1": (30, 5), "class2": (3, 250)}[path.parent.name]
            draw.regular_polygon(circle, sides, turn, fill)
        image.save(path)


@pytest.mark.parametrize("choice", CHOICES)
def test_each_choice_learns(lab, choice):
    class_folders(lab.data, split=True, colour=True)
    if choice.partition("=")[2] in ("sift", "opencv_sift"):
        draw_shapes(lab.data)
    smaller = ["evaluation=given"] if choice.startswith("experiment") else _SMALLER.get(choice, [])
    config = compose(None, [choice])
    if all(extractor.whole_image for extractor in config.recipe.features.values()):
        lab.settings = [word for word in lab.settings if not word.startswith(("reduce.", "vocabulary."))]
    elif config.plain()["reduce"]["kind"] == "none":
        lab.settings.remove("reduce.size=8")
    run = lab.run(choice, *smaller)
    assert (run.folder / "model.npz").exists()
    # Chance is a third, and on 24 images it passes this once in 30,000 times.
    assert run.result["classifiers"][run.result["best"]]["validation_accuracy"] >= 0.75


@pytest.mark.parametrize(("group", "key"), [("dataset", "name"), ("compute", "kind")])
def test_each_data_set_and_cluster_composes(group, key):
    assert [compose(None, [f"{group}={name}"]).plain()[group][key] for name in GROUPS[group]] == GROUPS[group]


@pytest.mark.parametrize("name", GROUPS["sweep"])
def test_each_shipped_sweep_has_only_valid_trials(name):
    assert [
        plan.error for plan in plan_trials(Request.read(None, [f"sweep={name}"], True)) if plan.error
    ] == []


def test_the_manual_lists_every_key_with_its_default_and_meaning():
    page = (DOCS / "configuration.md").read_text(encoding="utf-8")
    remedy = "run python docs/make_configuration.py"
    assert runpy.run_path(str(DOCS / "make_configuration.py"))["with_tables"](page) == page, remedy
    for key, default in compose().plain().items():
        assert f"### {key}\n" in page or f"| `{key}` | `{label(default)}` |" in page
    for prefix, kind, stage in stage_schemas():
        section = prefix.split(".")[0]
        for name, value in keys_of(stage).items():
            key = f"| `{section}{'.NAME' * (section in SEVERAL)}.{name}` |"
            default = label(list(value) if isinstance(value, tuple) else value)
            own = [row for row in page.splitlines() if row.startswith(key) and f"| `{default}` |" in row]
            assert any(kind is None or f"`{kind}`" in row or "| all |" in row for row in own), key
            assert not any(row.endswith("|  |") for row in own), f"{key} needs a #: comment"
