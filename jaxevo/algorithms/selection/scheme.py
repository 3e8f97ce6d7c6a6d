"""An algorithm from a selection scheme alone, with another method's models and variation."""

import abc
import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np

from jaxevo.core.algorithm import Algorithm, check_scores
from jaxevo.core.method import Method
from jaxevo.core.model import Model
from jaxevo.core.population import Models
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.core.variation import Plan
from jaxevo.host.indices import check_kind
from jaxevo.host.streams import generator
from jaxevo.schema import saved_as


@saved_as("generation", "seed", "generation", "models")
@dataclasses.dataclass(frozen=True)
class Generation:
    """Models that await their scores."""

    seed: int
    generation: int  # counted from 0
    models: Models


@dataclasses.dataclass(frozen=True)
class Selection(Algorithm[Generation]):
    """Subclass it with a `plan`, and the result works for networks and for trees.

    Args:
        method: `NNDT(...)`, `NEAT(...)` or `GP(...)`. It gives the size of the population, the
            first models, and the crossover and mutation. Its own selection is not used.
    """

    method: Method

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.method, Method):
            raise TypeError(f"method must be NNDT(...), NEAT(...) or GP(...), not {self.method!r}")

    @abc.abstractmethod
    def plan(self, rng: np.random.Generator, models: Models, scores: Scores) -> Plan:
        """The parents of each child in the next generation, among these scored models."""

    @property
    def population(self) -> int:  # type: ignore[override]
        return self.method.population

    def start(self, task: Task, seed: int, champions: Sequence[Model] = ()) -> Generation:
        return Generation(seed, 0, self.method.first_population(task, seed, champions))

    def ask(self, state: Generation) -> Models:
        return state.models

    def advance(self, state: Generation, scores: Scores) -> Generation:
        check_scores(scores, len(state.models))
        generation = state.generation + 1
        rng = generator(state.seed, generation)
        parents = self.method.inheritance(state.models, scores)
        plan = self.plan(rng, parents, scores)
        check_kind("the result of plan", plan, Plan)
        children = self.method.vary(rng, parents, plan._replace(generation=generation))
        return Generation(state.seed, generation, children)

    def bytes_each(self, task: Task) -> int:
        return self.method.bytes_each(task)

    def resized(self, population: int) -> Self:
        return dataclasses.replace(self, method=self.method.resized(population))
