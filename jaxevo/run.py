"""A run in progress: its state, its champion and its figures."""

import dataclasses
import time
from typing import Any

import numpy as np

from jaxevo.algorithm import Algorithm
from jaxevo.engine.devices import Backend
from jaxevo.front import Front
from jaxevo.models import Models
from jaxevo.problems.problem import Problem
from jaxevo.result import Report
from jaxevo.task import Scores


@dataclasses.dataclass
class Run:
    """All that a checkpoint holds."""

    algorithm: Algorithm
    problem: Problem
    seed: int
    state: Any
    front: Front

    history: list[Report] = dataclasses.field(default_factory=list)  # of whole generations
    evaluations: int = 0
    evaluated_size: int = 0
    seconds: float = 0.0  # at the end of the last step
    durations: tuple[float, float] = 0.0, 0.0  # of the last two steps
    scored: Any = None  # the last batch
    fitness: list[np.ndarray] = dataclasses.field(default_factory=list)  # of this generation
    is_whole: bool = True  # False while a step is changing it

    def step(self, backend: Backend, started: float) -> Report | None:
        """Asks for a batch, scores it and tells the algorithm. Reports if that ends a generation.

        `started` is when the run's clock read zero, by `time.perf_counter`.
        """
        began, models = time.perf_counter(), self.algorithm.ask(self.state)
        generation = self.evaluations // self.algorithm.population
        scores = self.problem.evaluate(models, backend, int(self.seed) << 40 | generation)

        self.is_whole, self.scored = False, scores.models or models
        self.front.consider(self.scored, scores, backend)
        self.state = self.algorithm.tell(self.state, self._bearable(scores))
        self.evaluations += len(models)
        self.evaluated_size += int(models.sizes.sum())
        self.fitness.append(scores.fitness)
        self.durations = self.durations[1], time.perf_counter() - began
        self.seconds = time.perf_counter() - started
        if self.evaluations % self.algorithm.population == 0:
            self.history.append(self.report())
            self.fitness = []
        self.is_whole = True
        return None if self.fitness else self.history[-1]

    def _bearable(self, scores: Scores) -> Scores:
        """A later generation with no finite score, as from one broken episode, counts as a tie."""
        is_later = self.evaluations and len(scores.fitness) == self.algorithm.population
        if is_later and scores.fitness.max() == -np.inf:
            return dataclasses.replace(scores, fitness=np.zeros(len(scores.fitness)))
        return scores

    def members(self) -> Models:
        return self.algorithm.members(self.state, self.scored)

    def report(self) -> Report:
        """On the generation that is under way."""
        fitness, sizes = np.concatenate(self.fitness), self.members().sizes
        finite = fitness[fitness > -np.inf]
        return Report(
            generation=len(self.history) + 1,
            evaluations=self.evaluations,
            evaluated_size=self.evaluated_size,
            best_fitness=float(fitness.max()),
            mean_fitness=float((finite / len(finite)).sum()) if len(finite) else -np.inf,
            mean_size=int(sizes.sum()) / len(sizes),
            details=self.algorithm.details(self.state),
            seconds=self.seconds,
        )
