"""A population of trees, as problems and users see it."""

import dataclasses
import functools
from typing import Any

import numpy as np

from jaxevo.engine import memory
from jaxevo.engine.devices import Backend
from jaxevo.learning import Lesson, learn
from jaxevo.models import Models
from jaxevo.settings import check
from jaxevo.tables.real import RealTable
from jaxevo.tables.table import Table
from jaxevo.task import Scores, Task
from jaxevo.trees import formulas
from jaxevo.trees.encoding import decode
from jaxevo.trees.forest import (
    Forest,
    compact,
    copy_trees,
    select,
    sizes_of,
    span_of,
)
from jaxevo.trees.growth import Depth
from jaxevo.trees.interpreters import assembly
from jaxevo.trees.interpreters.measures import LossAfterScaling, WrongRows
from jaxevo.trees.interpreters.registers import PaddedTrees
from jaxevo.trees.interpreters.schedules import measure_trees
from jaxevo.trees.interpreters.tuning import tune
from jaxevo.trees.language import Language
from jaxevo.trees.tree import Tree
from jaxevo.trees.variation import Recipe, vary


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Trees(Models):
    """Each model has one tree for each output, next to one another. Its size is their nodes."""

    forest: Forest
    language: Language
    task: Task
    # Once scored on a real-valued table, a model is its trees scaled to that table's units.
    table: RealTable | None = dataclasses.field(default=None, kw_only=True)
    lesson: Lesson | None = dataclasses.field(default=None, kw_only=True)

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        sizes = sizes_of(self.forest)
        return sizes if self.task.outputs == 1 else sizes.reshape(-1, self.task.outputs).sum(1)

    def nodes_of(self, tree: int) -> np.ndarray:
        """A view of one tree's nodes, in prefix order."""
        root = self.forest.roots[tree]
        return self.forest.nodes[root : root + span_of(self.forest.nodes[root])]

    def trees_of(self, members: np.ndarray) -> np.ndarray:
        """The indices in the forest of these members' trees."""
        return (members[:, None] * self.task.outputs + np.arange(self.task.outputs)).ravel()

    def model(self, index: int) -> Tree:
        roots = self.forest.roots[self.trees_of(np.array([index]))]
        parts = [decode(self.forest.nodes[root:], self.language) for root in roots]
        if self.table is not None:
            return formulas.scaled_to_fit(parts, self.table)
        return formulas.as_policy(parts, self.task)

    def take(self, members: np.ndarray) -> "Trees":
        forest = compact(select(self.forest, self.trees_of(members)))
        return Trees(forest, self.language, self.task, table=self.table)

    def varied(
        self, rng: np.random.Generator, recipe: Recipe, depth: int, inner_bias: float
    ) -> "Trees":
        """Children of these trees, as `variation.vary` makes them."""
        recipe.check(len(self.forest.roots))
        check("depth", depth, Depth)
        forest = vary(rng, self.forest, recipe, self.language.grammar, depth, inner_bias)
        return dataclasses.replace(self, forest=forest)

    def slots(self) -> np.ndarray:
        return self._lengths

    @functools.cached_property
    def _lengths(self) -> np.ndarray:
        return assembly.lengths_of(self.forest).reshape(-1, self.task.outputs).max(1)

    def padded_bytes(self, slots: int) -> int:
        return 4 * self.task.outputs * slots * (1 + self.language.arity)

    def pad(self, members: np.ndarray, slots: int, tiles: int, width: int) -> PaddedTrees:
        outputs, language = self.task.outputs, self.language
        programs = memory.empty((tiles, outputs, slots, 1 + language.arity, width), np.int32)
        for output in range(outputs):
            trees = members * outputs + output
            assembly.assemble(self.forest, trees, language.grammar, programs[:, output])
        return PaddedTrees(programs, language.primitives, self.task.kind == "unit")

    def score_table(self, table: Table, backend: Backend) -> Scores:
        learned, errors = learn(self, self.lesson, table, backend)
        return Scores(*table.fitness(errors), models=self._fitted(learned.forest, table))

    def errors(self, table: Table, backend: Backend) -> np.ndarray:
        parts = [
            self._measure(self._of_output(n), table, backend, n)[0]
            for n in range(self.task.outputs)
        ]
        return sum(parts[1:], parts[0])

    def trained(self, lesson: Lesson, table: RealTable, backend: Backend) -> "Trees":
        copy = self.take(np.arange(len(self)))
        for output in range(self.task.outputs):
            tune(copy._of_output(output), self.language, lesson, table, output, backend)
        return copy

    def with_values_of(self, members: np.ndarray, others: "Trees") -> "Trees":
        forest = compact(self.forest)
        copy_trees(others.forest, select(forest, self.trees_of(members)))
        return Trees(forest, self.language, self.task)

    def _of_output(self, output: int) -> Forest:
        return select(self.forest, np.s_[output :: self.task.outputs])

    def _measure(
        self,
        forest: Forest,
        table: Table,
        backend: Backend,
        output: int = 0,
        subtrees: bool = False,
        fingerprints: bool = False,
    ) -> list[np.ndarray]:
        x, targets = table.on(backend, "for_trees")
        measure: Any = WrongRows(fingerprints)
        if isinstance(table, RealTable):
            measure, targets = LossAfterScaling(table.loss), targets[output]
        return measure_trees(forest, self.language, measure, (x, targets), backend, subtrees)

    def _fitted(self, forest: Forest, table: Table) -> "Trees":
        real = table if isinstance(table, RealTable) else None
        return Trees(forest, self.language, self.task, table=real)
