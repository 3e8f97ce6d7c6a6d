"""A population of trees, as problems and users see it."""

import dataclasses
import functools
from typing import Any

import numpy as np

from jaxevo.core.learning import Training, learn
from jaxevo.core.population import Models
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task, is_same_table
from jaxevo.device.backend import Backend
from jaxevo.host import memory
from jaxevo.host.indices import check_generator, check_kind, check_padding, positions
from jaxevo.schema import saved_as
from jaxevo.settings import Share, check
from jaxevo.tables.real import RealTable
from jaxevo.tables.table import Table
from jaxevo.trees import formulas
from jaxevo.trees.batching import OnNumbers, written_out
from jaxevo.trees.evaluation.measures import (
    CaseLosses,
    LossAfterScaling,
    Measure,
    WrongCases,
    WrongRows,
)
from jaxevo.trees.evaluation.registers import assembly
from jaxevo.trees.evaluation.registers.interpreter import PaddedTrees
from jaxevo.trees.evaluation.schedules import measure_trees
from jaxevo.trees.evaluation.tuning import tune
from jaxevo.trees.genome.checks import checked_forest
from jaxevo.trees.genome.encoding import decode
from jaxevo.trees.genome.forest import (
    Forest,
    compact,
    copy_trees,
    join_forests,
    select,
    sizes_of,
    span_of,
)
from jaxevo.trees.genome.growth import Depth
from jaxevo.trees.genome.language import Language
from jaxevo.trees.tree import Tree
from jaxevo.trees.variation.subtrees import Recipe, vary


@saved_as("trees", "forest", "language", "task", "table", "training")
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Trees(Models):
    """Each model has one tree for each output, next to one another. Its size is their nodes."""

    forest: Forest
    language: Language
    task: Task
    _: dataclasses.KW_ONLY
    # A model is its trees, scaled to fit the real-valued table that scored them or else the task's.
    table: RealTable | None = None
    training: Training | None = None
    trusted: dataclasses.InitVar[bool] = False  # our own operators made them, so they are sound

    def __post_init__(self, trusted: bool) -> None:
        if not trusted:
            object.__setattr__(self, "forest", checked_forest(self.forest, self.language.grammar))
            self._check_task()

    def check(self) -> None:
        checked_forest(self.forest, self.language.grammar)

    def _check_task(self) -> None:
        task = self.task
        language = self.language
        trees = len(self.forest.roots)
        if (language.inputs, language.boolean) != (task.inputs, task.kind == "boolean"):
            raise ValueError("the language is not for this task; take both from first_trees")
        if trees % task.outputs:
            raise ValueError(f"each model needs {task.outputs} trees, and there are {trees:,}")

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        sizes = sizes_of(self.forest)
        return sizes if self.task.outputs == 1 else sizes.reshape(-1, self.task.outputs).sum(1)

    def __len__(self) -> int:
        return len(self.forest.roots) // self.task.outputs

    def nodes_of(self, tree: int) -> np.ndarray:
        """A view of one tree's nodes, in prefix order."""
        root = self.forest.roots[tree]
        return self.forest.nodes[root : root + span_of(self.forest.nodes[root])]

    def trees_of(self, members: np.ndarray) -> np.ndarray:
        """The indices in the forest of these members' trees."""
        if self.task.outputs == 1:
            return members
        return (members[:, None] * self.task.outputs + np.arange(self.task.outputs)).ravel()

    def model(self, index: int) -> Tree:
        roots = self.forest.roots[self.trees_of(np.array([self.position(index)]))]
        parts = [decode(self.forest.nodes[root:], self.language) for root in roots]
        if self._scaled_to is not None:
            return formulas.scaled_to_fit(parts, self._scaled_to)
        return formulas.as_policy(parts, self.task)

    def take(self, members: Any) -> "Trees":
        forest = compact(select(self.forest, self.trees_of(positions(members, len(self)))))
        return self.with_forest(forest)

    def join(self, others: Any) -> "Trees":
        self.check_joinable(others, Trees)
        if not is_same_table(self._scaled_to, others._scaled_to):
            raise ValueError("these populations were scored on different tables")
        if self.language.primitives != others.language.primitives:
            raise ValueError("trees can be joined only with the same primitives, in the same order")
        others.check()
        self.check()
        joined = self.with_forest(join_forests([self.forest, others.forest]))
        language = max(self.language, others.language, key=lambda each: each.max_size)
        return dataclasses.replace(joined, language=language, trusted=True)

    @property
    def _scaled_to(self) -> RealTable | None:
        return self.task.table if self.table is None else self.table

    def with_forest(self, forest: Forest) -> "Trees":
        """For a forest that our own operators made, as it is not checked."""
        return Trees(
            forest, self.language, self.task, table=self.table, training=self.training, trusted=True
        )

    def without_table(self) -> "Trees":
        if self.language.boolean:
            return _Callable(self.forest, self.language, self.task)
        champions = [self.model(index) for index in range(len(self))]
        task = Task(self.task.inputs, self.task.outputs)
        return Trees(*written_out(champions, self.language.primitives), task)

    def varied(
        self, rng: np.random.Generator, recipe: Recipe, depth: int, inner_bias: float
    ) -> "Trees":
        """Children of these trees.

        Args:
            rng: the source of every random choice.
            recipe: each child's recipient, donor and mutation.
            depth: the most levels that a subtree mutation grows.
            inner_bias: the chance that a cut avoids the leaves.
        """
        check_generator(rng)
        self.check()
        check_kind("recipe", recipe, Recipe)
        recipe = recipe.checked(len(self.forest.roots))
        check("depth", depth, Depth)
        check("inner_bias", inner_bias, Share)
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
        members = check_padding(members, self._lengths, slots, tiles, width)
        outputs = self.task.outputs
        language = self.language
        programs = memory.empty((tiles, outputs, slots, 1 + language.arity, width), np.int32)
        for output in range(outputs):
            trees = members * outputs + output
            assembly.assemble(self.forest, trees, language.grammar, programs[:, output])
        return PaddedTrees(programs, language.primitives, self.task.kind == "unit")

    def check_table(self, table: Table) -> None:
        super().check_table(table)
        if self.language.boolean == isinstance(table, RealTable):
            raise ValueError("Boolean trees need a truth table, and real ones a table of numbers")

    def score_table(self, table: Table, backend: Backend) -> Scores:
        self.check_table(table)
        learned, errors = learn(self, self.training, table, backend)
        return Scores(*table.fitness(errors), models=self._fitted(learned.forest, table))

    def score_cases(self, table: Table, rows: np.ndarray, backend: Backend) -> Scores:
        self.check_table(table)
        learned = learn(self, self.training, table, backend)[0] if self.training else self
        x, targets = table.on(backend, table.for_trees)
        measure: Measure = WrongCases()
        if isinstance(table, RealTable):
            measure = CaseLosses(table.loss)
        else:
            targets = [targets]
        errors: Any = 0
        case_errors: Any = 0
        for output, own in enumerate(targets):
            forest = learned._of_output(output)
            on_device = x, (own, rows.astype(np.uint32))
            total, by_case = measure_trees(forest, self.language, measure, on_device, backend)
            errors = errors + total
            case_errors = case_errors + by_case
        models = self._fitted(learned.forest, table)
        return Scores(*table.fitness(errors), models=models, case_errors=case_errors)

    def errors(self, table: Table, backend: Backend) -> np.ndarray:
        parts = [
            self._measure(self._of_output(n), table, backend, n)[0]
            for n in range(self.task.outputs)
        ]
        return sum(parts[1:], parts[0])

    def trained(self, training: Training, table: RealTable, backend: Backend) -> "Trees":
        copy = self.take(np.arange(len(self)))
        for output in range(self.task.outputs):
            tune(copy._of_output(output), self.language, training, table, output, backend)
        return copy

    def with_values_of(self, members: np.ndarray, others: "Trees") -> "Trees":
        forest = compact(self.forest)
        copy_trees(others.forest, select(forest, self.trees_of(members)))
        return Trees(forest, self.language, self.task, trusted=True)

    def _of_output(self, output: int) -> Forest:
        if self.task.outputs == 1:
            return self.forest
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
        x, targets = table.on(backend, table.for_trees)
        measure: Measure = WrongRows(fingerprints)
        if isinstance(table, RealTable):
            measure = LossAfterScaling(table.loss)
            targets = targets[output]
        return measure_trees(forest, self.language, measure, (x, targets), backend, subtrees)

    def _fitted(self, forest: Forest, table: Table) -> "Trees":
        real = table if isinstance(table, RealTable) else None
        if forest is self.forest and type(self) is Trees and self._scaled_to is real:
            return self  # which may know its sizes already
        return Trees(forest, self.language, self.task, table=real, trusted=True)


class _Callable(Trees):
    """Boolean trees, padded to take and give numbers."""

    def pad(self, members: np.ndarray, slots: int, tiles: int, width: int) -> Any:
        return OnNumbers(super().pad(members, slots, tiles, width))
