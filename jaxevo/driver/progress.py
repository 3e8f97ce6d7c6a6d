"""Showing a run's progress: a bar in a terminal or a notebook, and now and then a line in a log."""

import contextlib
import sys
import time
import warnings
from typing import Any, Self

from jaxevo.driver.result import Report

_SECONDS_BETWEEN_LINES = 10


class Progress:
    """It writes to standard error, and only if it is `shown`."""

    def __init__(self, shown: bool, device: str, done: int, total: int | None) -> None:
        self._device = device
        self._lines = shown
        self._bar: Any = None
        self._due = 0.0
        self._waiting = ""  # the latest line, if it has not been written
        if shown and (sys.stderr.isatty() or "ipykernel" in sys.modules):
            with warnings.catch_warnings(action="ignore"):  # without widgets, its text bar will do
                from tqdm.auto import tqdm
            self._bar = tqdm(total=total, initial=done, desc=device, unit="gen")
            self._lines = False

    def show(self, report: Report, best: float) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(f"best {best:.6g}", refresh=False)
            self._bar.update()
        elif self._lines:
            self._waiting = (
                f"{self._device}: generation {report.generation:,}, {report.seconds:.1f} s,"
                f" best {best:.6g}"
            )
            if time.monotonic() >= self._due:
                self._write_line()

    def _write_line(self) -> None:
        with contextlib.suppress(OSError):  # a log on a lost disk must not end the run
            print(self._waiting, file=sys.stderr, flush=True)
        self._due = time.monotonic() + _SECONDS_BETWEEN_LINES
        self._waiting = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        if self._bar is not None:
            self._bar.total = self._bar.n  # ending early is no failure, so the bar is full
            self._bar.refresh()
            self._bar.close()
        elif self._waiting:
            self._write_line()
