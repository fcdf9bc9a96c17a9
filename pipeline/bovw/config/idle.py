"""Which keys of a config have no effect beside its other settings. `model/idle.py` has the recipe's."""

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any

from bovw.config.schema import FIXED, ONE_OF
from bovw.config.settings import Config
from bovw.errors import InputError
from bovw.learning.classifiers.one_vs_rest import OneVsRest
from bovw.model import idle
from bovw.specs import Spec


def why_idle(config: Config, key: str) -> str | None:
    """Return why the value of a dotted key has no effect, and what would give it one. None if it has one."""
    raw = all(classifier.raw for classifier in config.classifiers.values())
    match key.split("."):
        case ["dataset", "name" | "archive"] if config.dataset.path is not None:
            return "the images come from dataset.path. Remove that to use a named data set"
        case ["encoding", "tfidf" | "norm" | "blend"] if raw:
            return "naive Bayes takes the vectors unweighted. Add svm or ridge to the classifiers"
        case ["evaluation", name] if name in (idle_keys := config.evaluation.idle(config.evaluation.kind)):
            return idle_keys[name]
        case ["classifiers", name, "gamma"]:
            machine = config.classifiers[name]
            if isinstance(machine, OneVsRest) and machine.kernel != "rbf":
                return f"only the RBF kernel has a γ. Set classifiers.{name}.kernel=rbf"
    return idle.why_idle(config.recipe, key)


def dotted(plain: Mapping[str, Any]) -> Spec:
    """Return the settings that may be idle, by their dotted keys. Null ones ask for nothing."""
    stages = {name: plain.get(name) for name in FIXED | ONE_OF}
    stages |= {f"classifiers.{name}": spec for name, spec in plain.get("classifiers", {}).items()}
    if isinstance(dataset := stages["dataset"], dict):
        stages["dataset"] = {key: value for key, value in dataset.items() if not isinstance(value, dict)}
        stages |= {f"dataset.{key}": value for key, value in dataset.items()}
    return {
        f"{prefix}.{key}": value
        for prefix, spec in stages.items()
        if isinstance(spec, dict)
        for key, value in spec.items()
        if value not in (None, "null")
    }


def is_default(config: Config, key: str) -> bool:
    """Whether the config is the same without this key."""
    plain = config.plain()
    holder = without = deepcopy(plain)
    *sections, name = key.split(".")
    for section in sections:
        holder = holder[section]
    # Beside a path, the data set's name is already gone.
    if holder.pop(name) is None:
        return False
    with suppress(InputError):
        return Config.of(without).plain() == plain
    return False
