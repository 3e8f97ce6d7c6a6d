"""A whole fit: set aside what looks like mistakes, search, choose, and look at the rows again."""

import copy
import dataclasses
import math
import os
from typing import NamedTuple

import numpy as np

from jaxevo.choosing import mistakes
from jaxevo.choosing.choice import Choice
from jaxevo.choosing.families import Family
from jaxevo.choosing.predictions import predict
from jaxevo.core.algorithm import Algorithm
from jaxevo.core.archives import Champion, evenly_spaced, frontier
from jaxevo.core.model import Model
from jaxevo.driver.checkpoints.files import Header
from jaxevo.driver.evolve import search
from jaxevo.driver.interruptions import Interruptions
from jaxevo.driver.limits import Limits
from jaxevo.driver.result import History, Result
from jaxevo.driver.timekeeping import Timekeeper
from jaxevo.host import blas
from jaxevo.host.indices import whole_numbers
from jaxevo.problems.supervised import Supervised
from jaxevo.tables.real import RealTable

_ROWS_TO_CHECK = 500_000  # in all, over the models of a front
_FEWEST_MODELS = 3
_SECOND_SEARCH = 0.15  # its share of the limits


class Fit(NamedTuple):
    best: Model
    front: list[Champion]  # with their fitness on all rows
    outliers: np.ndarray  # positions among the rows that the problem was given
    result: Result  # of the search


class _Attempt(NamedTuple):
    aside: np.ndarray  # the table's rows that it goes without
    problem: Supervised
    choice: Choice


@dataclasses.dataclass(frozen=True)
class Fitter:
    """The fields are as for `Choice` and `evolve`."""

    problem: Supervised
    algorithm: Algorithm
    family: Family
    max_size: int
    is_strict: bool
    limits: Limits
    seed: int
    checkpoint: str | os.PathLike | None
    saved: Header | None  # that of the checkpoint, if there is a file
    progress: bool

    def fit(self, clock: Timekeeper) -> Fit:
        """An interruption after the first batch of models is the result's reason, not an error."""
        first = self._attempt(self._first_suspects())
        limits = self._limits(share=1, kept_back=_seconds_to_choose(first.problem.table))
        notes = None
        if self.checkpoint is not None:
            notes = {"table": self.problem.table.digest(), "set aside": first.aside.tolist()}
        result = search(
            self.algorithm,
            first.problem,
            limits,
            clock,
            seed=self.seed,
            checkpoint=self.checkpoint,
            progress=self.progress,
            notes=notes,
        )
        fit, odd = self._concluded(first, result, [])
        try:
            if fit.result.reason == "interrupted" or not self._matter(fit.best, first.aside, odd):
                return fit
            own_clock = Timekeeper()
            second = self._attempt(odd)
            limits = self._limits(share=_SECOND_SEARCH, kept_back=0)
            later = search(self.algorithm, second.problem, limits, own_clock, seed=self.seed)
        except KeyboardInterrupt:
            return fit._replace(result=dataclasses.replace(result, reason="interrupted"))
        fit, _ = self._concluded(second, later, fit.front, fit.best)
        return fit._replace(result=_joined(result, fit.result))

    def _first_suspects(self) -> np.ndarray:
        """The rows to set aside. A saved search goes on without the same ones as before."""
        table = self.problem.table
        if self.saved is not None:
            notes = self.saved.notes
            is_this_table = notes.get("table") == table.digest()
            aside = notes.get("set aside", []) if is_this_table else []
            return whole_numbers("the checkpoint's rows set aside", aside, 0, len(table) - 1)
        with blas.small_linear_algebra():
            return mistakes.before_a_search(table)

    def _attempt(self, aside: np.ndarray) -> _Attempt:
        problem = copy.copy(self.problem)
        problem.table = problem.table.without(aside) if len(aside) else problem.table
        with blas.small_linear_algebra():
            choice = Choice.on(problem.table, self.family, self.max_size, self.is_strict)
        return _Attempt(aside, problem, choice)

    def _limits(self, share: float, kept_back: float) -> Limits:
        generations = self.limits.generations
        seconds = self.limits.seconds
        return dataclasses.replace(
            self.limits,
            generations=generations and math.ceil(share * generations),
            seconds=seconds and max(0, share * seconds - kept_back),
        )

    def _concluded(
        self, attempt: _Attempt, result: Result, others: list[Champion], *rivals: Model
    ) -> tuple[Fit, np.ndarray]:
        """The fit, and the table's rows that its model finds odd.

        `others` are for the front, and `rivals` for the choice too.
        """
        aside, problem, choice = attempt
        table = self.problem.table
        with Interruptions() as signals, blas.small_linear_algebra():
            front = result.some_of_front(max(_FEWEST_MODELS, _ROWS_TO_CHECK // len(table)))
            judged = evenly_spaced(front[::-1], self.family.most_judged)
            best = choice.best([*judged, *map(problem.champion, rivals)])
            odd = mistakes.by_a_model(table, best, aside)
            outliers = np.flatnonzero(np.isin(table.places, odd))
            if len(aside):
                front = [self.problem.champion(champion.model) for champion in front]
            lines = choice.lines.constant.model, choice.lines.short.model
            front = self._front(best, [*others, *front, *map(self.problem.champion, lines)])
        if signals.received:
            result = dataclasses.replace(result, reason="interrupted")
        return Fit(best, front, outliers, result), odd

    def _matter(self, best: Model, aside: np.ndarray, odd: np.ndarray) -> bool:
        """Whether the rows whose standing has changed weigh enough to search again."""
        table = self.problem.table
        changed = np.setxor1d(aside, odd)
        if not len(changed):
            return False
        losses = table.weights * predict(best, table, table.x, table.scaled_y).losses
        usual = np.delete(losses, np.union1d(aside, odd)).sum()
        expected = usual * len(changed) / len(table)
        return not losses[changed].sum() <= 4 * expected + 0.1 * usual + table.loss.exact

    def _front(self, best: Model, champions: list[Champion]) -> list[Champion]:
        """The chosen model has its place, even where another of its size is fitter."""
        front = frontier([each for each in champions if np.isfinite(each.fitness)])
        if not any(each.model is best for each in front):
            front = [each for each in front if each.size != best.size]
            front.append(self.problem.champion(best))
        return sorted(front, key=lambda each: each.size)


def _seconds_to_choose(table: RealTable) -> float:
    """A rough allowance for building the front and choosing from it."""
    rows = max(_FEWEST_MODELS * len(table), min(50 * len(table), _ROWS_TO_CHECK))
    return 0.25 + 5e-7 * rows * (1 + table.loss.steps / 3)


def _joined(first: Result, second: Result) -> Result:
    """The first, with a history that goes on through the second."""
    last = first.history[-1]
    counted = "generation", "evaluations", "evaluated_size", "seconds"
    later = (
        dataclasses.replace(
            report, **{name: getattr(report, name) + getattr(last, name) for name in counted}
        )
        for report in second.history
    )
    reason = second.reason if second.reason == "interrupted" else first.reason
    return dataclasses.replace(first, history=History([*first.history, *later]), reason=reason)
