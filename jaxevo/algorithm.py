"""The calls that every algorithm answers."""

import abc
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from jaxevo.models import Models
from jaxevo.settings import Seed, Settings, check
from jaxevo.task import Scores, Task

State = TypeVar("State")


class Algorithm(Settings, abc.ABC, Generic[State]):
    """Frozen settings. All that changes in a run is in the state, which is passed in and out."""

    population: int

    @abc.abstractmethod
    def start(self, task: Task, seed: int) -> State:
        """The state that holds a first, random population."""

    @abc.abstractmethod
    def ask(self, state: State) -> Models:
        """The models to score next: a generation, or a batch that is part of one."""

    @abc.abstractmethod
    def advance(self, state: State, scores: Scores) -> State:
        """The state after the asked models got these scores, which `tell` has checked."""

    def init(self, *, inputs: int, outputs: int, seed: int = 0) -> State:
        """Starts a search for models with real, unbounded outputs."""
        check("seed", seed, Seed)
        return self.start(Task(inputs, outputs), seed)

    def tell(self, state: State, scores: Scores | ArrayLike) -> State:
        """Takes one score for each asked model. Higher is better; NaN and infinities rank last."""
        if not isinstance(scores, Scores):
            fitness = np.asarray(scores, np.float64)
            scores = Scores(fitness, np.zeros(fitness.shape, bool))
        expected = (len(self.ask(state)),)
        if scores.fitness.shape != expected:
            raise ValueError(
                f"tell needs one score for each model, in shape {expected},"
                f" but got shape {scores.fitness.shape}"
            )
        if expected == (self.population,) and scores.fitness.max() == -np.inf:
            raise ValueError("every score is NaN or infinite, so no model can be preferred")
        return self.advance(state, scores)

    def members(self, state: State, scored: Models) -> Models:
        """The whole population, once the state has been told how `scored` did."""
        return scored

    def details(self, state: State) -> dict[str, Any]:
        """This algorithm's own figures for a generation's report."""
        return {}
