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
from jaxevo.trees.forest import (
    CONSTANT,
    FIRST_INPUT,
    Forest,
    code_of,
    fetch_ahead,
    longest_first,
    span_of,
    tree_of,
)

GPU_BYTES = 2**29  # for a chunk


class Chunk(NamedTuple):
    """Member n lies in lane `n % width`, and its root at `starts[n // width]`."""

    members: np.ndarray  # [M] int64, indices of trees, longest first
    starts: np.ndarray  # [buckets + 1] int64
    positions: int  # the padded length, which is at least `starts[-1]`
    width: int


def plan_chunks(sizes: np.ndarray, backend: Backend, bytes_a_node: int) -> list[Chunk]:
    """The bytes are the device memory that each node will take, padding included."""
    order = longest_first(sizes)
    longest = int(sizes[order[0]])
    # On a CPU, a large population gets longer chunks, which repay their dispatch better.
    width, least, most_buckets = 16, 4096 if len(sizes) < 8192 else 16384, len(sizes)
    if backend.wide:
        least = 32
        most = round_down(GPU_BYTES // (bytes_a_node * round_up(longest, least)))
        width = min(round_up(len(sizes), 256, 8), 2**14, most)
        most_buckets = most // width
    lengths = sizes[order[::width]]
    ends = np.zeros(1 + len(lengths), np.int64)
    lengths.cumsum(out=ends[1:])
    chunks, first = [], 0
    while first < len(lengths):
        # A GPU runs every position, while a CPU stops at the last one in use.
        positions = round_up(int(lengths[first]), least, factor=2 if backend.wide else 4)
        last = int(ends.searchsorted(ends[first] + positions, "right")) - 1
        last = min(last, first + most_buckets)
        starts = ends[first : last + 1] - ends[first]
        members = order[first * width : last * width]
        chunks.append(Chunk(members, starts, positions, width))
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
        fetch_ahead(forest, members, n)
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


def root_rows(chunk: Chunk) -> np.ndarray:
    """The row of the interpreter's values that holds each member's root, padded to a few sizes."""
    rows = (chunk.starts[:-1, None] * chunk.width + np.arange(chunk.width)).astype(np.int32)
    padded = np.zeros(round_up(rows.size, chunk.width, 8), np.int32)
    padded[: rows.size] = rows.ravel()
    return padded


def unpack(forest: Forest, chunk: Chunk, results: np.ndarray, flat: np.ndarray) -> None:
    """Copies [positions × width, ...] results to where each node lies in the forest."""
    results = _as_items(results).reshape(-1, chunk.width)
    _unpack(forest, chunk.members, chunk.starts, results, _as_items(flat))


def scatter_nodes(forest: Forest, rows: np.ndarray, results: np.ndarray, flat: np.ndarray) -> None:
    """The same, where `rows` has the row of `results` for each node of each tree in turn."""
    _scatter_nodes(forest, rows, _as_items(results), _as_items(flat))


def _as_items(array: np.ndarray) -> np.ndarray:
    """Each row of 4 or 8 bytes as one integer."""
    return array.view(f"i{array[0].nbytes}").reshape(len(array))


@kernel
def _scatter_nodes(forest: Forest, rows: np.ndarray, results: np.ndarray, flat: np.ndarray) -> None:
    done = 0
    for root in forest.roots:
        for position in range(root, root + span_of(forest.nodes[root])):
            flat[position], done = results[rows[done]], done + 1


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
