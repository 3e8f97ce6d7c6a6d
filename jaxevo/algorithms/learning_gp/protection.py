"""Grafts that spare a tree's building blocks and keep track of them, for use inside kernels.

A tree carries up to two blocks. `carried` is [2]: where each begins, or NO_BLOCK. A node is free
unless it is a block's root, is inside a block, or is above one.
"""

import numpy as np

from jaxevo.host.kernels import helper
from jaxevo.host.streams import Stream, below
from jaxevo.trees.genome.forest import copy_nodes, graft, make_node, span_of
from jaxevo.trees.genome.growth import random_leaf
from jaxevo.trees.genome.language import Grammar

NO_BLOCK = -1
NO_POINT = -1
_DRAWS = 8  # that miss, before it pays to check that there is any free node

_Extent = tuple[int, int]  # where a block starts and stops


@helper
def free_point(tree: np.ndarray, carried: np.ndarray, protect: bool, stream: Stream) -> int:
    """Uniform over the free nodes, or NO_POINT. Without protection, every node is free."""
    if not protect:
        return below(stream, len(tree))
    one = _extent(tree, carried[0])
    other = _extent(tree, carried[1])
    skip_from, skip_to = one  # most of a tree is often its block, so draws skip the first one
    skipped = skip_to - skip_from
    misses = 0
    while True:
        point = below(stream, len(tree) - skipped)
        point += skipped if point >= skip_from else 0
        if point < len(tree) and _is_free(tree, point, one, other):
            return point
        misses += 1
        if misses == _DRAWS and _count_free(tree, one, other) == 0:
            return NO_POINT


@helper
def _extent(tree: np.ndarray, block: int) -> _Extent:
    """For NO_BLOCK, a range that nothing overlaps."""
    return (0, 0) if block == NO_BLOCK else (block, block + span_of(tree[block]))


@helper
def _overlaps(tree: np.ndarray, point: int, extent: _Extent) -> bool:
    """Whether the node at `point` is a block's root, is inside it, or is above it."""
    start, stop = extent
    return (point < stop) & (start < point + span_of(tree[point]))


@helper
def _is_free(tree: np.ndarray, point: int, one: _Extent, other: _Extent) -> bool:
    return not (_overlaps(tree, point, one) | _overlaps(tree, point, other))


@helper
def _count_free(tree: np.ndarray, one: _Extent, other: _Extent) -> int:
    free = 0
    for point in range(len(tree)):
        free += _is_free(tree, point, one, other)  # no branch, so that it vectorises
    return free


@helper
def replace_subtree(
    tree: np.ndarray, point: int, part: np.ndarray, carried: np.ndarray, child: np.ndarray
) -> int:
    """Grafts the part at the point. A carried block moves along, or is lost if this cuts it.

    Returns the child's size. One that is too large for `child` is not written.
    """
    growth = len(part) - span_of(tree[point])
    for n in range(2):
        if _overlaps(tree, point, _extent(tree, carried[n])):
            carried[n] = NO_BLOCK
        elif carried[n] > point:
            carried[n] += growth
    size = len(tree) + growth
    if size <= len(child):
        graft(tree, point, part, child)
    return size


@helper
def join(
    tree: np.ndarray,
    part: np.ndarray,
    carried: np.ndarray,
    child: np.ndarray,
    grammar: Grammar,
    stream: Stream,
) -> tuple[int, int]:
    """A random primitive of the tree and the part. Any further arguments are random leaves.

    Moves the carried blocks along. Returns the child's size, and where the part begins in it.
    One that is too large for `child` is not written.
    """
    code = below(stream, len(grammar.arities))
    while grammar.arities[code] < 2:
        code = below(stream, len(grammar.arities))
    arity = grammar.arities[code]
    leaves = arity - 2
    size = 1 + len(tree) + len(part) + leaves
    if size > len(child):
        return size, NO_POINT

    tree_slot = below(stream, arity)
    part_slot = (tree_slot + 1 + below(stream, arity - 1)) % arity  # any other
    child[0] = make_node(code, size)
    end = 1
    part_begins = NO_POINT
    for slot in range(arity):
        if slot == tree_slot:
            for n in range(2):
                carried[n] += end if carried[n] != NO_BLOCK else 0
            end += copy_nodes(tree, child[end:])
        elif slot == part_slot:
            part_begins = end
            end += copy_nodes(part, child[end:])
        else:
            child[end] = random_leaf(grammar, stream)
            end += 1
    return size, part_begins
