"""Problems whose scores depend on luck, which must not decide the champion.

There are three separate sets of episodes. A generation shares a few new ones. Its best then meet
the champion on a fixed set of trials. The champion's reported fitness comes from a third.
"""

import abc
from typing import Annotated

import numpy as np

from jaxevo.core.model import Model
from jaxevo.core.population import Models
from jaxevo.core.problem import Problem, Standing
from jaxevo.core.ranking import best_first
from jaxevo.core.scores import Scores
from jaxevo.device.backend import Backend
from jaxevo.device.tracing import Fingerprint
from jaxevo.settings import Between

CONTENDERS = 4  # of each generation, which play the first trials
SCREENING = 16  # those trials; only a model that beats the champion on them plays the rest
FRESH_EPISODES = 100

Episodes = Annotated[int, Between(1, 10_000)]

_TRAINING, _TRIALS, _FRESH = range(3)
_PURPOSES = 4  # the room for those


class Noisy(Problem):
    episodes: int  # for each model in each generation
    trials: int
    is_noisy = True

    @property
    @abc.abstractmethod
    def fingerprint(self) -> Fingerprint | None:
        """What the user's code computed as the run began; None if JAX does not run it."""

    @abc.abstractmethod
    def play(self, models: Models, seeds: np.ndarray, backend: Backend) -> np.ndarray:
        """[P, episodes] each model's return on the episode of each uint32 seed."""

    def evaluate(self, models: Models, backend: Backend, seed: int = 0) -> Scores:
        fitness = self._means(models, _seeds(_TRAINING, self.episodes, seed), backend)
        return Scores(fitness, np.zeros(len(fitness), bool))

    def evaluate_cases(self, models: Models, backend: Backend, seed: int, most: int) -> Scores:
        """Each episode is a case."""
        if self.episodes < 2:
            return super().evaluate_cases(models, backend, seed, most)
        with np.errstate(all="ignore"):
            returns = self.play(models, _seeds(_TRAINING, self.episodes, seed), backend)
            fitness = returns.mean(1, np.float64)
        return Scores(fitness, np.zeros(len(fitness), bool), case_errors=-returns[:, :most])

    def challenger(
        self, models: Models, scores: Scores, champion: Standing | None, backend: Backend
    ) -> tuple[int, Standing] | None:
        if not self.is_noisy:
            return super().challenger(models, scores, champion, backend)
        contenders = best_first(scores.fitness)[:CONTENDERS]
        first, rest = np.split(_seeds(_TRIALS, self.trials), [SCREENING])
        screenings = self._means(models.take(contenders), first, backend)
        best = screenings.argmax(0, keepdims=True)
        screening = fitness = screenings.max()
        if champion is not None and not _is_promising(screening, champion):
            return None
        if len(rest):
            later = self._means(models.take(contenders[best]), rest, backend)[0]
            fitness = np.average([screening, later], weights=[len(first), len(rest)])
        return int(contenders[best[0]]), Standing(False, float(fitness), float(screening))

    def confirm(self, model: Model, alone: Models) -> tuple[float, bool] | None:
        if not self.is_noisy:
            return None
        return float(self._means(alone, _seeds(_FRESH, FRESH_EPISODES), self.backend())[0]), False

    def _means(self, models: Models, seeds: np.ndarray, backend: Backend) -> np.ndarray:
        with np.errstate(all="ignore"):
            means = self.play(models, seeds, backend).mean(1, np.float64)
        return np.where(np.isfinite(means), means, -np.inf)


def _is_promising(screening: float, champion: Standing) -> bool:
    """A tie counts if the champion did worse later, as when it fell from a ceiling."""
    if screening == champion.screening:
        return screening > champion.fitness
    return screening > champion.screening


def _seeds(purpose: int, count: int, seed: int = 0) -> np.ndarray:
    """Each purpose has its own remainder, so that no episode can serve two."""
    words = np.random.SeedSequence([purpose, seed]).generate_state(count)
    multiples = words // (2 * _PURPOSES)  # so that a seed stays below 2**31
    return multiples * _PURPOSES + purpose
