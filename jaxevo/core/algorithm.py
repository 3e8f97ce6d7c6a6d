"""The calls that every algorithm answers."""

import abc
import dataclasses
import inspect
from collections.abc import Iterable, Iterator
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from jaxevo.core.archives import Archive, BestSoFar, SizeFront
from jaxevo.core.functions import NamedFunction, drop_stale_code, own_functions
from jaxevo.core.model import Model
from jaxevo.core.population import Models
from jaxevo.core.problem import Problem
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.host import memory
from jaxevo.settings import Seed, Settings, check, is_built_in, values_of

State = TypeVar("State")
Initial = Model | Iterable[Model]


class SpentStateError(ValueError):
    """A state that `tell` changes in place has been used again."""


class Algorithm(Settings, abc.ABC, Generic[State]):
    """Frozen settings. All that changes in a run is in the state, which is passed in and out."""

    population: int

    # What each algorithm supplies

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

    # What it may supply

    def cases_needed(self) -> int:
        """The most rows or episodes whose errors it reads in `scores.case_errors`; 0 for none."""
        return 0

    def new_archive(self, problem: Problem) -> Archive:
        """An empty one, to keep what a run on this problem returns."""
        return SizeFront(problem) if problem.keeps_front else BestSoFar(problem)

    def members(self, state: State, scored: Models) -> Models:
        """The whole population, once the state has been told how `scored` did."""
        return scored

    def details(self, state: State) -> dict[str, Any]:
        """This algorithm's own figures for a generation's report."""
        return {}

    def bytes_each(self, task: Task) -> int:
        """The host memory that a run needs for each individual, before they have grown."""
        return 1

    def resized(self, population: int) -> Self:
        """The same settings, with another population."""
        return dataclasses.replace(self, population=population)  # type: ignore[type-var]

    # What users and the loop call

    def init(self, *, inputs: int, outputs: int, seed: int = 0, initial: Initial = ()) -> State:
        """The first state of a search by ask and tell, for models with real, unbounded outputs.

        Args:
            inputs, outputs: the numbers that each model reads and gives.
            seed: one seed and the same scores give the same models.
            initial: a model, or several, to put in the first population.
        """
        return self.begin(Task(inputs, outputs), seed, initial)

    def begin(self, task: Task, seed: int, initial: Initial = ()) -> State:
        """Checks the request, and then starts."""
        check("seed", seed, Seed)
        drop_stale_code(self.own_functions())
        self._check_memory(task)
        champions = _checked_champions(initial, task, self.population)
        if not champions:
            return self.start(task, seed)
        # Ours all take champions. A user's `start` says so by its signature.
        if not is_built_in(self) and "champions" not in inspect.signature(self.start).parameters:
            raise ValueError(f"{type(self).__name__} cannot start from initial models")
        return self.start(task, seed, champions)  # type: ignore[call-arg]

    def tell(self, state: State, scores: Scores | ArrayLike) -> State:
        """The next state.

        Args:
            state: the one that was asked.
            scores: one for each asked model. Higher is better; NaN and infinities rank last.
                Lexicase selection takes a row for each, with its score on every case.
        """
        count = len(self.ask(state))
        if not isinstance(scores, Scores):
            scores = _as_scores(scores, count, by_case=self.cases_needed() > 0)
        check_scores(scores, count)
        if count == self.population and scores.fitness[0] == -np.inf == scores.fitness.max():
            raise ValueError("every score is NaN or infinite, so no model can be preferred")
        return self.advance(state, scores)

    def own_functions(self) -> Iterator[NamedFunction]:
        """The primitives and activations that the user wrote, in any method within this too."""
        yield from own_functions(self)
        for value in values_of(self).values():
            if isinstance(value, Algorithm):
                yield from value.own_functions()

    def _check_memory(self, task: Task) -> None:
        each = self.bytes_each(task)
        most = memory.limit() // each
        if self.population > most:
            raise MemoryError(
                f"a population of {self.population:,} needs about"
                f" {self.population * each / 1e9:.3g} GB of memory, and there are"
                f" {memory.limit() / 1e9:.3g}; population={most} would fit"
            )


class Builder(Algorithm[State]):
    """An algorithm that builds its answer from what it learns of the asked models.

    Those may be only parts or probes. So a run archives and reports what is built, and not them.
    """

    @abc.abstractmethod
    def built(self, state: State) -> Scores:
        """What the last `advance` built, as `models`, with the scores of those."""


def check_scores(scores: Scores, count: int) -> None:
    """A subclass may call `advance` with scores of its own, whose indices would reach kernels."""
    _check_shape(scores.fitness, count)
    if scores.models is not None and len(scores.models) != count:
        raise ValueError(f"the scores are of {len(scores.models):,} models, not {count:,}")


def _as_scores(given: ArrayLike, count: int, by_case: bool) -> Scores:
    values = np.asarray(given, np.float64)
    unsolved = np.zeros(count, bool)
    if not by_case:
        _check_shape(values, count)
        return Scores(values, unsolved)
    if values.ndim != 2 or len(values) != count or not values.size:
        raise ValueError(
            f"this selection needs each model's score on every case, in shape ({count}, cases),"
            f" but got shape {values.shape}"
        )
    with np.errstate(all="ignore"):
        return Scores(values.mean(1), unsolved, case_errors=-values)


def _check_shape(fitness: np.ndarray, count: int) -> None:
    if fitness.shape != (count,):
        raise ValueError(
            f"tell needs one score for each model, in shape {(count,)},"
            f" but got shape {fitness.shape}"
        )


def _checked_champions(initial: Any, task: Task, population: int) -> list[Model]:
    is_several = isinstance(initial, Iterable | Models) and not isinstance(initial, str)
    champions = list(initial) if is_several else [initial]
    for model in champions:
        _check_champion(model, task)
    if len(champions) > population:
        raise ValueError(f"initial has {len(champions):,} models, and population is {population:,}")
    return champions


def _check_champion(model: Any, task: Task) -> None:
    if not isinstance(model, Model):
        raise TypeError(f"initial takes models, such as jaxevo.load(path), not {model!r}")
    if (model.inputs, model.outputs) != (task.inputs, task.outputs):
        raise ValueError(
            f"the problem has {task.inputs} inputs and {task.outputs} outputs,"
            f" and an initial model has {model.inputs} and {model.outputs}"
        )
    if task.table is None or not task.table.labels.inputs or model.labels.inputs is None:
        return
    own = model.labels
    needed = task.table.labels
    if own.inputs != needed.inputs:
        raise ValueError(f"an initial model reads {own.inputs}, not {needed.inputs}")
    if own.categories != needed.categories:
        raise ValueError(
            f"an initial model has the categories {own.categories}, not {needed.categories}"
        )
