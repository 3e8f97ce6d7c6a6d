"""Telling the user where the time went, when a limit in seconds could not do its job."""

import time
import warnings

_SLACK = 0.2  # the share of the limit by which a run may end late
_UNREMARKABLE = 0.25  # seconds that are not worth a warning, however short the limit


class Timekeeper:
    """The moments of one call of `evolve`, or of an estimator's `fit`."""

    def __init__(self) -> None:
        self.began = time.perf_counter()
        self.spent_before = 0.0  # by a resumed run's earlier calls, which a limit counts
        self._searching = self._first = self._last = self.began
        self._batches = 0

    def search_begins(self) -> None:
        self._searching = time.perf_counter()

    def batch_ends(self) -> None:
        self._last = time.perf_counter()
        self._batches += 1
        if self._batches == 1:
            self._first = self._last

    def warn_if_misspent(self, limit: float | None, reason: str) -> None:
        """`reason` is why the search ended."""
        if limit is None or reason == "interrupted":
            return
        now = time.perf_counter()
        allowed = limit - self.spent_before
        ran_out = reason == "seconds"
        is_late = now - self.began - allowed > max(_SLACK * limit, _UNREMARKABLE)
        is_starved = ran_out and self._first - self.began > max(limit / 2, _UNREMARKABLE)
        if not self._batches or not (is_late or is_starved):
            return
        verdict = "could not be kept" if is_late else "left little time for the search"
        warnings.warn(
            f"the limit of {limit:.3g} seconds {verdict}. Of {now - self.began:.1f} s,"
            f" {self._searching - self.began:.1f} went on starting,"
            f" {self._first - self._searching:.1f} on the first batch of models,"
            f" {self._last - self._first:.1f} on {self._batches - 1:,} more,"
            f" and {now - self._last:.1f} on saving, checking and choosing the champion."
            " Starting and the first batch include compiling, most of which a later run is spared;"
            " otherwise raise seconds, or lower population",
            stacklevel=3,
        )
