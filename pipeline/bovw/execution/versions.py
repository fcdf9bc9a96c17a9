"""The versions of the code and the libraries, which every cache key holds."""

import hashlib
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from bovw.execution.cache import key_of

#: Those that can change a result. One that is not installed has changed none.
LIBRARIES = (
    *("numpy", "scipy", "numba", "llvmlite", "scikit-learn"),
    *("pillow", "pillow-heif", "simplejpeg", "tifffile", "imagecodecs", "pydicom"),
)

_PACKAGE = Path(__file__).parents[1]
# These only show results. All other source counts, wherever it lies.
_PRESENTATION = ("cli", "report")


@cache
def library_versions() -> dict[str, str]:
    import cv2

    found = {"bovw": version("bovw")}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found | {"opencv": cv2.__version__}


@cache
def code_version() -> str:
    """A digest of the source and the libraries, so that nobody has to remember to raise a number."""
    sources = {
        name.as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in _PACKAGE.rglob("*.py")
        if (name := file.relative_to(_PACKAGE)).parts[0] not in _PRESENTATION and file.is_file()
    }
    return key_of(sources, library_versions())
