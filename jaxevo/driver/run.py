"""A run in progress: its state, its champion and its figures."""

import dataclasses
import time
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from jaxevo.core.algorithm import Algorithm, Builder
from jaxevo.core.archives import Archive, Champion
from jaxevo.core.population import Models
from jaxevo.core.problem import Problem
from jaxevo.core.scores import Scores
from jaxevo.device.backend import Backend
from jaxevo.driver.result import History, Reason, Report, Result
from jaxevo.schema import saved_as
from jaxevo.settings import is_built_in

_GENERATION_BITS = 40  # a problem's seed holds the run's seed above the generation


@saved_as(
    "run", "algorithm", "problem", "seed", "state", "archive", "history", "evaluations",
    "evaluated_size", "seconds", "durations", "scored", "fitness", "worst",
)  # fmt: skip
@dataclasses.dataclass
class Run:
    """All that a checkpoint holds."""

    algorithm: Algorithm
    problem: Problem
    seed: int
    state: Any
    archive: Archive
    history: list[Report] = dataclasses.field(default_factory=list)  # of whole generations
    evaluations: int = 0
    evaluated_size: int = 0
    seconds: float = 0.0  # at the end of the last step
    durations: tuple[float, float] = 0.0, 0.0  # of the last two steps
    scored: Any = None  # the last batch
    fitness: list[np.ndarray] = dataclasses.field(default_factory=list)  # of this generation
    worst: float = np.inf  # the lowest finite score so far
    is_whole: bool = True  # False while a step is changing it

    def step(
        self, backend: Backend, started: float, droppable: AbstractContextManager
    ) -> Report | None:
        """Asks for a batch, scores it and tells the algorithm. Reports if that ends a generation.

        `started` is when the run's clock read zero, by `time.perf_counter`. Scoring, which may be
        given up at any point, is done within `droppable`. An error in the user's code leaves the
        run as it was after the last step, or with a better champion.
        """
        began = time.perf_counter()
        algorithm = self.algorithm
        builder = algorithm if isinstance(algorithm, Builder) else None
        asked = self._ask()
        with droppable:
            scores = self._score(asked, backend)
            scored = asked if scores.models is None else scores.models
            archive = self.archive if builder else self._archive_with(scored, scores, backend)
        self.archive = archive
        state = self._tell(scores)
        if builder:
            scores = builder.built(state)
            scored = scores.models
            self.archive = self._archive_with(scored, scores, backend)

        self.is_whole = False
        self.state = state
        self.scored = scored
        self.fitness.append(scores.fitness)
        report = self._count(asked, began, started)
        self.is_whole = True
        return report

    def _ask(self) -> Models:
        models = self.algorithm.ask(self.state)
        if not is_built_in(self.algorithm):  # it may have edited them in place
            if not isinstance(models, Models) or not len(models):
                raise TypeError(f"ask must give a population of at least one model, not {models!r}")
            models.check()
        return models

    def _score(self, models: Models, backend: Backend) -> Scores:
        seed = int(self.seed) << _GENERATION_BITS | len(self.history)
        cases = self.algorithm.cases_needed()
        if cases:
            return self.problem.evaluate_cases(models, backend, seed, cases)
        return self.problem.evaluate(models, backend, seed)

    def _archive_with(self, models: Models, scores: Scores, backend: Backend) -> Archive:
        """A copy, so that a champion is never left half checked."""
        archive = object.__new__(type(self.archive))  # quicker than `copy.copy`, in every batch
        vars(archive).update(vars(self.archive))
        archive.consider(models, scores, backend)
        return archive

    def _tell(self, scores: Scores) -> Any:
        try:
            return self.algorithm.tell(self.state, self._with_a_finite_score(scores))
        except (KeyboardInterrupt, MemoryError):  # these can strike a state that changes in place
            self.is_whole = False
            raise

    def _with_a_finite_score(self, scores: Scores) -> Scores:
        """A later generation with no finite score, as from one broken episode, counts as a tie.

        It is at the worst score so far, so that it is no record, whatever the scores' offset.
        """
        fitness = scores.fitness
        lowest = fitness.min()
        if lowest == -np.inf:
            lowest = fitness.min(where=fitness > -np.inf, initial=np.inf)
        self.worst = min(self.worst, float(lowest))
        if lowest < np.inf or not self.evaluations or len(fitness) < self.algorithm.population:
            return scores
        worst = self.worst if self.worst < np.inf else self.archive.fitness  # format 1 has none
        return dataclasses.replace(scores, fitness=np.full(len(fitness), worst))

    def _count(self, asked: Models, began: float, started: float) -> Report | None:
        """Adds a batch to the figures, and closes the generation if it was the last."""
        sizes = asked.sizes
        population = self.algorithm.population
        # A batch need not divide the population, so a generation may end past its last model.
        is_last = self.evaluations % population + len(sizes) >= population
        self.evaluations += len(sizes)
        self.evaluated_size += int(sizes.sum())
        now = time.perf_counter()
        self.durations = self.durations[1], now - began
        self.seconds = now - started
        if not is_last:
            return None
        self.history.append(self.report())
        self.fitness = []
        return self.history[-1]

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
            _archive=self.archive,
        )

    def members(self) -> Models:
        return self.algorithm.members(self.state, self.scored)

    def report(self) -> Report:
        """On the generation that is under way."""
        fitness = np.concatenate(self.fitness) if len(self.fitness) > 1 else self.fitness[0]
        sizes = (self.scored if isinstance(self.algorithm, Builder) else self.members()).sizes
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
