"""On the device: what each block of a batch would do for a sum, by a few matrix products.

A move adds a block to the sum, or swaps it for a term. Its ratio is the squared residual after
the move, with every weight fitted again, over that before.
"""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxevo.device.summing import Summer
from jaxevo.tables.newton import is_varied

_LEAST_NOVELTY = 1e-7  # a block with less is a mix of the terms, as far as float32 can tell


class Geometry(NamedTuple):
    """A sum of at most T terms on R rows. Vectors are weighted, and the residual has length 1."""

    root_weights: Any  # [R], of length 1
    basis: Any  # [T, R] orthonormal, spanning the centred terms; zero in padding
    residual: Any  # [R]
    own_axes: Any  # [T, T], in the basis, the unit vector that is orthogonal to every term but one
    worth: Any  # [T], the target's length along each of those
    most_in_a_row: Any  # [R], the share of a block's variance that each row may hold


@dataclasses.dataclass(frozen=True)
class Moves:
    """Measures each block's [1 + T] ratios: of adding it, and of swapping it for each term."""

    def __call__(self, sums: Summer, outputs: jax.Array, geometry: Geometry) -> list[jax.Array]:
        """The block centred and of length 1; NaN if it is constant, undefined or a spike."""
        roots = geometry.root_weights
        (mean,) = sums(lambda f, r: (r * r * f,), outputs, roots)
        (variance,) = sums(lambda f, r: ((r * (f - mean)) ** 2,), outputs, roots)

        def is_spike(f: jax.Array, r: jax.Array, most: jax.Array) -> tuple:
            return (((r * (f - mean)) ** 2 > most * variance).astype(f.dtype),)

        varies = is_varied(mean, variance)
        (spikes,) = sums(is_spike, outputs, roots, geometry.most_in_a_row)
        usable = varies & (spikes == 0)
        return [roots * (outputs - mean) * jnp.where(usable, jax.lax.rsqrt(variance), jnp.nan)]

    def finish(self, results: list[jax.Array], geometry: Geometry) -> list[jax.Array]:
        """[B, 1 + T] ratios, from B such blocks. A move that would repeat a term gets infinity."""
        (blocks,) = results  # [B, R]
        known = _product(blocks, geometry.basis.T)  # [B, T], what the terms can fit of each block
        new = blocks - _product(known, geometry.basis)  # [B, R], and what they cannot
        # This is |new|². As 1 - |known|², it would lose all its digits.
        novelty = _product(new * new, jnp.ones_like(geometry.residual))[:, None]  # [B, 1]
        pull = _product(new, geometry.residual)[:, None]  # [B, 1]
        added = jnp.where(novelty > _LEAST_NOVELTY, 1 - pull * pull / novelty, jnp.inf)

        # Dropping a term frees its own axis, along which the residual gains `worth` and the new
        # part gains `overlap`. So the ratio is, as for adding a block to that smaller sum,
        #     1 + worth² - (pull + worth × overlap)² / (novelty + overlap²).
        # Over one denominator, worth² × overlap² cancels exactly, as it would not in float32.
        worth = geometry.worth  # [T]
        overlap = _product(known, geometry.own_axes.T)  # [B, T]
        change = worth * worth * novelty - pull * pull - 2 * pull * worth * overlap
        novelty_after = novelty + overlap * overlap
        swapped = jnp.where(novelty_after > _LEAST_NOVELTY, 1 + change / novelty_after, jnp.inf)
        return [jnp.concatenate([added, swapped], axis=1)]


def _product(a: jax.Array, b: jax.Array) -> jax.Array:
    return jnp.matmul(a, b, precision="highest")
