"""A run in progress: its state, its champion and its figures."""

import copy
import dataclasses
import time
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from jaxevo.core.algorithm import Algorithm
from jaxevo.core.archives import Champion, Front
from jaxevo.core.population import Models
from jaxevo.core.problem import Problem
from jaxevo.core.scores import Scores
from jaxevo.device.backend import Backend
from jaxevo.driver.result import History, Reason, Report, Result
from jaxevo.settings import is_built_in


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
    worst: float = np.inf  # the lowest finite score so far

    def step(
        self, backend: Backend, started: float, droppable: AbstractContextManager
    ) -> Report | None:
        """Asks for a batch, scores it and tells the algorithm. Reports if that ends a generation.

        `started` is when the run's clock read zero, by `time.perf_counter`. Scoring, which may be
        given up at any point, is done within `droppable`. An error in the user's code leaves the
        run as it was after the last step, or with a better champion.
        """
        began, models = time.perf_counter(), self.algorithm.ask(self.state)
        if not is_built_in(self.algorithm):
            self._check(models)
        with droppable:
            seed = int(self.seed) << 40 | len(self.history)
            scores = self.problem.evaluate(models, backend, seed)
            scored = models if scores.models is None else scores.models
            front = copy.copy(self.front)  # so that a champion is never left half checked
            front.consider(scored, scores, backend)
        self.front = front
        try:
            state = self.algorithm.tell(self.state, self._bearable(scores))
        except (KeyboardInterrupt, MemoryError):  # these can strike a state that changes in place
            self.is_whole = False
            raise

        self.is_whole = False
        self.state, self.scored = state, scored
        # A batch need not divide the population, so a generation may end past its last model.
        count, population = len(scores.fitness), self.algorithm.population
        is_last = self.evaluations % population + count >= population
        self.evaluations += count
        self.evaluated_size += int(models.sizes.sum())
        self.fitness.append(scores.fitness)
        self.durations = self.durations[1], time.perf_counter() - began
        self.seconds = time.perf_counter() - started
        if is_last:
            self.history.append(self.report())
            self.fitness = []
        self.is_whole = True
        return self.history[-1] if is_last else None

    def _check(self, models: Models) -> None:
        """An algorithm may have edited them in place."""
        if not isinstance(models, Models) or not len(models):
            raise TypeError(f"ask must give a population of at least one model, not {models!r}")
        models.check()

    def _bearable(self, scores: Scores) -> Scores:
        """A later generation with no finite score, as from one broken episode, counts as a tie.

        It is at the worst score so far, so that it is no record, whatever the scores' offset.
        """
        fitness = scores.fitness
        if (lowest := fitness.min()) == -np.inf:
            lowest = fitness.min(where=fitness > -np.inf, initial=np.inf)
        self.worst = min(self.worst, float(lowest))
        if lowest < np.inf or not self.evaluations or len(fitness) < self.algorithm.population:
            return scores
        worst = self.worst if self.worst < np.inf else self.front.fitness  # in a released file
        return dataclasses.replace(scores, fitness=np.full(len(fitness), worst))

    def unfinished(self) -> list[Report]:
        """A report on the generation that is under way, if there is one."""
        return [self.report()] if self.fitness and self.is_whole else []

    def result(
        self, champion: Champion, reason: Reason, target: float | None, device: str, seconds: float
    ) -> Result:
        history = History([*self.history, *self.unfinished()])
        return Result(
            best=champion.model,
            fitness=champion.fitness,
            solved=champion.solved or (target is not None and champion.fitness >= target),
            reason=reason,
            evaluations=self.evaluations,
            generations=len(history),
            seconds=seconds,
            device=device,
            history=history,
            population=self.members(),
            problem=self.problem,
            _front=self.front,
        )

    def members(self) -> Models:
        return self.algorithm.members(self.state, self.scored)

    def report(self) -> Report:
        """On the generation that is under way."""
        fitness = np.concatenate(self.fitness) if len(self.fitness) > 1 else self.fitness[0]
        sizes = self.members().sizes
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
