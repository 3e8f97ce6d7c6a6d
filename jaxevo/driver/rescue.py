"""Handing a run's work to the user when an error ends the run."""

import contextlib
from collections.abc import Callable, Iterator

from jaxevo.driver.result import Result

_NOTE = "jaxevo: this error's best_so_far() gives the result of the run that it ended."


class _BestSoFar:
    """It is made only on request, since checking a champion runs the code that has just failed."""

    def __init__(self, make: Callable[[], Result]) -> None:
        self._make = make

    def __call__(self) -> Result:
        return self._make()

    def __reduce__(self) -> tuple:
        return type(None), ()  # an error must reach another process even if the run cannot


@contextlib.contextmanager
def offering(make: Callable[[], Result], has_work: Callable[[], bool]) -> Iterator[None]:
    """Gives an error that leaves the block a `best_so_far()`, and says so in its traceback."""
    try:
        yield
    except BaseException as error:
        if has_work():
            attributes = vars(error)  # which even a frozen dataclass lets us change
            if "best_so_far" not in attributes:  # it is there after a run inside another
                attributes.setdefault("__notes__", []).append(_NOTE)
            attributes["best_so_far"] = _BestSoFar(make)
        raise
