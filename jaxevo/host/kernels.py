"""Loops on the host that numba compiles."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from jaxevo.host import sources

Function = TypeVar("Function", bound=Callable)

# Without numba's runtime a loop cannot allocate, so callers pass scratch arrays in. In exchange,
# slicing an array costs no atomic reference count, which threads would fight over.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_PREFETCH_OPTIONS = (0, 3, 1)  # in LLVM's terms: for reading, into every cache, and of data


def kernel(function: Function) -> Function:
    """Compiles a loop that Python calls. It releases the GIL and is cached on disk if it can be."""
    # numba's cache notices edits to the kernel's own file only, though it holds the constants and
    # helpers of others too. It is filed under this name.
    function.__qualname__ += "_" + sources.digest(Path(function.__code__.co_filename))
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # neither the package nor the home can be written
        compiled.enable_caching()
    return compiled


def helper(function: Function) -> Function:
    """Lets kernels call a function. Called from Python, it stays ordinary Python."""
    return register_jitable(no_cfunc_wrapper=True, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """A helper that is written into its callers before they are compiled. Only kernels call it.

    That suits a step with one caller, which then costs neither a call nor a compilation of its
    own. One that returns a slice of an array must be inlined, since there is no runtime.
    """
    return numba.njit(inline="always")(function)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> tuple:
    """In a kernel, starts loading `array[index]` into the cache. Any index is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        items = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(items, [arguments[1]]), cgutils.voidptr_t)
        options = [cgutils.int32_t(option) for option in _PREFETCH_OPTIONS]
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(option.type for option in options)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *options])

    return numba.void(array, index), emit
