"""How far one subtree's outputs are from a table's targets. The error comes first in each list."""

import dataclasses

import jax
import jax.numpy as jnp
from jax import lax

from jaxevo.device.summing import Summer
from jaxevo.tables.boolean import Words
from jaxevo.tables.losses import Loss
from jaxevo.tables.newton import fit_line
from jaxevo.tables.real import Targets


@dataclasses.dataclass(frozen=True)
class WrongRows:
    """The rows that are wrong and, if asked for, a fingerprint of the outputs as [2] uint32."""

    fingerprints: bool

    def __call__(self, sums: Summer, outputs: jax.Array, words: Words) -> list[jax.Array]:
        def terms(outputs: jax.Array, y: jax.Array, valid: jax.Array, *salts: jax.Array) -> tuple:
            wrong = (outputs ^ y) & valid
            return lax.population_count(wrong), *(_scramble(wrong ^ salt) for salt in salts)

        salts = words.salts if self.fingerprints else ()
        count, *halves = sums(terms, outputs, words.y, words.valid, *salts)
        return [count.astype(jnp.float32), *([jnp.stack(halves)] if halves else [])]


def _scramble(word: jax.Array) -> jax.Array:
    """One-to-one, so that in a table of one word no two outputs share a fingerprint."""
    word = (word ^ (word >> 16)) * jnp.uint32(0x85EBCA6B)
    word = (word ^ (word >> 13)) * jnp.uint32(0xC2B2AE35)
    return word ^ (word >> 16)


@dataclasses.dataclass(frozen=True)
class LossAfterScaling:
    """The loss of the best straight line through the outputs; infinite if one is undefined."""

    loss: Loss

    def __call__(self, sums: Summer, outputs: jax.Array, targets: Targets) -> list[jax.Array]:
        left = fit_line(jnp, sums, self.loss, outputs, targets.y, targets.weights)[2]
        return [jnp.where(left >= 0, left, jnp.inf)]
