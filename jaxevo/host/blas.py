"""Holding BLAS to one thread, a setting that all of a process's threads may share."""

import contextlib
import functools
import threading
from collections.abc import Iterator

import numpy as np
import threadpoolctl

_limiting = threading.Lock()


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Only one caller at a time sets the limit, and the same one lifts it.

    If each restored what it found, two fits that overlap would leave it at one for good. Nor can
    the last to leave lift it, as some libraries obey only the thread that set it.
    """
    if not _limiting.acquire(blocking=False):
        yield
        return
    counts = []
    try:
        for library in _libraries():  # threadpoolctl's own `limit` lists every library anew
            counts.append(library.num_threads)
            library.set_num_threads(1)
        yield
    finally:
        for library, count in zip(_libraries(), counts, strict=False):
            library.set_num_threads(count)
        _limiting.release()


@functools.cache
def _libraries() -> list[threadpoolctl.LibController]:
    return threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers


@contextlib.contextmanager
def small_linear_algebra() -> Iterator[None]:
    """For NumPy on small matrices, where BLAS's threads would only spin against XLA's.

    Candidates that overflow or are undefined are expected, and are caught by their results.
    """
    with one_thread(), np.errstate(all="ignore"):
        yield
