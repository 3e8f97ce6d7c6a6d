"""Runs trees on a table and measures their outputs, by the schedule that suits the work.

The tape computes each distinct subtree once, but pays for a branch at each, so it wins on a CPU
once a node has a few vectors' worth of rows. The other two compute every primitive at every node,
for many trees at once. The register machine keeps only what it needs, which suits a GPU. Lockstep
keeps every subtree's value, and is the quickest to pack.
"""

from typing import Any, NamedTuple

import numpy as np

from jaxevo.device.backend import Backend
from jaxevo.device.dispatch import Call, Results, run_jobs
from jaxevo.host import memory
from jaxevo.host.sizes import longest_first, round_up
from jaxevo.trees.evaluation import scoring
from jaxevo.trees.evaluation.lockstep import packing
from jaxevo.trees.evaluation.measures import Measure
from jaxevo.trees.evaluation.registers import assembly
from jaxevo.trees.evaluation.tape import interning
from jaxevo.trees.genome.forest import Forest, select, sizes_of
from jaxevo.trees.genome.language import Language

FEWEST_WORDS_FOR_TAPE = 16  # of a truth table; a real table always has more rows than this
_CACHED_OUTPUTS = 2**17  # of one run of the tape, counting at most _CACHED_ROWS of each result
_CACHED_ROWS = 128
_FEWEST_RESULTS = 4  # of one run of the tape, however long the table
_INSTRUCTIONS = 2**22  # in one chunk of the register machine, padding included
_FEWEST_REGISTERS = 3  # so that it is seldom compiled again as trees grow


class _Work(NamedTuple):
    forest: Forest
    language: Language
    measure: Measure
    table: tuple[Any, Any]
    block_rows: int
    rows: int  # in all blocks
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
    With `subtrees`, each of the measure's arrays must be one number of 4 bytes, or a pair of them.
    """
    blocks, _, block_rows = table[0].shape
    rows = blocks * block_rows
    if backend.gpu_schedule:
        schedule = _in_lockstep if subtrees else _in_registers
    else:
        schedule = _in_lockstep if rows < FEWEST_WORDS_FOR_TAPE else _on_tape
    results = Results(len(forest.nodes if subtrees else forest.roots))
    schedule(_Work(forest, language, measure, table, block_rows, rows, backend, subtrees, results))
    return results.wholes


def _in_lockstep(work: _Work) -> None:
    gpu_schedule = work.backend.gpu_schedule
    function = scoring.InLockstep(work.language.primitives, work.measure, gpu_schedule)

    def prepare(chunk: packing.Chunk) -> Call:
        def collect(parts: list[np.ndarray]) -> None:
            for whole, part in work.results.beside(parts):
                if work.subtrees:
                    packing.unpack(work.forest, chunk, _as_items(part), _as_items(whole))
                else:
                    whole[chunk.members] = part[: len(chunk.members)]

        packed = packing.pack(work.forest, chunk, work.language.arity, clear=gpu_schedule)
        roots = None if work.subtrees else packing.root_rows(chunk)
        return Call(function, (packed, np.int32(chunk.starts[-1]), roots), collect)

    # Its own fields and results, its values on one block, and its outputs on all.
    bytes_a_node = 20 + 4 * work.block_rows + 4 * work.rows
    chunks = packing.plan_chunks(sizes_of(work.forest), work.backend, bytes_a_node)
    largest = bytes_a_node * chunks[0].positions * chunks[0].width
    run_jobs(chunks, prepare, work.table, work.backend, largest)


def _on_tape(work: _Work) -> None:
    language = work.language
    sizes = sizes_of(work.forest)
    wanted = int(sizes.sum()) if work.subtrees else len(sizes)
    most = work.backend.widths.trees.fit(wanted, bytes_each=4 * work.rows)  # results in a chunk
    most = min(most, _CACHED_OUTPUTS // min(work.block_rows, _CACHED_ROWS))
    most = max(most, _FEWEST_RESULTS)

    def prepare(members: slice) -> Call:
        trees = select(work.forest, members)
        tape = interning.intern(trees, language.grammar, int(sizes[members].sum()), work.subtrees)

        def collect(parts: list[np.ndarray]) -> None:
            for whole, part in work.results.beside(parts):
                if work.subtrees:
                    interning.answer_nodes(trees, tape.answers, _as_items(part), _as_items(whole))
                else:
                    whole[members] = part[tape.answers]

        slots = language.inputs + round_up(tape.slots - language.inputs, least=256, factor=4)
        room = round_up(tape.results, least=most)
        function = scoring.OnTape(language.primitives, work.measure, room, slots)
        counts = np.array([tape.length, tape.results], np.int32)
        return Call(function, (tape.instructions, counts), collect)

    largest = max(most, round_up(int(sizes.max()))) if work.subtrees else most
    chunks = _neighbours(sizes, most, work.subtrees)
    run_jobs(chunks, prepare, work.table, work.backend, bytes_each=8 * largest * work.rows)


def _neighbours(sizes: np.ndarray, results: int, subtrees: bool) -> list[slice]:
    """Runs of trees with about this many results. Neighbours are relatives, and share the most."""
    starts: Any = range(0, len(sizes), results)
    if subtrees:
        ends = sizes.cumsum()
        nodes = 3 * results // 2  # as about half of them are distinct
        firsts = ends.searchsorted(range(1, ends[-1] + 1, nodes))
        starts = sorted(set(firsts.tolist()))
    return list(map(slice, starts, [*starts[1:], None]))


def _in_registers(work: _Work) -> None:
    language = work.language
    lengths = assembly.lengths_of(work.forest)
    order = longest_first(lengths)
    widest = work.backend.widths.trees.fit(len(order), bytes_each=4 * work.rows)

    def prepare(job: tuple[np.ndarray, int, int]) -> Call:
        members, room, width = job

        def collect(parts: list[np.ndarray]) -> None:
            for whole, part in work.results.beside(parts):
                whole[members] = part[: len(members)]

        programs = memory.empty((width, room, 1 + language.arity, 1), np.int32)
        used = assembly.assemble(work.forest, members, language.grammar, programs)
        registers = max(used, _FEWEST_REGISTERS)
        function = scoring.InRegisters(language.primitives, work.measure, registers)
        return Call(function, (programs, np.int32(lengths[members[0]])), collect)

    # A lone chunk gets room to grow. Among several, sending the padding would cost more.
    least_room = 64 if len(order) <= widest else 16
    jobs = []
    start = 0
    while start < len(order):
        room = round_up(int(lengths[order[start]]), least_room)
        width = min(widest, _INSTRUCTIONS // room)
        jobs.append((order[start : start + width], room, width))
        start += width
    run_jobs(jobs, prepare, work.table, work.backend, bytes_each=48 * widest * work.rows)


def _as_items(array: np.ndarray) -> np.ndarray:
    """Each row of 4 or 8 bytes as one integer, so that one kernel copies either."""
    return array.view(np.int32) if array.ndim == 1 else array.view(np.int64).ravel()
