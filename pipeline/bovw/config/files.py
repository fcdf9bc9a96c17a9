"""The source from which Hydra loads YAML files. It spells out their short forms, and notes what they say."""

from copy import deepcopy
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf

from bovw.config.references import check_references
from bovw.config.schema import GROUPS, KIND_KEYS, ONE_OF, SEVERAL
from bovw.config.settings import SECTIONS
from bovw.config.short_forms import Layer
from bovw.execution.compute import Compute
from bovw.model.describer import Sizes
from bovw.safe_yaml import read_settings
from bovw.specs import Spec, keys_of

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
    #: Each group's choice so far.
    chosen: dict[str, Any]
    #: The groups that a defaults list of the user's, or a +, gives a place of their own.
    placed: set[str]
    #: The dotted keys that the user gave, and that no higher choice has dropped, with their values.
    values: Spec
    #: Those of the command line.
    typed: set[str]
    #: All the keys of the user's files.
    keys: set[str] = field(default_factory=set)
    axes: Spec = field(default_factory=dict)
    #: The names in a mapping under `features` or `preprocess`.
    mapped: dict[str, list[str]] = field(default_factory=dict)
    documents: list[Spec] = field(default_factory=list)

    @classmethod
    def of(cls, file: Path | None, line: Layer, placed: set[str]) -> "Stated":
        check_references(line.values)
        values = line.values | _kinds(line.choices)
        return cls(file, dict(line.choices), placed, values, set(values))

    @property
    def name(self) -> str:
        """Of the primary config."""
        if self.file is None:
            return BASE
        return self.file.stem if self.file.stem.isidentifier() and self.file.stem != BASE else "file"

    def spell_out(self, settings: Spec, is_recipe: bool, is_primary: bool) -> Any:
        defaults = settings.pop("defaults", None) or []
        defaults = [entry for entry in defaults if entry not in (BASE, f"/{BASE}")]
        layer, outranked = Layer.of(settings), set(self.chosen) | (self.placed if is_recipe else set())
        if not is_recipe:
            self.keys |= {*layer.values, *_kinds(layer.choices)}
        for section in {"features", "preprocess"} - outranked:
            if isinstance(settings.get(section), dict):
                self.mapped.setdefault(section, list(settings[section]))
        config = OmegaConf.create()
        for key, value in layer.values.items():
            group = key.partition(".")[0]
            if key.startswith(_AXES):
                self.axes.setdefault(key.removeprefix(_AXES[0]).removeprefix(_AXES[1]), value)
            elif group not in outranked or key in _KEPT or (not is_recipe and self._outlasts(key, layer)):
                OmegaConf.update(config, key, value)
                if not is_recipe:
                    self.values.setdefault(key, value)
        chosen = {group: own for group, own in layer.choices.items() if group not in outranked}
        entries = [{f"override /{group}": own} for group, own in layer.options().items() if group in chosen]
        if not is_recipe:
            self.values |= _kinds(chosen)
        for entry in list(defaults):
            words, option = next(iter(entry.items())) if isinstance(entry, dict) and entry else ("", None)
            group = words.removeprefix("override ").removeprefix("optional ").lstrip("/")
            if not words.startswith("override "):
                self.placed.add(group)
            elif group in outranked or group in chosen:
                defaults.remove(entry)
            else:
                chosen[group] = option
        self.chosen |= chosen
        own = [] if "_self_" in defaults else ["_self_"]
        config.defaults = [*([f"/{BASE}"] if is_primary else []), *defaults, *entries, *own]
        return config

    def _outlasts(self, key: str, layer: Layer) -> bool:
        """Keys that stand beside a choice go with it. The others stay, if the new choice has a use for them."""
        group, _, name = key.partition(".")
        if group in layer.choices or (group == "dataset" and "dataset.path" in layer.values):
            return False
        if group in SEVERAL:
            return any(name.startswith(f"{member}.") for member in self.chosen[group] or ())
        schema = ONE_OF.get(group, {}).get(self.chosen[group])
        return schema is None or name in keys_of(schema)


def _kinds(choices: Spec) -> Spec:
    return {KIND_KEYS[group]: option for group, option in choices.items() if group in KIND_KEYS}


class Source(FileConfigSource):
    def __init__(self, stated: Stated, provider: str, path: str) -> None:
        super().__init__(provider, path)
        self._stated = lambda: stated  # Hydra copies its sources, and the copies must share this.

    def is_group(self, config_path: str) -> bool:
        """A folder called output or cache beside the user's file is no group."""
        return (config_path in GROUPS or config_path not in SECTIONS) and super().is_group(config_path)

    def is_config(self, config_path: str) -> bool:
        return self._is_primary(config_path) or super().is_config(config_path)

    def load_config(self, config_path: str) -> ConfigResult:
        stated, is_primary = self._stated(), self._is_primary(config_path)
        path = (
            stated.file
            if stated.file and is_primary
            else Path(self.path, self._normalize_file_name(config_path))
        )
        settings, text = read_settings(path)
        stated.documents.append(deepcopy(settings))
        check_references(stated.documents)
        header, group = self._get_header_dict(text), config_path.rpartition("/")[0]
        if self.provider == BASE and config_path.removesuffix(".yaml") == BASE:
            settings["defaults"] = [own for own in settings["defaults"] if stated.placed.isdisjoint(own)]
        elif header["package"] == "_global_" or not (group or header["package"]):
            settings = stated.spell_out(settings, self.provider == BASE, is_primary)
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(settings), header)

    def _is_primary(self, config_path: str) -> bool:
        return self.provider == "file" and config_path.removesuffix(".yaml") == self._stated().name
