"""A fitness function of the user's own."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxevo.core.batch import Individual
from jaxevo.core.population import Models
from jaxevo.core.task import Task
from jaxevo.device.backend import Backend
from jaxevo.device.compiling import CodeCache
from jaxevo.device.tiling import map_models
from jaxevo.device.tracing import Fingerprint
from jaxevo.problems.inspection import Traced, trace
from jaxevo.problems.noisy import Episodes, Noisy
from jaxevo.settings import check


class Custom(Noisy):
    """Maximises `fitness(model, key)`, a JAX function of one model that returns one number.

    A function that uses its key is noisy. Its champion's fitness is then the mean over 100 keys
    that the search never saw.

    Args:
        fitness: in it, `model(x)` maps [..., inputs] to unbounded [..., outputs]. Any sign and
            scale of result works, and NaN ranks last.
        inputs: the numbers that a model reads.
        outputs: the numbers that it gives.
        episodes: if it is noisy, the keys for each model in each generation. All get the same ones.
        trials: if it is noisy, the fixed keys on which champions are chosen.

    >>> x = jnp.linspace(-1, 1, 21)[:, None]
    >>> problem = Custom(lambda model, key: -jnp.mean((model(x) - x**2) ** 2), inputs=1, outputs=1)
    """

    def __init__(
        self,
        fitness: Callable[[Any, jax.Array], Any],
        *,
        inputs: int,
        outputs: int,
        episodes: int = 1,
        trials: int = 64,
    ) -> None:
        if not callable(fitness):
            raise TypeError(f"fitness must be a function of a model and a key, not {fitness!r}")
        check("episodes", episodes, Episodes)
        check("trials", trials, Episodes)
        self.fitness = fitness
        self.trials = trials
        self._task = Task(inputs, outputs)
        self._episodes_if_noisy = episodes
        self._traced = trace(fitness, self._task)
        self._code = CodeCache()
        first = self.fingerprint
        self.prepare()
        if self.fingerprint.digest != first.digest:
            raise ValueError(
                "the fitness function differs from one call to the next, which compiled code"
                " cannot; draw random numbers from its key, with jax.random"
            )

    @property
    def task(self) -> Task:
        return self._task

    @property
    def fingerprint(self) -> Fingerprint:
        return self._traced.fingerprint

    def prepare(self) -> None:
        """The function may read variables that have changed since the last run."""
        present = trace(self.fitness, self._task)
        if present.fingerprint != self.fingerprint:
            self._traced = present
        self.is_noisy = self._traced.uses_key
        self.episodes = self._episodes_if_noisy if self.is_noisy else 1

    def identity(self) -> dict[str, object]:
        name = getattr(self.fitness, "__name__", type(self.fitness).__name__)
        luck = {"episodes": self.episodes, "trials": self.trials} if self.is_noisy else {}
        return {"fitness": name} | luck

    def play(self, models: Models, seeds: np.ndarray, backend: Backend) -> np.ndarray:
        try:
            return self._play(models, seeds, backend)
        finally:
            if self._traced.is_traced_again:
                self._refuse_a_change()

    def _refuse_a_change(self) -> None:
        """Larger models would be scored by another function than the smaller ones."""
        present = trace(self.fitness, self._task)
        self._traced.is_traced_again = False
        if present.fingerprint.digest != self.fingerprint.digest:
            self._traced = present  # which drops the code that was compiled from both
            raise ValueError(
                "a variable that the fitness function reads changed during the run; change it"
                " between runs, passing initial=result.best, or use ask and tell"
            )

    def _play(self, models: Models, seeds: np.ndarray, backend: Backend) -> np.ndarray:
        def work_bytes(slots: int) -> int:
            for_the_function = 4 * self._traced.largest  # a few arrays as large as its largest
            for_the_model = 12 * self._traced.rows * (slots + self.task.outputs)  # three float32s
            return for_the_function + for_the_model

        score = _Score(self, self._traced, backend.gpu_schedule)
        sizes = models.sizes.astype(np.int32)
        scores = functools.partial(
            map_models, score, models, backend, work_bytes=work_bytes, code=self._code
        )
        if len(models) >= len(seeds):  # what depends on the key alone is then computed once
            return scores(own=(sizes, None), shared=seeds)
        members = np.arange(len(models)).repeat(len(seeds))
        own = sizes[members], np.tile(seeds, len(models))
        return scores(members=members, own=own).reshape(len(models), -1)


@dataclasses.dataclass(frozen=True)
class _Score:
    """A tile's fitness, for each lane's own seed or else for each shared one."""

    problem: Custom
    traced: Traced
    gpu_schedule: bool

    def __call__(self, tile: Any, own: tuple, shared: Any) -> jax.Array:
        self.traced.is_traced_again = True

        def one(padded: Any, size: jax.Array, seed: jax.Array) -> jax.Array:
            model = Individual(
                padded, size, self.problem.task.inputs, self.gpu_schedule, self.traced
            )
            return jnp.asarray(self.problem.fitness(model, jax.random.key(seed)), float).reshape(())

        if own[1] is not None:
            return jax.vmap(one, (-1, 0, 0))(tile, *own)
        return lax.map(lambda seed: jax.vmap(one, (-1, 0, None))(tile, own[0], seed), shared).T
