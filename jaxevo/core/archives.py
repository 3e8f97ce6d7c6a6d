"""What a run keeps to return: its champion, or a front of size against fitness."""

import abc
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from jaxevo.core.model import Model
from jaxevo.core.population import Models
from jaxevo.core.problem import Problem, Standing
from jaxevo.core.ranking import LAST_GROUP, best_first
from jaxevo.core.scores import Scores
from jaxevo.device.backend import Backend
from jaxevo.schema import saved_as


@saved_as("champion", "model", "fitness", "solved")
class Champion(NamedTuple):
    """A model with the fitness that its own predictions earn."""

    model: Model
    fitness: float
    solved: bool

    @property
    def size(self) -> int:
        return self.model.size


@saved_as("entry", "standing", "size", "place", "problem", models="holder")
@dataclasses.dataclass
class Entry:
    """A model as the search scored it. Only those that somebody asks for become objects."""

    standing: Standing
    size: int
    holder: Models  # a few models, of which this is the one at `place`
    place: int
    problem: Problem

    @property
    def fitness(self) -> float:
        return self.standing.fitness

    @property
    def solved(self) -> bool:
        return self.standing.solved

    def alone(self) -> Models:
        """As a population of one."""
        return self.holder.take(np.array([self.place]))

    @functools.cached_property
    def champion(self) -> Champion:
        """As the problem finds it on checking."""
        model = self.holder[self.place]
        confirmed = self.problem.confirm(model, self.alone())
        fitness, solved = confirmed or (self.fitness, self.solved)
        return Champion(model, fitness, solved)


Item = TypeVar("Item")
Ranked = TypeVar("Ranked", Entry, Champion)


@dataclasses.dataclass
class Archive(abc.ABC):
    """Is shown every scored batch, and keeps some models. A solver beats any model that is not one.

    A run lets a shallow copy consider each batch, and drops that if it is interrupted. So
    `consider` assigns new lists and arrays, and changes none in place.
    """

    problem: Problem
    entries: list[Entry] = dataclasses.field(default_factory=list)  # the leader is the last

    @abc.abstractmethod
    def consider(self, models: Models, scores: Scores, backend: Backend) -> None:
        """Keeps those of these models that earn a place."""

    @property
    def fitness(self) -> float:
        return self.entries[-1].standing.fitness if self.entries else -np.inf

    @property
    def solved(self) -> bool:
        return bool(self.entries) and self.entries[-1].standing.solved

    def leader(self) -> Entry | None:
        """The best so far, unchecked."""
        return self.entries[-1] if self.entries else None

    def champion(self) -> Champion:
        """The best model that holds up when the problem checks it."""
        while self.entries:
            if self._holds_up(self.entries[-1]):
                return self.entries[-1].champion
            self._hold(self.entries[:-1])
        raise ValueError("no model was defined on every row, or in every episode")

    def champions(self, most: int | None = None) -> list[Champion]:
        """What `result.front` lists. `most` limits how many the problem has to check."""
        return [self.champion()]

    def reaches(self, target: float) -> bool:
        """In the search, and again when the problem checks it."""
        if not self.entries or self.fitness < target:
            return False
        fitness = self.champion().fitness
        if fitness < target:
            self.revise(fitness=fitness)
        return fitness >= target

    def revise(self, **verdict: Any) -> None:
        """Changes the leader's standing, as one that was not confirmed must not bar the way."""
        leader = self.entries[-1]
        leader.standing = leader.standing._replace(**verdict)
        self._hold(list(self.entries))

    def _entries_for(
        self, models: Models, chosen: np.ndarray, standings: list[Standing]
    ) -> list[Entry]:
        holder = models.take(chosen)
        sizes = holder.sizes.tolist()
        return [
            Entry(standing, sizes[place], holder, place, self.problem)
            for place, standing in enumerate(standings)
        ]

    def _hold(self, entries: list[Entry]) -> None:
        self.entries = entries

    def _holds_up(self, entry: Entry) -> bool:
        return True

    def _is_false_solver(self) -> bool:
        return self.solved and not self.entries[-1].champion.solved


def _with_only_fields(archive: Archive) -> Archive:
    """A checkpoint holds only fields, so a subclass's other attributes would be lost silently."""
    fields = {field.name for field in dataclasses.fields(archive)}
    for name in vars(archive).keys() - fields:
        if not isinstance(getattr(type(archive), name, None), functools.cached_property):
            raise TypeError(
                f"a checkpoint would lose {type(archive).__name__}.{name};"
                " make that class a dataclass, and this a field"
            )
    return archive


@saved_as("best so far", "problem", "entries", before_saving=_with_only_fields)
@dataclasses.dataclass
class BestSoFar(Archive):
    """Keeps one champion, however it fares on checking."""

    def consider(self, models: Models, scores: Scores, backend: Backend) -> None:
        to_beat = self.entries[-1].standing if self.entries else None
        challenger = self.problem.challenger(models, scores, to_beat, backend)
        if challenger is None:
            return
        index, standing = challenger
        if (standing.solved, standing.fitness) > (self.solved, self.fitness):
            self._hold(self._entries_for(models, np.array([index]), [standing]))
            if self._is_false_solver():
                self.revise(solved=False)


@saved_as("size front", "problem", "entries", "refuted", before_saving=_with_only_fields)
@dataclasses.dataclass
class SizeFront(Archive):
    """Keeps the fittest model of each size, if it beats all smaller ones, smallest first."""

    # Checking a solver is slow. After false ones, the next must be smaller or fitter than those.
    refuted: tuple[float, float] = np.inf, -np.inf  # their least size and their best fitness

    def consider(self, models: Models, scores: Scores, backend: Backend) -> None:
        refuted_size, refuted_fitness = self.refuted
        solved = scores.solved
        if refuted_size < np.inf:
            solved = solved & ((models.sizes < refuted_size) | (scores.fitness > refuted_fitness))
        chosen = self._undominated(models.sizes, np.where(solved, np.inf, scores.fitness))
        if not len(chosen):
            return
        standings = list(map(Standing, solved[chosen].tolist(), scores.fitness[chosen].tolist()))
        self._hold(frontier(self.entries + self._entries_for(models, chosen, standings)))
        if self._is_false_solver():
            size = self.entries[-1].size
            self.refuted = min(refuted_size, size), max(refuted_fitness, self.fitness)
            self.revise(solved=False)

    def champions(self, most: int | None = None) -> list[Champion]:
        """From the smallest to the fittest, as they stand once they are simplified and checked."""
        self.champion()
        entries = evenly_spaced(self.entries, most or len(self.entries))
        return frontier([entry.champion for entry in entries if self._holds_up(entry)])

    def _holds_up(self, entry: Entry) -> bool:
        return bool(np.isfinite(entry.champion.fitness))

    def _hold(self, entries: list[Entry]) -> None:
        self.entries = entries
        vars(self).pop("_to_beat", None)

    @functools.cached_property
    def _to_beat(self) -> np.ndarray:
        """The worth that a model of each size must beat. The last serves all larger sizes too."""
        sizes = [entry.size for entry in self.entries]
        worths = np.array([-np.inf, *map(_worth, self.entries)])
        every_size = np.arange(1 + max(sizes, default=0))
        return worths[np.searchsorted(sizes, every_size, "right")]

    def _undominated(self, sizes: np.ndarray, worths: np.ndarray) -> np.ndarray:
        """The indices of those that beat the front, and every smaller one among themselves."""
        (better,) = (worths > self._to_beat.take(sizes, mode="clip")).nonzero()
        if len(better) < 2:
            return better
        better = better[best_first(worths[better], groups=np.minimum(sizes[better], LAST_GROUP))]
        record = np.maximum.accumulate(worths[better])
        return better[np.concatenate([[True], record[1:] > record[:-1]])]


def frontier(entries: list[Ranked]) -> list[Ranked]:
    """Those that are worth more than every smaller one, smallest first."""
    kept: list[Ranked] = []
    for entry in sorted(entries, key=lambda entry: (entry.size, -_worth(entry))):
        if not kept or _worth(entry) > _worth(kept[-1]):
            kept.append(entry)
    return kept


def evenly_spaced(items: Sequence[Item], most: int) -> list[Item]:
    """At most this many, from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(most, len(items)))
    return [items[round(place)] for place in places]


def _worth(entry: Entry | Champion) -> float:
    return np.inf if entry.solved else entry.fitness
