"""The decorator for compiled kernels.

Kernels are serial and release the GIL, so callers choose the threads: Numba's own `parallel=True` aborts
under concurrent calls. Numba's disk cache is mended in three ways: it is optional, an entry that is damaged
or another CPU's is compiled again, and an entry goes stale when a callee or constant in another file changes.

Kernels do not check bounds: callers check shapes, and `tests/bounds` runs every kernel with checks on.

Kernels that every prediction needs spell out reductions such as `sum` and `searchsorted`: loading one that
calls them imports SciPy's LAPACK, which takes a tenth of a second.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import llvmlite
import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from bovw.files import atomic

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}
_CHECKSUM_BYTES = 32


def kernel(function: Function) -> Function:
    """Compile a function of arrays and numbers on its first call."""
    compiled = _compiled(function)
    with suppress(RuntimeError):  # No folder is writable.
        compiled._cache = _KernelCache(function)
    return compiled


def inlined(function: Function) -> Function:
    """Compile a small function into each kernel that calls it."""
    return _compiled(function, forceinline=True)


def _compiled(function: Callable[..., Any], **options: Any) -> Any:
    # Now, for the files may have changed by the first call.
    _source(__name__)
    _source(function.__module__)
    return numba.njit(function, nogil=True, fastmath=_FAST_MATH, error_model="numpy", **options)


class _KernelCache(FunctionCache):
    """One checksummed file for each signature and CPU.

    Numba numbers its files in an index, so two processes that compile at once can take each other's code.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base class first loads the whole compiler, 0.4 s that finished code has no use for.
        rtsys.initialize(target_context)
        path = self._path(sig, target_context.codegen())
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        checksum, pickled = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != self._checksum(path, pickled):
            return None
        try:
            compiled = self._impl.rebuild(target_context, pickle.loads(pickled))
        except (ImportError, AttributeError):  # The class of an argument has moved.
            return None
        # Named tuples of one name have the same text.
        return compiled if tuple(compiled.signature.args) == tuple(sig) else None

    def save_overload(self, sig: Any, data: Any) -> None:
        if self._impl.check_cachable(data):
            path, pickled = self._path(sig, data.codegen), dumps(self._impl.reduce(data))
            with suppress(OSError), atomic(path, guarded=False) as partial:
                partial.write_bytes(self._checksum(path, pickled) + pickled)

    def _path(self, sig: Any, codegen: Any) -> Path:
        versions = numba.__version__, llvmlite.__version__, np.__version__
        target = repr((self._index_key(sig, codegen), versions, vars(numba.config)["BOUNDSCHECK"]))
        name = hashlib.sha256(target.encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._impl.filename_base}.{name}.nbc")

    def _checksum(self, path: Path, pickled: bytes) -> bytes:
        """It covers the source too, so that a stale file fails it, and is replaced rather than left."""
        sources = _source_digest(self._py_func.__module__)
        return hashlib.sha256(path.name.encode() + sources + pickled).digest()


@cache
def _source(module_name: str) -> bytes:
    file = sys.modules[module_name].__file__
    return Path(file).read_bytes() if file else b""


@cache
def _source_digest(module_name: str) -> bytes:
    """Hash a module's source and constants, with those of each module that it takes compiled code from."""
    packages = {module_name.partition(".")[0], __name__.partition(".")[0]}
    digest, homes = hashlib.sha256(_source(__name__)), [module_name]
    for home in homes:  # It grows as they are found.
        digest.update(_source(home))
        for name, value in sorted(vars(sys.modules[home]).items()):
            if not name.startswith("__"):
                digest.update(_constant(value))
            other = _home(value)
            if other.partition(".")[0] in packages and other not in homes:
                homes.append(other)
    return digest.digest()


def _home(value: Any) -> str:
    """Name the module behind a global that compiled code can call."""
    if isinstance(value, ModuleType):
        return value.__name__
    return value.__module__ if type(value).__module__.startswith("numba.") else ""


def _constant(value: Any) -> bytes:
    """Numba compiles in the values of globals, which may have been imported from any file."""
    if isinstance(value, tuple):
        return b"(" + b",".join(map(_constant, value)) + b")"
    if isinstance(value, np.ndarray):
        return repr((value.dtype, value.shape)).encode() + value.tobytes()
    return repr(value).encode() if isinstance(value, int | float | complex | str | np.generic) else b""
