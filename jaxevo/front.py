"""The best models of a run so far."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from jaxevo.models import Model, Models
from jaxevo.problems.problem import Problem
from jaxevo.ranking import best_first
from jaxevo.task import Scores


class Champion(NamedTuple):
    """A model with the fitness that its own predictions earn."""

    model: Model
    fitness: float
    solved: bool


@dataclasses.dataclass
class _Entry:
    """A model as the search scored it. Only those that somebody asks for become objects."""

    solved: bool
    fitness: float
    size: int
    holder: Models
    index: int
    problem: Problem

    @functools.cached_property
    def champion(self) -> Champion | None:
        model = self.holder[self.index]
        fitness, solved = self.problem.confirm(model) or (self.fitness, self.solved)
        return Champion(model, fitness, solved) if np.isfinite(fitness) else None


class Front:
    """Keeps the fittest model and, where the problem wants them, the fittest at each smaller size.

    A solver beats any model that is not one. On a front, the smallest solver beats the others.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._entries: list[_Entry] = []  # by rising size and fitness

    @property
    def fitness(self) -> float:
        return self._entries[-1].fitness if self._entries else -np.inf

    @property
    def solved(self) -> bool:
        return bool(self._entries) and self._entries[-1].solved and self.champion().solved

    def consider(self, models: Models, scores: Scores) -> None:
        if self._problem.keeps_front:
            chosen = self._undominated(models.sizes, scores)
        else:
            index = scores.winner()
            verdict = scores.solved[index], scores.fitness[index]
            if verdict <= (self.solved, self.fitness):
                return
            chosen, self._entries = np.array([index]), []
        if not len(chosen):
            return
        holder = models.take(chosen)
        for n, index in enumerate(chosen.tolist()):
            figures = bool(scores.solved[index]), float(scores.fitness[index]), int(holder.sizes[n])
            self._entries.append(_Entry(*figures, holder, n, self._problem))
        self._entries = _frontier(self._entries)

    def champion(self) -> Champion:
        """The best model that holds up when the problem checks it."""
        while self._entries:
            if (champion := self._entries[-1].champion) is not None:
                return champion
            self._entries.pop()
        raise ValueError("no model was defined on every row")

    def champions(self, most: int | None = None) -> list[Champion]:
        """From the smallest to the fittest, as they stand once they are simplified and checked."""
        self.champion()
        count = len(self._entries)
        places = np.linspace(0, count - 1, min(most or count, count))
        entries = (self._entries[round(place)] for place in places)
        return _frontier([entry.champion for entry in entries if entry.champion is not None])

    def _undominated(self, sizes: np.ndarray, scores: Scores) -> np.ndarray:
        bars = np.array([-np.inf, *map(_merit, self._entries)])
        smaller = np.searchsorted([entry.size for entry in self._entries], sizes, "right")
        merits = np.where(scores.solved, np.inf, scores.fitness)
        better = np.flatnonzero(merits > bars[smaller])
        if len(better) < 2:
            return better
        better = better[best_first(merits[better], sizes[better].clip(max=2**14))]
        running = np.maximum.accumulate(merits[better])
        return better[np.concatenate([[True], running[1:] > running[:-1]])]


def _merit(entry: "_Entry | Champion") -> float:
    return np.inf if entry.solved else entry.fitness


def _frontier(entries: list) -> list:
    def size(entry: _Entry | Champion) -> int:
        return entry.size if isinstance(entry, _Entry) else entry.model.size

    kept: list = []
    for entry in sorted(entries, key=lambda entry: (size(entry), -_merit(entry))):
        if not kept or _merit(entry) > _merit(kept[-1]):
            kept.append(entry)
    return kept
