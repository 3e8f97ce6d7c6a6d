"""Our addition to NNDT: starting afresh when a population has stopped making progress.

One place in the population holds a benchmark: an unchanged copy of the best network at the last
progress. It is scored again beside the others, so only the order of one generation's scores
counts. They may be ranks, or come from self-play.
"""

from typing import NamedTuple

import numpy as np

from jaxevo.algorithms.selection.mating import Matings
from jaxevo.core.task import Task
from jaxevo.core.variation import NO_PARENT
from jaxevo.schema import saved_as

PROGRESS_SHARE = 0.1  # of a population; a gain too small to lift as many is only polishing
_WEIGHTS_FOR_A_WAIT = 10  # many weights gain slowly, so each this many earn one more wait


@saved_as("restarts", "patience", "stall", "benchmark", "done")
class Restarts(NamedTuple):
    patience: int | None  # the generations without progress that cause one; None for no restarts
    stall: int = 0  # the generations since the last progress
    benchmark: int = NO_PARENT  # its place in the population
    done: int = 0  # restarts so far

    @classmethod
    def first(cls, restart_after: int | None, task: Task) -> "Restarts":
        if restart_after is None:
            return cls(patience=None)
        waits = max(1, task.inputs * task.outputs // _WEIGHTS_FOR_A_WAIT)
        return cls(patience=restart_after * waits)

    def after(self, fitness: np.ndarray) -> "Restarts":
        """There is progress if enough of the generation beat the benchmark."""
        if self.benchmark == NO_PARENT:
            return Restarts(self.patience, done=self.done)
        ahead = np.count_nonzero(fitness > fitness[self.benchmark])
        stall = 0 if ahead > PROGRESS_SHARE * len(fitness) else self.stall + 1
        return Restarts(self.patience, stall, self.benchmark, self.done)

    @property
    def is_due(self) -> bool:
        return self.patience is not None and self.stall >= self.patience

    def restarted(self) -> "Restarts":
        """The next population gets twice as long."""
        return Restarts(self.patience and 2 * self.patience, done=self.done + 1)

    def keep_benchmark(
        self, matings: Matings, shares: np.ndarray, champions: np.ndarray, fitness: np.ndarray
    ) -> "Restarts":
        """Gives the benchmark a place among the best species' children, changing `matings`."""
        if self.patience is None:
            return self
        best = fitness[champions].argmax()
        first_child = int(shares[:best].sum())
        if self.stall:
            place = first_child + int(shares[best]) - 1  # the first is that species' own elite
            matings.keep_unchanged(place, parent=self.benchmark)
        else:
            place = first_child
            matings.keep_unchanged(place, parent=champions[best])
        return Restarts(self.patience, self.stall, place, self.done)
