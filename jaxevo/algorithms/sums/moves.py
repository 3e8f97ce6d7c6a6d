"""On the device: what each block of a batch would do for a sum, by a few matrix products."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxevo.device.summing import Summer
from jaxevo.tables.newton import is_varied

SPIKE = 0.3  # a block with more than this share of its variance in one row would fit only that row
_DEPENDENT = 1e-7


class Geometry(NamedTuple):
    """A sum of at most T terms on R rows. Vectors are weighted, and the residual has length 1."""

    root_weights: Any  # [R], of length 1
    basis: Any  # [T, R] orthonormal, spanning the centred terms; zero in padding
    residual: Any  # [R]
    own: Any  # [T, T], in the basis, the unit vector that is orthogonal to every term but one
    worth: Any  # [T], the target's length along each of those
    most_in_a_row: Any  # [R], the share of a block's variance that each row may hold


@dataclasses.dataclass(frozen=True)
class Moves:
    """[1 + T] the squared residual after adding a block, and after swapping it for each term."""

    def __call__(self, sums: Summer, outputs: jax.Array, geometry: Geometry) -> list[jax.Array]:
        """The block centred and of length 1; NaN if it is constant, undefined or a spike."""
        roots = geometry.root_weights
        (mean,) = sums(lambda f, r: (r * r * f,), outputs, roots)
        (variance,) = sums(lambda f, r: ((r * (f - mean)) ** 2,), outputs, roots)

        def spikes(f: jax.Array, r: jax.Array, most: jax.Array) -> tuple:
            return (((r * (f - mean)) ** 2 > most * variance).astype(f.dtype),)

        usable = is_varied(mean, variance)
        usable &= sums(spikes, outputs, roots, geometry.most_in_a_row)[0] == 0
        return [roots * (outputs - mean) * jnp.where(usable, jax.lax.rsqrt(variance), jnp.nan)]

    def finish(self, results: list[jax.Array], geometry: Geometry) -> list[jax.Array]:
        def product(a: jax.Array, b: jax.Array) -> jax.Array:
            return jnp.matmul(a, b, precision="highest")

        (blocks,) = results  # [B, R]
        known = product(blocks, geometry.basis.T)
        new = blocks - product(known, geometry.basis)  # 1 - |known|² would lose all its digits
        d = product(new * new, jnp.ones_like(geometry.residual))[:, None]
        p = product(new, geometry.residual)[:, None]
        a, b = geometry.worth, product(known, geometry.own.T)
        added = jnp.where(d > _DEPENDENT, 1 - p * p / d, jnp.inf)
        swapped = 1 + (a * a * d - p * p - 2 * p * a * b) / (d + b * b)
        return [jnp.concatenate([added, jnp.where(d + b * b > _DEPENDENT, swapped, jnp.inf)], 1)]
