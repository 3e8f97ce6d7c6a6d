"""A formula as b + Σ w × block. Evolution proposes the blocks, and least squares judges them."""

import dataclasses
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from jaxevo.algorithms.sums import intervals
from jaxevo.algorithms.sums.candidates import Blocks, BlockScores
from jaxevo.algorithms.sums.fitting import goals_for
from jaxevo.algorithms.sums.proposals import LONGEST
from jaxevo.algorithms.sums.search import Search, log_goal
from jaxevo.algorithms.sums.terms import Workshop
from jaxevo.core.algorithm import Algorithm
from jaxevo.core.model import Model
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.host import blas
from jaxevo.host.streams import generator
from jaxevo.settings import Between, Count, Share, Size, check
from jaxevo.trees.expression.primitives import resolve
from jaxevo.trees.formulas import for_search
from jaxevo.trees.genome.forest import MAX_INPUTS
from jaxevo.trees.genome.language import Language


@dataclasses.dataclass(frozen=True)
class SumState:
    seed: int
    generation: int
    blocks: Blocks  # awaiting their scores; the searches that they belong to change in place


@dataclasses.dataclass(frozen=True, kw_only=True)
class SumOfBlocks(Algorithm[SumState]):
    """For `Regression` and `Classification`. docs/tables.md explains its settings."""

    population: Annotated[int, Between(2, 65_536)] = 256
    primitives: tuple[str, ...] = intervals.NAMES
    max_size: Annotated[int, Between(5, 2000)] = 100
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
        if self.max_size < 5 * task.outputs:
            raise ValueError(
                f"max_size must be at least {5 * task.outputs}, which is 5 for each class,"
                f" not {self.max_size}"
            )
        language = Language(resolve(intervals.NAMES), task.inputs, self.block_size)
        sample = table.sample(self.max_rows)
        allowed = np.isin(intervals.NAMES, self.primitives)
        workshop = Workshop(table, language, allowed, len(sample.rows))
        searches = []
        for goal, y in zip(goals_for(table, sample), table.y.T, strict=True):
            logs = log_goal(goal, y[sample.rows])
            searches.append(Search(self, workshop, goal, logs, self.max_size // task.outputs))
        with blas.small_linear_algebra():
            for model in champions:
                for search, part in zip(searches, for_search(model, task), strict=True):
                    search.adopt(part)
        return self._propose(generator(seed, 0), seed, 0, tuple(searches))

    def ask(self, state: SumState) -> Blocks:
        return state.blocks

    def details(self, state: SumState) -> dict[str, Any]:
        return {"climbs": sum(search.climbs for search in state.blocks.searches)}

    def advance(self, state: SumState, scores: Scores) -> SumState:
        if not isinstance(scores, BlockScores):
            raise ValueError("SumOfBlocks needs the scores of its own table problem; use GP")
        rng = generator(state.seed, state.generation + 1)
        searches = state.blocks.searches
        with blas.small_linear_algebra():
            searches[state.blocks.output].go_on(rng, scores.total, scores.stalls)
        return self._propose(rng, state.seed, state.generation + 1, searches)

    def _propose(
        self, rng: np.random.Generator, seed: int, generation: int, searches: tuple[Search, ...]
    ) -> SumState:
        output = generation % len(searches)  # the outputs take turns
        forest = searches[output].propose(rng, self.population)
        language = searches[0].workshop.language
        blocks = Blocks(forest, language, Task(language.inputs, 1), searches, output)
        return SumState(seed, generation, blocks)
