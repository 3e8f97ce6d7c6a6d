"""The lockstep interpreter: all lanes of a padded prefix array advance a position at a time."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jaxevo.device.compiling import item_at, items_at
from jaxevo.trees.evaluation.operations import apply_each, constant
from jaxevo.trees.expression.primitives import Primitive
from jaxevo.trees.genome.forest import CONSTANT


def blank_values(packed: jax.Array, inputs: jax.Array) -> jax.Array:
    """Work space for `run_lockstep`: [positions × width + inputs, rows]."""
    positions, width, _ = packed.shape
    return jnp.zeros((positions * width + len(inputs), inputs.shape[1]), inputs.dtype)


def run_lockstep(
    primitives: tuple[Primitive, ...],
    packed: jax.Array,
    used: Any,
    inputs: jax.Array,
    values: jax.Array,
) -> jax.Array:
    """Leaves every subtree's value in row `position × width + lane` of `values`.

    `packed` comes from `packing.pack`, with `used` positions in use. Inputs are [inputs, rows].
    """
    positions, width, _ = packed.shape
    rows = inputs.shape[1]
    arity = max(primitive.arity for primitive in primitives)

    def store(values: jax.Array, position: Any, part: jax.Array) -> jax.Array:
        start = position * width
        return lax.dynamic_update_slice_in_dim(values, part, start, 0, allow_negative_indices=False)

    def fetch(values: jax.Array, position: Any) -> list[jax.Array]:
        """Codes, constants' bits, then an input or the later arguments; each [width × rows]."""
        nodes = item_at(packed, position).view(jnp.uint32)  # which XLA need clip at one end only
        arguments = [items_at(values, nodes[:, n]).ravel() for n in range(1, max(2, arity))]
        return [jnp.repeat(nodes[:, 0], rows), jnp.repeat(nodes[:, 1], rows), *arguments]

    # Each step fetches for the next. If it fetched for itself, XLA would fuse that with the choice
    # of primitive into scalar code full of branches, and copy all the values to update one.
    def step(done: jax.Array, carry: tuple) -> tuple:
        position = used - 1 - done  # backwards, so that arguments come before their primitive
        values, first, (codes, bits, *fetched) = carry  # the first argument was made last
        if rows == 1:  # with nothing to repeat, reading these again is quicker than carrying them
            codes, bits = item_at(packed, position).T[:2]
        leaves = jnp.where(codes == CONSTANT, constant(bits, values.dtype), fetched[0])
        value = apply_each(primitives, codes, [first, *fetched], leaves)
        values = store(values, position, value.reshape(width, rows))
        return values, value, fetch(values, position - 1)

    # This is always `positions`. If XLA knew that, it would fill the values in one slow pass.
    values = store(values, jnp.maximum(positions, used), inputs)
    carry = values, jnp.zeros(width * rows, values.dtype), fetch(values, used - 1)
    return lax.fori_loop(0, used, step, carry)[0]
