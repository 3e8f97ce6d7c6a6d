"""What is made of each tree's outputs on the device, before anything comes back to the host."""

import dataclasses
from typing import Any, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
from jax import lax

from jaxevo.device.summing import Summer
from jaxevo.tables.boolean import Words, bits_at
from jaxevo.tables.losses import Loss
from jaxevo.tables.newton import fit_line
from jaxevo.tables.real import Targets


class Measure(Protocol):
    """It keys compiled code, so it is a frozen value. Of those here, the error comes first."""

    def __call__(self, sums: Summer, outputs: jax.Array, targets: Any, /) -> list[jax.Array]:
        """Arrays of any fixed shape, for one tree's outputs [rows, including padding]."""


@runtime_checkable
class FinishingMeasure(Measure, Protocol):
    """A measure with a last step over many trees at once, such as a matrix product."""

    def finish(self, results: list[jax.Array], targets: Any, /) -> list[jax.Array]:
        """From a chunk's arrays to the final ones, each with the trees as its first axis."""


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
        errors = count.astype(jnp.float32)
        return [errors, jnp.stack(halves)] if self.fingerprints else [errors]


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
        _, _, left = fit_line(jnp, sums, self.loss, outputs, targets.y, targets.weights)
        return [jnp.where(left >= 0, left, jnp.inf)]


@dataclasses.dataclass(frozen=True)
class WrongCases:
    """The rows that are wrong, and [cases] 1 for each of some chosen rows that is."""

    def __call__(
        self, sums: Summer, outputs: jax.Array, targets: tuple[Words, jax.Array]
    ) -> list[jax.Array]:
        words, rows = targets
        (errors,) = WrongRows(fingerprints=False)(sums, outputs, words)
        return [errors, bits_at(outputs ^ words.y, rows).astype(jnp.float32)]


@dataclasses.dataclass(frozen=True)
class CaseLosses:
    """As `LossAfterScaling`, and [cases] that line's loss on each of some chosen rows."""

    loss: Loss

    def __call__(
        self, sums: Summer, outputs: jax.Array, targets: tuple[Targets, jax.Array]
    ) -> list[jax.Array]:
        (y, weights), rows = targets
        slope, intercept, left = fit_line(jnp, sums, self.loss, outputs, y, weights)
        losses = self.loss.of(jnp, slope * outputs[rows] + intercept, y[rows])
        return [jnp.where(left >= 0, each, jnp.inf) for each in (left, losses)]
