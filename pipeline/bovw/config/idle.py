"""Which keys of a config have no effect beside its other settings. `model/idle.py` has the recipe's."""

from collections.abc import Callable, Container
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

from bovw.config.settings import Config
from bovw.config.short_forms import Layer
from bovw.errors import InputError
from bovw.learning.classifiers.one_vs_rest import OneVsRest
from bovw.model import idle
from bovw.specs import Spec, label

# Every config that a run or `--cfg job` has written states these, and hardly one that a person has.
_RECORDED = {
    *("dataset.max_size", "dataset.min_size", "reduce.kind", "vocabulary.kind", "encoding.kind"),
    *("encoding.grids", "encoding.blend", "evaluation.kind", "compute.kind", "cache.max_gb"),
}
# To switch off what is not there anyway is to be right, and so is to name what a group starts with.
_HARMLESS = ("false", "none", "auto", "pca", "demo")


class Composed(NamedTuple):
    """A config whose settings may not all have an effect."""

    config: Config
    #: The dotted keys of the command line, and those of the user's files that count, with their values.
    typed: Spec
    filed: Spec
    #: All the keys of the files.
    stated: set[str]
    without_command_line: Callable[[], "Composed"]

    def settings(self) -> Spec:
        """The given keys that may be idle, with their checked values."""
        values = Layer.of(self.config.plain()).given()
        given = {key: own for key, own in (self.filed | self.typed).items() if own not in (None, "null")}
        return {key: values.get(key, given[key]) for key in given if key in values or key == "dataset.name"}


def checked(composed: Composed, used: Container[tuple[str, str]] = ()) -> tuple[Config, list[str]]:
    """Refuse a given setting that has no effect. Return the config, and a note on each that passes.

    `used` has the settings that take effect in other trials of a sweep.
    """
    config, given, notes = composed.config, composed.settings(), []
    is_record = composed.stated >= _RECORDED  # That holds a recipe's values too.
    for key, value in given.items():
        reason = why_idle(config, key)
        if not reason or label(value) in _HARMLESS or (key, label(value)) in used:
            continue
        if key not in composed.typed and _is_default(config, key):
            continue
        message = f"{key.removesuffix('.kind')}={label(value)} has no effect: {reason}"
        if key in composed.typed or not (is_record or _is_outranked(composed, key)):
            raise InputError(f"{message}, or leave it out.")
        notes.append(f"{message}.")
    return replace(config, asked=frozenset(given.keys() & composed.typed if is_record else given)), notes


def used_settings(composed: Composed) -> set[tuple[str, str]]:
    return {
        (key, label(own)) for key, own in composed.settings().items() if not why_idle(composed.config, key)
    }


def _is_outranked(composed: Composed, key: str) -> bool:
    """Whether a file's setting has an effect until the command line is laid over it."""
    with suppress(InputError):
        return any(own == key for own, _ in used_settings(composed.without_command_line()))
    return False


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


def _is_default(config: Config, key: str) -> bool:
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
