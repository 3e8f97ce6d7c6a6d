"""The tape interpreter: one instruction at a time, on a block of rows, with a real branch."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax

from jaxevo.device.compiling import item_at, put_at
from jaxevo.trees.evaluation.operations import apply_each, constant
from jaxevo.trees.evaluation.tape.interning import ARGUMENTS, CODE, TARGET
from jaxevo.trees.expression.primitives import Primitive


def run_tape(
    primitives: tuple[Primitive, ...],
    instructions: jax.Array,
    length: jax.Array,
    x: jax.Array,
    results: int,
    slots: int,
) -> Callable[[jax.Array], jax.Array]:
    """Runs the first `length` instructions on x [blocks, inputs, rows in a block].

    Returns a function that gives the n-th result on all rows. Those are written straight to where
    they stay, while the slots from 0 serve one block after another, and so remain in the cache.
    """
    blocks, _, rows = x.shape
    # The values are the results, last first and with a row for each block, and then the slots.
    first_slot = results * blocks

    def one_block(block: jax.Array, values: jax.Array) -> jax.Array:
        def row_of(slot: jax.Array) -> jax.Array:
            is_spread = slot < 0 if blocks > 1 else False
            return first_slot + jnp.where(is_spread, slot * blocks + block, slot)

        def branch(primitive: Primitive) -> Callable:
            def compute(values: jax.Array, words: jax.Array) -> jax.Array:
                arguments = [item_at(values, row_of(words[n])) for n in range(primitive.arity)]
                return apply_each((primitive,), 0, arguments, arguments[0])

            return compute

        def fill(values: jax.Array, words: jax.Array) -> jax.Array:
            return jnp.full(rows, constant(words[0], values.dtype))

        def copy(values: jax.Array, words: jax.Array) -> jax.Array:
            return item_at(values, row_of(words[0]))

        branches = [*map(branch, primitives), fill, copy]

        def step(index: jax.Array, values: jax.Array) -> jax.Array:
            instruction = item_at(instructions, index)
            value = lax.switch(instruction[CODE], branches, values, instruction[ARGUMENTS:])
            return put_at(values, row_of(instruction[TARGET]), value)

        values = lax.dynamic_update_slice_in_dim(values, item_at(x, block), first_slot, 0)
        return lax.fori_loop(jnp.zeros_like(length), length, step, values)

    blank = jnp.zeros((first_slot + slots, rows), x.dtype)
    values = lax.fori_loop(jnp.int32(0), jnp.int32(blocks), one_block, blank)

    def result(n: jax.Array) -> jax.Array:
        slot = ~n
        return lax.dynamic_slice_in_dim(values, first_slot + slot * blocks, blocks).ravel()

    return result
