"""The decorator for compiled kernels.

Kernels are serial and release the GIL, so callers choose the threads: Numba's own `parallel=True` aborts
under concurrent calls. Numba's disk cache is mended in three ways: it is optional, a damaged entry is
compiled again, and an entry goes stale when a callee in another file changes.

Kernels that every prediction needs spell out reductions such as `sum` and `searchsorted`: loading one that
calls them imports SciPy's LAPACK, which takes a tenth of a second.
"""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}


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
    return numba.njit(function, nogil=True, fastmath=_FAST_MATH, error_model="numpy", **options)


class _KernelCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base class first loads the whole compiler, 0.4 s that finished code has no use for.
        rtsys.initialize(target_context)
        try:
            compiled = self._load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None
        # Two processes that compile at once can file their entries under one name.
        return compiled if compiled and tuple(compiled.signature.args) == tuple(sig) else None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        sources = _source_digest(self._py_func.__module__)
        return super()._index_key(sig, codegen), sources, vars(numba.config)["BOUNDSCHECK"]


@cache
def _source_digest(module_name: str) -> str:
    """Hash a module's source with that of each module of its package from which it takes compiled code."""
    module = sys.modules[module_name]
    homes = {
        value.__name__ if isinstance(value, ModuleType) else value.__module__
        for value in vars(module).values()
        if isinstance(value, ModuleType) or hasattr(value, "py_func")
    }
    package = module_name.partition(".")[0] + "."
    callees = sorted(home for home in homes if home.startswith(package) and home != module_name)
    source = Path(str(module.__file__)).read_bytes()
    return hashlib.sha256(source + "".join(map(_source_digest, callees)).encode()).hexdigest()
