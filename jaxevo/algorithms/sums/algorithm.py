"""A formula as b + Σ w × block. Evolution proposes the blocks, and least squares judges them."""

import copy
import dataclasses
import functools
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from jaxevo.algorithms.sums import codes
from jaxevo.algorithms.sums.candidates import Blocks, BlockScores
from jaxevo.algorithms.sums.fitting import Sum, fit
from jaxevo.algorithms.sums.formulas import Formulas
from jaxevo.algorithms.sums.goals import goals_for
from jaxevo.algorithms.sums.logarithms import log_goal
from jaxevo.algorithms.sums.search import Search
from jaxevo.algorithms.sums.settings import NODES_FOR_AN_OUTPUT, SumSettings
from jaxevo.algorithms.sums.terms import TermMaker
from jaxevo.core.algorithm import Builder, check_scores
from jaxevo.core.model import Model
from jaxevo.core.population import Models
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.host import blas
from jaxevo.host.streams import generator
from jaxevo.schema import saved_as
from jaxevo.settings import Between, check, with_inherited_args
from jaxevo.tables.real import RealTable
from jaxevo.trees.formulas import for_search
from jaxevo.trees.genome.forest import MAX_INPUTS, Forest
from jaxevo.trees.genome.language import Language
from jaxevo.trees.population import Trees


@saved_as("sum of blocks", "seed", "generation", "searches", "blocks", "formula")
@dataclasses.dataclass(frozen=True)
class SumState:
    """A batch of blocks that awaits its scores."""

    seed: int
    generation: int
    searches: tuple[Search, ...]  # one for each output
    blocks: Forest
    formula: Scores | None = None  # what the last batch led to

    @property
    def output(self) -> int:
        """The one that the blocks are for. The outputs take turns."""
        return self.generation % len(self.searches)

    @functools.cached_property
    def candidates(self) -> Blocks:
        search = self.searches[self.output]
        language = search.term_maker.language
        return Blocks(
            self.blocks,
            language,
            _one_output(language.inputs),
            total=search.current,
            rows=self.searches[0].goal,
            bred_for=search.term_maker.table,
            trusted=True,
        )


@with_inherited_args
@dataclasses.dataclass(frozen=True, kw_only=True)
class SumOfBlocks(SumSettings, Builder[SumState]):
    """Finds a formula b + Σ w × block, for a `Regression` or a `Classification`.

    A block is a small expression that is a candidate for a term. Each generation scores blocks by
    what they would do for the present sum, and then adds the best or swaps them in. A climb goes
    on so until it stalls, and then another begins.
    """

    def start(self, task: Task, seed: int, champions: Sequence[Model] = ()) -> SumState:
        table = task.table
        if table is None:
            raise ValueError("SumOfBlocks needs a Regression or a Classification; use GP")
        check("inputs", task.inputs, Annotated[int, Between(1, MAX_INPUTS)])
        least = NODES_FOR_AN_OUTPUT * task.outputs
        if self.max_size < least:
            raise ValueError(
                f"max_size must be at least {least}, which is {NODES_FOR_AN_OUTPUT} for each class,"
                f" not {self.max_size}"
            )
        searches = self._new_searches(table)
        with blas.small_linear_algebra():
            for model in champions:
                for search, part in zip(searches, for_search(model, task), strict=True):
                    search.adopt(part)
        blocks = searches[0].propose(generator(seed, 0), self.population)
        return SumState(seed, generation=0, searches=searches, blocks=blocks)

    def ask(self, state: SumState) -> Blocks:
        return state.candidates

    def advance(self, state: SumState, scores: Scores) -> SumState:
        if not isinstance(scores, BlockScores):
            raise ValueError("SumOfBlocks needs the scores of its own table problem; use GP")
        check_scores(scores, len(state.blocks.roots))
        generation = state.generation + 1
        rng = generator(state.seed, generation)
        searches = list(state.searches)
        search = copy.copy(searches[state.output])
        searches[state.output] = search
        with blas.small_linear_algebra():
            reached = search.climb(rng, state.blocks, scores.ratios)
            formula = _formula(state, reached)
        next_output = generation % len(searches)
        blocks = searches[next_output].propose(rng, self.population)
        return SumState(state.seed, generation, tuple(searches), blocks, formula)

    def built(self, state: SumState) -> Scores:
        return state.formula or _formula(state, state.searches[state.output].current)

    def members(self, state: SumState, scored: Models) -> Trees:
        """The latest blocks, each as a model of its own, with a straight line for each output."""
        term_maker = state.searches[0].term_maker
        table = term_maker.table
        task = Task(table.x.shape[1], len(state.searches), table=table)
        forest = Forest(state.blocks.nodes, state.blocks.roots.repeat(task.outputs))
        return Trees(forest, term_maker.language, task, trusted=True)

    def details(self, state: SumState) -> dict[str, Any]:
        return {"climbs": sum(search.climbs for search in state.searches)}

    def _new_searches(self, table: RealTable) -> tuple[Search, ...]:
        """One for each output, whose sum is a constant."""
        inputs = table.x.shape[1]
        outputs = table.y.shape[1]
        sample = table.sample(self.max_rows)
        term_maker = TermMaker(
            table,
            Language(codes.PRIMITIVES, inputs, max_size=self.block_size),
            allowed=np.isin(codes.NAMES, self.primitives),
            rows=len(sample.rows),
        )
        searches = []
        for goal, y in zip(goals_for(table, sample), table.y.T, strict=True):
            constant = fit(goal, terms=())
            search = Search(
                settings=self,
                term_maker=term_maker,
                goal=goal,
                log_goal=log_goal(goal, y[sample.rows]),
                max_size=self.max_size // outputs,
                best=constant,
                current=constant,
                penalty=self.penalty,
            )
            searches.append(search)
        return tuple(searches)


def _formula(state: SumState, total: Sum) -> Scores:
    """The whole formula that has `total` for the present output, and the best sums for the rest."""
    sums = [search.best for search in state.searches]
    search = state.searches[state.output]
    is_solved = all(each.finished for each in state.searches)
    if not is_solved and not search.in_logs:
        sums[state.output] = total
    error = sum(max(each.error, each.goal.floor) for each in sums)
    table = search.term_maker.table
    fitness, _ = table.fitness(np.array([error]))
    return Scores(fitness, np.array([is_solved]), models=Formulas((tuple(sums),), table))


@functools.cache
def _one_output(inputs: int) -> Task:
    return Task(inputs, outputs=1)
