"""An experiment's settings, checked and complete. Each default stands once, in the dataclass of its stage."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from bovw.data.layout import Layout
from bovw.data.splitting.protocol import Protocol
from bovw.data.unpacking.named import NAMES
from bovw.errors import InputError, check_choice, check_range, nearest
from bovw.execution.cache import CacheSettings
from bovw.execution.compute import COMPUTES, Compute
from bovw.learning.classifiers.kinds import CLASSIFIERS
from bovw.learning.classifiers.tuning import Classifier
from bovw.model.describer import Sizes
from bovw.model.recipe import Recipe
from bovw.specs import Spec, build, convert, fill, named_specs, section, spec_of, values_of

SECTIONS = (
    *("dataset", "preprocess", "features", "reduce", "vocabulary", "encoding", "classifiers", "evaluation"),
    *("compute", "cache", "seed", "report", "output"),
)
# The other columns of predictions.csv.
_RESERVED_NAMES = ("path", "label", "split")

Base = TypeVar("Base", Sizes, Layout)


@dataclass(frozen=True)
class Dataset(Layout, Sizes):
    #: A folder, archive, label table or `.npz` file, in place of a named data set.
    path: str | None = None
    #: The named data set. `dataset=NAME` sets it.
    name: str | None = "demo"
    #: A copy of the named data set's download that is already on disk.
    archive: str | None = None

    def __post_init__(self) -> None:
        Sizes.__post_init__(self)
        Layout.__post_init__(self)
        if self.path is None:
            check_choice("name", self.name, NAMES)
        elif not self.path.strip():
            raise InputError("path is empty. Give a folder of class folders, an archive or a label table.")

    @property
    def sizes(self) -> Sizes:
        return self._as(Sizes)

    @property
    def layout(self) -> Layout:
        return self._as(Layout)

    def _as(self, base: type[Base]) -> Base:
        return base(**{own.name: getattr(self, own.name) for own in fields(base)})


@dataclass(frozen=True)
class Config:
    dataset: Dataset
    recipe: Recipe
    classifiers: dict[str, Classifier]
    evaluation: Protocol
    compute: Compute
    cache: CacheSettings
    seed: int = 0
    report: bool = True
    output: Path | None = None
    #: The dotted keys that the user asked for. If the images leave one without effect, the run is refused.
    asked: frozenset[str] = field(default=frozenset(), compare=False)

    @classmethod
    def of(cls, plain: Mapping[str, Any]) -> "Config":
        """Check plain data, fill in the defaults, and make paths absolute from the working folder."""
        for key in plain:
            if key not in SECTIONS:
                raise InputError(f"There is no key {key}. {nearest(str(key), SECTIONS)}")
        dataset = _with_absolute(fill(Dataset, section(plain, "dataset"), "dataset"), "path", "archive")
        recipe = Recipe.of(dataset.sizes, plain)
        seed = convert(plain.get("seed", cls.seed), int, "seed")
        check_range("seed", seed, 0, 2**32 - 1)
        output = convert(plain.get("output"), str | None, "output")
        return cls(
            dataset if dataset.path is None else replace(dataset, name=None),
            recipe,
            _classifiers(plain, recipe),
            _with_absolute(fill(Protocol, section(plain, "evaluation", "auto"), "evaluation"), "splits"),
            build(COMPUTES, section(plain, "compute", "local"), "compute"),
            _with_absolute(fill(CacheSettings, section(plain, "cache"), "cache"), "dir"),
            seed,
            convert(plain.get("report", cls.report), bool, "report"),
            Path(_absolute(output)) if output else None,
        )

    @property
    def split_seed(self) -> int:
        """The seed of the splits and the inner folds."""
        return self.seed if self.evaluation.seed is None else self.evaluation.seed

    def plain(self) -> Spec:
        """Return every setting but `output`. `Config.of` gives the same config back."""
        return {
            "dataset": values_of(self.dataset),
            **self.recipe.plain(),
            "classifiers": {name: spec_of(CLASSIFIERS, stage) for name, stage in self.classifiers.items()},
            "evaluation": values_of(self.evaluation),
            "compute": spec_of(COMPUTES, self.compute),
            "cache": values_of(self.cache),
            "seed": self.seed,
            "report": self.report,
        }


def _classifiers(plain: Mapping[str, Any], recipe: Recipe) -> dict[str, Classifier]:
    classifiers = {}
    for name, spec in named_specs(plain.get("classifiers") or ["naive_bayes", "svm"], "classifiers").items():
        if name in _RESERVED_NAMES or not name.replace("-", "_").isidentifier():
            raise InputError(f"A classifier cannot be called {name!r}. Use a word such as svm_rbf.")
        classifiers[name] = build(CLASSIFIERS, spec, f"classifiers.{name}")
        try:
            classifiers[name].check(recipe.encoding.signed)
        except InputError as error:
            raise InputError(f"classifiers.{name}: {error}") from None
    return classifiers


def _with_absolute(settings: Any, *names: str) -> Any:
    return replace(settings, **{name: _absolute(path) for name in names if (path := getattr(settings, name))})


def _absolute(path: str) -> str:
    return os.path.abspath(Path(path).expanduser())  # noqa: PTH100  Links keep their names.
