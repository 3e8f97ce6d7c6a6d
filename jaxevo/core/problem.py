"""The calls that every problem answers."""

import abc
from typing import NamedTuple

import numpy as np

from jaxevo.core.model import Model
from jaxevo.core.population import Models
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.device.backend import Backend
from jaxevo.schema import saved_as
from jaxevo.settings import values_of
from jaxevo.tables.table import Table


@saved_as("standing", "solved", "fitness", "screening")
class Standing(NamedTuple):
    """How a model did, in terms that compare across generations. The greater is the better."""

    solved: bool
    fitness: float
    screening: float = 0.0  # for a noisy problem, its score on the first few trials


class Problem(abc.ABC):
    """Scores populations without knowing whether they are networks or trees."""

    keeps_front = False  # whether a run keeps the best model of each size

    @property
    @abc.abstractmethod
    def task(self) -> Task:
        """What models for this problem must look like."""

    @abc.abstractmethod
    def evaluate(self, models: Models, backend: Backend, seed: int = 0) -> Scores:
        """Scores every model once. Any luck comes from the seed, and is the same for all."""

    def evaluate_cases(self, models: Models, backend: Backend, seed: int, most: int) -> Scores:
        """The same, with `case_errors` on at most this many cases, which the seed picks."""
        raise ValueError(
            f"this selection needs the error on each of several cases, and {type(self).__name__}"
            " has only one score; use a table, or a noisy problem with episodes=2 or more"
        )

    def prepare(self) -> None:  # noqa: B027
        """Called as each run begins."""

    def backend(self) -> Backend:
        return Backend.default()

    def challenger(
        self, models: Models, scores: Scores, champion: Standing | None, backend: Backend
    ) -> tuple[int, Standing] | None:
        """The one of these models that might beat the champion, and its standing."""
        index = scores.winner()
        return index, Standing(bool(scores.solved[index]), float(scores.fitness[index]))

    def confirm(self, model: Model, alone: Models) -> tuple[float, bool] | None:
        """A champion's fitness and whether it solves, where the search's verdict is not final.

        `alone` is the same model, as a population of one.
        """
        return None

    def identity(self) -> dict[str, object]:
        """What a checkpoint compares, as text, to tell this problem from another."""
        return values_of(self)


class TableProblem(Problem):
    """It hands over its table, and lets each population choose how to score itself on it."""

    table: Table

    def evaluate(self, models: Models, backend: Backend, seed: int = 0) -> Scores:
        return models.score_table(self.table, backend)

    def evaluate_cases(self, models: Models, backend: Backend, seed: int, most: int) -> Scores:
        rows = self.table.draw_cases(np.random.default_rng(seed), most)
        return models.score_cases(self.table, rows, backend)

    def identity(self) -> dict[str, object]:
        return {"table": self.table.digest()}
