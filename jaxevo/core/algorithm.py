"""The calls that every algorithm answers."""

import abc
import inspect
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from jaxevo.core.functions import drop_stale_code, own_functions
from jaxevo.core.model import Model
from jaxevo.core.population import Models
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.host import memory
from jaxevo.settings import Seed, Settings, check

State = TypeVar("State")
Initial = Model | Iterable[Model]


class SpentStateError(ValueError):
    """A state that `tell` changes in place has been used again."""


class Algorithm(Settings, abc.ABC, Generic[State]):
    """Frozen settings. All that changes in a run is in the state, which is passed in and out."""

    population: int

    @abc.abstractmethod
    def start(self, task: Task, seed: int) -> State:
        """The state that holds a first, random population.

        A method that can start from models takes them as a third argument, `champions`.
        """

    @abc.abstractmethod
    def ask(self, state: State) -> Models:
        """The models to score next: a generation, or a batch that is part of one."""

    @abc.abstractmethod
    def advance(self, state: State, scores: Scores) -> State:
        """The state after the asked models got these scores, which `tell` has checked."""

    def bytes_each(self, task: Task) -> int:
        """The host memory that a run needs for each individual, before they have grown."""
        return 1

    def init(self, *, inputs: int, outputs: int, seed: int = 0, initial: Initial = ()) -> State:
        """Starts a search for models with real, unbounded outputs."""
        return self.begin(Task(inputs, outputs), seed, initial)

    def begin(self, task: Task, seed: int, initial: Initial = ()) -> State:
        """Checks the request, and then starts."""
        check("seed", seed, Seed)
        drop_stale_code(own_functions(self))
        if self.population > (most := memory.limit() // self.bytes_each(task)):
            raise MemoryError(
                f"a population of {self.population:,} needs about"
                f" {self.population * self.bytes_each(task) / 1e9:.3g} GB of memory, and there are"
                f" {memory.limit() / 1e9:.3g}; population={most} would fit"
            )
        several = isinstance(initial, Iterable | Models) and not isinstance(initial, str)
        champions: list[Any] = list(initial) if several else [initial]  # type: ignore[arg-type]
        for model in champions:
            if not isinstance(model, Model):
                raise TypeError(f"initial takes models, such as jaxevo.load(path), not {model!r}")
            if (model.inputs, model.outputs) != (task.inputs, task.outputs):
                raise ValueError(
                    f"the problem has {task.inputs} inputs and {task.outputs} outputs,"
                    f" and an initial model has {model.inputs} and {model.outputs}"
                )
            names = task.table and task.table.labels.inputs
            if names and model.labels.inputs not in (None, names):
                raise ValueError(f"an initial model reads {model.labels.inputs}, not {names}")
            categories = task.table.labels.categories if names and task.table else None
            if names and model.labels.inputs and model.labels.categories != categories:
                raise ValueError(
                    f"an initial model has the categories {model.labels.categories},"
                    f" not {categories}"
                )
        if len(champions) > self.population:
            raise ValueError(
                f"initial has {len(champions):,} models, and population is {self.population:,}"
            )
        if not champions:
            return self.start(task, seed)
        if "champions" not in inspect.signature(self.start).parameters:
            raise ValueError(f"{type(self).__name__} cannot start from initial models")
        return self.start(task, seed, champions)  # type: ignore[call-arg]

    def tell(self, state: State, scores: Scores | ArrayLike) -> State:
        """Takes one score for each asked model. Higher is better; NaN and infinities rank last."""
        count = len(self.ask(state))
        if not isinstance(scores, Scores):
            fitness = np.asarray(scores, np.float64)
            _check_shape(fitness, count)
            scores = Scores(fitness, np.zeros(count, bool))
        check_scores(scores, count)
        if count == self.population and scores.fitness[0] == -np.inf == scores.fitness.max():
            raise ValueError("every score is NaN or infinite, so no model can be preferred")
        return self.advance(state, scores)

    def members(self, state: State, scored: Models) -> Models:
        """The whole population, once the state has been told how `scored` did."""
        return scored

    def details(self, state: State) -> dict[str, Any]:
        """This algorithm's own figures for a generation's report."""
        return {}


def check_scores(scores: Scores, count: int) -> None:
    """A subclass may call `advance` with scores of its own, whose indices would reach kernels."""
    _check_shape(scores.fitness, count)
    if scores.models is not None and len(scores.models) != count:
        raise ValueError(f"the scores are of {len(scores.models):,} models, not {count:,}")


def _check_shape(fitness: np.ndarray, count: int) -> None:
    if fitness.shape != (count,):
        raise ValueError(
            f"tell needs one score for each model, in shape {(count,)},"
            f" but got shape {fitness.shape}"
        )
