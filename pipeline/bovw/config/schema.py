"""Every key that a config may hold, as structured configs made from the dataclasses of the stages."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import field, fields, is_dataclass, make_dataclass
from functools import lru_cache, partial
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf

from bovw.config.searching import SEARCH_KEYS
from bovw.config.settings import SECTIONS, Config, Dataset
from bovw.data.splitting.protocol import Protocol
from bovw.encoding.kinds import ENCODERS
from bovw.encoding.reduction import REDUCTIONS
from bovw.encoding.vocabulary import VOCABULARIES, Vocabulary
from bovw.errors import InputError, nearest
from bovw.execution.cache import CacheSettings
from bovw.execution.compute import COMPUTES
from bovw.features.kinds import EXTRACTORS
from bovw.imaging.stages import STAGES
from bovw.learning.classifiers.kinds import CLASSIFIERS
from bovw.specs import keys_of

#: Sections that hold several stages, each under its name.
SEVERAL: dict[str, Mapping[str, type]] = {
    "preprocess": STAGES,
    "features": EXTRACTORS,
    "classifiers": CLASSIFIERS,
}
#: Sections that hold one stage, of one of these kinds.
ONE_OF: dict[str, Mapping[str, type]] = {
    "reduce": REDUCTIONS,
    "vocabulary": VOCABULARIES,
    "encoding": ENCODERS,
    "compute": COMPUTES,
}
#: Sections whose keys are always the same.
FIXED: dict[str, type] = {"dataset": Dataset, "evaluation": Protocol, "cache": CacheSettings}
GROUPS = (*SEVERAL, *ONE_OF, "dataset", "evaluation", "experiment", "sweep")
#: The key that says which option of a group was chosen.
KIND_KEYS = {group: f"{group}.kind" for group in (*ONE_OF, "evaluation")} | {"dataset": "dataset.name"}


@lru_cache(maxsize=1)
def own_store(schemas: tuple[Any, ...]) -> ConfigStore:
    """Return a store of its own with Hydra's configs and ours. `schemas` is the cache's key."""
    store = copy(ConfigStore.instance())
    store.repo = {name: own for name, own in store.repo.items() if name.startswith(("hydra", "_dummy"))}
    store_schemas(store)
    return store


def store_schemas(config_store: ConfigStore) -> None:
    """Add the structured configs. With those in its store, any Hydra composes conf/."""
    store = partial(config_store.store, provider="bovw")
    root = {name: _structured(schema) for name, schema in FIXED.items()}
    store("bovw_schema", root | {"seed": Config.seed, "report": Config.report, "output": Config.output})
    store("auto", _structured(Vocabulary, kind=None), "vocabulary")
    for prefix, kind, schema in stage_schemas():
        if kind:
            store(kind, _structured(schema, kind=kind), prefix.partition(".")[0], package=prefix)


def _structured(schema: Any, **extra: str | None) -> DictConfig:
    """It leaves types and unknown keys to `specs.fill`, which checks those of model files too."""
    values: dict[str, Any] = extra | {own.name: own.default for own in fields(schema)}
    values |= {key: _structured(own.__class__) for key, own in values.items() if is_dataclass(own)}
    keys = [(key, Any, field(default_factory=partial(values.get, key))) for key in values]
    node = OmegaConf.structured(make_dataclass(schema.__name__, keys))
    OmegaConf.set_struct(node, False)
    return node


def stage_schemas() -> Iterator[tuple[str, str | None, type]]:
    """Yield the prefix of each dataclass's keys, its kind, and the dataclass, in the order of a config."""
    for section in SECTIONS:
        if section in FIXED:
            yield section, None, FIXED[section]
        for kind, schema in (SEVERAL | ONE_OF).get(section, {}).items():
            yield f"{section}.{kind}" if section in SEVERAL else section, kind, schema


def known_keys() -> list[str]:
    return [f"{prefix}.{name}" for prefix, _, schema in stage_schemas() for name in keys_of(schema)]


def unknown_key(key: str, holder: Any = None) -> InputError:
    """`holder` is the dataclass that lacks the key, if Hydra has named one."""
    section, _, name = key.rpartition(".")
    keys = [own for own in known_keys() if own.lower().endswith(f".{name.lower()}")]
    if is_dataclass(holder):
        keys = [f"{section}.{own.name}" for own in fields(holder)]
    return InputError(
        f"There is no key {key}. {nearest(key, keys or [*SECTIONS, *GROUPS, *SEARCH_KEYS, *known_keys()])}"
    )
