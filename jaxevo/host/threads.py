"""The threads that run kernels and feed devices."""

import collections
import contextvars
import functools
import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba

from jaxevo.host import quotas

Item = TypeVar("Item")

BLOCK = 4096  # individuals for a thread: enough to dwarf the cost of waking it


def thread_count() -> int:
    """The value of JAXEVO_THREADS, or else the number of cores that this process may use."""
    text = os.environ.get("JAXEVO_THREADS")
    if text is None:
        return _share_of_cores()
    if not text.isdecimal() or int(text) < 1:
        raise ValueError(f"JAXEVO_THREADS must be a whole number of at least 1, not {text!r}")
    return int(text)


def _share_of_cores() -> int:
    """joblib, Dask and Ray give each worker its share through these variables."""
    texts = (os.environ.get(name, "") for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"))
    shares = [int(text) for text in texts if text.isdecimal() and int(text) > 0]
    return min([_cores(), *shares])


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

    threads = thread_count() if len(items) > 1 else 1
    if threads == 1:
        return take_turns()
    # The caller works too, and so never waits for a thread that is busy or slow to wake.
    pool = _pool(threads - 1, os.getpid())
    others = min(threads, most, len(items)) - 1
    turns = [pool.submit(contextvars.copy_context().run, take_turns) for _ in range(others)]
    try:
        take_turns()
    finally:
        started = [turn for turn in turns if not turn.cancel()]
        for turn in started:
            turn.result()


def in_blocks(count: int, work: Callable[[int, int], None], least: int = BLOCK) -> None:
    """Calls `work(start, stop)` on ranges that cover `count`. Each thread gets `least` or more."""
    if count < 2 * least:
        return work(0, count) if count else None
    # Two or more blocks for each thread, so that a slow one holds up no other.
    blocks = min(2 * count // least, 4 * thread_count())

    def block(n: int) -> None:
        work(count * n // blocks, count * (n + 1) // blocks)

    in_threads(block, range(blocks), most=blocks // 2)


def run_kernel(
    kernel: Callable[..., None],
    *arguments: Any,
    count: int,
    scratch: Callable[[], tuple] = tuple,
    least: int = BLOCK,
) -> None:
    """Calls `kernel(*arguments, start, stop, *scratch())` on ranges that cover `count`.

    Each range gets its own scratch, since threads work on them side by side.
    """
    if count >= 2 * least:
        in_blocks(count, lambda start, stop: kernel(*arguments, start, stop, *scratch()), least)
    elif count:
        kernel(*arguments, 0, count, *scratch())
