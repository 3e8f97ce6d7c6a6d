"""Runs trees on a table and measures their outputs, by the schedule that suits the work.

Lockstep computes every primitive at every node, but for many trees at once. The tape computes each
distinct subtree once, but pays for a branch at each. So the tape wins on a CPU once a node has a
few vectors' worth of rows, and lockstep wins below that and on a GPU.
"""

import dataclasses
import functools
import threading
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxevo import host, memory
from jaxevo.compiling import as_one_kernel, compiled, items_at, put_at
from jaxevo.devices import Backend, round_down, round_up
from jaxevo.summing import Summer, lane_sums, plain_sums
from jaxevo.trees import interning, lockstep, packing, tape
from jaxevo.trees.forest import Forest, select, sizes_of
from jaxevo.trees.language import Language
from jaxevo.trees.primitives import Primitive

FEWEST_ROWS_FOR_TAPE = 8  # or words, in a truth table
_OUTPUT_CELLS = 2**21  # outputs kept by one run of the tape, in trees times rows

# A measure maps a summer, one subtree's outputs [rows] and the targets to a list of arrays. It
# keys compiled code, so it is a frozen value. If it has a method `finish`, that gets those arrays
# for a whole chunk, with the targets, and returns the final ones.
Measure = Callable[[Summer, jax.Array, Any], list[jax.Array]]


def measure_trees(
    forest: Forest,
    language: Language,
    measure: Measure,
    table: tuple[Any, Any],
    backend: Backend,
    subtrees: bool = False,
) -> list[np.ndarray]:
    """The measure's arrays for each tree or, with `subtrees`, for each position in the forest.

    The table is the inputs, as [blocks, inputs, rows in a block], and the measure's targets.
    """
    narrow = table[0].shape[0] * table[0].shape[2] < FEWEST_ROWS_FOR_TAPE
    schedule = _in_lockstep if backend.wide or narrow else _on_tape
    results: list[np.ndarray] = []
    lock = threading.Lock()

    def outputs_like(parts: list[np.ndarray]) -> list[np.ndarray]:
        """The arrays to fill, made by the first chunk that ends."""
        with lock:
            if not results:
                count = len(forest.nodes if subtrees else forest.roots)
                results.extend(memory.empty((count, *p.shape[1:]), p.dtype) for p in parts)
        return results

    schedule(forest, language, measure, table, backend, subtrees, outputs_like)
    return results


def _in_lockstep(
    forest: Forest,
    language: Language,
    measure: Measure,
    table: tuple[Any, Any],
    backend: Backend,
    subtrees: bool,
    outputs_like: Callable,
) -> None:
    run = compiled(_Lockstep(language.primitives, measure, backend.wide), backend)
    blocks, _, rows = table[0].shape

    def evaluate(chunk: packing.Chunk) -> None:
        packed = packing.pack(forest, chunk, language.arity, fill_all=backend.wide)
        roots = None if subtrees else packing.root_rows(chunk)
        parts = [
            np.asarray(part) for part in run(packed, np.int32(chunk.starts[-1]), roots, *table)
        ]
        for whole, part in zip(outputs_like(parts), parts, strict=True):
            if subtrees:
                packing.unpack(forest, chunk, part, whole)
            else:
                whole[chunk.members] = part[: len(chunk.members)]

    bytes_a_node, bytes_a_tree = 20 + 4 * rows, 4 * blocks * rows
    if subtrees:
        bytes_a_node += bytes_a_tree
    chunks = packing.plan_chunks(sizes_of(forest), backend, bytes_a_node, bytes_a_tree)
    host.in_threads(evaluate, chunks)


def _on_tape(
    forest: Forest,
    language: Language,
    measure: Measure,
    table: tuple[Any, Any],
    backend: Backend,
    subtrees: bool,
    outputs_like: Callable,
) -> None:
    sizes, (blocks, _, rows) = sizes_of(forest), table[0].shape
    most = min(round_down(max(4, _OUTPUT_CELLS // (blocks * rows))), 2**17 // min(rows, 128))
    most = min(most, round_up(int(sizes.sum()) if subtrees else len(sizes), 64, 4))

    def evaluate(members: np.ndarray) -> None:
        trees = select(forest, members)
        program = interning.intern(trees, language.grammar, int(sizes[members].sum()), subtrees)
        wanted = np.zeros(round_up(len(program.wanted), most, 4), np.int32)
        wanted[: len(program.wanted)] = program.wanted
        fixed = language.inputs + len(wanted)
        slots = fixed + round_up(program.slots - fixed, 256, 4)
        run = compiled(_Tape(language.primitives, measure, slots), backend)
        counts = np.array([program.length, len(program.wanted)], np.int32)
        parts = [np.asarray(part) for part in run(program.instructions, wanted, counts, *table)]
        for whole, part in zip(outputs_like(parts), parts, strict=True):
            if subtrees:
                packing.scatter_nodes(trees, program.answers, part, whole)
            else:
                whole[members] = part[program.answers]

    # Chunks are runs of neighbours, which are often relatives and so share the most.
    loads = sizes.cumsum() // (2 * most) if subtrees else np.arange(len(sizes)) // most
    host.in_threads(evaluate, np.split(np.arange(len(sizes)), 1 + np.flatnonzero(np.diff(loads))))


@dataclasses.dataclass(frozen=True)
class _Lockstep:
    primitives: tuple[Primitive, ...]
    measure: Measure
    wide: bool

    def __call__(self, packed: jax.Array, used: Any, roots: Any, x: jax.Array, targets: Any) -> Any:
        positions, _, width = packed.shape
        used = positions if self.wide else used  # a GPU needs to know a loop's length

        def one_block(values: jax.Array, inputs: jax.Array) -> tuple[jax.Array, jax.Array]:
            values = lockstep.interpret(self.primitives, packed, used, inputs, values)
            return values, values if roots is None else items_at(values, roots)

        outputs = lax.scan(one_block, lockstep.blank_values(packed, x[0]), x)[1]
        capacity = positions * width if roots is None else len(roots)
        count = used * width if roots is None else capacity
        stride = capacity if self.wide else min(capacity, 1024)
        measure = functools.partial(self.measure, plain_sums if self.wide else lane_sums)
        results = _measure_rows(measure, outputs, targets, capacity, count, stride)
        return _finish(self.measure, results, targets)


@dataclasses.dataclass(frozen=True)
class _Tape:
    primitives: tuple[Primitive, ...]
    measure: Measure
    slots: int

    def __call__(
        self,
        instructions: jax.Array,
        wanted: jax.Array,
        counts: jax.Array,
        x: jax.Array,
        targets: Any,
    ) -> Any:
        def one_block(values: jax.Array, inputs: jax.Array) -> tuple[jax.Array, jax.Array]:
            values = tape.interpret(self.primitives, instructions, counts[0], inputs, values)
            return values, items_at(values, wanted)

        def interpret_and_measure() -> list[jax.Array]:
            outputs = lax.scan(one_block, jnp.zeros((self.slots, x.shape[2]), x.dtype), x)[1]
            measure = functools.partial(self.measure, lane_sums)
            return _measure_rows(measure, outputs, targets, len(wanted), counts[1], stride=1)

        # This part is one kernel even where `finish` keeps the whole from being one.
        return _finish(self.measure, as_one_kernel(interpret_and_measure)(), targets)


def _finish(measure: Measure, results: list[jax.Array], targets: Any) -> list[jax.Array]:
    return measure.finish(results, targets) if hasattr(measure, "finish") else results


def _measure_rows(
    measure: Callable, outputs: jax.Array, targets: Any, capacity: int, count: Any, stride: int
) -> list[jax.Array]:
    """Measures the first `count` subtrees of outputs [blocks, subtrees, rows], `stride` at once."""

    @jax.jit  # so that it is traced once, not twice
    def one_stride(n: jax.Array) -> list[jax.Array]:
        part = lax.dynamic_slice_in_dim(
            outputs, n * stride, stride, 1, allow_negative_indices=False
        )
        if stride == 1:
            return [result[None] for result in measure(part.ravel(), targets)]
        return jax.vmap(measure, (0, None))(part.swapaxes(0, 1).reshape(stride, -1), targets)

    def fill(n: jax.Array, results: list[jax.Array]) -> list[jax.Array]:
        return jax.tree.map(lambda whole, part: put_at(whole, n, part), results, one_stride(n))

    zero = jnp.int32(0)
    shapes = jax.eval_shape(one_stride, zero)
    blank = [jnp.zeros((capacity // stride, *part.shape), part.dtype) for part in shapes]
    results = lax.fori_loop(zero, jnp.int32(-(-count // stride)), fill, blank)
    return [result.reshape(capacity, *result.shape[2:]) for result in results]
