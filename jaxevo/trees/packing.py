"""Trees into padded prefix arrays, and results for each node back again.

Trees are sorted by size and taken `width` at a time. Each such bucket is padded to its own longest
tree, and the buckets are laid end to end in a chunk of [positions, width]. So a long tree slows
only its own bucket, while one compiled shape and one dispatch serve all sizes.
"""

from typing import NamedTuple

import numpy as np

from jaxevo import memory
from jaxevo.devices import Backend, round_down, round_up
from jaxevo.host import helper, kernel
from jaxevo.trees.forest import CONSTANT, FIRST_INPUT, Forest, code_of, span_of, tree_of


class Chunk(NamedTuple):
    """Member n lies in lane `n % width`, and its root at `starts[n // width]`."""

    members: np.ndarray  # [M] int64, indices of trees, longest first
    starts: np.ndarray  # [buckets + 1] int64
    positions: int  # the padded length, which is at least `starts[-1]`
    width: int


def plan_chunks(sizes: np.ndarray, backend: Backend, bytes_a_node: int) -> list[Chunk]:
    """`bytes_a_node` is the device memory that each position of each lane will take."""
    order = np.argsort(~sizes.astype(np.uint16), kind="stable")  # a radix sort
    longest = int(sizes[order[0]])
    if backend.wide:
        cells = round_down(2**30 // bytes_a_node)
        width = min(round_up(len(sizes), 256, 8), 2**14, max(1, cells // round_up(longest)))
        least = 32
    else:
        width, least = 16, 4096
    lengths = sizes[order[::width]]
    ends = np.concatenate([[0], np.cumsum(lengths)])
    chunks, first = [], 0
    while first < len(lengths):
        # A GPU runs every position, while a CPU stops at the last one in use.
        positions = round_up(int(lengths[first]), least, factor=2 if backend.wide else 4)
        last = int(np.searchsorted(ends, ends[first] + positions, "right")) - 1
        starts = ends[first : last + 1] - ends[first]
        chunks.append(Chunk(order[first * width : last * width], starts, positions, width))
        first = last
    return chunks


def pack(forest: Forest, chunk: Chunk, arity: int, fill_all: bool) -> np.ndarray:
    """[positions, max(2, arity), width] int32, for primitives of at most this arity.

    A node is its code, then the rows of the interpreter's values that hold its second and further
    arguments. An input has its own row there instead, and a constant its bits.
    """
    packed = memory.empty((chunk.positions, max(2, arity), chunk.width), np.int32)
    packed[: chunk.positions if fill_all else chunk.starts[-1]] = 0
    _pack(forest, chunk.members, chunk.starts, packed, np.empty(chunk.positions, np.int32))
    return packed


@kernel
def _pack(
    forest: Forest, members: np.ndarray, starts: np.ndarray, packed: np.ndarray, words: np.ndarray
) -> None:
    positions, fields, width = packed.shape
    flat, first_input = packed.reshape(-1), positions * width - FIRST_INPUT
    for n in range(len(members)):
        tree, start, lane = tree_of(forest, members[n]), starts[n // width], n % width
        last = len(tree) - 1
        # A loop of its own, which is vectorised: branches on the kind of node are mispredicted.
        for position in range(last):
            second = (start + position + 1 + span_of(tree[position + 1])) * width + lane
            words[position] = _word(tree[position], second, first_input)
        words[last] = _word(tree[last], 0, first_input)

        place = np.uint64(start * fields * width + lane)
        for position in range(len(tree)):
            flat[place], flat[place + np.uint64(width)] = code_of(tree[position]), words[position]
            place += np.uint64(fields * width)
        for field in range(2, fields):
            for position in range(len(tree)):
                argument = position + 1
                for _ in range(field):
                    argument += span_of(tree[min(argument, last)])
                packed[start + position, field, lane] = (start + argument) * width + lane


@helper
def _word(node: int, second_argument: int, first_input: int) -> int:
    leaf = node >> 32 if code_of(node) == CONSTANT else first_input + code_of(node)
    return second_argument if code_of(node) < CONSTANT else leaf


def unpack(forest: Forest, chunk: Chunk, results: np.ndarray, flat: np.ndarray) -> None:
    """Copies [positions, width] results to where each node lies in the forest."""
    _unpack(forest, chunk.members, chunk.starts, results, flat)


@kernel
def _unpack(
    forest: Forest, members: np.ndarray, starts: np.ndarray, results: np.ndarray, flat: np.ndarray
) -> None:
    width = results.shape[1]
    for n in range(len(members)):
        root = forest.roots[members[n]]
        lane, target = results[starts[n // width] :, n % width], flat[root:]
        for position in range(span_of(forest.nodes[root])):
            target[position] = lane[position]


def at_roots(chunk: Chunk, results: np.ndarray) -> np.ndarray:
    """[M, ...] the members' entries of [positions, width, ...] results."""
    return results[chunk.starts[:-1]].reshape(-1, *results.shape[2:])[: len(chunk.members)]
