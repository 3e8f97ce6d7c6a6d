"""A formula as b + Σ w × block. Evolution proposes the blocks, and least squares judges them."""

import copy
import dataclasses
import functools
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from jaxevo.algorithms.sums import intervals
from jaxevo.algorithms.sums.candidates import Blocks, BlockScores
from jaxevo.algorithms.sums.fitting import Sum, fit, goals_for
from jaxevo.algorithms.sums.formulas import Formulas
from jaxevo.algorithms.sums.proposals import LONGEST
from jaxevo.algorithms.sums.search import Search, log_goal
from jaxevo.algorithms.sums.terms import TermMaker
from jaxevo.core.algorithm import Builder, check_scores
from jaxevo.core.model import Model
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.host import blas
from jaxevo.host.streams import generator
from jaxevo.schema import saved_as
from jaxevo.settings import Between, Count, Share, Size, check
from jaxevo.trees.expression.primitives import resolve
from jaxevo.trees.formulas import for_search
from jaxevo.trees.genome.forest import MAX_INPUTS, Forest
from jaxevo.trees.genome.language import Language

NODES_FOR_AN_OUTPUT = 5  # the least: a constant plus one weighted input
LARGEST_SUM = 2000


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


@dataclasses.dataclass(frozen=True, kw_only=True)
class SumOfBlocks(Builder[SumState]):
    """Finds a formula b + Σ w × block, for a `Regression` or a `Classification`.

    Each generation scores candidate blocks by what they would do for the present sum, and then
    adds the best or swaps them in. A climb goes on so until it stalls, and then another begins.

    Args:
        population: the blocks that are tried in each generation.
        primitives: the names of those that blocks may use; any of the default ones.
        max_size: the most nodes in the formula, which the outputs share equally.
        block_size: the most nodes in a new block. One that earns its place may grow further.
        penalty: what each node must gain, in -2 log-likelihood.
        patience: the generations of little gain that end a climb.
        restart_rate: the chance that a climb starts from nothing, rather than from the best sum.
        drop_rate: the share of the best sum's terms that such a climb goes without.
        max_rows: a longer table is searched on a sample of this many. Weights are fitted on all.
    """

    population: Annotated[int, Between(2, 65_536)] = 256
    primitives: tuple[str, ...] = intervals.NAMES
    max_size: Annotated[int, Between(NODES_FOR_AN_OUTPUT, LARGEST_SUM)] = 100
    block_size: Annotated[int, Between(1, LONGEST)] = 15
    penalty: Size = 2.5
    patience: Count = 6
    restart_rate: Share = 0.25
    drop_rate: Share = 0.3
    max_rows: Annotated[int, Between(32)] = 8192

    def __post_init__(self) -> None:
        super().__post_init__()
        names = tuple(primitive.name for primitive in resolve(self.primitives))
        if unknown := [name for name in names if name not in intervals.NAMES]:
            raise ValueError(
                f"SumOfBlocks can use only {', '.join(intervals.NAMES)}; for {unknown[0]} use GP"
            )
        object.__setattr__(self, "primitives", names)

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
        language = Language(resolve(intervals.NAMES), task.inputs, self.block_size)
        sample = table.sample(self.max_rows)
        allowed = np.isin(intervals.NAMES, self.primitives)
        term_maker = TermMaker(table, language, allowed, len(sample.rows))
        searches = []
        for goal, y in zip(goals_for(table, sample), table.y.T, strict=True):
            logs = log_goal(goal, y[sample.rows])
            constant = fit(goal, terms=())
            search = Search(
                settings=self,
                term_maker=term_maker,
                goal=goal,
                log_goal=logs,
                max_size=self.max_size // task.outputs,
                best=constant,
                current=constant,
                penalty=self.penalty,
            )
            searches.append(search)
        with blas.small_linear_algebra():
            for model in champions:
                for search, part in zip(searches, for_search(model, task), strict=True):
                    search.adopt(part)
        blocks = searches[0].propose(generator(seed, 0), self.population)
        return SumState(seed, 0, tuple(searches), blocks)

    def ask(self, state: SumState) -> Blocks:
        return state.candidates

    def advance(self, state: SumState, scores: Scores) -> SumState:
        if not isinstance(scores, BlockScores):
            raise ValueError("SumOfBlocks needs the scores of its own table problem; use GP")
        check_scores(scores, len(state.blocks.roots))
        generation = state.generation + 1
        rng = generator(state.seed, generation)
        searches = list(state.searches)
        search = searches[state.output] = copy.copy(searches[state.output])
        with blas.small_linear_algebra():
            total, stalls = search.after_moves(state.blocks, scores.growths)
            formula = _formula(state, total)
            search.go_on(rng, total, stalls)
        blocks = searches[generation % len(searches)].propose(rng, self.population)
        return SumState(state.seed, generation, tuple(searches), blocks, formula)

    def built(self, state: SumState) -> Scores:
        return state.formula or _formula(state, state.searches[state.output].current)

    def details(self, state: SumState) -> dict[str, Any]:
        return {"climbs": sum(search.climbs for search in state.searches)}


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
