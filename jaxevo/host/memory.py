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
from typing import Any

import numpy as np
import psutil

from jaxevo.host import quotas

_SMALLEST = 2**16  # bytes; the system allocator recycles less than this by itself
_LARGE = 2**26
_ALIGNMENT = 64  # JAX's CPU back end takes such arrays without a copy
_idle: collections.deque[np.ndarray] = collections.deque(maxlen=12)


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
    size = np.dtype(dtype).itemsize * int(math.prod(shape) if isinstance(shape, tuple) else shape)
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
            if size <= len(block) <= 16 * size:
                return block
            _idle.appendleft(block)
    except IndexError:  # another thread took the last
        pass
    if size > _LARGE and size > limit() // 2:  # a generation's parents must fit beside it
        raise MemoryError(
            f"the models have grown to {size / 1e9:.2g} GB, over half of the memory;"
            " lower population or max_size"
        )
    size += min(3 * size, 2**30)  # room to grow; pages that stay untouched cost nothing
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    return memory[-memory.ctypes.data % _ALIGNMENT :][:size]


def release() -> None:
    """Returns idle memory to the system."""
    _idle.clear()
