"""Compiled loops on the host, and the threads that run them."""

import collections
import contextlib
import contextvars
import functools
import math
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from jaxevo.engine import blas, quotas

Function = TypeVar("Function", bound=Callable)
Item = TypeVar("Item")

BLOCK = 4096  # individuals for a thread: enough to dwarf the cost of waking it

# Without numba's runtime a loop cannot allocate, so callers pass scratch arrays in. In exchange,
# slicing an array costs no atomic reference count, which threads would fight over.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compiles a loop that Python calls. It releases the GIL and is cached on disk if it can be."""
    # numba's cache notices edits to the kernel's own file only, and is filed under this name.
    function.__qualname__ += _digest_of_helpers()
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # neither the package nor the home can be written
        compiled.enable_caching()
    return compiled


def helper(function: Function) -> Function:
    """Lets kernels call a function. Called from Python, it stays ordinary Python."""
    return register_jitable(**_OPTIONS)(function)


def view(function: Function) -> Function:
    """A helper that returns a slice of an array. Without the runtime, it has to be inlined."""
    return numba.njit(inline="always")(function)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> tuple:
    """In a kernel, starts loading `array[index]` into the cache. Any index is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        items = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(items, [arguments[1]]), cgutils.voidptr_t)
        options = [cgutils.int32_t(option) for option in (0, 3, 1)]  # to read, to keep, data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(option.type for option in options)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *options])

    return numba.void(array, index), emit


@functools.cache
def _digest_of_helpers() -> str:
    sources = (file.read_bytes() for file in sorted(Path(__file__).parents[1].rglob("*.py")))
    return f"_{zlib.crc32(b''.join(s for s in sources if b'@helper' in s)):08x}"


@contextlib.contextmanager
def small_linear_algebra() -> Iterator[None]:
    """For NumPy on small matrices, where BLAS's threads would only spin against XLA's.

    Candidates that overflow or are undefined are expected, and are caught by their results.
    """
    with blas.one_thread(), np.errstate(all="ignore"):
        yield


def thread_count() -> int:
    """The value of JAXEVO_THREADS, or else the number of cores that this process may use."""
    if (text := os.environ.get("JAXEVO_THREADS")) is None:
        return _share_of_cores()
    if not text.isdecimal() or int(text) < 1:
        raise ValueError(f"JAXEVO_THREADS must be a whole number of at least 1, not {text!r}")
    return int(text)


def _share_of_cores() -> int:
    """joblib, Dask and Ray give each worker its share through these variables."""
    texts = (os.environ.get(name, "") for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"))
    return min([_cores(), *(int(text) for text in texts if text.isdecimal() and int(text))])


@functools.cache
def _cores() -> int:
    return math.ceil(min(numba.config.NUMBA_DEFAULT_NUM_THREADS, quotas.cores()))


@functools.lru_cache(maxsize=16)
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    del process  # part of the cache's key, since threads do not survive a fork
    return ThreadPoolExecutor(threads, thread_name_prefix="jaxevo")


def in_threads(work: Callable[[Item], None], items: Sequence[Item], most: int = 2**31) -> None:
    """Calls `work(item)` for each item, in any order, on at most this many threads."""
    waiting = iter(items)

    def take_turns() -> None:
        try:
            for item in waiting:
                work(item)
        finally:  # after an error or Ctrl-C, no thread starts more
            collections.deque(waiting, maxlen=0)

    if len(items) < 2 or (threads := thread_count()) < 2:
        return take_turns()
    # The caller works too, and so never waits for a thread that is busy or slow to wake.
    pool = _pool(threads - 1, os.getpid())
    others = range(min(threads, most, len(items)) - 1)
    helpers = [pool.submit(contextvars.copy_context().run, take_turns) for _ in others]
    try:
        take_turns()
    finally:
        for started in [each for each in helpers if not each.cancel()]:
            started.result()


def in_blocks(count: int, work: Callable[[int, int], None], least: int = BLOCK) -> None:
    """Calls `work(start, stop)` on ranges that cover `count`. Each thread gets `least` or more."""
    if count < 2 * least:
        return work(0, count) if count else None
    blocks = min(2 * count // least, 4 * thread_count())

    def block(n: int) -> None:
        work(count * n // blocks, count * (n + 1) // blocks)

    in_threads(block, range(blocks), most=blocks // 2)
