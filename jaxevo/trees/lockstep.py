"""The lockstep interpreter: all lanes of a padded prefix array advance a position at a time."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jaxevo import fastmath
from jaxevo.compiling import item_at
from jaxevo.trees.forest import CONSTANT, FIRST_INPUT, code_of, span_of
from jaxevo.trees.primitives import Primitive


def interpret(
    primitives: tuple[Primitive, ...],
    packed: jax.Array,
    used: Any,
    read_inputs: Callable[[jax.Array], jax.Array],
    values: jax.Array,
) -> jax.Array:
    """Fills the first `used` positions of `values`, [positions, width, rows], with every subtree's.

    `read_inputs` maps the index of one input for each lane to [width, rows].
    """
    arity = max(primitive.arity for primitive in primitives)

    def step(done: jax.Array, values: jax.Array) -> jax.Array:
        position = used - 1 - done  # backwards, so that arguments come before their primitive
        heads, constants = item_at(packed, position).T
        code = code_of(heads)[:, None]
        arguments = [item_at(values, position + 1)]
        places = position + 1 + span_of(item_at(packed, position + 1)[:, 0]).astype(jnp.int32)
        for _ in range(1, arity):
            arguments.append(_in_each_lane(values, places))
            places += span_of(_in_each_lane(packed, places)[:, 0]).astype(jnp.int32)

        inputs = read_inputs(jnp.maximum(code[:, 0], FIRST_INPUT) - FIRST_INPUT)
        value = jnp.where(code == CONSTANT, constant(constants, values.dtype)[:, None], inputs)
        for index, primitive in enumerate(primitives):
            value = jnp.where(code == index, apply(primitive, arguments), value)
        return lax.dynamic_update_index_in_dim(values, value, position, 0)

    return lax.fori_loop(0, used, step, values)


def _in_each_lane(array: jax.Array, places: jax.Array) -> jax.Array:
    """Each lane's own position of [positions, width, ...]. A leaf's are clipped, and never used."""
    return jax.vmap(item_at, in_axes=(1, 0))(array, places)


def constant(bits: jax.Array, dtype: Any) -> jax.Array:
    """A constant's value, from its bits. In a Boolean tree it fills a whole word."""
    if dtype == jnp.uint32:
        return jnp.where(bits != 0, ~jnp.uint32(0), jnp.uint32(0))
    return lax.bitcast_convert_type(bits, jnp.float32)


def apply(primitive: Primitive, arguments: list[jax.Array]) -> jax.Array:
    """A primitive's value in the search."""
    value = primitive.apply(fastmath, *arguments[: primitive.arity]).astype(arguments[0].dtype)
    # An infinity becomes NaN, or a later step could hide it, as 1 / (1 / 0) does.
    return value if primitive.boolean else value + 0 * value
