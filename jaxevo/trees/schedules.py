"""Runs trees on a table and measures their outputs, by the schedule that suits the work.

The tape computes each distinct subtree once, but pays for a branch at each, so it wins on a CPU
once a node has a few vectors' worth of rows. The other two compute every primitive at every node,
for many trees at once. The register machine keeps only what it needs, which suits a GPU. Lockstep
keeps every subtree's value, and is the quickest to pack.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxevo import memory
from jaxevo.compiling import as_one_kernel, items_at, put_at
from jaxevo.devices import Backend, round_down, round_up
from jaxevo.dispatch import Call, run_jobs
from jaxevo.summing import Summer, lane_sums, plain_sums
from jaxevo.tiling import Results
from jaxevo.trees import assembly, interning, lockstep, packing, registers, tape
from jaxevo.trees.forest import Forest, longest_first, select, sizes_of
from jaxevo.trees.language import Language
from jaxevo.trees.primitives import Primitive

FEWEST_ROWS_FOR_TAPE = 8  # or words, in a truth table
_TAPE_CELLS = 2**21  # outputs kept by one run of the tape, in trees times rows
_REGISTER_CELLS = 2**23  # the same for the register machine
_INSTRUCTIONS = 2**22  # in one of its chunks, padding included

# A measure maps a summer, one subtree's outputs [rows] and the targets to a list of arrays. It
# keys compiled code, so it is a frozen value. If it has a method `finish`, that gets those arrays
# for a whole chunk, with the targets, and returns the final ones.
Measure = Callable[[Summer, jax.Array, Any], list[jax.Array]]


class _Work(NamedTuple):
    forest: Forest
    language: Language
    measure: Measure
    table: tuple[Any, Any]
    backend: Backend
    subtrees: bool
    results: Results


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
    schedule = _in_lockstep if subtrees else _in_registers
    if not backend.wide:
        narrow = table[0].shape[0] * table[0].shape[2] < FEWEST_ROWS_FOR_TAPE
        schedule = _in_lockstep if narrow else _on_tape
    results = Results(len(forest.nodes if subtrees else forest.roots))
    schedule(_Work(forest, language, measure, table, backend, subtrees, results))
    return results.wholes


def _in_lockstep(work: _Work) -> None:
    forest, language, backend, (blocks, _, rows) = *work[:2], work.backend, work.table[0].shape
    function = _Lockstep(language.primitives, work.measure, backend.wide)

    def prepare(chunk: packing.Chunk) -> Call:
        def collect(parts: list[np.ndarray]) -> None:
            for whole, part in work.results.beside(parts):
                if work.subtrees:
                    packing.unpack(forest, chunk, part, whole)
                else:
                    whole[chunk.members] = part[: len(chunk.members)]

        packed = packing.pack(forest, chunk, language.arity, fill_all=backend.wide)
        roots = None if work.subtrees else packing.root_rows(chunk)
        return Call(function, (packed, np.int32(chunk.starts[-1]), roots), collect)

    bytes_a_node = 20 + 4 * rows + 4 * blocks * rows
    chunks = packing.plan_chunks(sizes_of(forest), backend, bytes_a_node)
    largest = bytes_a_node * chunks[0].positions * chunks[0].width
    run_jobs(chunks, prepare, work.table, backend, largest)


def _on_tape(work: _Work) -> None:
    forest, language, (blocks, _, rows) = work.forest, work.language, work.table[0].shape
    sizes = sizes_of(forest)
    most = min(round_down(max(4, _TAPE_CELLS // (blocks * rows))), 2**17 // min(rows, 128))
    most = min(most, round_up(int(sizes.sum()) if work.subtrees else len(sizes), 64, 4))

    def prepare(members: np.ndarray) -> Call:
        def collect(parts: list[np.ndarray]) -> None:
            for whole, part in work.results.beside(parts):
                if work.subtrees:
                    packing.scatter_nodes(trees, program.answers, part, whole)
                else:
                    whole[members] = part[program.answers]

        trees, nodes = select(forest, members), int(sizes[members].sum())
        program = interning.intern(trees, language.grammar, nodes, work.subtrees)
        wanted = np.zeros(round_up(len(program.wanted), most, 4), np.int32)
        wanted[: len(program.wanted)] = program.wanted
        fixed = language.inputs + len(wanted)
        slots = fixed + round_up(program.slots - fixed, 256, 4)
        counts = np.array([program.length, len(program.wanted)], np.int32)
        function = _Tape(language.primitives, work.measure, slots)
        return Call(function, (program.instructions, wanted, counts), collect)

    # Chunks are runs of neighbours, which are often relatives and so share the most.
    loads = sizes.cumsum() // (2 * most) if work.subtrees else np.arange(len(sizes)) // most
    chunks = np.split(np.arange(len(sizes)), 1 + np.flatnonzero(np.diff(loads)))
    run_jobs(chunks, prepare, work.table, work.backend, 8 * most * blocks * rows)


def _in_registers(work: _Work) -> None:
    forest, language, (blocks, _, rows) = work.forest, work.language, work.table[0].shape
    lengths = assembly.lengths_of(forest)
    order = longest_first(lengths)
    widest = min(
        round_up(len(order), 256, 8), 2**14, round_down(_REGISTER_CELLS // (blocks * rows))
    )

    def prepare(job: tuple[np.ndarray, int, int]) -> Call:
        def collect(parts: list[np.ndarray]) -> None:
            for whole, part in work.results.beside(parts):
                whole[members] = part[: len(members)]

        members, room, width = job
        programs = memory.empty((width, room, 1 + language.arity, 1), np.int32)
        used = assembly.assemble(forest, members, language.grammar, programs)
        function = _Registers(language.primitives, work.measure, max(used, 3))
        return Call(function, (programs, np.int32(lengths[members[0]])), collect)

    jobs, start = [], 0
    while start < len(order):
        room = round_up(int(lengths[order[start]]), 16 if len(order) > widest else 64)
        width = min(widest, _INSTRUCTIONS // room)
        jobs.append((order[start : start + width], room, width))
        start += width
    run_jobs(jobs, prepare, work.table, work.backend, 48 * widest * blocks * rows)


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
        return _finish(self.measure, as_one_kernel(interpret_and_measure)()[0], targets)


@dataclasses.dataclass(frozen=True)
class _Registers:
    primitives: tuple[Primitive, ...]
    measure: Measure
    registers: int

    def __call__(self, programs: jax.Array, length: Any, x: jax.Array, targets: Any) -> Any:
        programs = jnp.moveaxis(programs, 0, 2)  # [instructions, 1 + arity, trees, 1]
        rows = x.swapaxes(0, 1).reshape(x.shape[1], -1)
        outputs = registers.interpret(self.primitives, programs, rows, self.registers, length, True)
        measure = functools.partial(self.measure, plain_sums)
        return _finish(self.measure, jax.vmap(measure, (0, None))(outputs, targets), targets)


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
