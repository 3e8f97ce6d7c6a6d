"""Sums as a population of whole formulas, which a run can keep and return."""

import dataclasses
import functools
from typing import Any

import numpy as np

from jaxevo.algorithms.sums.fitting import Sum, fit
from jaxevo.algorithms.sums.goals import Goal, goals_for
from jaxevo.algorithms.sums.terms import make_term
from jaxevo.core.population import Models
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.device.backend import Backend
from jaxevo.host import blas
from jaxevo.host.indices import positions
from jaxevo.schema import saved_as
from jaxevo.tables.real import RealTable
from jaxevo.tables.table import Table
from jaxevo.trees import formulas
from jaxevo.trees.batching import written_out
from jaxevo.trees.population import Trees
from jaxevo.trees.tree import Tree


@saved_as("formulas", "members", "table")
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Formulas(Models):
    """Each member has a sum for each output."""

    members: tuple[tuple[Sum, ...], ...]
    table: RealTable

    @functools.cached_property
    def task(self) -> Task:  # type: ignore[override]
        return Task(self.table.x.shape[1], self.table.y.shape[1], table=self.table)

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        return np.array([sum(total.size for total in sums) for sums in self.members], np.int64)

    def model(self, index: int) -> Tree:
        sums = list(self.members[self.position(index)])
        if len(sums[0].goal.y) < len(self.table):  # the search saw only a sample
            goals = goals_for(self.table, self.table.sample(len(self.table)))
            with blas.small_linear_algebra():
                sums = list(map(_refitted, sums, goals))
        return formulas.in_users_units([total.symbols() for total in sums], self.table)

    def take(self, members: Any) -> "Formulas":
        chosen = positions(members, len(self)).tolist()
        return Formulas(tuple(self.members[index] for index in chosen), self.table)

    def join(self, others: Any) -> "Formulas":
        self.check_joinable(others, Formulas)
        return Formulas(self.members + others.members, self.table)

    def without_table(self) -> Trees:
        champions = [self.model(index) for index in range(len(self))]
        return Trees(*written_out(champions), Task(self.task.inputs, self.task.outputs))

    def score_table(self, table: Table, backend: Backend) -> Scores:
        if not isinstance(table, RealTable):
            raise ValueError("a sum of blocks needs a Regression or a Classification")
        errors = [table.error_of(self.model(index)) for index in range(len(self))]
        return Scores(*table.fitness(np.array(errors)))


def _refitted(total: Sum, goal: Goal) -> Sum:
    """The same terms, with weights that fit other rows."""
    terms = (make_term(goal, term.symbols, term.nodes, term.size) for term in total.terms)
    return fit(goal, tuple(filter(None, terms)), near=goal.values(total.symbols()))
