"""Write the tables of docs/configuration.md from the stages' dataclasses."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from bovw.experiment.overrides import label
from bovw.experiment.schema import FIXED, ONE_OF, stage_schemas
from bovw.files import write_text
from bovw.locations import shipped

PAGE = Path(__file__).with_name("configuration.md")

_BLOCK = re.compile(r"<!-- keys: (\w+) -->\n.*?<!-- end -->", re.DOTALL)
_COMMENTED_FIELD = re.compile(r"((?:^ +#: .*\n)+) +(\w+):", re.MULTILINE)
# A field's own `#:` comment comes first. These are for fields whose names say enough in the code.
_MEANINGS = {
    "dataset.max_size": "Images shrink until their longest side is at most this, in pixels.",
    "dataset.min_size": "Images are enlarged until their longest side is at least this.",
    "dataset.name": "The named data set. `dataset=NAME` sets it.",
    "preprocess.levels": "The number of grey levels.",
    "preprocess.sigma": "The Gaussian's σ, in pixels.",
    "preprocess.border": "What lies beyond the image: `zero`, `nearest`, `reflect`, `mirror` or `wrap`.",
    "preprocess.size": "The square's side, an odd number of pixels.",
    "preprocess.part": "`magnitude`, `direction`, `x` or `y`.",
    "preprocess.operator": "`sobel`, `central` or `gaussian`.",
    "preprocess.threshold": "The least step across a change of sign.",
    "preprocess.low": "The gradient down to which an edge is followed.",
    "preprocess.high": "The gradient at which an edge starts.",
    "preprocess.level": "Level 0 has the image's size, and each further one half of it.",
    "preprocess.laplacian": "Take the level from the Laplacian pyramid.",
    "preprocess.cutoff": "In cycles a pixel.",
    "preprocess.order": "Of the Butterworth filter. Higher is steeper.",
    "preprocess.k": "In det M − k · (trace M)².",
    "features.step": "Pixels between the points of the grid.",
    "features.bin_size": "The side of a patch's cells, in pixels.",
    "features.root": "RootSIFT: the square root of the L1-normalised descriptor.",
    "features.space": "The colour channels: `opponent` or `rgb`.",
    "features.levels": "The pyramid levels that are searched for corners.",
    "features.sigma": "The σ of Harris's window, or of Canny's blur.",
    "features.k": "In det M − k · (trace M)².",
    "features.radius": "A corner is the strongest point within this many pixels.",
    "features.max_corners": "The most corners an image.",
    "features.upright": "Describe each corner at angle 0.",
    "features.sigmas": "The scales of the filters, in pixels.",
    "features.low": "Canny's lower threshold.",
    "features.high": "Canny's upper threshold.",
    "features.max_lines": "The most lines an image.",
    "features.directions": "Bins for a line's direction.",
    "features.offsets": "Bins for a line's distance from the centre.",
    "features.lengths": "Bins for a line's length.",
    "features.bins": "Bins for each of red, green and blue.",
    "reduce.whiten": "Give all components the same variance.",
    "vocabulary.start": "`k-means++` or `random`.",
    "vocabulary.algorithm": "`minibatch`, `lloyd` or `auto`.",
    "vocabulary.covariance": "`diag` or `full`. Fisher vectors need `diag`.",
    "vocabulary.max_iterations": "The most rounds of expectation and maximisation.",
    "vocabulary.tolerance": "Stop once the mean log-likelihood gains less than this.",
    "encoding.norm": "`l1`, `l2` or `sqrt`.",
    "encoding.neighbours": "The nearest words that share a descriptor.",
    "encoding.beta": "A word's share is in proportion to exp(−beta · squared distance).",
    "evaluation.kind": "The protocol. `evaluation=KIND` sets it.",
    "evaluation.test_fraction": "For `holdout`: the share of each class that is tested.",
    "evaluation.train_per_class": "For `per_class`: the training images of each class.",
    "evaluation.max_test_per_class": "For `per_class`: the most test images of a class.",
    "evaluation.repeats": "How many times `holdout`, `per_class` or `kfold` is drawn.",
    "evaluation.folds": "For `kfold`.",
    "evaluation.inner_folds": "The folds of the training images on which settings are chosen.",
    "evaluation.splits": "An earlier run's `splits.json`, to use instead of the protocol.",
}


def with_tables(page: str) -> str:
    return _BLOCK.sub(lambda found: f"<!-- keys: {found[1]} -->\n{_tables(found[1])}\n<!-- end -->", page)


def _tables(section: str) -> str:
    schemas = {kind: schema for prefix, kind, schema in stage_schemas() if prefix.split(".")[0] == section}
    return "\n\n".join(filter(None, [_choices(section), _keys(section, schemas)]))


def _choices(section: str) -> str:
    """The first line of a group's file says what the choice is."""
    rows = [
        [f"`{path.stem}`", path.read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")]
        for path in sorted((shipped("conf") / section).glob("*.yaml"))
    ]
    return _table([f"`{section}=`", "What it is"], rows) if rows else ""


def _keys(section: str, schemas: dict[str | None, type]) -> str:
    kinds = defaultdict(list)
    for kind, schema in schemas.items():
        for row in _settings(section, schema):
            kinds[row].append(f"`{kind}`")
    prefix = section if section in FIXED | ONE_OF else f"{section}.NAME"
    rows = [
        [f"`{prefix}.{name}`", "all" if len(own) == len(schemas) else ", ".join(own), f"`{default}`", meaning]
        for (name, default, meaning), own in kinds.items()
    ]
    header = ["Key", "Kinds", "Default", "Meaning"]
    if section in FIXED:
        header, *rows = ([key, *rest] for key, _, *rest in (header, *rows))
    return _table(header, rows)


def _settings(section: str, schema: type) -> Iterator[tuple[str, str, str]]:
    comments = {
        name: " ".join(comment.replace("#:", "").split())
        for base in reversed(schema.__mro__[:-1])
        if base.__module__.startswith("bovw.")
        for comment, name in _COMMENTED_FIELD.findall(inspect.getsource(base))
    }
    for field in fields(schema):
        default = list(field.default) if isinstance(field.default, tuple) else field.default
        yield (
            field.name,
            label(default),
            comments.get(field.name) or _MEANINGS.get(f"{section}.{field.name}", ""),
        )


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


if __name__ == "__main__":
    write_text(PAGE, with_tables(PAGE.read_text(encoding="utf-8")))
