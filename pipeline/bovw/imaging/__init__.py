"""The image toolbox: grey 2-D arrays in, float32 arrays out, points as (x, y).

Filters keep the units that they are given. Methods that have a threshold or count grey levels expect [0, 1],
and read uint8 and uint16 as fractions of white.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bovw.imaging.corners import harris as harris
    from bovw.imaging.corners import harris_eigenvalues as harris_eigenvalues
    from bovw.imaging.corners import harris_response as harris_response
    from bovw.imaging.corners import multiscale_harris as multiscale_harris
    from bovw.imaging.correlation import convolve as convolve
    from bovw.imaging.correlation import correlate as correlate
    from bovw.imaging.edges import canny as canny
    from bovw.imaging.edges import zero_crossings as zero_crossings
    from bovw.imaging.fourier import high_pass as high_pass
    from bovw.imaging.fourier import low_pass as low_pass
    from bovw.imaging.fourier import spectrum as spectrum
    from bovw.imaging.gradients import central_difference as central_difference
    from bovw.imaging.gradients import derivative_of_gaussian as derivative_of_gaussian
    from bovw.imaging.gradients import laplacian as laplacian
    from bovw.imaging.gradients import laplacian_of_gaussian as laplacian_of_gaussian
    from bovw.imaging.gradients import polar as polar
    from bovw.imaging.gradients import sobel as sobel
    from bovw.imaging.intensity import equalize as equalize
    from bovw.imaging.intensity import histogram as histogram
    from bovw.imaging.lines import hough_accumulator as hough_accumulator
    from bovw.imaging.lines import hough_lines as hough_lines
    from bovw.imaging.pyramids import gaussian_pyramid as gaussian_pyramid
    from bovw.imaging.pyramids import laplacian_pyramid as laplacian_pyramid
    from bovw.imaging.pyramids import reconstruct as reconstruct
    from bovw.imaging.reading import read_image as read_image
    from bovw.imaging.smoothing import box as box
    from bovw.imaging.smoothing import gaussian as gaussian

# Names load on first use, so that reading a file does not import Numba.
_NAMES = {
    "corners": ["harris", "harris_eigenvalues", "harris_response", "multiscale_harris"],
    "correlation": ["convolve", "correlate"],
    "edges": ["canny", "zero_crossings"],
    "fourier": ["high_pass", "low_pass", "spectrum"],
    "gradients": [
        "central_difference",
        "derivative_of_gaussian",
        "laplacian",
        "laplacian_of_gaussian",
        "polar",
        "sobel",
    ],
    "intensity": ["equalize", "histogram"],
    "lines": ["hough_accumulator", "hough_lines"],
    "pyramids": ["gaussian_pyramid", "laplacian_pyramid", "reconstruct"],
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
