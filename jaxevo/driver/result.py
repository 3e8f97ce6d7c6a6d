"""What a run reports."""

import dataclasses
import functools
import numbers
import os
from typing import Any, Literal

from jaxevo.core import display
from jaxevo.core.archives import Archive, Champion
from jaxevo.core.model import Model
from jaxevo.core.population import Models
from jaxevo.core.problem import Problem
from jaxevo.export import storage
from jaxevo.schema import saved_as

Reason = Literal[
    "solved", "target", "generations", "evaluations", "seconds", "callback", "interrupted", "error"
]


@saved_as(
    "report", "generation", "evaluations", "evaluated_size", "best_fitness", "mean_fitness",
    "mean_size", "details", "seconds",
)  # fmt: skip
@dataclasses.dataclass(frozen=True)
class Report:
    """One generation's figures.

    Attributes:
        generation: counted from 1.
        evaluations: the models scored so far.
        evaluated_size: the summed size of those.
        best_fitness: of this generation, which may be below the champion's.
        mean_fitness: of this generation's finite scores.
        mean_size: of the population.
        details: the algorithm's own figures, such as the number of species.
        seconds: so far, compilation included.
    """

    generation: int
    evaluations: int
    evaluated_size: int
    best_fitness: float
    mean_fitness: float
    mean_size: float
    details: dict[str, Any]
    seconds: float = dataclasses.field(compare=False)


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
        """Writes `to_frame()` to this path, whole or not at all."""
        with storage.replacing(path) as file:
            self.to_frame().to_csv(file, index=False)


@dataclasses.dataclass(frozen=True)
class Result:
    """The outcome of `evolve`.

    Attributes:
        best: the champion: a solver if there was one, and otherwise the fittest model.
        fitness: the champion's.
        solved: whether it solves the problem, or reaches the target.
        reason: why the run ended.
        evaluations, generations, seconds: what the run took.
        device: where it ran.
        history: each generation's report.
        population: as it stood at the end.
        problem: the one that was given. A pickled result keeps only a table of numbers.
    """

    best: Model = dataclasses.field(repr=False)
    fitness: float
    solved: bool
    reason: Reason
    evaluations: int
    generations: int
    seconds: float
    device: str
    history: History = dataclasses.field(repr=False)
    population: Models = dataclasses.field(repr=False)
    problem: Problem | None = dataclasses.field(repr=False, compare=False)
    _archive: Archive | None = dataclasses.field(repr=False, compare=False)

    @functools.cached_property
    def front(self) -> list[Champion]:
        """For a table, the fittest model of each size, smallest first; otherwise just the best."""
        assert self._archive is not None  # a copy without one has this filled in
        return self._archive.champions()

    def some_of_front(self, most: int) -> list[Champion]:
        """At most this many, spread along the front. Checking one costs a pass over the table."""
        return self._archive.champions(most) if self._archive else self.front

    def __getstate__(self) -> dict[str, Any]:
        """A fitness function or a simulator may not pickle, so only a table is taken along."""
        if self.problem and self.problem.keeps_front:
            return vars(self)
        return vars(self) | {"front": self.front, "problem": None, "_archive": None}

    def __str__(self) -> str:
        outcome = "Solved" if self.solved else f"Not solved (stopped: {self.reason})"
        return (
            f"{outcome} after {self.evaluations:,} evaluations in {self.generations:,} generations,"
            f" {self.seconds:.2f} s on {self.device}. Fitness {self.fitness:.6g}.\n{self.best}"
        )

    def _repr_html_(self) -> str:
        return display.as_html(self)
