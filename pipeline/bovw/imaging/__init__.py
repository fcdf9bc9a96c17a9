"""The image toolbox: grey 2-D arrays in, float32 arrays out, points as (x, y).

Filters keep the units that they are given. Methods that have a threshold or count grey levels expect [0, 1],
and read uint8 and uint16 as fractions of white.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bovw.imaging.correlation import convolve as convolve
    from bovw.imaging.correlation import correlate as correlate
    from bovw.imaging.gradients import central_difference as central_difference
    from bovw.imaging.gradients import derivative_of_gaussian as derivative_of_gaussian
    from bovw.imaging.gradients import laplacian as laplacian
    from bovw.imaging.gradients import laplacian_of_gaussian as laplacian_of_gaussian
    from bovw.imaging.gradients import polar as polar
    from bovw.imaging.gradients import sobel as sobel
    from bovw.imaging.reading import read_image as read_image
    from bovw.imaging.smoothing import box as box
    from bovw.imaging.smoothing import gaussian as gaussian

# Names load on first use, so that reading a file does not import Numba.
_NAMES = {
    "correlation": ["convolve", "correlate"],
    "gradients": [
        "central_difference",
        "derivative_of_gaussian",
        "laplacian",
        "laplacian_of_gaussian",
        "polar",
        "sobel",
    ],
    "reading": ["read_image"],
    "smoothing": ["box", "gaussian"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bovw.imaging' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"bovw.imaging.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(_HOMES)
