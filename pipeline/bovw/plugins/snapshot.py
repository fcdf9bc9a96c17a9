"""A function or class as it is in memory: its code, and the code and values that this refers to.

Files say too little: they change after import, a notebook has none, and a decorator's is not the user's.
Nothing here depends on addresses, line numbers or hash seeds, so processes agree on the same code.
"""

import copy
import copyreg
import dis
import hashlib
import random
import sys
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec, resolve_name
from operator import attrgetter
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from bovw.plugins.own_modules import (
    extension_digest,
    import_watched,
    installed_digest,
    is_own_file,
    source_digest,
)

#: The way from the function or class to a value, by names and indices.
Place = tuple[str, ...]
#: What is at each place, in a line of text.
Parts = dict[Place, str]
#: A part that starts so only points to the place where the same object was found first.
ALIAS = "= "

_PLAIN = (type(None), bool, int, float, complex, str, range, type(...))
_REFLECTION = {"getattr", "vars", "globals", "eval"}
# Their state says nothing if they were given no seed.
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
# Well within Python's limit on recursion.
_MAX_DEPTH = 120
# Objects within objects: any deeper, and they are a library's workings rather than a user's settings.
_MAX_NESTING = 4

# Numba compiles globals in, so a compiled function stays what it was whatever becomes of them.
_compiled: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
# Each holds its value, so that the id is not given to another.
_tokens: dict[int, tuple[Any, str]] = {}


class Snapshot:
    """The user's own code is followed, and libraries count by name and version. `module` holds the target.

    What is at the places in `known` is taken from there.
    """

    def __init__(self, target: Any, module: str, known: Mapping[Place, Parts]) -> None:
        self.parts: Parts = {}
        self._known, self._imports = known, set[str]()
        self._seen: dict[int, tuple[Any, Place]] = {}
        self._add((), target, module)
        if module != "__main__":
            self.parts["installed",] = installed_digest(module.partition(".")[0])

    @cached_property
    def digest(self) -> str:
        return _digest(repr(sorted(self.parts.items())).encode())

    def below(self, place: Place) -> Parts:
        return {own: part for own, part in self.parts.items() if own[: len(place)] == place}

    @cached_property
    def libraries(self) -> dict[str, str]:
        packages = {name.partition(".")[0] for name in self._imports} - sys.stdlib_module_names
        return {name: _library_version(name) for name in sorted(packages)}

    def _add(self, place: Place, value: Any, home: str, names: set[str] = _REFLECTION) -> None:
        """`home` is the module whose code led here, and `names` are the attributes that this code names."""
        if place in self._known:
            self.parts |= self._known[place]
            return
        try:
            self.parts[place] = self._part(place, value, home, names)
        except Exception:  # An object can raise anything when it is looked at.
            self.parts[place] = self._origin(value, home)

    def _part(self, place: Place, value: Any, home: str, names: set[str]) -> str:
        if type(value) in _PLAIN:
            return repr(value)
        if isinstance(value, bytes | bytearray):
            return _digest(value)
        if isinstance(value, ModuleType):
            return self._module(place, value, names)
        if name := self._library_name(value):
            return name
        if id(value) in self._seen:
            return ALIAS + repr(self._seen[id(value)][1])
        if not isinstance(value, tuple | frozenset):  # Whether equal ones are one object is up to Python.
            self._seen[id(value)] = value, place
        if len(place) > _MAX_DEPTH or place.count("recipe") > _MAX_NESTING or isinstance(value, _GENERATORS):
            return self._origin(value, home)
        return self._describe(place, value, home)

    def _add_all(self, place: Place, members: dict[str, Any], home: str) -> str:
        for name, member in members.items():
            self._add((*place, name), member, home)
        return repr(list(members))

    def _library_name(self, value: Any) -> str | None:
        """Name a function or class that a library holds under its name."""
        if callable(value):
            with suppress(AttributeError, KeyError, TypeError):
                module = sys.modules[value.__module__]
                found = attrgetter(value.__qualname__)(module)
                if found is value and not self._follows(module.__name__, vars(module).get("__file__")):
                    return f"{module.__name__}.{value.__qualname__}"
        return None

    def _describe(self, place: Place, value: Any, home: str) -> str:
        kind = type(value)
        if built := extension_digest(getattr(value if callable(value) else kind, "__module__", None)):
            self.parts[*place, "built"] = built
        if kind.__module__.startswith("numba."):
            return self._kernel(place, value, home)
        if kind is FunctionType:
            return self._function(place, value)
        if isinstance(value, type):
            return self._class(place, value)
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            return f"{value.dtype} {value.shape} {_digest(value.tobytes())}"
        if kind in (set, frozenset):
            value = sorted(value, key=lambda item: self._apart(place, item, home))
        if kind in (tuple, list, set, frozenset):
            return kind.__name__ + self._add_all(place, {str(i): item for i, item in enumerate(value)}, home)
        if kind in (dict, MappingProxyType):
            self._add_all(place, {str(i): item for i, item in enumerate(value.items())}, home)
            # A memo starts empty. In any other, a new entry is no change to the settings beside it.
            return "dict" if value else "empty dict"
        if isinstance(value, staticmethod | classmethod):
            return kind.__name__ + self._add_all(place, {"function": value.__func__}, home)
        if isinstance(value, property):
            return self._add_all(place, {"get": value.fget, "set": value.fset}, home)
        return self._instance(place, value, home)

    def _function(self, place: Place, function: FunctionType) -> str:
        code, space = function.__code__, function.__globals__
        home = space.get("__name__", "")
        members = {"defaults": (function.__defaults__, function.__kwdefaults__), "vars": vars(function)}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # It has no value yet.
                members[f"cell {name}"] = cell.cell_contents
        if not self._follows(home, space.get("__file__")):
            # A library's decorator holds the user's function in its closure.
            return f"{home}.{code.co_qualname}" + self._add_all(place, members, home)
        self._add_all(place, members, home)
        steps = list(_steps(code))
        names = {step.argval for step in steps if step.opcode in dis.hasname}
        used = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        if used & {"globals", "eval"}:
            used = set(filter(_is_plain_name, space))
        for name in sorted(used & space.keys()):
            self._add((*place, f"global {name}"), space[name], home, names)
        for name in _imported(steps, space.get("__package__")):
            self._add_import((*place, f"import {name}"), name, names)
        return _digest(repr(_constant(code)).encode())

    def _add_import(self, place: Place, name: str, names: set[str]) -> None:
        """Import now what a function would as it runs, unless that is a library's, which may take long."""
        with suppress(Exception):  # The function may be ready for its import to fail.
            spec = find_spec(name.partition(".")[0])
            if spec and self._follows(name, spec.origin or next(iter(spec.submodule_search_locations or ()))):
                self._add(place, import_watched(name), name, names)

    def _module(self, place: Place, module: ModuleType, names: set[str]) -> str:
        """Of the user's module, what the code names counts, or everything if the code can compute a name."""
        space, home = vars(module), module.__name__
        entered = f"module {home}"
        if self._follows(home, space.get("__file__")) and entered not in place:
            wanted = set(filter(_is_plain_name, space)) if names & _REFLECTION else names & space.keys()
            for name in sorted(wanted):
                self._add((*place, entered, name), space[name], home, names)
        return home

    def _class(self, place: Place, kind: type) -> str:
        home = kind.__module__
        if not self._follows(home, getattr(sys.modules.get(home), "__file__", None)):
            return f"{home}.{kind.__qualname__}"
        members = {
            name: member
            for name, member in sorted(vars(kind).items())
            if (_is_plain_name(name) and name != "_abc_impl") or isinstance(member, FunctionType)
        }
        return self._add_all(place, members | {"__bases__": kind.__bases__}, home)

    def _kernel(self, place: Place, kernel: Any, home: str) -> str:
        self._imports.add("numba")
        if not hasattr(kernel, "__wrapped__"):  # A stencil or a compiled class.
            return self._origin(kernel, home)
        options = sorted(getattr(kernel, "targetoptions", {}).items())
        digest = self._apart(place, (kernel.__wrapped__, options), home)
        if getattr(kernel, "signatures", None) or getattr(kernel, "types", None):
            return _compiled.setdefault(kernel, digest)
        _compiled[kernel] = digest
        return digest

    def _apart(self, place: Place, value: Any, home: str) -> str:
        """Give a digest that owes nothing to what has been seen, but for what it lies within."""
        inner = copy.copy(self)
        inner.parts, inner._known = {}, {}
        inner._seen = {key: (own, ()) for key, (own, at) in self._seen.items() if at == place[: len(at)]}
        inner._add((), value, home)
        return inner.digest

    def _instance(self, place: Place, value: Any, home: str) -> str:
        """An object is what pickling would make it from."""
        self._add((*place, "class"), type(value), home)
        try:
            reducer = copyreg.dispatch_table.get(type(value))
            recipe = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:  # Each type refuses in its own way.
            self._add((*place, "vars"), getattr(value, "__dict__", None), home)
            plumbing = type(value).__module__.partition(".")[0] in sys.stdlib_module_names  # A lock, say.
            return "" if plumbing else self._origin(value, home)
        if isinstance(recipe, str):  # It goes by its name, as do built-in functions and `lru_cache`.
            self._imports.add(getattr(value, "__module__", None) or "builtins")
            return recipe + self._add_all(place, {"wrapped": getattr(value, "__wrapped__", None)}, home)
        members = [list(part) if isinstance(part, Iterator) else part for part in recipe]
        return self._add_all(place, {"recipe": members}, home)

    def _origin(self, value: Any, home: str) -> str:
        """Where an object hides what it holds, as OpenCV's do, the files that may have made it count."""
        homes = {home} | {
            name
            for name, module in list(sys.modules.items())
            if name not in ("__main__", "__mp_main__")
            and isinstance(module, ModuleType)
            and any(value is variable for variable in list(vars(module).values()))
        }
        if digests := sorted(filter(None, map(source_digest, homes))):
            return f"made in {home}: {digests}"
        _, token = _tokens.setdefault(id(value), (value, uuid.uuid4().hex))
        return f"made in {home}: {token}"

    def _follows(self, module: str, file: str | None) -> bool:
        if file is None:
            own = module.partition(".")[0] not in sys.stdlib_module_names
        else:  # On a Dask worker, a script's functions find Dask's own file as the main module.
            own = module == "__main__" or is_own_file(file)
        if not own:
            self._imports.add(module)
        return own


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    """Yield the instructions of a function, and of those that are defined within it."""
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _steps(inner)


def _constant(value: Any) -> Any:
    if isinstance(value, CodeType):
        arguments = value.co_varnames, value.co_argcount, value.co_kwonlyargcount
        return value.co_code, value.co_exceptiontable, value.co_names, arguments, _constant(value.co_consts)
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    return tuple(map(_constant, value)) if isinstance(value, tuple) else value


def _imported(steps: list[dis.Instruction], package: str | None) -> Iterator[str]:
    """Yield the modules that a function's import statements name, or may name."""
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(ImportError):
                name = resolve_name("." * level.argval + step.argval, package)
                # Those first, since importing one adds it to its package.
                yield from (f"{name}.{member}" for member in members.argval or ())
                yield name


def _is_plain_name(name: str) -> bool:
    return not name.startswith("__")


def _digest(content: bytes | bytearray) -> str:
    return hashlib.sha256(content).hexdigest()


@cache
def _library_version(package: str) -> str:
    return " ".join(map(version, sorted(set(_distributions().get(package, ())))))


_distributions = cache(packages_distributions)
