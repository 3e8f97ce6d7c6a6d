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
    with contextlib.ExitStack() as stack:
        if _limiting.acquire(blocking=False):
            stack.callback(_limiting.release)
            stack.enter_context(_libraries().limit(limits=1))
        yield


@functools.cache
def _libraries() -> threadpoolctl.ThreadpoolController:
    return threadpoolctl.ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def small_linear_algebra() -> Iterator[None]:
    """For NumPy on small matrices, where BLAS's threads would only spin against XLA's.

    Candidates that overflow or are undefined are expected, and are caught by their results.
    """
    with one_thread(), np.errstate(all="ignore"):
        yield
