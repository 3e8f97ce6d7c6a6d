"""Tracing a fitness function before there is a model to give it."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jaxevo.core.batch import Individual
from jaxevo.core.task import Task
from jaxevo.device.tracing import Fingerprint, equations, reads

_HOW_TO_TRACE = (
    "JAX cannot trace the fitness function, which has to run on a whole population at once. Use"
    " jax.numpy in place of numpy and math, jnp.where or lax.cond in place of `if`, lax.scan for a"
    " loop whose length depends on values, and no float() or .item(). Code that must stay outside"
    " JAX can use ask and tell instead. JAX said: "
)


@dataclasses.dataclass(eq=False)
class Traced:
    """What tracing a fitness function shows. As an object, it keys the function's compiled code."""

    fingerprint: Fingerprint
    uses_key: bool
    rows: int  # the most that it gives a model in one call
    largest: int  # the bytes of its largest array
    is_traced_again: bool = False  # for a new shape of model, since it was last checked


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class _StandIn(Individual):
    """Either kind of model, for tracing a function before there is one."""

    def __call__(self, x: Any) -> Any:
        return self.step(jnp.zeros(1), x)[1]


@jax.tree_util.register_static
@dataclasses.dataclass(eq=False)
class _Shapes:
    """In place of a padded model. It notes how many rows it is given."""

    outputs: int
    memory: int = 1
    most_rows: int = 1

    def step(self, memory: Any, x: jax.Array, gpu_schedule: bool = False) -> tuple[Any, jax.Array]:
        self.most_rows = max(self.most_rows, x[0].size)
        # The memory is read and changed, so that the trace shows which state each step is given.
        return -memory, jnp.broadcast_to(x[0] + memory.sum(), (self.outputs, *x.shape[1:]))


def trace(fitness: Callable, task: Task) -> Traced:
    """Raises an error that says what to change, if the function will not serve."""
    shapes = _Shapes(task.outputs)

    def call(size: jax.Array, key: jax.Array) -> Any:
        return fitness(_StandIn(shapes, size, task.inputs, gpu_schedule=False), key)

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
    made = (array.aval for equation in equations(traced.jaxpr) for array in equation.outvars)
    largest = max((4 * getattr(array, "size", 0) for array in made), default=0)
    return Traced(
        fingerprint=Fingerprint(traced),
        uses_key=reads(traced, -1),  # its last argument
        rows=shapes.most_rows,
        largest=largest,
    )
