"""What a run reports."""

import dataclasses
import functools
import numbers
import os
from typing import Any, Literal

from jaxevo.core import display
from jaxevo.core.archives import Champion, Front
from jaxevo.core.model import Model
from jaxevo.core.population import Models
from jaxevo.core.problem import Problem
from jaxevo.export import storage

Reason = Literal[
    "solved", "target", "generations", "evaluations", "seconds", "callback", "interrupted", "error"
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


class History(tuple[Report, ...]):
    """Each generation's report."""

    def to_frame(self) -> Any:
        """A pandas data frame with a row for each, and a column for each numeric detail."""
        import pandas as pd

        def row(report: Report) -> dict[str, Any]:
            figures = vars(report) | report.details
            return {
                name: value for name, value in figures.items() if isinstance(value, numbers.Real)
            }

        return pd.DataFrame(map(row, self))

    def to_csv(self, path: str | os.PathLike) -> None:
        with storage.replacing(path) as file:
            self.to_frame().to_csv(file, index=False)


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
    history: History = dataclasses.field(repr=False)
    population: Models = dataclasses.field(repr=False)  # as it stood at the end
    problem: Problem | None = dataclasses.field(repr=False, compare=False)
    _front: Front = dataclasses.field(repr=False, compare=False)

    @functools.cached_property
    def front(self) -> list[Champion]:
        """For a table, the fittest model of each size, smallest first; otherwise just the best."""
        return self._front.champions()

    def some_of_front(self, most: int) -> list[Champion]:
        """At most this many, spread along the front. Checking one costs a pass over the table."""
        return self._front.champions(most) if self._front else self.front

    def __getstate__(self) -> dict[str, Any]:
        """A fitness function or a simulator may not pickle, so only a table is taken along."""
        if self.problem and self.problem.keeps_front:
            return vars(self)
        return vars(self) | {"front": self.front, "problem": None, "_front": None}

    def __str__(self) -> str:
        outcome = "Solved" if self.solved else f"Not solved (stopped: {self.reason})"
        return (
            f"{outcome} after {self.evaluations:,} evaluations in {self.generations:,} generations,"
            f" {self.seconds:.2f} s on {self.device}. Fitness {self.fitness:.6g}.\n{self.best}"
        )

    def _repr_html_(self) -> str:
        return display.as_html(self)
