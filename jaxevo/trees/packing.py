"""Trees into padded prefix arrays, and results for each node back again.

Trees are sorted by size and taken `width` at a time. Each such bucket is padded to its own longest
tree, and the buckets are laid end to end in a chunk of [positions, width]. So a long tree slows
only its own bucket, while one compiled shape and one dispatch serve all sizes.
"""

from typing import NamedTuple

import numpy as np

from jaxevo.devices import Backend, round_down, round_up
from jaxevo.host import kernel
from jaxevo.tiling import aligned_empty
from jaxevo.trees.forest import CONSTANT, ONE_SPAN, Forest, sizes_of, span_of, tree_of

_PADDING = CONSTANT + ONE_SPAN  # the constant 0


class Chunk(NamedTuple):
    """Member n lies in lane `n % width`, and its root at `starts[n // width]`."""

    members: np.ndarray  # [M] int64, indices of trees, longest first
    starts: np.ndarray  # [buckets + 1] int64
    positions: int  # the padded length, which is at least `starts[-1]`
    width: int


def plan_chunks(forest: Forest, backend: Backend, bytes_a_node: int) -> list[Chunk]:
    """`bytes_a_node` is the device memory that each position of each lane will take."""
    sizes = sizes_of(forest)
    order = np.argsort(~sizes.astype(np.uint16), kind="stable")  # a radix sort
    longest = int(sizes[order[0]])
    if backend.wide:
        cells = round_down(2**30 // bytes_a_node)
        width = min(round_up(len(sizes), 256, 8), 2**14, max(1, cells // round_up(longest)))
        least = 32
    else:
        width, least = 16, 2048
    lengths = sizes[order[::width]]
    ends = np.concatenate([[0], np.cumsum(lengths)])
    chunks, first = [], 0
    while first < len(lengths):
        # A GPU runs every position, while a CPU stops at the last one in use.
        positions = round_up(int(lengths[first]), least, factor=2 if backend.wide else 4)
        if not backend.wide and ends[-1] > least:
            positions = max(positions, 4 * least)
        last = int(np.searchsorted(ends, ends[first] + positions, "right")) - 1
        starts = ends[first : last + 1] - ends[first]
        chunks.append(Chunk(order[first * width : last * width], starts, positions, width))
        first = last
    return chunks


def pack(forest: Forest, chunk: Chunk, fill_all: bool) -> np.ndarray:
    """[positions, width, 2] uint32: each node's code and span, and the bits of its constant."""
    packed = aligned_empty((chunk.positions, chunk.width), np.int64)
    packed[: chunk.positions if fill_all else chunk.starts[-1]] = _PADDING
    _pack(forest, chunk.members, chunk.starts, packed)
    return packed.view(np.uint32).reshape(*packed.shape, 2)


@kernel
def _pack(forest: Forest, members: np.ndarray, starts: np.ndarray, packed: np.ndarray) -> None:
    width = packed.shape[1]
    for n in range(len(members)):
        tree, lane = tree_of(forest, members[n]), packed[starts[n // width] :, n % width]
        for position in range(len(tree)):
            lane[position] = tree[position]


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
