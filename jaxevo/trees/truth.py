"""Scores every subtree of Boolean trees on a truth table, 32 rows to a word."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxevo import host, memory
from jaxevo.compiling import compiled
from jaxevo.devices import Backend
from jaxevo.table import BooleanTable
from jaxevo.trees import lockstep, packing
from jaxevo.trees.forest import Forest, sizes_of
from jaxevo.trees.primitives import Primitive


def root_errors(
    forest: Forest, primitives: tuple[Primitive, ...], table: BooleanTable, backend: Backend
) -> np.ndarray:
    """[trees] the rows that each tree gets wrong."""
    errors = np.empty(len(forest.roots), np.float32)

    def keep(chunk: packing.Chunk, results: list[np.ndarray]) -> None:
        errors[chunk.members] = packing.at_roots(chunk, results[0])

    _run(forest, _Count(primitives, backend.wide, False), table, backend, keep)
    return errors


def subtree_errors(
    forest: Forest,
    primitives: tuple[Primitive, ...],
    table: BooleanTable,
    backend: Backend,
    fingerprints: bool,
) -> tuple[np.ndarray, np.ndarray | None]:
    """Each node's wrong rows and, if asked for, an int64 that stands for all its outputs."""
    errors = memory.empty(len(forest.nodes), np.float32)
    prints = memory.empty(len(forest.nodes), np.int64) if fingerprints else None

    def keep(chunk: packing.Chunk, results: list[np.ndarray]) -> None:
        packing.unpack(forest, chunk, results[0], errors)
        if prints is not None:
            packing.unpack(forest, chunk, results[1].view(np.int64)[..., 0], prints)

    _run(forest, _Count(primitives, backend.wide, fingerprints), table, backend, keep)
    return errors, prints


def _run(forest: Forest, count: "_Count", table: BooleanTable, backend: Backend, keep: Any) -> None:
    run = compiled(count, backend)
    words = table.on(backend, "words")
    arity = max(primitive.arity for primitive in count.primitives)

    def evaluate(chunk: packing.Chunk) -> None:
        packed = packing.pack(forest, chunk, arity, fill_all=backend.wide)
        results = run(packed, np.int32(chunk.starts[-1]), words)
        keep(chunk, [np.asarray(result) for result in results])

    bytes_a_node = 20 + 4 * table.words[0].shape[-1]
    host.in_threads(evaluate, packing.plan_chunks(sizes_of(forest), backend, bytes_a_node))


@dataclasses.dataclass(frozen=True)
class _Count:
    """Gives [positions, width] wrong rows and, if asked for, [positions, width, 2] fingerprints."""

    primitives: tuple[Primitive, ...]
    wide: bool
    fingerprints: bool

    def __call__(self, packed: jax.Array, used: Any, words: tuple) -> list[jax.Array]:
        positions, _, width = packed.shape
        used = positions if self.wide else used  # a GPU needs to know a loop's length
        stride = positions if self.wide else 64

        def add_block(carry: tuple, block: tuple) -> tuple[tuple, tuple]:
            (totals, values), (x, *rest) = carry, block
            values = lockstep.interpret(self.primitives, packed, used, x, values)

            def add_stride(n: jax.Array, totals: list[jax.Array]) -> list[jax.Array]:
                def part(array: jax.Array) -> jax.Array:
                    return lax.dynamic_slice_in_dim(array, n * stride, stride)

                own = lax.dynamic_slice_in_dim(values, n * stride * width, stride * width)
                measures = self._measure(own.reshape(stride, width, -1), *rest)
                return [
                    lax.dynamic_update_slice_in_dim(total, part(total) + more, n * stride, 0)
                    for total, more in zip(totals, measures, strict=True)
                ]

            return (lax.fori_loop(0, -(-used // stride), add_stride, totals), values), ()

        totals = [jnp.zeros((positions, width), jnp.float32)]
        totals += [jnp.zeros((positions, width, 2), jnp.uint32)] * self.fingerprints
        values = lockstep.blank_values(packed, words[0][0])
        return lax.scan(add_block, (totals, values), words)[0][0]

    def _measure(
        self, values: jax.Array, y: jax.Array, valid: jax.Array, salts: jax.Array
    ) -> list[jax.Array]:
        wrong = (values ^ y) & valid
        measures = [lax.population_count(wrong).sum(-1, jnp.uint32).astype(jnp.float32)]
        if self.fingerprints:
            halves = [_scramble(wrong ^ salt).sum(-1, jnp.uint32) for salt in salts]
            measures.append(jnp.stack(halves, -1))
        return measures


def _scramble(word: jax.Array) -> jax.Array:
    """One-to-one, so that a table of one word has no two outputs with the same fingerprint."""
    word = (word ^ (word >> 16)) * jnp.uint32(0x85EBCA6B)
    word = (word ^ (word >> 13)) * jnp.uint32(0xC2B2AE35)
    return word ^ (word >> 16)
