"""A file and overrides to a checked config, composed by Hydra."""

import json
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from bovw.config.files import BASE, Repository, Stated
from bovw.config.idle import Composed, checked
from bovw.config.references import check_references
from bovw.config.resolving import resolved, resolved_config
from bovw.config.schema import SEVERAL, unknown_key
from bovw.config.searching import COMMAND_OF, SearchSettings
from bovw.config.settings import Config
from bovw.config.short_forms import Layer, Swept, read_override, read_value, spelled_out
from bovw.errors import InputError, check_choice
from bovw.locations import shipped
from bovw.specs import Spec, fill, label

Overrides = Mapping[str, Any] | Sequence[str]
OTHER_SWEEPER = "bovw sweep takes no other hydra/sweeper. For an adaptive search with Optuna, set trials=30."


def compose(file: str | os.PathLike[str] | None = None, overrides: Overrides = ()) -> Config:
    return Request.read(file, overrides).single_config()


@dataclass(frozen=True)
class Request:
    """What a user asked for, read but not yet checked."""

    file: Path | None = None
    #: Each key, with any + or ~ before it, and its value. A swept key has a `Swept`.
    typed: Sequence[tuple[str, Any]] = ()
    #: Where else Hydra looks for configs.
    folders: Sequence[Path] = ()
    sweeping: bool = False
    _trials: dict[str, "Request"] = field(default_factory=dict, init=False)

    @classmethod
    def read(
        cls, file: Any, overrides: Overrides, sweeping: bool = False, folders: Sequence[Path] = ()
    ) -> "Request":
        request = cls(Path(os.path.expanduser(file)).absolute() if file else None, (), folders, sweeping)  # noqa: PTH111
        if isinstance(overrides, Mapping):
            return request.choosing(json.loads(json.dumps(overrides, default=_plain)))
        words = [overrides] if isinstance(overrides, str) else overrides
        return replace(request, typed=[read_override(word, sweeping, request.options) for word in words])

    def choosing(self, values: Mapping[str, Any]) -> "Request":
        return replace(self, typed=[*self.typed, *values.items()])

    @contextmanager
    def loader(self) -> Iterator[tuple[ConfigLoaderImpl, Stated, list[str]]]:
        """Yield Hydra's loader, and the overrides in its own grammar. Its errors become ours."""
        search_path, (line, words) = create_config_search_path(None), spelled_out(self.typed)
        for folder in reversed([*([self.file.parent] if self.file else []), *self.folders]):
            search_path.prepend("main", f"file://{folder}")
        search_path.prepend(BASE, f"file://{shipped('conf')}")
        placed = {key[1:] for key, _ in self.typed if key in ("+experiment", "+sweep")}
        loader, stated = ConfigLoaderImpl(search_path), Stated(self.file, line, dict(line.choices), placed)
        loader.repository = Repository(search_path, stated)
        try:
            yield loader, stated, words
        except InputError:
            raise
        except (HydraException, OmegaConfBaseException, ValueError, TypeError, RecursionError) as error:
            raise _explained(error, loader) from None

    def options(self, group: str) -> list[str]:
        with self.loader() as (loader, stated, _):
            return [
                own
                for own in loader.get_group_options(group, config_name=stated.name)
                if (group, own) != ("vocabulary", "auto")
            ]

    @cached_property
    def loaded(self) -> tuple[DictConfig, Stated]:
        """What Hydra composes without the swept keys."""
        with self.loader() as (loader, stated, words):
            mode = RunMode.MULTIRUN if self.sweeping else RunMode.RUN
            return loader.load_configuration(stated.name, words, mode), stated

    @cached_property
    def axes(self) -> dict[str, list[Any]]:
        """The values of each swept key. The command line outranks the files."""
        axes, typed = {}, {key.lstrip("+") for key, own in self.typed if not isinstance(own, Swept)}
        for key, given in self.loaded[1].axes.items():
            value = (
                read_value(key.lstrip("+"), given, True, self.options) if isinstance(given, str) else given
            )
            if key.lstrip("+") not in typed:
                axes[key] = value if isinstance(given, list) or isinstance(value, Swept) else [value]
        return axes | {key: own for key, own in dict(self.typed).items() if isinstance(own, Swept)}

    @property
    def is_multirun(self) -> bool:
        return bool(self.loaded[0].hydra.mode == RunMode.MULTIRUN)

    def given_groups(self) -> set[str]:
        """The groups in which the user has chosen, added or removed."""
        typed = {key.lstrip("+~").partition(".")[0] for key, _ in self.typed}
        return self.loaded[1].chosen.keys() | (typed & SEVERAL.keys())

    def search(self, command: str) -> SearchSettings:
        """Return the keys that steer this command's search. Refuse those of another command."""
        composed, stated = self.loaded
        with self.loader():
            values = resolved(composed, leaving=tuple(str(key) for key in composed if key not in COMMAND_OF))
        # A key that something refers to may be the user's own variable.
        referred, given = check_references([stated.line.values, *stated.raw]), {}
        for key, value in values.items():
            if value is None or (isinstance(value, dict) and set(value.values()) <= {None}):
                continue
            if COMMAND_OF[key] == command and (command == "tune" or key not in referred):
                given[key] = value
            elif key not in referred:
                raise InputError(f"{key} is a setting of bovw {COMMAND_OF[key]}. Use that, or leave it out.")
        return fill(SearchSettings, given, "")

    def single_config(self, command: str = "run") -> Config:
        """Return the config of one run, and print a note on each setting that passes with no effect."""
        self.search(command)
        for key, values in self.axes.items():
            raise InputError(
                f"{key} has several values, so this is a sweep. Use bovw sweep, "
                f"or for one list write {key}={label(values[:3])}."
            )
        for key, _ in self.typed:
            if re.match(r"\+*hydra[./](launcher|sweep)", key):
                raise InputError(f"{key} is a setting of sweeps. Use bovw sweep, or leave it out.")
        config, notes = checked(self.composed())
        for note in notes:
            print(note, file=sys.stderr)
        return config

    def composed(self, swept: Spec | None = None) -> Composed:
        """Compose the config, or one trial's. Trials that make the same choices share Hydra's work."""
        own = {key: value for key, value in (swept or {}).items() if re.fullmatch(r"seed|\w+\.[\w.]+", key)}
        own = {key: value for key, value in own.items() if not Layer.of({key: value}).choices}
        choices = {key: value for key, value in (swept or {}).items() if key not in own}
        request = self._trials.setdefault(repr(choices), self.choosing(choices) if choices else self)
        composed, stated = deepcopy(request.loaded)
        stated.line.values |= Layer.of(own).values
        stated.axes = {key: axis for key, axis in stated.axes.items() if key not in dict(self.typed)}
        with self.loader():
            for key, value in Layer.of(own).values.items():
                OmegaConf.update(composed, key, value, force_add=True)
            config = resolved_config(composed, stated, self.sweeping)
        return Composed(
            config, stated.line.given(), stated.values, stated.keys, replace(self, typed=()).composed
        )


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value.tolist()


def _explained(error: Exception, loader: ConfigLoaderImpl) -> InputError:
    if isinstance(error, MissingConfigException):
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        if group == "dataset":
            return InputError(f"There is no data set called {name!r}. For your own, set dataset.path={name}.")
        if group == "hydra/sweeper":
            return InputError(OTHER_SWEEPER)
        if name.startswith("submitit"):
            return InputError(f'{name} needs an extra. In bovw\'s folder, run: pip install ".[slurm]"')
        if group and (options := loader.get_group_options(group)):
            check_choice(group, name, options)
        return InputError(f"There is no config {error.missing_cfg_file}. Give its folder as --config-dir.")
    if found := re.match(r"Could not override '([\w.]+)'.\nTo append to your config", str(error)):
        return unknown_key(found[1], getattr(error.__cause__, "object_type", None))
    said = re.sub(r"\n *(object_type|reference_type|See ).*", "", f"{error}\n{error.__cause__ or ''}".strip())
    return InputError(f"Cannot compose the config: {' '.join(said.replace('full_key:', 'in').split())}")
