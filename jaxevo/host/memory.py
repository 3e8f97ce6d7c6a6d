"""Large host arrays, recycled from one generation to the next.

The first touch of fresh memory can cost ten times as much as filling it, on virtual machines above
all, and the system allocator hands large blocks back as soon as they are freed.
"""

import collections
import contextlib
import functools
import math
import os
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
import psutil

from jaxevo.host import quotas

_SMALLEST = 2**16  # bytes; the system allocator recycles less than this by itself
_LARGE = 2**26  # bytes; only more than this is checked against the limit
_ALIGNMENT = 64  # JAX's CPU back end takes such arrays without a copy
_MOST_WASTE = 16  # a block serves no array that is smaller by more than this factor
_MOST_SPARE = 2**30  # bytes that a new block has for growth

_idle: collections.deque[np.ndarray] = collections.deque(maxlen=12)
_runs: set[object] = set()  # a token for each that is under way, in any thread


def limit() -> int:
    """The bytes that a run may use: the machine's, its container's, or JAXEVO_MEMORY gigabytes."""
    text = os.environ.get("JAXEVO_MEMORY", "inf")
    with contextlib.suppress(ValueError):
        if float(text) > 0:
            return int(min(_machine(), 1e9 * float(text)))
    raise ValueError(f"JAXEVO_MEMORY must be a number of gigabytes above 0, not {text!r}")


@functools.cache
def _machine() -> float:
    return min(psutil.virtual_memory().total, quotas.memory_bytes())


def empty(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """Like `np.empty`. Its memory is used again once the array and all its views are gone."""
    items = math.prod(shape) if isinstance(shape, tuple) else shape
    size = np.dtype(dtype).itemsize * int(items)
    if size < _SMALLEST:
        return np.empty(shape, dtype)
    block = _take_block(size)
    array = np.frombuffer(block[:size].data, dtype)  # views refer to this array, not to the block
    weakref.finalize(array, _idle.append, block)
    return array.reshape(shape)


def _take_block(size: int) -> np.ndarray:
    try:
        for _ in range(len(_idle)):
            block = _idle.pop()  # atomic, so two threads never get one block
            if size <= len(block) <= _MOST_WASTE * size:
                return block
            _idle.appendleft(block)
    except IndexError:  # another thread took the last
        pass
    return _new_block(size)


def _new_block(size: int) -> np.ndarray:
    if size > _LARGE and size > limit() // 2:  # a generation's parents must fit beside it
        raise MemoryError(
            f"the models have grown to {size / 1e9:.2g} GB, over half of the memory;"
            " lower population or max_size"
        )
    size += min(3 * size, _MOST_SPARE)  # pages that stay untouched cost nothing
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    aligned = -memory.ctypes.data % _ALIGNMENT
    return memory[aligned : aligned + size]


@contextlib.contextmanager
def recycling() -> Iterator[None]:
    """Surrounds a run. Idle memory returns to the system when the last run under way ends."""
    token = object()
    try:
        _runs.add(token)
        yield
    finally:
        _runs.discard(token)
        if not _runs:
            _idle.clear()
