"""Many trees as one flat array of nodes, each tree in prefix order.

A node is one int64. From the lowest bit it holds a code (16 bits), its span, which is the size of
its subtree (16 bits), and a float32 that only constants use. So a subtree is a slice, a node's
first argument follows it, and each further argument follows the span of the one before.

In any other node those top bits are a seal, which is 0 unless a method sets it. Crossover and
subtree mutation carry seals along, and never cut at a sealed node.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxevo.host import memory, threads
from jaxevo.host.kernels import helper, inlined, kernel, prefetch
from jaxevo.schema import saved_as

# Codes. Those below CONSTANT index the run's primitives, and input i has FIRST_INPUT + i.
CONSTANT = 255
FIRST_INPUT = 256
MAX_INPUTS = 2**16 - FIRST_INPUT
MAX_SIZE = 2**16 - 1

_16_BITS = 0xFFFF
_SPAN_SHIFT = 16
_TOP_SHIFT = 32
ONE_SPAN = 1 << _SPAN_SHIFT
ONE_SEAL = 1 << _TOP_SHIFT

_CACHE_LINE = 8  # nodes
_MOST_FETCHED = 256  # nodes of a tree


@saved_as("forest", "nodes", "roots", before_saving=lambda forest: compact(forest))
class Forest(NamedTuple):
    """Trees may lie in any order, with gaps between them, and may be subtrees of one another."""

    nodes: np.ndarray  # [capacity] int64
    roots: np.ndarray  # [trees] int64, positions in `nodes`


@helper
def code_of(node: Any) -> Any:
    return node & _16_BITS


@helper
def span_of(node: Any) -> Any:
    return (node >> _SPAN_SHIFT) & _16_BITS


@helper
def seal_of(node: Any) -> Any:
    can_be_sealed = code_of(node) != CONSTANT
    return (node >> _TOP_SHIFT) * can_be_sealed  # a product, which arrays of nodes allow too


@helper
def constant_of(node: int) -> float:
    return float(np.int32(node >> _TOP_SHIFT).view(np.float32))


@helper
def make_node(code: int, span: int) -> int:
    return code + span * ONE_SPAN


@helper
def make_constant(value: float) -> int:
    bits = int(np.int64(np.float32(value).view(np.int32)))
    return (bits << _TOP_SHIFT) + CONSTANT + ONE_SPAN


@inlined
def subtree(nodes: np.ndarray, position: int) -> np.ndarray:
    return nodes[position : position + span_of(nodes[position])]


@inlined
def tree_of(forest: Forest, index: int) -> np.ndarray:
    root = forest.roots[index]
    return forest.nodes[root : root + span_of(forest.nodes[root])]


@helper
def fetch_ahead(forest: Forest, order: np.ndarray, now: int) -> None:
    """Starts loading trees that come soon in this order, as waiting for each costs the most.

    Each load needs the one before, so they are two trees apart: where a tree is, then its root
    with its size, and then the rest.
    """
    last = len(order) - 1
    prefetch(forest.roots, order[min(now + 6, last)])
    prefetch(forest.nodes, forest.roots[order[min(now + 4, last)]])
    root = forest.roots[order[min(now + 2, last)]]
    size = min(span_of(forest.nodes[root]), _MOST_FETCHED)
    for offset in range(_CACHE_LINE, size, _CACHE_LINE):
        prefetch(forest.nodes, root + offset)


@helper
def copy_nodes(source: np.ndarray, target: np.ndarray) -> int:
    """Writes the source at the start of the target, and returns its size."""
    for position in range(len(source)):
        target[position] = source[position]
    return len(source)


@helper
def graft(tree: np.ndarray, point: int, part: np.ndarray, child: np.ndarray) -> int:
    """Writes the tree with `part` in place of the subtree at `point`. Returns the child's size."""
    cut = span_of(tree[point])
    growth = (len(part) - cut) * ONE_SPAN
    for position in range(point):
        is_ancestor = position + span_of(tree[position]) > point
        child[position] = tree[position] + (growth if is_ancestor else 0)
    size = point + copy_nodes(part, child[point:])
    return size + copy_nodes(tree[point + cut :], child[size:])


@helper
def fill_spans(tree: np.ndarray, arities: np.ndarray) -> None:
    """Gives each primitive of a tree in prefix order its span. Leaves have theirs."""
    for position in range(len(tree) - 1, -1, -1):
        code = code_of(tree[position])
        if code < CONSTANT:
            span = 1
            for _ in range(arities[code]):
                span += span_of(tree[position + span])
            tree[position] = make_node(code, span)


def sizes_of(forest: Forest) -> np.ndarray:
    return span_of(forest.nodes[forest.roots])


def forest_of(trees: list[np.ndarray]) -> Forest:
    sizes = np.fromiter(map(len, trees), np.int64, len(trees))
    nodes = np.concatenate([np.empty(0, np.int64), *trees])  # there may be no tree
    return Forest(nodes, roots=sizes.cumsum() - sizes)


def select(forest: Forest, which: np.ndarray | slice) -> Forest:
    """Some of the trees, without copying their nodes."""
    return Forest(forest.nodes, np.ascontiguousarray(forest.roots[which]))


def empty_forest(room: np.ndarray) -> Forest:
    """Room for `room[i]` nodes at the i-th root."""
    ends = room.cumsum()
    capacity = ends[-1] if len(ends) else 0
    return Forest(memory.empty(capacity, np.int64), ends - room)


def compact(forest: Forest) -> Forest:
    """A copy with the trees in order and without gaps."""
    copy = empty_forest(sizes_of(forest))
    copy_trees(forest, copy)
    return copy


def join_forests(parts: Sequence[Forest]) -> Forest:
    """A copy of the trees of one or more parts, in order and without gaps."""
    joined = empty_forest(np.concatenate([sizes_of(part) for part in parts]))
    done = 0
    for part in parts:
        copy_trees(part, select(joined, slice(done, done + len(part.roots))))
        done += len(part.roots)
    return joined


def copy_trees(source: Forest, target: Forest) -> None:
    """Writes each tree at the target's root of the same index."""
    threads.run_kernel(_copy_trees, source, target, count=len(source.roots))


@kernel
def _copy_trees(source: Forest, target: Forest, start: int, stop: int) -> None:
    for index in range(start, stop):
        copy_nodes(tree_of(source, index), target.nodes[target.roots[index] :])
