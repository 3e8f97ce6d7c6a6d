"""A whole fit: set aside what looks like mistakes, search, choose, and look at the rows again."""

import copy
import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jaxevo.choosing import mistakes
from jaxevo.choosing.choice import Choice
from jaxevo.engine import host
from jaxevo.front import Champion, frontier
from jaxevo.model import Model
from jaxevo.problems.supervised import Supervised
from jaxevo.result import History, Result
from jaxevo.tables.real import RealTable

_ROWS_TO_CHECK = 500_000  # in all, over the models of a front
_FEWEST_MODELS = 3
SECOND_SEARCH = 0.15  # its share of the first one's limits


class Fit(NamedTuple):
    best: Model
    front: list[Champion]  # with their fitness on all rows
    outliers: np.ndarray  # positions among the rows that the problem was given
    result: Result  # of the search


@dataclasses.dataclass(frozen=True)
class Fitter:
    """Args:
    search: runs on a problem, with this share of the limits and this many seconds kept back.
    choice: makes the judge of a table.
    """

    problem: Supervised
    search: Callable[[Supervised, float, float], Result]
    choice: Callable[[RealTable], Choice]

    def fit(self, may_set_aside: bool = True) -> Fit:
        table = self.problem.table
        with host.small_linear_algebra():
            aside = mistakes.by_a_line(table) if may_set_aside else np.arange(0)
        best, models, result = self._attempt(aside, 1, [])
        odd = mistakes.by_a_model(table, best, aside)
        if result.reason != "interrupted" and self._would_change(best, aside, odd):
            best, models, second = self._attempt(odd, SECOND_SEARCH, [best])
            result = _joined(result, second)
            odd = np.intersect1d(odd, mistakes.by_a_model(table, best, odd))
        outliers = np.flatnonzero(np.isin(table.places, odd))
        return Fit(best, self._front(best, models, len(aside) + len(odd) > 0), outliers, result)

    def _attempt(
        self, aside: np.ndarray, share: float, rivals: list[Model]
    ) -> tuple[Model, list[Champion], Result]:
        """The choice without these rows, the models that it was made from, and their search."""
        problem = copy.copy(self.problem)
        problem.table = self.problem.table.without(aside) if len(aside) else self.problem.table
        choice = self.choice(problem.table)
        with host.small_linear_algebra():
            lines = [model for model, _ in choice.lines]
        result = self.search(problem, share, _seconds_to_choose(problem.table))
        most = max(_FEWEST_MODELS, _ROWS_TO_CHECK // len(problem.table))
        front = result.some_of_front(most)
        judged = _spread(front, choice.family.most_judged)
        with host.small_linear_algebra():
            best = choice.best([*judged, *map(problem.champion, rivals)])
        small = {id(line): line for line in lines if line.size <= choice.max_size}
        return best, [*front, *map(problem.champion, small.values())], result

    def _would_change(self, best: Model, aside: np.ndarray, odd: np.ndarray) -> bool:
        """Whether the rows whose standing has changed weigh enough to search again."""
        table, changed = self.problem.table, np.setxor1d(aside, odd)
        if not len(changed):
            return False
        with np.errstate(all="ignore"):
            outputs = table.y_scaling.apply(best(table.x))
            losses = table.weights * table.loss.of(np, outputs, table.scaled_y).sum(1)
        usual = np.delete(losses, np.union1d(aside, odd)).sum()
        expected = usual * len(changed) / len(table)
        return not losses[changed].sum() <= 4 * expected + 0.1 * usual + table.loss.exact

    def _front(self, best: Model, champions: list[Champion], is_stale: bool) -> list[Champion]:
        if is_stale:
            champions = [self.problem.champion(each.model) for each in champions]
        front = frontier([each for each in champions if np.isfinite(each.fitness)])
        if not any(each.model is best for each in front):
            front = [each for each in front if each.size != best.size]
            front.append(self.problem.champion(best))
        return sorted(front, key=lambda each: each.size)


def _spread(front: list[Champion], most: int) -> list[Champion]:
    places = np.linspace(len(front) - 1, 0, min(most, len(front)))
    return [front[round(place)] for place in places]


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
    history = History([*first.history, *later])
    return dataclasses.replace(first, history=history, reason=second.reason)
