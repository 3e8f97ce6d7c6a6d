"""The best models of a run so far."""

import dataclasses
import functools
from typing import Any, NamedTuple, TypeVar

import numpy as np

from jaxevo.core.model import Model
from jaxevo.core.population import Models
from jaxevo.core.problem import Problem, Standing
from jaxevo.core.ranking import best_first
from jaxevo.core.scores import Scores
from jaxevo.device.backend import Backend


class Champion(NamedTuple):
    """A model with the fitness that its own predictions earn."""

    model: Model
    fitness: float
    solved: bool

    @property
    def size(self) -> int:
        return self.model.size

    @property
    def worth(self) -> float:
        return np.inf if self.solved else self.fitness


@dataclasses.dataclass
class _Entry:
    """A model as the search scored it. Only those that somebody asks for become objects."""

    standing: Standing
    size: int
    holder: Models
    place: int
    problem: Problem

    @property
    def worth(self) -> float:
        return np.inf if self.standing.solved else self.standing.fitness

    @functools.cached_property
    def champion(self) -> Champion | None:
        model = self.holder[self.place]
        confirmed = self.problem.confirm(model, self.holder.take(np.array([self.place])))
        fitness, solved = confirmed or (self.standing.fitness, self.standing.solved)
        # A front has others to fall back on. A lone champion is kept, however it fared.
        is_dropped = self.problem.keeps_front and not np.isfinite(fitness)
        return None if is_dropped else Champion(model, fitness, solved)


Ranked = TypeVar("Ranked", _Entry, Champion)


@dataclasses.dataclass
class Front:
    """Keeps the fittest model and, where the problem wants them, the fittest at each smaller size.

    A solver beats any model that is not one. On a front, the smallest solver beats the others.
    """

    _problem: Problem
    _entries: list[_Entry] = dataclasses.field(default_factory=list)  # by rising size and fitness
    # Checking a solver is slow. After false ones, the next must be smaller or fitter than those.
    _refuted: tuple[float, float] = np.inf, -np.inf

    @property
    def fitness(self) -> float:
        return self._entries[-1].standing.fitness if self._entries else -np.inf

    @property
    def solved(self) -> bool:
        return bool(self._entries) and self._entries[-1].standing.solved

    def reaches(self, target: float) -> bool:
        """In the search, and again when the problem checks it."""
        if not self._entries or self.fitness < target:
            return False
        if (fitness := self.champion().fitness) < target:
            self._demote(fitness=fitness)
        return fitness >= target

    def consider(self, models: Models, scores: Scores, backend: Backend) -> None:
        if self._problem.keeps_front:
            self._consider_each_size(models, scores)
            return
        champion = self._entries[-1].standing if self._entries else None
        if challenger := self._problem.challenger(models, scores, champion, backend):
            index, standing = challenger
            if (standing.solved, standing.fitness) > (self.solved, self.fitness):
                self._hold(self._entries_for(models, np.array([index]), [standing]))
                self._check_solver()

    def leader(self) -> tuple[Models, Standing] | None:
        """The best model so far, as a population of one, and its standing."""
        if not self._entries:
            return None
        last = self._entries[-1]
        return last.holder.take(np.array([last.place])), last.standing

    def revise(self, standing: Standing) -> None:
        """Gives the leader another standing."""
        self._demote(**standing._asdict())

    def champion(self) -> Champion:
        """The best model that holds up when the problem checks it."""
        while self._entries:
            if (champion := self._entries[-1].champion) is not None:
                return champion
            self._hold(self._entries[:-1])
        raise ValueError("no model was defined on every row, or in every episode")

    def champions(self, most: int | None = None) -> list[Champion]:
        """From the smallest to the fittest, as they stand once they are simplified and checked."""
        self.champion()
        count = len(self._entries)
        places = np.linspace(0, count - 1, min(most or count, count))
        entries = (self._entries[round(place)] for place in places)
        return frontier([entry.champion for entry in entries if entry.champion is not None])

    def _consider_each_size(self, models: Models, scores: Scores) -> None:
        size, fitness = self._refuted
        solved = scores.solved
        if size < np.inf:
            solved = solved & ((models.sizes < size) | (scores.fitness > fitness))
        if len(chosen := self._undominated(models.sizes, np.where(solved, np.inf, scores.fitness))):
            standings = map(Standing, solved[chosen].tolist(), scores.fitness[chosen].tolist())
            newcomers = self._entries_for(models, chosen, list(standings))
            self._hold(frontier(self._entries + newcomers))
            self._check_solver()

    def _check_solver(self) -> None:
        if self.solved and not ((last := self._entries[-1]).champion and last.champion.solved):
            self._refuted = min(self._refuted[0], last.size), max(self._refuted[1], self.fitness)
            self._demote(solved=False)

    def _demote(self, **verdict: Any) -> None:
        """A leader that the problem did not confirm must not bar the way to others."""
        *others, last = self._entries
        last.standing = last.standing._replace(**verdict)
        self._hold([*others, last])

    def _entries_for(
        self, models: Models, chosen: np.ndarray, standings: list[Standing]
    ) -> list[_Entry]:
        holder = models.take(chosen)
        pairs = enumerate(zip(standings, holder.sizes.tolist(), strict=True))
        return [_Entry(standing, size, holder, n, self._problem) for n, (standing, size) in pairs]

    def _hold(self, entries: list[_Entry]) -> None:
        self._entries = entries
        vars(self).pop("_bars", None)

    @functools.cached_property
    def _bars(self) -> np.ndarray:
        """The worth that a model of each size must beat. The last serves all larger sizes too."""
        sizes = [entry.size for entry in self._entries]
        worths = np.array([-np.inf, *(entry.worth for entry in self._entries)])
        return worths[np.searchsorted(sizes, np.arange(1 + max(sizes, default=0)), "right")]

    def _undominated(self, sizes: np.ndarray, worths: np.ndarray) -> np.ndarray:
        (better,) = (worths > self._bars.take(sizes, mode="clip")).nonzero()
        if len(better) < 2:
            return better
        better = better[best_first(worths[better], np.minimum(sizes[better], 2**14))]
        running = np.maximum.accumulate(worths[better])
        return better[np.concatenate([[True], running[1:] > running[:-1]])]


def frontier(entries: list[Ranked]) -> list[Ranked]:
    """Those that are worth more than every smaller one, smallest first."""
    kept: list[Ranked] = []
    for entry in sorted(entries, key=lambda entry: (entry.size, -entry.worth)):
        if not kept or entry.worth > kept[-1].worth:
            kept.append(entry)
    return kept
