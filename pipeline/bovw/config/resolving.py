"""What Hydra has composed, to a `Config`: references resolved, members listed, and paths found."""

# ruff: noqa: PTH100, PTH111, PTH112  Unlike pathlib's, these functions take any text without raising.

import sys
from collections.abc import Iterator
from functools import partial
from itertools import product
from os.path import abspath, exists, expanduser, isdir
from pathlib import Path
from threading import Lock
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import setup_globals
from omegaconf import MISSING, DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from bovw.config.files import Stated
from bovw.config.references import check_references
from bovw.config.schema import SEVERAL, unknown_key
from bovw.config.searching import SEARCH_KEYS
from bovw.config.settings import SECTIONS, Config
from bovw.config.short_forms import INPUT_PATHS
from bovw.errors import InputError, check_choice
from bovw.plugins.plugin import is_plugin
from bovw.specs import Spec, label

_LOCK = Lock()


def resolved_config(composed: DictConfig, stated: Stated, sweeping: bool) -> Config:
    typed = stated.line.values.keys() - stated.axes.keys()
    hydra_dir = "hydra.sweep.dir" if sweeping else "hydra.run.dir"
    if hydra_dir in typed | stated.keys and "output" not in typed:
        composed.output = f"${{{hydra_dir}}}"
        typed.add("output")  # As in Hydra, it starts from the working folder.
    OmegaConf.set_struct(composed, False)
    for key, value in (stated.values | stated.line.values).items():
        if value == MISSING and OmegaConf.select(composed, key) is None:  # Merging has let the default stand.
            OmegaConf.update(composed, key, MISSING)
    if referred := check_references([stated.line.values, *stated.raw]):
        _add_derived_defaults(composed)
    settings = resolved(composed, leaving=("hydra", "experiment", *SEARCH_KEYS))
    for key, value in list(settings.items()):
        if key not in SECTIONS and key not in referred:
            raise unknown_key(f"{key}.{next(iter(value))}" if isinstance(value, dict) and value else key)
        if key not in SECTIONS or value is None:
            del settings[key]
    for section in SEVERAL:
        settings[section] = _members(section, settings.get(section, {}), stated)
    settings["preprocess"] = list(settings["preprocess"].values())
    folder = stated.file.parent if stated.file else Path.cwd()
    for key in (*INPUT_PATHS, "cache.dir", "output", "dataset.images"):
        section, _, name = key.rpartition(".")
        holder = settings.get(section) if section else settings
        if isinstance(holder, dict) and isinstance(text := holder.get(name), str) and text.strip():
            found = _locate(key, text, Path.cwd() if key in typed else folder)
            if key != "dataset.images" or isdir(found):  # Other images are looked for in the data set.
                holder[name] = abspath(found)
    allow_plugins_in(stated.file, settings)
    return Config.of(settings)


def resolved(settings: Any, leaving: tuple[str, ...] = ()) -> Spec:
    """Return a config as plain data, with its references resolved."""
    config = OmegaConf.create(settings)
    to_plain = partial(OmegaConf.to_container, resolve=True, throw_on_missing=True)
    with _LOCK:  # ${hydra:...} reads a global, which may hold the config of an app that calls bovw.
        setup_globals()
        theirs, HydraConfig.instance().cfg = HydraConfig.instance().cfg, config
        try:
            values = {key: config[key] for key in config if key not in leaving}
            return {key: to_plain(own) if OmegaConf.is_config(own) else own for key, own in values.items()}
        except OmegaConfBaseException as error:
            raise InputError(
                f"Cannot resolve {error.full_key}: {str(error).splitlines()[0]}. "
                "Give it a value, name a key that exists, or write \\${ for plain text."
            ) from None
        finally:
            HydraConfig.instance().cfg = theirs


def allow_plugins_in(file: Path | None, settings: Spec) -> None:
    stages = [*settings["preprocess"], *settings["features"].values()]
    if file and str(file.parent) not in sys.path and any(map(is_plugin, stages)):
        sys.path.append(str(file.parent))


def _add_derived_defaults(composed: DictConfig) -> None:
    """Some defaults follow from the encoding, and a reference to one must give the value that is used."""
    derived = Config.of({"encoding": OmegaConf.select(composed, "encoding.kind")}).plain()
    for section, key in product(("vocabulary", "reduce"), ("kind", "size", "whiten")):
        if OmegaConf.select(composed, f"{section}.{key}", default=False) is None:
            composed[section][key] = derived[section][key]
    composed.experiment = composed.hydra.runtime.choices.get("experiment")


def _members(section: str, found: Spec, stated: Stated) -> dict[str, Spec]:
    """Return a section's stages in the order in which they were chosen, each with its kind."""
    members, order = dict(_by_name(section, found)), stated.chosen.get(section)
    order = [name for name in order if name in members] if isinstance(order, list) else []
    members = {name: members[name] for name in (*order, *members)}
    mapped = [name for name in stated.mapped.get(section, ()) if name in members and not name.isdigit()]
    if any("kind" not in members[name] for name in mapped):  # A mapping with a new kind chooses its own.
        keys = stated.line.values
        typed = [name for name in members if any(key.startswith(f"{section}.{name}.") for key in keys)]
        members = {name: {"kind": name} | members[name] for name in (*mapped, *typed)}
    unchosen = [name for name, spec in members.items() if "kind" not in spec]
    chosen = [name for name in members if name not in unchosen]
    for name in unchosen:
        if section == "preprocess" and name.isdigit() and int(name) < len(chosen):
            members[chosen[int(name)]] |= members.pop(name)
            continue
        check_choice(f"A name in {section}", name, [*chosen, *SEVERAL[section]])
        # One more classifier changes no other result, but one more kind of features changes them all.
        if section != "classifiers":
            raise InputError(
                f"{section}.{name} is set, but {section}={label(chosen)}. "
                f"Add {section}={name}, or {section}={label([*chosen, name])}."
            )
    if not members and section != "preprocess":
        raise InputError(f"{section} is empty. Choose at least one of: {', '.join(SEVERAL[section])}.")
    return members


def _by_name(section: str, found: Spec, prefix: str = "") -> Iterator[tuple[str, Spec]]:
    """The dots in a plug-in's name have made nested keys."""
    for name, spec in found.items():
        if not isinstance(spec, dict | None):
            raise unknown_key(f"{section}.{prefix}{name}")
        only_nests = all(isinstance(inner, dict | None) for inner in (spec or {}).values())
        if spec and only_nests and name not in SEVERAL[section]:
            yield from _by_name(section, spec, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", spec or {}


def _locate(key: str, text: str, folder: Path) -> str:
    """A path in a file lies beside that file, unless only the working folder has it."""
    if "\0" in text:
        raise InputError(f"{key} cannot be {text!r}. Put a path that has backslashes in single quotes.")
    for spelling in (text, text.replace("\\", "/")):
        beside, here = (start / expanduser(spelling) for start in (folder, Path.cwd()))
        found = list(filter(exists, (beside, here)))
        if len(found) == 2 and not beside.samefile(here):
            raise InputError(f"{key} is {text}, which could be {beside} or {here}. Write the whole path.")
        if found:
            return str(found[0])
    return str(folder / expanduser(text))
