"""A run in progress: its state, its champion and its figures."""

import dataclasses
import time
from typing import Any

import numpy as np

from jaxevo.algorithm import Algorithm
from jaxevo.devices import Backend
from jaxevo.front import Front
from jaxevo.models import Models
from jaxevo.problems.problem import Problem
from jaxevo.result import Report


@dataclasses.dataclass
class Run:
    algorithm: Algorithm
    problem: Problem
    backend: Backend
    state: Any
    front: Front
    started: float  # by time.perf_counter

    history: list[Report] = dataclasses.field(default_factory=list)
    evaluations: int = 0
    evaluated_size: int = 0
    _durations: tuple[float, float] = 0, 0
    _scored: Any = None  # the last batch
    _fitness: list[np.ndarray] = dataclasses.field(default_factory=list)  # of this generation

    def step(self) -> None:
        """Asks for a batch, scores it and tells the algorithm."""
        began, models = time.perf_counter(), self.algorithm.ask(self.state)
        scores = self.problem.evaluate(models, self.backend)
        scored = scores.models or models
        self.front.consider(scored, scores)
        self.state = self.algorithm.tell(self.state, scores)
        self.evaluations += len(models)
        self.evaluated_size += int(models.sizes.sum())
        self._scored = scored
        self._fitness.append(scores.fitness)
        self._durations = self._durations[1], time.perf_counter() - began

    def seconds_after_another_step(self) -> float:
        """A forecast from the quicker of the last two steps, since one may have had to compile."""
        return time.perf_counter() - self.started + min(self._durations)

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
