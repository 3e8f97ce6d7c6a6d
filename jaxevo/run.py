"""A run in progress: its state, its champion and its figures."""

import dataclasses
import functools
import time
from typing import Any

import numpy as np

from jaxevo.algorithm import Algorithm
from jaxevo.devices import Backend
from jaxevo.models import Model, Models
from jaxevo.problems.problem import Problem
from jaxevo.result import Report


@dataclasses.dataclass(frozen=True)
class Champion:
    solved: bool
    fitness: float
    holder: Any = None  # a population of one, so that only the last champion becomes an object

    @functools.cached_property
    def model(self) -> Model:
        return self.holder[0]


@dataclasses.dataclass
class Run:
    algorithm: Algorithm
    problem: Problem
    backend: Backend
    state: Any
    started: float  # by time.perf_counter

    champion: Champion = Champion(False, -np.inf)
    history: list[Report] = dataclasses.field(default_factory=list)
    evaluations: int = 0
    evaluated_size: int = 0
    _scored: Any = None  # the last batch
    _fitness: list[np.ndarray] = dataclasses.field(default_factory=list)  # of this generation

    def step(self) -> None:
        """Asks for a batch, scores it and tells the algorithm."""
        models = self.algorithm.ask(self.state)
        scores = self.problem.evaluate(models, self.backend)
        scored, index = scores.models or models, scores.winner()
        verdict = bool(scores.solved[index]), float(scores.fitness[index])
        if verdict > (self.champion.solved, self.champion.fitness):
            self.champion = Champion(*verdict, scored.take(np.array([index])))
        self.state = self.algorithm.tell(self.state, scores)
        self.evaluations += len(models)
        self.evaluated_size += int(models.sizes.sum())
        self._scored = scored
        self._fitness.append(scores.fitness)

    def members(self) -> Models:
        return self.algorithm.members(self.state, self._scored)

    def close_generation(self) -> Report:
        fitness, self._fitness = np.concatenate(self._fitness), []
        finite = fitness[fitness > -np.inf]
        report = Report(
            generation=len(self.history) + 1,
            evaluations=self.evaluations,
            evaluated_size=self.evaluated_size,
            best_fitness=float(fitness.max()),
            mean_fitness=float((finite / len(finite)).sum()) if len(finite) else -np.inf,
            mean_size=float(self.members().sizes.mean()),
            details=self.algorithm.details(self.state),
            seconds=time.perf_counter() - self.started,
        )
        self.history.append(report)
        return report
