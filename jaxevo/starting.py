"""Ctrl-C while the command is still importing, which is before its `main` can catch anything."""

import os
import signal
import sys
from pathlib import Path
from typing import Any

INTERRUPTED = 130  # the status of a command that a signal ended
NO_RESULT = "jaxevo: interrupted before there was a result"


def guard_imports() -> None:
    """Does nothing in a program that merely imports the library."""
    if _is_the_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _leave)


def lift_guard() -> None:
    if signal.getsignal(signal.SIGINT) is _leave:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _is_the_command() -> bool:
    program = sys.argv[0] if sys.argv else ""
    if program == "-m":  # which it is until Python has found the module to run
        return sys.orig_argv[-len(sys.argv)] in ("jaxevo", "-mjaxevo")
    return Path(program).name in ("jaxevo", "jaxevo.exe")


def _leave(*_: Any) -> None:
    """An exception would become an ImportError, or a crash, within a compiled module."""
    os.write(2, f"{NO_RESULT}\n".encode())
    os._exit(INTERRUPTED)
