"""Where Hydra finds configs. Files are read by a source that spells out their short forms."""

from copy import copy
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from hydra._internal.config_repository import ConfigRepository
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.core.config_search_path import ConfigSearchPath
from hydra.plugins.config_source import ConfigResult
from omegaconf import DictConfig, OmegaConf

from bovw.config.references import check_references
from bovw.config.schema import GROUPS, ONE_OF, SEVERAL, own_store, stage_schemas
from bovw.config.settings import SECTIONS
from bovw.config.short_forms import Layer
from bovw.execution.compute import Compute
from bovw.model.describer import Sizes
from bovw.safe_yaml import read_settings
from bovw.specs import Spec, convert, keys_of

BASE = "bovw"
_AXES = ("sweep.", "hydra.sweeper.params.")
# These hold whichever data set, protocol or cluster is chosen.
_KEPT = {
    *(f"dataset.{own.name}" for own in fields(Sizes)),
    *(f"compute.{own.name}" for own in fields(Compute)),
    *("evaluation.duplicates", "evaluation.pool", "evaluation.seed"),
}


@dataclass
class Stated:
    """What the command line and the files say. Hydra loads files from the highest rank down."""

    file: Path | None
    line: Layer
    #: Each group's choice so far.
    chosen: Spec
    #: The groups that a defaults list of the user's, or a +, gives a place of their own.
    placed: set[str]
    #: The dotted keys of the user's files, and the values of those that no higher choice has dropped.
    keys: set[str] = field(default_factory=set)
    values: Spec = field(default_factory=dict)
    axes: Spec = field(default_factory=dict)
    #: The names in a mapping under `features` or `preprocess`.
    mapped: dict[str, list[str]] = field(default_factory=dict)
    #: The files as they are written, and as Hydra gets them.
    raw: list[Spec] = field(default_factory=list)
    loaded: dict[Path, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """Of the primary config."""
        return f"({self.file.name})" if self.file else BASE

    def spell_out(self, settings: Spec, is_recipe: bool, is_primary: bool) -> DictConfig:
        """Return a file as Hydra must have it: its choices in the defaults list, and its keys nested."""
        outranked = self.chosen.keys() | self.placed if is_recipe else set(self.chosen)
        listed = convert(settings.pop("defaults", None) or [], tuple[Any, ...], "defaults")
        defaults = [entry for entry in listed if entry not in (BASE, f"/{BASE}")]
        layer, kept, config = Layer.of(settings), Layer(), OmegaConf.create()
        kept.choices = {group: own for group, own in layer.choices.items() if group not in outranked}
        for key, value in layer.values.items():
            is_dropped = key.partition(".")[0] in outranked and (is_recipe or not self._outlasts(key, layer))
            if key.startswith(_AXES):
                self.axes.setdefault(key.removeprefix(_AXES[0]).removeprefix(_AXES[1]), value)
            elif key in _KEPT or not is_dropped:
                kept.values[key] = value
                OmegaConf.update(config, key, value)
        if not is_recipe:
            self.keys |= layer.given().keys()
            self.values = kept.given() | self.values
        for section in {"features", "preprocess"} - outranked:
            if isinstance(settings.get(section), dict):
                self.mapped.setdefault(section, list(settings[section]))
        self.chosen |= kept.choices
        config.defaults = [
            *([f"/{BASE}"] if is_primary else []),
            *(entry for entry in defaults if self._holds(entry, outranked)),
            *({f"override /{group}": option} for group, option in kept.options().items()),
            *([] if "_self_" in defaults else ["_self_"]),
        ]
        return config

    def _holds(self, entry: Any, outranked: set[str]) -> bool:
        """Note an entry of a defaults list. An override gives way to an earlier choice."""
        for words, option in entry.items() if isinstance(entry, dict) else ():
            group = words.rpartition(" ")[2].lstrip("/")
            if not words.startswith("override "):
                self.placed.add(group)
            elif group in outranked or group in self.chosen:
                return False
            else:
                self.chosen[group] = option
        return True

    def _outlasts(self, key: str, layer: Layer) -> bool:
        """Keys that stand beside a choice go with it. Others stay, if the new choice has a use for them."""
        group, _, name = key.partition(".")
        if group in layer.choices or (group == "dataset" and "dataset.path" in layer.values):
            return False
        if group in SEVERAL:
            return any(name.startswith(f"{member}.") for member in self.chosen[group] or ())
        schema = ONE_OF.get(group, {}).get(self.chosen[group])
        return schema is None or name in keys_of(schema)


class Repository(ConfigRepository):
    """It has a store of its own, so that it shares no config with an app that calls bovw."""

    def __init__(self, search_path: ConfigSearchPath, stated: Stated) -> None:
        self.stated = stated
        super().__init__(search_path)

    def initialize_sources(self, config_search_path: ConfigSearchPath) -> None:
        super().initialize_sources(config_search_path)
        self.sources = [_Source(own, self.stated) if own.scheme() == "file" else own for own in self.sources]
        vars(self.get_schema_source())["store"] = own_store(tuple(stage_schemas()))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Repository":
        return copy(self)  # Hydra would copy the whole store for each composition.


class _Source(FileConfigSource):
    def __init__(self, source: Any, stated: Stated) -> None:
        super().__init__(source.provider, source.path)
        self._stated = stated

    def is_group(self, config_path: str) -> bool:
        """A folder called output or cache beside the user's file is no group."""
        return (config_path in GROUPS or config_path not in SECTIONS) and super().is_group(config_path)

    def is_config(self, config_path: str) -> bool:
        return config_path == self._stated.name or super().is_config(config_path)

    def load_config(self, config_path: str) -> ConfigResult:
        stated, is_primary = self._stated, config_path == self._stated.name
        path = (is_primary and stated.file) or Path(self.path, self._normalize_file_name(config_path))
        settings: Any
        settings, text = read_settings(path)
        header = self._get_header_dict(text)
        package = header["package"] or config_path.rpartition("/")[0]
        if path not in stated.loaded:
            stated.raw.append(dict(settings))
            check_references([stated.line.values, *stated.raw])
            if config_path == BASE:
                settings["defaults"] = [own for own in settings["defaults"] if stated.placed.isdisjoint(own)]
            elif package in ("", "_global_"):
                settings = stated.spell_out(settings, self.provider == BASE and not is_primary, is_primary)
            elif self.provider != BASE:
                stated.values = {f"{package}.{key}": value for key, value in settings.items()} | stated.values
            stated.loaded[path] = settings
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(stated.loaded[path]), header)
