"""Run pytest with bounds checks on, then list the kernels that never ran.

    python tests/bounds/checked_pytest.py KERNEL_CACHE [PYTEST_ARGUMENT ...]

Most kernels are called by other kernels, which Python cannot see. So each is compiled with one more
instruction, which raises a flag of its own. A failed bounds check raises one too, in case a caller catches
the IndexError. Such code loads only here, so KERNEL_CACHE must be a folder that nothing else uses.
"""

import gc
import importlib
import os
import pkgutil
import sys

os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=sys.argv[1])

import numpy as np
import pytest
from llvmlite import binding, ir
from numba.core.callconv import CPUCallConv
from numba.core.dispatcher import Dispatcher
from numba.core.lowering import Lower

import bovw

OUT_OF_BOUNDS = "out_of_bounds"


def kernel_names() -> list[str]:
    for module in pkgutil.walk_packages(bovw.__path__, "bovw."):
        if not module.name.endswith(".__main__"):
            importlib.import_module(module.name)
    functions = [found.py_func for found in gc.get_objects() if issubclass(type(found), Dispatcher)]
    names = {f"{function.__module__}.{function.__qualname__}" for function in functions}
    return sorted(name for name in names if name.startswith("bovw."))


def install_flags(kernels: list[str]) -> dict[str, np.ndarray]:
    flags = {name: np.zeros(1, np.uint8) for name in [*kernels, OUT_OF_BOUNDS]}
    for name, flag in flags.items():
        binding.add_symbol(f"flag.{name}", flag.ctypes.data)

    def raise_flag(builder, name):
        byte, symbol = ir.IntType(8), f"flag.{name}"
        builder.store(
            byte(1), builder.module.globals.get(symbol) or ir.GlobalVariable(builder.module, byte, symbol)
        )

    enter, fail = Lower.extract_function_arguments, CPUCallConv.return_user_exc

    def enter_flagged(lower):
        name = f"{lower.fndesc.modname}.{lower.fndesc.qualname}"
        if name in flags:
            raise_flag(lower.builder, name)
        return enter(lower)

    def fail_flagged(convention, builder, exception, *args, **kwargs):
        if exception is IndexError:
            raise_flag(builder, OUT_OF_BOUNDS)
        return fail(convention, builder, exception, *args, **kwargs)

    Lower.extract_function_arguments, CPUCallConv.return_user_exc = enter_flagged, fail_flagged
    return flags


def main() -> int:
    kernels = kernel_names()
    flags = install_flags(kernels)
    failed = pytest.main(["-q", "-p", "no:cacheprovider", *sys.argv[2:]]) != 0
    problems = [f"Never ran: {name}" for name in kernels if not flags[name]]
    if flags[OUT_OF_BOUNDS]:
        problems.append("A kernel went out of bounds.")
    print(*problems, f"There are {len(kernels)} kernels.", sep="\n")
    return int(failed or bool(problems))


if __name__ == "__main__":
    sys.exit(main())
