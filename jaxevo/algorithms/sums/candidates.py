"""A batch of blocks to score, and the formula that comes of it."""

import dataclasses
import functools
from typing import Any

import numpy as np

from jaxevo.algorithms.sums.fitting import Goal, Sum, fit, goals_for
from jaxevo.algorithms.sums.moves import Moves
from jaxevo.algorithms.sums.search import Search
from jaxevo.algorithms.sums.terms import make_term
from jaxevo.core.population import Models
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.device.backend import Backend
from jaxevo.host import blas
from jaxevo.host.indices import positions
from jaxevo.tables.real import RealTable
from jaxevo.tables.table import Table
from jaxevo.trees import formulas
from jaxevo.trees.batching import written_out
from jaxevo.trees.evaluation.schedules import measure_trees
from jaxevo.trees.population import Trees
from jaxevo.trees.tree import Tree


@dataclasses.dataclass(frozen=True)
class BlockScores(Scores):
    """Every block of a batch gets the fitness of the one formula that the batch led to."""

    total: Sum
    stalls: int


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Blocks(Trees):
    """Proposals for the sum of one output."""

    searches: tuple[Search, ...]  # one for each output
    output: int

    def score_table(self, table: Table, backend: Backend) -> BlockScores:
        search = self.searches[self.output]
        if table is not search.workshop.table:
            raise ValueError("these blocks were bred for another table")
        with blas.small_linear_algebra():
            on_device = self.searches[0].inputs, search.current.geometry
            (growths,) = measure_trees(self.forest, self.language, Moves(), on_device, backend)
            total, stalls = search.after_moves(self.forest, growths)

        sums, solved = [each.best for each in self.searches], all(s.finished for s in self.searches)
        if not (solved or search.in_logs):
            sums[self.output] = total
        error = sum(max(each.error, each.goal.floor) for each in sums)
        fitness = np.full(len(self), table.fitness(np.array(error))[0])
        formula = Formula(tuple(sums), search.workshop.table, len(self))
        return BlockScores(fitness, np.full(len(self), solved), total, stalls, models=formula)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Formula(Models):
    """A population whose members are all the same formula: a sum for each output."""

    sums: tuple[Sum, ...]
    table: RealTable
    count: int

    @property
    def task(self) -> Task:  # type: ignore[override]
        return Task(self.table.x.shape[1], len(self.sums), table=self.table)

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        return np.full(self.count, sum(total.size for total in self.sums))

    def model(self, index: int) -> Tree:
        self.position(index)  # only to check it
        sums = list(self.sums)
        if len(sums[0].goal.y) < len(self.table):
            goals = goals_for(self.table, self.table.sample(len(self.table)))
            with blas.small_linear_algebra():
                sums = list(map(_refitted, sums, goals))
        return formulas.in_users_units([total.symbols() for total in sums], self.table)

    def take(self, members: np.ndarray) -> "Formula":
        return Formula(self.sums, self.table, len(positions(members, self.count)))

    def without_table(self) -> Trees:
        return Trees(*written_out(self._each), Task(self.task.inputs, self.task.outputs))

    @functools.cached_property
    def _each(self) -> list[Any]:
        return [self.model(0)] * self.count

    def score_table(self, table: Table, backend: Backend) -> Scores:
        if not isinstance(table, RealTable):
            raise ValueError("a sum of blocks needs a Regression or a Classification")
        return Scores(*table.fitness(np.full(self.count, table.error_of(self[0]))))


def _refitted(total: Sum, goal: Goal) -> Sum:
    """The same terms, with weights that fit other rows."""
    terms = (make_term(goal, term.symbols, term.nodes, term.size) for term in total.terms)
    return fit(goal, tuple(filter(None, terms)), near=goal.values(total.symbols()))
