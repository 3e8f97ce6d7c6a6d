"""A fitness function of the user's own."""

import dataclasses
import functools
import re
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxevo.batch import Individual
from jaxevo.engine.compiling import equations
from jaxevo.engine.devices import Backend
from jaxevo.engine.tiling import map_models
from jaxevo.models import Models
from jaxevo.problems.noisy import Episodes, Noisy
from jaxevo.settings import check
from jaxevo.task import Task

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
        self._episodes_if_noisy, self.trials = episodes, trials
        self.prepare()
        if _inspect(fitness, self._task) != self._traced:
            raise ValueError(
                "the fitness function differs from one call to the next, which compiled code"
                " cannot; draw random numbers from its key, with jax.random"
            )

    @property
    def task(self) -> Task:
        return self._task

    def prepare(self) -> None:
        """The function may read variables that have changed since the last run."""
        self._traced = _inspect(self.fitness, self._task)
        self.is_noisy = self._traced.uses_key
        self.episodes = self._episodes_if_noisy if self.is_noisy else 1

    def identity(self) -> dict[str, object]:
        name = getattr(self.fitness, "__name__", type(self.fitness).__name__)
        return {"fitness": name, "episodes": self.episodes, "trials": self.trials}

    def play(self, models: Models, seeds: np.ndarray, backend: Backend) -> np.ndarray:
        def work_bytes(slots: int) -> int:
            return 4 * self._traced.largest + 12 * self._traced.rows * (slots + self.task.outputs)

        score = _Score(self, self._traced.digest, backend.wide)
        sizes = models.sizes.astype(np.int32)
        scores = functools.partial(map_models, score, models, backend, work_bytes=work_bytes)
        if len(models) >= len(seeds):  # what depends on the key alone is then computed once
            return scores(own=(sizes, None), shared=seeds)
        members = np.arange(len(models)).repeat(len(seeds))
        own = sizes[members], np.tile(seeds, len(models))
        return scores(members=members, own=own).reshape(len(models), -1)


@dataclasses.dataclass(frozen=True)
class _Score:
    """A tile's fitness, for each lane's own seed or else for each shared one."""

    problem: Custom
    digest: int
    wide: bool

    def __call__(self, tile: Any, own: tuple, shared: Any) -> jax.Array:
        def one(padded: Any, size: jax.Array, seed: jax.Array) -> jax.Array:
            model = Individual(padded, size, self.problem.task.inputs, self.wide)
            return jnp.asarray(self.problem.fitness(model, jax.random.key(seed)), float).reshape(())

        if own[1] is not None:
            return jax.vmap(one, (-1, 0, 0))(tile, *own)
        return lax.map(lambda seed: jax.vmap(one, (-1, 0, None))(tile, own[0], seed), shared).T


class _Traced(NamedTuple):
    """What tracing a fitness function shows."""

    uses_key: bool
    rows: int  # the most that it gives a model in one call
    largest: int  # the bytes of its largest array
    digest: int  # of its steps and its constants


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class _StandIn(Individual):
    """Either kind of model, for tracing a function before there is one."""

    def __call__(self, x: Any) -> Any:
        return self.step(jnp.zeros(1), x)[1]


@jax.tree_util.register_static
@dataclasses.dataclass(eq=False)
class _Shapes:
    outputs: int
    memory: int = 1
    most_rows: int = 1

    def step(self, memory: Any, x: jax.Array, wide: bool = False) -> tuple[Any, jax.Array]:
        self.most_rows = max(self.most_rows, x[0].size)
        return memory, jnp.broadcast_to(x[0], (self.outputs, *x.shape[1:]))


def _inspect(fitness: Callable, task: Task) -> _Traced:
    shapes = _Shapes(task.outputs)

    def call(size: jax.Array, key: jax.Array) -> Any:
        return fitness(_StandIn(shapes, size, task.inputs, False), key)

    try:
        traced, result = jax.make_jaxpr(call, return_shape=True)(1, jax.random.key(0))
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise TypeError(_HOW_TO_TRACE + str(error).splitlines()[0]) from error
    is_array = hasattr(result, "shape")
    if not is_array or result.size != 1 or result.dtype.kind == "c":
        found = f"an array of {result.dtype}{list(result.shape)}" if is_array else repr(result)
        raise ValueError(
            f"the fitness function must return one real number, not {found};"
            " reduce it with jnp.mean or jnp.sum"
        )
    key = traced.jaxpr.invars[1]
    digest = zlib.crc32(re.sub("0x[0-9a-f]+", "", str(traced)).encode())  # less any addresses
    for constant in traced.consts:
        is_key = jnp.issubdtype(constant.dtype, jax.dtypes.prng_key)
        values = jax.random.key_data(constant) if is_key else constant
        digest = zlib.crc32(np.asarray(values).tobytes(), digest)
    uses_key = any(used is key for equation in traced.eqns for used in equation.invars)
    made = (array.aval for equation in equations(traced.jaxpr) for array in equation.outvars)
    largest = max((4 * getattr(array, "size", 0) for array in made), default=0)
    return _Traced(uses_key, shapes.most_rows, largest, digest)
