"""Holding BLAS to one thread, a setting that all of a process's threads share."""

import contextlib
import functools
import threading
from typing import Any

import threadpoolctl


class _OneThread:
    """The first to enter sets the limit, and the last to leave lifts it.

    If each restored what it found, two fits that overlap would leave it at one for good.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit = contextlib.ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit.enter_context(_libraries().limit(limits=1))
            self._users += 1

    def __exit__(self, *_: Any) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.close()


@functools.cache
def _libraries() -> threadpoolctl.ThreadpoolController:
    return threadpoolctl.ThreadpoolController().select(user_api="blas")


one_thread = _OneThread()
