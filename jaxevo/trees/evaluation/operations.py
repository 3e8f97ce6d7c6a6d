"""What a node computes in the search, whichever interpreter runs it."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jaxevo.core.functions import apply_chosen
from jaxevo.trees.expression.primitives import Primitive


def constant(bits: jax.Array, dtype: Any) -> jax.Array:
    """A constant's value, from its bits. In a Boolean tree it fills a whole word."""
    if dtype == jnp.uint32:
        return jnp.where(bits != 0, ~jnp.uint32(0), jnp.uint32(0))
    return lax.bitcast_convert_type(bits, jnp.float32).astype(dtype)


def apply_each(
    primitives: tuple[Primitive, ...], codes: Any, arguments: list[jax.Array], otherwise: jax.Array
) -> jax.Array:
    """In the search: each element under the primitive that its code names."""
    value = apply_chosen(primitives, codes, arguments, otherwise)
    # An infinity becomes NaN, or a later step could hide it, as 1 / (1 / 0) does.
    return value if primitives[0].boolean else value + 0 * value
