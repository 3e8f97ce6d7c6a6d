"""Runs trees on a table and measures their outputs, by the schedule that suits the work.

The tape computes each distinct subtree once, but pays for a branch at each, so it wins on a CPU
once a node has a few vectors' worth of rows. The other two compute every primitive at every node,
for many trees at once. The register machine keeps only what it needs, which suits a GPU. Lockstep
keeps every subtree's value, and is the quickest to pack.
"""

from typing import Any, NamedTuple

import numpy as np

from jaxevo.device.backend import Backend
from jaxevo.device.dispatch import Call, run_jobs
from jaxevo.device.tiling import Results
from jaxevo.host import memory
from jaxevo.host.sizes import longest_first, round_down, round_up
from jaxevo.trees.evaluation import scoring
from jaxevo.trees.evaluation.lockstep import packing
from jaxevo.trees.evaluation.registers import assembly
from jaxevo.trees.evaluation.tape import interning
from jaxevo.trees.genome.forest import Forest, select, sizes_of
from jaxevo.trees.genome.language import Language

FEWEST_WORDS_FOR_TAPE = 16  # of a truth table; a real table always has more rows than this
_TAPE_CELLS = 2**21  # outputs kept by one run of the tape, in trees times rows
_REGISTER_CELLS = 2**23  # the same for the register machine
_BLOCK_CELLS = 2**17  # the same for the tape on a short table, so that they stay in the cache
_INSTRUCTIONS = 2**22  # in one of its chunks, padding included


class _Work(NamedTuple):
    forest: Forest
    language: Language
    measure: scoring.Measure
    table: tuple[Any, Any]
    backend: Backend
    subtrees: bool
    results: Results


def measure_trees(
    forest: Forest,
    language: Language,
    measure: scoring.Measure,
    table: tuple[Any, Any],
    backend: Backend,
    subtrees: bool = False,
) -> list[np.ndarray]:
    """The measure's arrays for each tree or, with `subtrees`, for each position in the forest.

    The table is the inputs, as [blocks, inputs, rows in a block], and the measure's targets.
    """
    schedule = _in_lockstep if subtrees else _in_registers
    if not backend.gpu_schedule:
        narrow = table[0].shape[0] * table[0].shape[2] < FEWEST_WORDS_FOR_TAPE
        schedule = _in_lockstep if narrow else _on_tape
    results = Results(len(forest.nodes if subtrees else forest.roots))
    schedule(_Work(forest, language, measure, table, backend, subtrees, results))
    return results.wholes


def _in_lockstep(work: _Work) -> None:
    forest, language, backend, (blocks, _, rows) = *work[:2], work.backend, work.table[0].shape
    function = scoring.InLockstep(language.primitives, work.measure, backend.gpu_schedule)

    def prepare(chunk: packing.Chunk) -> Call:
        def collect(parts: list[np.ndarray]) -> None:
            for whole, part in work.results.beside(parts):
                if work.subtrees:
                    packing.unpack(forest, chunk, _as_items(part), _as_items(whole))
                else:
                    whole[chunk.members] = part[: len(chunk.members)]

        packed = packing.pack(forest, chunk, language.arity, clear=backend.gpu_schedule)
        roots = None if work.subtrees else packing.root_rows(chunk)
        return Call(function, (packed, np.int32(chunk.starts[-1]), roots), collect)

    bytes_a_node = 20 + 4 * rows + 4 * blocks * rows
    chunks = packing.plan_chunks(sizes_of(forest), backend, bytes_a_node)
    largest = bytes_a_node * chunks[0].positions * chunks[0].width
    run_jobs(chunks, prepare, work.table, backend, largest)


def _on_tape(work: _Work) -> None:
    forest, language, (blocks, _, rows) = work.forest, work.language, work.table[0].shape
    sizes = sizes_of(forest)
    most = min(round_down(max(4, _TAPE_CELLS // (blocks * rows))), _BLOCK_CELLS // min(rows, 128))
    most = min(most, round_up(int(sizes.sum()) if work.subtrees else len(sizes), 64, 4))

    def prepare(members: slice) -> Call:
        def collect(parts: list[np.ndarray]) -> None:
            for whole, part in work.results.beside(parts):
                if work.subtrees:
                    interning.answer_nodes(trees, tape.answers, _as_items(part), _as_items(whole))
                else:
                    whole[members] = part[tape.answers]

        trees = select(forest, members)
        tape = interning.intern(trees, language.grammar, int(sizes[members].sum()), work.subtrees)
        slots = language.inputs + round_up(tape.slots - language.inputs, 256, 4)
        room = round_up(tape.results, most)
        function = scoring.OnTape(language.primitives, work.measure, room, slots)
        counts = np.array([tape.length, tape.results], np.int32)
        return Call(function, (tape.instructions, counts), collect)

    largest = max(most, round_up(int(sizes.max()))) if work.subtrees else most
    chunks = _neighbours(sizes, most, work.subtrees)
    run_jobs(chunks, prepare, work.table, work.backend, 8 * largest * blocks * rows)


def _neighbours(sizes: np.ndarray, results: int, subtrees: bool) -> list[slice]:
    """Runs of trees with about this many results. Neighbours are relatives, and share the most."""
    starts: Any = range(0, len(sizes), results)
    if subtrees:
        ends, nodes = sizes.cumsum(), 3 * results // 2  # as about half of them are distinct
        starts = sorted(set(ends.searchsorted(range(1, ends[-1] + 1, nodes)).tolist()))
    return list(map(slice, starts, [*starts[1:], None]))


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
        function = scoring.InRegisters(language.primitives, work.measure, max(used, 3))
        return Call(function, (programs, np.int32(lengths[members[0]])), collect)

    jobs, start = [], 0
    while start < len(order):
        room = round_up(int(lengths[order[start]]), 16 if len(order) > widest else 64)
        width = min(widest, _INSTRUCTIONS // room)
        jobs.append((order[start : start + width], room, width))
        start += width
    run_jobs(jobs, prepare, work.table, work.backend, 48 * widest * blocks * rows)


def _as_items(array: np.ndarray) -> np.ndarray:
    """Each row of 4 or 8 bytes as one integer, so that one kernel copies either."""
    return array.view(np.int32) if array.ndim == 1 else array.view(np.int64).ravel()
