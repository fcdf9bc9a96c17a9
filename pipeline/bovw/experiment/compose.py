"""A file and overrides to a checked config, in four layers: defaults, recipe, file, command line."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bovw.errors import InputError, check_choice
from bovw.experiment.config import Config
from bovw.experiment.interpolation import escaped, has_references, resolved, without_references
from bovw.experiment.layers import REMOVED, options, overlay
from bovw.experiment.overrides import Swept, label, quoted, read_value, split_override
from bovw.experiment.result_file import Run
from bovw.experiment.runner import run_config
from bovw.experiment.schema import PATHS
from bovw.experiment.settings_file import locate, read_settings
from bovw.locations import shipped
from bovw.model.plugins import is_plugin
from bovw.specs import Spec

_HYDRA_OUTPUTS = ("hydra.run.dir", "hydra.sweep.dir")
_HYDRA_AXES = "hydra.sweeper.params."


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
    return request.config()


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
        return replace(self, typed=self.typed | dict(values), axes={})

    def config(self) -> Config:
        state: Spec = {}
        layers = [dict(self.from_file), dict(self.typed)]
        named = [layer.pop("experiment") for layer in layers if "experiment" in layer]
        recipe = named[-1] if named and named[-1] not in (None, REMOVED, "none", "null") else None
        for layer in (read_settings(shipped("conf") / "bovw.yaml"), _recipe(recipe), *layers):
            overlay(state, {key: value for key, value in layer.items() if key != "experiment"})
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
        return Config.of(state)

    def _take_file(self, settings: Spec) -> None:
        for key, value in settings.items():
            if key != "sweep" and not _is_hydra(key):
                self.from_file[key] = value
                continue
            for dotted, leaf in _leaves(key, value):
                if dotted.startswith(("sweep.", _HYDRA_AXES)):
                    swept = dotted.removeprefix("sweep.").removeprefix(_HYDRA_AXES).lstrip("+")
                    self.axes[swept] = _axis(swept, leaf)
                elif dotted in _HYDRA_OUTPUTS:
                    self.from_file["output"] = leaf
                elif key == "sweep" and leaf is not None:
                    raise InputError("sweep must hold keys with their values, as in 'seed: [0, 1, 2]'.")
                elif key != "sweep":
                    self.hydra[dotted] = _hydra_text(leaf)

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
