"""A Hydra of our own, which leaves that of a calling app as it is."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import lru_cache
from pathlib import Path
from threading import RLock
from typing import Any

from hydra import version
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.hydra import Hydra
from hydra._internal.sources_registry import SourcesRegistry
from hydra._internal.utils import create_config_search_path
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.singleton import Singleton
from hydra.core.utils import JobRuntime
from hydra.plugins.config_source import ConfigSource

from bovw.config.schema import stage_schemas, store_schemas

_LOCK = RLock()
_OF_HYDRA = ("hydra", "_dummy_empty_config_")


class _Store(ConfigStore):
    """Hydra copies its store for each composition, which would take longer than the composing."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Store":
        return self


@lru_cache(maxsize=1)
def _store(schemas: tuple[Any, ...]) -> ConfigStore:
    """Hydra's own configs, and these of ours."""
    store = object.__new__(_Store)  # Calling it would give a singleton.
    store.repo = {
        name: own for name, own in ConfigStore.instance().repo.items() if name.startswith(_OF_HYDRA)
    }
    store_schemas(store)
    return store


@contextmanager
def own_hydra(
    folders: Sequence[tuple[str, Path]] = (), source: Callable[[str, str], ConfigSource] = FileConfigSource
) -> Iterator[Hydra]:
    """Yield a Hydra that searches `folders`, each with its provider's name, and reads files with `source`."""
    with _LOCK:
        Plugins.instance()  # Its launchers enter the store as they are found.
        singletons: dict[type, Any] = Singleton._instances
        theirs = dict(singletons)
        try:
            for kind in (SourcesRegistry, HydraConfig, version.VersionBase):
                singletons[kind] = copy(kind.instance())
            singletons.pop(GlobalHydra, None)
            singletons.pop(JobRuntime, None)
            singletons[ConfigStore] = _store(tuple(stage_schemas()))
            singletons[SourcesRegistry].types = singletons[SourcesRegistry].types | {"file": source}
            version.setbase("1.3")
            search = create_config_search_path(None)
            for provider, folder in reversed(folders):
                search.prepend(provider, f"file://{folder}")
            yield Hydra.create_main_hydra2("bovw", search)
        finally:
            singletons.clear()
            singletons.update(theirs)
