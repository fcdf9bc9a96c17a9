"""A file and overrides to a checked config, in four layers: defaults, recipe, file, command line."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from bovw.config.idle import dotted, is_default, why_idle
from bovw.config.interpolation import escaped, has_references, resolved, without_references
from bovw.config.layers import REMOVED, options, overlay
from bovw.config.overrides import Swept, label, quoted, read_value, split_override
from bovw.config.schema import PATHS
from bovw.config.settings import Config
from bovw.config.settings_file import locate, read_settings
from bovw.errors import InputError, check_choice
from bovw.experiment.run import run_config
from bovw.locations import shipped
from bovw.plugins.plugin import is_plugin
from bovw.results.result_file import Run
from bovw.specs import Spec

_HYDRA_OUTPUTS = ("hydra.run.dir", "hydra.sweep.dir")
_HYDRA_AXES = "hydra.sweeper.params."
# Every config that a run or `--cfg job` has written states these, and hardly one that a person has.
_RECORDED = {
    *("dataset.max_size", "dataset.min_size", "reduce.kind", "vocabulary.kind", "encoding.kind"),
    *("encoding.grids", "encoding.blend", "evaluation.kind", "compute.kind", "cache.max_gb"),
}


def run(file: str | os.PathLike[str] | None = None, overrides: Sequence[str] = ()) -> Run:
    """Run an experiment, as `bovw run FILE key=value ...` does, and return its folder and its result."""
    return run_config(compose(file, overrides))


def compose(file: str | os.PathLike[str] | None = None, overrides: Sequence[str] = ()) -> Config:
    request = Request.read(file, overrides)
    for key, values in request.axes.items():
        raise InputError(
            f"{key} has several values, so this is a sweep. Use bovw sweep, "
            f"or for one list write {key}={label(values[:3])}."
        )
    for key in request.hydra:
        raise InputError(f"{key} is a setting of sweeps. Use bovw sweep, or leave it out.")
    config, notes = request.checked()
    for note in notes:
        print(note, file=sys.stderr)
    return config


class _Composed(NamedTuple):
    config: Config
    #: The dotted keys that the file or the command line changed, with their values as given.
    given: Spec
    #: Those that the command line changed.
    typed: set[str]


@dataclass(frozen=True)
class Request:
    """What a user asked for, read but not yet checked. Keys may be dotted."""

    from_file: Spec
    #: Where the file is.
    folder: Path
    typed: Spec
    #: The values of each swept key.
    axes: dict[str, list[Any]]
    #: Hydra's own settings, such as the launcher's, as the text of their values.
    hydra: dict[str, str]
    #: The sweep of which this is a trial.
    sweep: "Request | None" = None
    _effects: dict[tuple[str, str], bool] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def read(
        cls, file: str | os.PathLike[str] | None, overrides: Sequence[str], sweeping: bool = False
    ) -> "Request":
        texts = dict(map(split_override, [overrides] if isinstance(overrides, str) else overrides))
        if file is None and "sweep" in texts:
            check_choice("sweep", name := texts.pop("sweep"), options("sweep"))
            file = shipped("conf") / "sweep" / f"{name}.yaml"
        path = Path(os.path.expanduser(file)).absolute() if file else None  # noqa: PTH111
        request = cls({}, path.parent if path else Path.cwd(), {}, {}, {})
        if path:
            request._take_file(read_settings(path))
        for key, text in texts.items():
            request._take_override("output" if key in _HYDRA_OUTPUTS else key, text, sweeping)
        return request

    def choosing(self, values: Mapping[str, Any]) -> "Request":
        return replace(self, typed=self.typed | dict(values), axes={}, sweep=self)

    def config(self) -> Config:
        return self.checked()[0]

    def checked(self) -> tuple[Config, list[str]]:
        """Refuse a given setting that has no effect. Return the config, and a note on each that passes."""
        config, given, typed = self._composed
        values, notes = dotted(config.plain()), []
        for key in given:
            value = values.get(key, given[key])
            # To switch off what is not there anyway is to be right.
            if value is False or value == "none" or not (reason := why_idle(config, key)):
                continue
            if (self.sweep and self.sweep._takes_effect(key, value)) or (
                key not in typed and is_default(config, key)
            ):
                continue
            message = f"{key.removesuffix('.kind')}={label(value)} has no effect: {reason}"
            if key in typed or not (self._is_record or self._outranked(key)):
                raise InputError(f"{message}, or leave it out.")
            notes.append(f"{message}.")
        return replace(config, asked=frozenset(typed if self._is_record else given)), notes

    @property
    def _is_record(self) -> bool:
        """Whether the file is a complete config, as a run writes it. That holds a recipe's values too."""
        stated = dotted({name: spec for name, spec in self.from_file.items() if isinstance(spec, dict)})
        return stated.keys() >= _RECORDED

    def _outranked(self, key: str) -> bool:
        """Whether the file's setting has an effect until the command line is laid over it."""
        with suppress(InputError):
            alone = replace(self, typed={})._composed
            return key in alone.given and not why_idle(alone.config, key)
        return False

    def _takes_effect(self, key: str, value: Any) -> bool:
        """Whether some trial of this sweep has this value, and uses it."""
        if (key, label(value)) not in self._effects:
            self._effects[key, label(value)] = any(
                key in values and values[key] == value and not why_idle(config, key)
                for config, values in self._trials
            )
        return self._effects[key, label(value)]

    @cached_property
    def _trials(self) -> list[tuple[Config, Spec]]:
        trials = []
        for values in product(*self.axes.values()):
            with suppress(InputError):
                config = self.choosing(dict(zip(self.axes, values, strict=True)))._composed.config
                trials.append((config, dotted(config.plain())))
        return trials

    @cached_property
    def _composed(self) -> _Composed:
        state: Spec = {}
        stood = []
        layers = [dict(self.from_file), dict(self.typed)]
        named = [layer.pop("experiment") for layer in layers if "experiment" in layer]
        recipe = named[-1] if named and named[-1] not in (None, REMOVED, "none", "null") else None
        for layer in (read_settings(shipped("conf") / "bovw.yaml"), _recipe(recipe), *layers):
            overlay(state, {key: value for key, value in layer.items() if key != "experiment"})
            stood.append(dotted(state))
        _, shipped_values, filed, final = stood
        typed = {key for key, value in final.items() if value != filed.get(key)}
        given = {
            key: value for key, value in final.items() if key in typed or value != shipped_values.get(key)
        }
        allow_plugins_in(self.folder, state)
        if has_references(state):
            defaults = {"experiment": recipe}
            with suppress(InputError):
                defaults |= Config.of(without_references(state)).plain()
            state = resolved(state, defaults)
        for key in PATHS:
            section, _, name = key.rpartition(".")
            holder = state.get(section, {}) if section else state
            if isinstance(text := holder.get(name), str) and text.strip():
                holder[name] = locate(key, text, self.folder)
        if isinstance(images := state["dataset"].get("images"), str):
            start = Path.cwd() if "dataset.images" in typed else self.folder
            # Any other name is looked for in the data set's own folder.
            if images and os.path.isdir(found := locate("dataset.images", images, start)):  # noqa: PTH112
                state["dataset"]["images"] = os.path.abspath(found)  # noqa: PTH100
        return _Composed(Config.of(state), given, typed)

    def _take_file(self, settings: Spec) -> None:
        for key, value in settings.items():
            if key != "sweep" and not _is_hydra(key):
                self.from_file[key] = value
                continue
            for path, leaf in _leaves(key, value):
                if path.startswith(("sweep.", _HYDRA_AXES)):
                    swept = path.removeprefix("sweep.").removeprefix(_HYDRA_AXES).lstrip("+")
                    self.axes[swept] = _axis(swept, leaf)
                elif path in _HYDRA_OUTPUTS:
                    self.from_file["output"] = leaf
                elif key == "sweep" and leaf is not None:
                    raise InputError("sweep must hold keys with their values, as in 'seed: [0, 1, 2]'.")
                elif key != "sweep":
                    self.hydra[path] = _hydra_text(leaf)

    def _take_override(self, key: str, text: str | None, sweeping: bool) -> None:
        if _is_hydra(key):
            self.hydra[key] = "null" if text is None else text
            return
        value = read_value(key, text, sweeping)
        if key in PATHS:
            value = Swept(map(_from_here, value)) if isinstance(value, Swept) else _from_here(value)
        if isinstance(value, Swept):
            self.axes[key] = list(value)
        else:
            self.axes.pop(key, None)
            self.typed[key] = value


def allow_plugins_in(folder: Path, settings: Spec) -> None:
    stages = [*settings["preprocess"], *settings["features"].values()]
    if str(folder) not in sys.path and any(isinstance(stage, dict) and is_plugin(stage) for stage in stages):
        sys.path.append(str(folder))


def _recipe(name: Any) -> Spec:
    if name is None:
        return {}
    check_choice("experiment", name, options("experiment"))
    return read_settings(shipped("conf") / "experiment" / f"{name}.yaml")


def _is_hydra(key: str) -> bool:
    return key == "hydra" or key.startswith(("hydra.", "hydra/"))


def _leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for inner, item in value.items():
            yield from _leaves(f"{key}.{inner}", item)
    else:
        yield key, value


def _axis(key: str, given: Any) -> list[Any]:
    if isinstance(given, list):
        return given
    value = None if given is None else read_value(key, given, sweeping=True)
    return list(value) if isinstance(value, Swept) else [value]


def _hydra_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_hydra_text, value))}]"
    return quoted(value) if isinstance(value, str) and not value.replace(".", "").isalnum() else label(value)


def _from_here(path: Any) -> Any:
    """A typed path starts from the working folder, wherever the file is."""
    relative = isinstance(path, str) and path.strip() and not path.startswith("${")
    return str(escaped(str(Path.cwd())) / Path(os.path.expanduser(path))) if relative else path  # noqa: PTH111
