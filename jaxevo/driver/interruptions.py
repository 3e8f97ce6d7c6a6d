"""Ctrl-C and SIGTERM, held back until the work is in a state that can be kept."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Collection
from signal import SIGINT, SIGTERM
from typing import Any, Self

_USUAL_HANDLERS: dict[signal.Signals, Any] = {
    SIGINT: signal.default_int_handler,
    SIGTERM: signal.SIG_DFL,
}


class Droppable:
    """A `with` block of work that can be given up halfway, which urgent signals end at once."""

    def __init__(self, urgent: Collection[int]) -> None:
        self._urgent = urgent
        self.ended_by: Collection[int] = ()

    def __enter__(self) -> None:
        self.ended_by = self._urgent

    def __exit__(self, *_: Any) -> None:
        self.ended_by = ()


class Interruptions:
    """In a `with` block, a signal only sets `received`, and a second Ctrl-C raises.

    Within `droppable`, the `urgent` signals raise KeyboardInterrupt the first time.
    A signal that the program already handles or ignores is left to it.
    """

    def __init__(self, urgent: Collection[int] = ()) -> None:
        self.received: set[int] = set()
        self.droppable = Droppable(urgent)
        self._taken: list[signal.Signals] = []
        self._process = os.getpid()

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number, usual in _USUAL_HANDLERS.items():
                if signal.getsignal(number) is usual:
                    self._taken.append(number)
                    signal.signal(number, self._handle)
        return self

    def __exit__(self, *_: Any) -> None:
        self._hand_back()
        # A pool that ends its workers waits for them, and would read no result.
        if SIGTERM in self.received and multiprocessing.parent_process() is not None:
            signal.raise_signal(SIGTERM)

    def _handle(self, number: int, _: Any) -> None:
        if os.getpid() != self._process:  # a forked child, which has no work of ours to keep
            self._hand_back()
            signal.raise_signal(number)
            return
        is_repeated = bool(self.received)
        self.received.add(number)
        if is_repeated and number == SIGTERM:
            return  # `timeout` sends it twice
        if is_repeated or number in self.droppable.ended_by:
            raise KeyboardInterrupt

    def _hand_back(self) -> None:
        while self._taken:
            number = self._taken.pop()
            if signal.getsignal(number) == self._handle:  # unless the program has set its own since
                signal.signal(number, _USUAL_HANDLERS[number])
