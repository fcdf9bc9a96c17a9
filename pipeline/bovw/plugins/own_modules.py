"""Importing the user's own modules, and importing them again once their files have been edited."""

import hashlib
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import ModuleType
from typing import Any

_LIBRARY_FOLDERS = Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1]

# The modules that were imported for a plug-in. Those that the program imported are its own to reload.
_watched: set[ModuleType] = set()
# Each module's spec, which `importlib.reload` replaces, and what its file held when it had that spec.
_sources: dict[ModuleType, tuple[Any, bytes]] = {}


@cache
def is_own_file(file: str) -> bool:
    """Whether this is neither Python's, nor bovw's, nor an installed package's."""
    path = Path(file)
    installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return not installed and not any(map(path.is_relative_to, _LIBRARY_FOLDERS))


def import_watched(name: str) -> ModuleType:
    """Import a module, and note the source of the user's modules that come with it."""
    before = set(sys.modules)
    try:
        return import_module(name)
    finally:
        _watch_all_but(before)


def reload_edited(name: str) -> None:
    """Run the edited modules beside this one again, and all that were imported later and so may use them."""
    if sys.modules.get(name) not in _watched:
        return
    # A module goes to the end of `sys.modules` once its own imports are done.
    known = [module for module in list(sys.modules.values()) if isinstance(module, ModuleType)]
    beside = [module for module in known if module in _watched and _root(module) == _root(sys.modules[name])]
    edited = [index for index, module in enumerate(beside) if _read(module) not in (b"", _source(module))]
    if not edited:
        return
    before = set(sys.modules)
    try:
        for module in beside[edited[0] :]:
            # `importlib.reload` would take stale bytecode for a file of the same size and second.
            exec(compile(_read(module), str(module.__file__), "exec"), vars(module))
    finally:
        _watch_all_but(before)
    _sources.update({module: (module.__spec__, _read(module)) for module in beside})


def source_digest(name: str) -> str | None:
    """Hash the file that one of the user's modules was loaded from. A notebook has none."""
    module = sys.modules.get(name)
    return hashlib.sha256(_source(module)).hexdigest() if module and _own_file(module) else None


def extension_digest(name: str | None) -> str | None:
    """The same, if the module is compiled, and so has no code that Python can show."""
    file = _own_file(sys.modules.get(name or ""))
    return source_digest(name) if name and file.endswith(tuple(EXTENSION_SUFFIXES)) else None


@cache
def installed_digest(package: str) -> str:
    """Hash an installed package's source: the user's own may be installed again under the same version."""
    module, digest = sys.modules.get(package), hashlib.sha256()
    files = [path for folder in getattr(module, "__path__", ()) for path in Path(folder).rglob("*.py")]
    if file := getattr(module, "__file__", None):
        files.append(Path(file))
    for path in sorted(set(files)):
        if not is_own_file(str(path)) and path.is_file():
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _watch_all_but(known: set[str]) -> None:
    for name in set(sys.modules) - known:
        module = sys.modules[name]
        # multiprocessing enters the main module under a new name.
        if _own_file(module).endswith(".py") and module.__name__ != "__main__":
            _watched.add(module)
            _source(module)


def _own_file(module: Any) -> str:
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return file if isinstance(file, str) and is_own_file(file) else ""


def _source(module: ModuleType) -> bytes:
    if module not in _sources or _sources[module][0] is not module.__spec__:
        _sources[module] = module.__spec__, _read(module)
    return _sources[module][1]


def _read(module: ModuleType) -> bytes:
    with suppress(OSError):
        return Path(str(module.__file__)).read_bytes()
    return b""


def _root(module: ModuleType) -> Path:
    """The folder on `sys.path` that it came from."""
    return Path(str(module.__file__)).parents[module.__name__.count(".") + hasattr(module, "__path__")]
