"""What a run reports."""

import dataclasses
import functools
from typing import Any, Literal

from jaxevo.front import Champion, Front
from jaxevo.models import Model, Models

Reason = Literal[
    "solved", "target", "generations", "evaluations", "seconds", "callback", "interrupted"
]


@dataclasses.dataclass(frozen=True)
class Report:
    """One generation's figures."""

    generation: int  # counted from 1
    evaluations: int  # so far
    evaluated_size: int  # the summed size of every model scored so far
    best_fitness: float  # of this generation
    mean_fitness: float  # of this generation's finite scores
    mean_size: float  # of the population
    details: dict[str, Any]  # the algorithm's own figures, such as the number of species
    seconds: float = dataclasses.field(compare=False)  # so far, compilation included


@dataclasses.dataclass(frozen=True)
class Result:
    """The outcome of `evolve`."""

    best: Model = dataclasses.field(repr=False)  # a solver if there was one, else the fittest
    fitness: float  # of `best`
    solved: bool  # `best` solves the problem, or reaches the target
    reason: Reason  # why the run ended
    evaluations: int
    generations: int
    seconds: float
    device: str
    history: tuple[Report, ...] = dataclasses.field(repr=False)
    population: Models = dataclasses.field(repr=False)  # as it stood at the end
    _front: Front = dataclasses.field(repr=False, compare=False)

    @functools.cached_property
    def front(self) -> list[Champion]:
        """For a table, the fittest model of each size, smallest first; otherwise just the best."""
        return self._front.champions()

    def some_of_front(self, most: int) -> list[Champion]:
        """At most this many, spread along the front. Checking one costs a pass over the table."""
        return self._front.champions(most)
