"""A file and overrides to a checked config, composed by Hydra."""

import json
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from hydra._internal.hydra import Hydra
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from bovw.config.files import BASE, Source, Stated
from bovw.config.idle import Composed, checked
from bovw.config.isolation import own_hydra
from bovw.config.resolving import resolved_config
from bovw.config.schema import known_keys, unknown_key
from bovw.config.settings import SECTIONS, Config
from bovw.config.short_forms import Layer, Swept, read_value, spelled_out
from bovw.errors import InputError, check_choice, nearest
from bovw.locations import shipped
from bovw.specs import Spec, label

Overrides = Mapping[str, Any] | Sequence[str]


def compose(file: str | os.PathLike[str] | None = None, overrides: Overrides = ()) -> Config:
    return Request.read(file, overrides).single_config()


@dataclass(frozen=True)
class Request:
    """What a user asked for, read but not yet composed."""

    file: Path | None
    #: By key, with any + or ~ before it. A swept key has a `Swept`.
    typed: Spec
    #: Where else Hydra looks for configs.
    folders: tuple[Path, ...] = ()
    sweeping: bool = False
    #: What Hydra has composed, by its overrides.
    _loaded: dict[str, Any] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def read(
        cls,
        file: str | os.PathLike[str] | None,
        overrides: Overrides,
        sweeping: bool = False,
        folders: Sequence[Path] = (),
    ) -> "Request":
        path = Path(os.path.expanduser(file)).absolute() if file else None  # noqa: PTH111
        blank, typed = cls(path, {}, tuple(folders), sweeping), dict[str, Any]()
        if isinstance(overrides, Mapping):
            return replace(blank, typed=json.loads(json.dumps(overrides, default=_plain)))
        for word in [overrides] if isinstance(overrides, str) else overrides:
            key, equals, text = (part.strip() for part in word.partition("="))
            name = key.lstrip("+~")
            if not name or not (equals or key.startswith("~")):
                raise InputError(
                    f"Cannot read {word!r}. Write a setting as key=value, with no space around =."
                )
            value = read_value(name, text, sweeping, blank._options(name)) if equals else None
            if key.startswith("++") and name.partition(".")[0] in SECTIONS:
                key = name
            while key in typed and key != name:  # Several members may be added or removed.
                key += " "
            typed[key] = value
        return replace(blank, typed=typed)

    @cached_property
    def stated(self) -> Stated:
        """What the command line and the files say, from the defaults lists alone."""
        with self.hydra() as (hydra, stated, words):
            hydra.config_loader.compute_defaults_list(stated.name, words, RunMode.MULTIRUN)
        return stated

    @cached_property
    def axes(self) -> dict[str, list[Any]]:
        """The values of each swept key. The command line outranks the files."""
        axes, typed = {}, {key.lstrip("+") for key, own in self.typed.items() if not isinstance(own, Swept)}
        has_files = self.file or self.folders or typed & {"sweep", "hydra.searchpath"}
        for key, given in self.stated.axes.items() if has_files else ():
            if key.lstrip("+") not in typed:
                name = key.lstrip("+")
                value = (
                    read_value(name, given, True, self._options(name)) if isinstance(given, str) else given
                )
                axes[key] = value if isinstance(given, list) or isinstance(value, Swept) else [value]
        return axes | {key: own for key, own in self.typed.items() if isinstance(own, Swept)}

    @property
    def is_multirun(self) -> bool:
        return (self.stated.values if self.file else self.typed).get("hydra.mode") == "MULTIRUN"

    def choosing(self, values: Mapping[str, Any]) -> "Request":
        return replace(self, typed=self.typed | dict(values))

    def single_config(self) -> Config:
        """Return the config of one run, and print a note on each setting that passes with no effect."""
        for key, values in self.axes.items():
            raise InputError(
                f"{key} has several values, so this is a sweep. Use bovw sweep, "
                f"or for one list write {key}={label(values[:3])}."
            )
        for key in self.typed:
            if key.lstrip("+").replace("/", ".").startswith(("hydra.launcher", "hydra.sweep")):
                raise InputError(f"{key} is a setting of sweeps. Use bovw sweep, or leave it out.")
        config, notes = checked(self.composed())
        for note in notes:
            print(note, file=sys.stderr)
        return config

    def composed(self, swept: Mapping[str, Any] | None = None) -> Composed:
        """Compose the config, or one trial's. Trials that differ only in stages' keys share Hydra's work."""
        swept = swept or {}
        keys = {
            key: own
            for key, own in swept.items()
            if key in ("seed", *known_keys()) and not Layer.of({key: own}).choices
        }
        with self.choosing({key: own for key, own in swept.items() if key not in keys}).hydra() as opened:
            hydra, stated, words = opened
            if repr(words) not in self._loaded:
                loaded = hydra.config_loader.load_configuration(stated.name, words, RunMode.RUN)
                self._loaded[repr(words)] = loaded, stated
            composed, stated = deepcopy(self._loaded[repr(words)])
            for key, value in Layer.of(keys).values.items():
                OmegaConf.update(composed, key, value, force_add=True)
                stated.values[key] = value
                stated.typed.add(key)
            config = resolved_config(composed, stated, self.sweeping)
        return Composed(config, stated.values, stated.typed, stated.keys, replace(self, typed={}).composed)

    @contextmanager
    def hydra(self) -> Iterator[tuple[Hydra, Stated, list[str]]]:
        """Yield Hydra and the overrides in its own grammar. Its errors become ours."""
        line, words, placed = spelled_out(self.typed)
        stated = Stated.of(self.file, line, placed)
        folders = [(BASE, shipped("conf")), *(("command-line", folder) for folder in self.folders)]
        if self.file:
            folders.insert(1, ("file", self.file.parent))
        with own_hydra(folders, partial(Source, stated)) as hydra:
            try:
                yield hydra, stated, words
            except InputError:
                raise
            except (HydraException, OmegaConfBaseException, ValueError, TypeError, RecursionError) as error:
                raise _explained(error, hydra) from None

    def _options(self, group: str) -> Iterator[str]:
        with self.hydra() as (hydra, stated, _):
            options = hydra.config_loader.get_group_options(group, config_name=stated.name)
        yield from (option for option in options if (group, option) != ("vocabulary", "auto"))


def _plain(value: Any) -> Any:
    if OmegaConf.is_config(value):
        return OmegaConf.to_container(value, resolve=True)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if not hasattr(value, "tolist"):
        raise InputError(f"An override cannot be {value!r}. Give numbers, text, paths, lists or dicts.")
    return value.tolist()


def _explained(error: Exception, hydra: Hydra) -> InputError:
    if found := re.match(
        r"Could not (?:override|delete from config\.) '([\w.]+)'(?:\.\nTo append to your config| does not)",
        str(error),
    ):
        return unknown_key(found[1])
    if isinstance(error, MissingConfigException):
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        options = hydra.config_loader.get_group_options(group) if group else []
        if group == "dataset":
            own = f"For images of your own, set dataset.path={name}."
            return InputError(f"There is no data set called {name!r}. {nearest(name, options)} {own}")
        if options:
            check_choice(group, name, options)
        return InputError(f"There is no config {error.missing_cfg_file}. Give its folder as --config-dir.")
    lines = [line.strip().rstrip(".") for line in f"{error}\n{error.__cause__ or ''}".splitlines()]
    said = [line for line in lines if line and not line.startswith(("object_type", "reference_type", "See "))]
    return InputError(f"Cannot compose the config: {'. '.join(said).replace('full_key:', 'The key is')}.")
