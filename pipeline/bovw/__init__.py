"""Bag-of-visual-words image recognition on a CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bovw.errors import InputError as InputError
    from bovw.imaging.reading import read_image as read_image

# Names load on first use, so that `bovw --help` and `bovw.load` pay only for what they need.
_HOMES = {
    "InputError": "bovw.errors",
    "read_image": "bovw.imaging.reading",
}


def __getattr__(name: str) -> Any:
    if name == "imaging":
        return import_module("bovw.imaging")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'bovw' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, "imaging"])
