"""A user's own preprocessing stage or feature extractor, named `module.function` where a kind would stand."""

import inspect
import json
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from bovw.errors import InputError
from bovw.features.extractor import Features
from bovw.plugins.own_modules import import_watched, reload_edited
from bovw.plugins.versions import History, history_of, runs_under_way
from bovw.specs import Spec

#: Gives the function or class that a plug-in's name stands for.
Resolver = Callable[[str], Callable[..., Any]]

_FLAGS = ("colour", "whole_image", "costly")


class MissingPlugin(InputError):
    pass


def only(plugins: Mapping[str, Callable[..., Any]], asker: Path) -> Resolver:
    """Return a resolver that imports nothing, for names that come from a file that may be anyone's."""

    def resolve(name: str) -> Callable[..., Any]:
        if name not in plugins:
            raise MissingPlugin(
                f"{asker} needs the plug-in {name!r}, and a saved file never imports code. If you trust that "
                f"code, pass --plugin {name}, or plugins={{{name!r}: ...}} to bovw.load."
            )
        return plugins[name]

    return resolve


def is_plugin(spec: Mapping[str, Any]) -> bool:
    return isinstance(kind := spec.get("kind"), str) and "." in kind


def import_plugin(name: str) -> Callable[..., Any]:
    """Import `module.function` from the installed packages or the working folder, as it now stands."""
    module, _, attribute = name.rpartition(".")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        if not runs_under_way():
            reload_edited(module)
        return getattr(import_watched(module), attribute)
    except Exception as error:  # The user's module can raise anything.
        raise InputError(
            f"Cannot load the plug-in {name}: {type(error).__name__}: {error}. "
            f"It must be a function or class in {module}.py, in the working folder or an installed package."
        ) from error


@dataclass(frozen=True, eq=False)
class Plugin:
    """A function called as `target(image, **settings)`, or a class called as `target(**settings)(image)`."""

    name: str
    target: Callable[..., Any]
    settings: Spec

    @classmethod
    def of(cls, spec: Mapping[str, Any], resolve: Resolver) -> "Plugin":
        name, settings = spec["kind"], {key: _typed(value) for key, value in spec.items() if key != "kind"}
        plugin = cls(name, resolve(name), settings)
        try:
            image = () if inspect.isclass(plugin.target) else (None,)
            inspect.signature(plugin.target).bind(*image, **settings)
        except TypeError as error:
            raise plugin._error(f"cannot be called with an image and {settings}: {error}.") from None
        return plugin

    def spec(self) -> Spec:
        return {"kind": self.name, **self.settings}

    def version(self) -> str:
        """A digest of the code and values that it runs with, so that an edit leaves no stale result."""
        flags = "".join("1" if getattr(self, name) else "0" for name in _FLAGS)
        return self.history().snapshot().digest + flags

    def libraries(self) -> dict[str, str]:
        """The versions of the installed packages that it uses."""
        return self.history().snapshot().libraries

    def history(self) -> History:
        return history_of(self.name, self.target)

    def __getattr__(self, name: str) -> bool:
        if name in _FLAGS:
            return bool(getattr(self.target, name, False))
        raise AttributeError(name)

    def __call__(self, image: np.ndarray) -> Any:
        try:
            return self._bound(image)
        except Exception as error:
            raise self._error(f"failed: {type(error).__name__}: {error}") from error

    def image(self, image: np.ndarray) -> np.ndarray:
        """Run it as a preprocessing stage."""
        return self._numbers(self(image), "a 2-D image")

    def features(self, image: np.ndarray) -> Features:
        """Run it as an extractor. Bare descriptors are taken to lie at the image's centre."""
        found = self(image)
        if not isinstance(found, Features):
            rows = np.atleast_2d(found)
            centre = np.tile((np.array(image.shape[1::-1]) - 1) / 2, (len(rows), 1))
            found = Features(rows, centre, np.ones(len(rows)), np.zeros(len(rows)))
        descriptors = self._numbers(found.descriptors, "one descriptor per row")
        xy, scale = self._numbers(found.xy, "one (x, y) per row"), np.asarray(found.scale, np.float32)
        if xy.shape != (len(descriptors), 2) or scale.shape != (len(descriptors),):
            raise self._error("must give one (x, y) and one scale for each descriptor.")
        if self.whole_image and (descriptors < 0).any():
            raise self._error("describes a whole image, so its values must not be negative.")
        return Features(descriptors, xy, scale, found.angle)

    @cached_property
    def _bound(self) -> Callable[[np.ndarray], Any]:
        bound = partial(self.target, **self.settings)
        return bound() if inspect.isclass(self.target) else bound

    def _error(self, problem: str) -> InputError:
        return InputError(f"The plug-in {self.name} {problem}")

    def _numbers(self, result: Any, expected: str) -> np.ndarray:
        array = np.asarray(result)
        if array.ndim != 2 or array.dtype.kind not in "buif" or not np.isfinite(array).all():
            found = f"{array.dtype} of shape {array.shape}"
            raise self._error(f"must give {expected} of finite numbers, not {found}.")
        return np.require(array, np.float32, ["C", "W", "E"])


def _typed(value: Any) -> Any:
    """Settings arrive as text, and a plug-in has no schema to convert them by."""
    if isinstance(value, list):
        return list(map(_typed, value))
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, str):
        with suppress(ValueError):
            return json.loads(value.lower() if value in ("True", "False") else value)
    return value
