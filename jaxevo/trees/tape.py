"""The tape interpreter: one instruction at a time, on a block of rows, with a real branch."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax

from jaxevo.compiling import item_at, put_at
from jaxevo.trees.interning import ARGUMENTS, CODE, TARGET
from jaxevo.trees.lockstep import apply_each, constant
from jaxevo.trees.primitives import Primitive


def interpret(
    primitives: tuple[Primitive, ...],
    instructions: jax.Array,
    length: jax.Array,
    inputs: jax.Array,
    values: jax.Array,
) -> jax.Array:
    """Runs the first `length` instructions. `values` is [slots, rows]; `inputs` fills its start."""

    def branch(primitive: Primitive) -> Callable:
        def compute(values: jax.Array, words: jax.Array) -> jax.Array:
            arguments = [item_at(values, words[n]) for n in range(primitive.arity)]
            return apply_each((primitive,), 0, arguments, arguments[0])

        return compute

    def fill(values: jax.Array, words: jax.Array) -> jax.Array:
        return jnp.full_like(values[0], constant(words[0], values.dtype))

    branches = [*map(branch, primitives), fill]

    def step(index: jax.Array, values: jax.Array) -> jax.Array:
        instruction = item_at(instructions, index)
        value = lax.switch(instruction[CODE], branches, values, instruction[ARGUMENTS:])
        return put_at(values, instruction[TARGET], value)

    values = lax.dynamic_update_slice_in_dim(values, inputs, 0, 0)
    return lax.fori_loop(jnp.zeros_like(length), length, step, values)
