"""The best models of a run so far."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from jaxevo.devices import Backend
from jaxevo.model import Model
from jaxevo.models import Models
from jaxevo.problems.problem import Problem, Standing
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

    standing: Standing
    size: int
    holder: Models
    index: int
    problem: Problem

    @functools.cached_property
    def champion(self) -> Champion | None:
        model = self.holder[self.index]
        confirmed = self.problem.confirm(model, self.holder.take(np.array([self.index])))
        fitness, solved = confirmed or (self.standing.fitness, self.standing.solved)
        # A front has others to fall back on. A lone champion is kept, however it fared.
        is_dropped = self.problem.keeps_front and not np.isfinite(fitness)
        return None if is_dropped else Champion(model, fitness, solved)


@dataclasses.dataclass
class Front:
    """Keeps the fittest model and, where the problem wants them, the fittest at each smaller size.

    A solver beats any model that is not one. On a front, the smallest solver beats the others.
    """

    _problem: Problem
    _entries: list[_Entry] = dataclasses.field(default_factory=list)  # by rising size and fitness

    @property
    def fitness(self) -> float:
        return self._entries[-1].standing.fitness if self._entries else -np.inf

    @property
    def solved(self) -> bool:
        return bool(self._entries) and self._entries[-1].standing.solved and self.champion().solved

    def reaches(self, target: float) -> bool:
        """In the search, and again when the problem checks it."""
        if not self._entries or self.fitness < target:
            return False
        if (fitness := self.champion().fitness) < target:  # it must not bar the way to others
            self._entries[-1].standing = self._entries[-1].standing._replace(fitness=fitness)
        return fitness >= target

    def consider(self, models: Models, scores: Scores, backend: Backend) -> None:
        if self._problem.keeps_front:
            chosen, entries = self._undominated(models.sizes, scores), list(self._entries)
            standings = list(
                map(Standing, scores.solved[chosen].tolist(), scores.fitness[chosen].tolist())
            )
        else:
            champion = self._entries[-1].standing if self._entries else None
            challenger = self._problem.challenger(models, scores, champion, backend)
            if challenger is None:
                return
            index, standing = challenger
            if standing[:2] <= (self.solved, self.fitness):
                return
            chosen, standings, entries = np.array([index]), [standing], []
        if len(chosen):
            holder = models.take(chosen)
            for n, standing in enumerate(standings):
                entries.append(_Entry(standing, int(holder.sizes[n]), holder, n, self._problem))
            self._entries = _frontier(entries)

    def champion(self) -> Champion:
        """The best model that holds up when the problem checks it."""
        while self._entries:
            if (champion := self._entries[-1].champion) is not None:
                return champion
            self._entries.pop()
        raise ValueError("no model was defined on every row, or in every episode")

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
    verdict = entry.standing if isinstance(entry, _Entry) else entry
    return np.inf if verdict.solved else verdict.fitness


def _frontier(entries: list) -> list:
    def size(entry: _Entry | Champion) -> int:
        return entry.size if isinstance(entry, _Entry) else entry.model.size

    kept: list = []
    for entry in sorted(entries, key=lambda entry: (size(entry), -_merit(entry))):
        if not kept or _merit(entry) > _merit(kept[-1]):
            kept.append(entry)
    return kept
