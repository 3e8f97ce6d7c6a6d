"""Trees into padded prefix arrays, and results for each node back again.

Trees are sorted by size and taken `width` at a time. Each such bucket is padded to its own longest
tree, and the buckets are laid end to end in a chunk of [positions, width]. So a long tree slows
only its own bucket, while one compiled shape and one dispatch serve all sizes.
"""

from typing import NamedTuple

import numpy as np

from jaxevo.device.backend import Backend
from jaxevo.host import memory
from jaxevo.host.kernels import helper, kernel
from jaxevo.host.sizes import longest_first, round_up
from jaxevo.trees.genome.forest import (
    CONSTANT,
    FIRST_INPUT,
    Forest,
    code_of,
    fetch_ahead,
    span_of,
    tree_of,
)

_FEWEST_GPU_POSITIONS = 32


class Chunk(NamedTuple):
    """Member n lies in lane `n % width`, and its root at `starts[n // width]`."""

    members: np.ndarray  # [M] int64, indices of trees, longest first
    starts: np.ndarray  # [buckets + 1] int64
    positions: int  # the padded length, which is at least `starts[-1]`
    width: int


def plan_chunks(sizes: np.ndarray, backend: Backend, bytes_a_node: int) -> list[Chunk]:
    """The bytes are the device memory that each node will take, padding included."""
    order = longest_first(sizes)
    widths = backend.widths
    lanes = widths.lockstep
    if backend.gpu_schedule:  # it runs every position, so a chunk is short, and as wide as fits
        fewest_positions = _FEWEST_GPU_POSITIONS
        bytes_a_tree = bytes_a_node * round_up(int(sizes[order[0]]), fewest_positions)
        width = lanes.fit(len(sizes), bytes_a_tree)
        most_buckets = lanes.affordable(bytes_a_tree) // width
    else:  # it stops at the last position in use, so a chunk is narrow, and as long as fits
        width = lanes.most
        fewest_positions = lanes.affordable(width * bytes_a_node)
        most_buckets = len(sizes)
    lengths = sizes[order[::width]]  # of the buckets
    ends = np.zeros(1 + len(lengths), np.int64)
    lengths.cumsum(out=ends[1:])
    chunks = []
    first = 0
    while first < len(lengths):
        positions = round_up(int(lengths[first]), fewest_positions, widths.lockstep_growth)
        last = int(ends.searchsorted(ends[first] + positions, "right")) - 1
        last = min(last, first + most_buckets)
        starts = ends[first : last + 1] - ends[first]
        members = order[first * width : last * width]
        chunks.append(Chunk(members, starts, positions, width))
        first = last
    return chunks


def pack(forest: Forest, chunk: Chunk, arity: int, clear: bool) -> np.ndarray:
    """[positions, width, fields] int32, for primitives of at most this arity.

    A node is its code, then the rows of the interpreter's values that hold its second and further
    arguments. An input has its own row there instead, and a constant its bits. No tree reads the
    padding, which holds anything unless it is to be `clear`.
    """
    fields = round_up(arity, least=2)
    packed = memory.empty((chunk.positions, chunk.width, fields), np.int32)
    if clear:
        packed[:] = 0
    heads = np.empty(chunk.starts[1], np.int64)  # scratch, as long as the longest tree
    _pack(forest, chunk.members, chunk.starts, arity, packed, heads)
    return packed


@kernel
def _pack(
    forest: Forest,
    members: np.ndarray,
    starts: np.ndarray,
    arity: int,
    packed: np.ndarray,
    heads: np.ndarray,
) -> None:
    positions, width, fields = packed.shape
    pairs = packed.reshape(-1).view(np.int64)  # of fields
    first_input = positions * width - FIRST_INPUT  # from an input's code to its row
    for n in range(len(members)):
        fetch_ahead(forest, members, n)
        tree = tree_of(forest, members[n])
        start = starts[n // width]
        lane = n % width
        last = len(tree) - 1
        next_row = (start + 1) * width + lane
        # A loop of its own, which is vectorised: branches on the kind of node are mispredicted.
        for position in range(last):
            second = next_row + (position + span_of(tree[position + 1])) * width
            heads[position] = _first_fields(tree[position], second, first_input)
        heads[last] = _first_fields(tree[last], 0, first_input)

        place = np.uint64((start * width + lane) * fields // 2)  # unsigned, so it never wraps
        for position in range(len(tree)):
            pairs[place] = heads[position]
            place += np.uint64(width * fields // 2)
        for field in range(2, arity):
            for position in range(len(tree)):
                argument = position + 1
                for _ in range(field):
                    argument += span_of(tree[min(argument, last)])
                packed[start + position, lane, field] = (start + argument) * width + lane


@helper
def _first_fields(node: int, second_argument: int, first_input: int) -> int:
    """The first two fields as one little-endian integer, which takes one store."""
    code = code_of(node)
    leaf = node >> 32 if code == CONSTANT else first_input + code
    second_field = second_argument if code < CONSTANT else leaf
    return second_field << 32 | code


def root_rows(chunk: Chunk) -> np.ndarray:
    """The row of the interpreter's values that holds each member's root, padded to a few sizes."""
    rows = chunk.starts[:-1, None] * chunk.width + np.arange(chunk.width)
    padded = np.zeros(round_up(rows.size, least=chunk.width, factor=8), np.int32)
    padded[: rows.size] = rows.ravel()
    return padded


def unpack(forest: Forest, chunk: Chunk, results: np.ndarray, flat: np.ndarray) -> None:
    """Copies [positions × width] results to where each node lies in the forest."""
    _unpack(forest, chunk.members, chunk.starts, results.reshape(-1, chunk.width), flat)


@kernel
def _unpack(
    forest: Forest, members: np.ndarray, starts: np.ndarray, results: np.ndarray, flat: np.ndarray
) -> None:
    width = results.shape[1]
    for n in range(len(members)):
        root = forest.roots[members[n]]
        lane = results[starts[n // width] :, n % width]
        target = flat[root:]
        for position in range(span_of(forest.nodes[root])):
            target[position] = lane[position]
