"""A fitness function of the user's own."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxevo.batch import Individual
from jaxevo.devices import Backend
from jaxevo.models import Models
from jaxevo.problems.noisy import Episodes, Noisy
from jaxevo.settings import check
from jaxevo.task import Task
from jaxevo.tiling import map_models

_HOW_TO_TRACE = (
    "JAX cannot trace the fitness function, which has to run on a whole population at once. Use"
    " jax.numpy in place of numpy and math, jnp.where or lax.cond in place of `if`, lax.scan for a"
    " loop whose length depends on values, and no float() or .item(). Code that must stay outside"
    " JAX can use ask and tell instead. JAX said: "
)


class Custom(Noisy):
    """Maximises `fitness(model, key)`, a JAX function of one model that returns one number.

    `model(x)` maps [..., inputs] to unbounded [..., outputs]. Any sign and scale of fitness works,
    and NaN ranks last. A function that uses its key is noisy: a generation then shares `episodes`
    keys, champions are chosen on `trials` others, and their fitness is the mean on 100 more.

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
        self.fitness, self._task = fitness, Task(inputs, outputs)
        self.is_noisy, self._rows, self._largest = _inspect(fitness, inputs, outputs)
        self.episodes, self.trials = episodes if self.is_noisy else 1, trials

    @property
    def task(self) -> Task:
        return self._task

    def identity(self) -> dict[str, object]:
        name = getattr(self.fitness, "__name__", type(self.fitness).__name__)
        return {"fitness": name, "episodes": self.episodes, "trials": self.trials}

    def play(self, models: Models, seeds: np.ndarray, backend: Backend) -> np.ndarray:
        def work_bytes(slots: int) -> int:
            return 4 * self._largest + 12 * self._rows * (slots + self.task.outputs)

        score = _Score(self, backend.wide)
        if len(models) >= len(seeds):  # what depends on the key alone is then computed once
            return map_models(score, models, backend, shared=seeds, work_bytes=work_bytes)
        members, own = np.repeat(np.arange(len(models)), len(seeds)), np.tile(seeds, len(models))
        flat = map_models(score, models, backend, members=members, own=own, work_bytes=work_bytes)
        return flat.reshape(len(models), -1)


@dataclasses.dataclass(frozen=True)
class _Score:
    """A tile's fitness, for each shared seed or else for each lane's own."""

    problem: Custom
    wide: bool

    def __call__(self, tile: Any, own: Any, shared: Any) -> jax.Array:
        def one(padded: Any, seed: jax.Array) -> jax.Array:
            model = Individual(padded, self.problem.task.inputs, self.wide)
            return jnp.asarray(self.problem.fitness(model, jax.random.key(seed)), float).reshape(())

        if isinstance(shared, tuple):
            return jax.vmap(one, (-1, 0))(tile, own)
        return lax.map(lambda seed: jax.vmap(one, (-1, None))(tile, seed), shared).T


class _StandIn(Individual):
    """Either kind of model, for tracing a function before there is one."""

    def __call__(self, x: Any) -> Any:
        return self.step(jnp.zeros(1), x)[1]


@dataclasses.dataclass
class _Shapes:
    outputs: int
    memory: int = 1
    most_rows: int = 1

    def step(self, memory: Any, x: jax.Array, wide: bool = False) -> tuple[Any, jax.Array]:
        self.most_rows = max(self.most_rows, x[0].size)
        return memory, jnp.broadcast_to(x[0], (self.outputs, *x.shape[1:]))


def _inspect(fitness: Callable, inputs: int, outputs: int) -> tuple[bool, int, int]:
    """Whether it uses its key, the most rows in a model's call, and its largest array's bytes."""
    shapes = _Shapes(outputs)
    try:
        traced, result = jax.make_jaxpr(
            lambda key: fitness(_StandIn(shapes, inputs, False), key), return_shape=True
        )(jax.random.key(0))
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise TypeError(_HOW_TO_TRACE + str(error).splitlines()[0]) from error
    if not hasattr(result, "shape") or result.size != 1 or result.dtype.kind == "c":
        found = (
            f"an array of {result.dtype}{list(result.shape)}" if hasattr(result, "shape") else None
        )
        raise ValueError(
            f"the fitness function must return one real number, not {found or repr(result)};"
            " reduce it with jnp.mean or jnp.sum"
        )
    (key,) = traced.jaxpr.invars
    uses_key = any(used is key for equation in traced.eqns for used in equation.invars)
    return uses_key, shapes.most_rows, max(_array_bytes(traced.jaxpr), default=0)


def _array_bytes(jaxpr: Any) -> Iterator[int]:
    for equation in jaxpr.eqns:
        yield from (4 * getattr(made.aval, "size", 0) for made in equation.outvars)
        for part in jax.tree.leaves(dict(equation.params)):
            yield from _array_bytes(part) if hasattr(part, "eqns") else ()
