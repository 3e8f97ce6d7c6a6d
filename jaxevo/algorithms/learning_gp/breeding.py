"""Learning GP's variation, which hands building blocks on whole and never cuts into one."""

from typing import NamedTuple

import numpy as np

from jaxevo.algorithms.selection.mgg import Residents
from jaxevo.host import threads
from jaxevo.host.kernels import helper, kernel
from jaxevo.host.streams import Stream, below, draw_key, new_stream, seek, uniform
from jaxevo.schema import saved_as
from jaxevo.trees.expression.primitives import MAX_ARITY
from jaxevo.trees.genome.forest import (
    MAX_SIZE,
    Forest,
    compact,
    copy_nodes,
    fetch_ahead,
    graft,
    make_constant,
    make_node,
    span_of,
    subtree,
    tree_of,
)
from jaxevo.trees.genome.growth import NO_SUBTREE, random_leaf
from jaxevo.trees.genome.language import Grammar
from jaxevo.trees.variation.subtrees import room_for_children

NO_BLOCK = -1
_NO_POINT = -1


@saved_as("children", "forest", "carried", "discarded")
class Brood(NamedTuple):
    """B children, and what they carry."""

    forest: Forest
    carried: np.ndarray  # [B, 2] int64: where the recipient's and the donor's blocks now begin
    discarded: np.ndarray  # [B] bool: it outgrew the limit, and a constant stands in its place


class BlockRules(NamedTuple):
    """The settings of `LearningGP` that breeding reads."""

    protection: float
    join_blocks: bool


def breed(
    rng: np.random.Generator,
    parents: Residents,
    blocks: np.ndarray,
    pairs: tuple[np.ndarray, np.ndarray],
    new_subtrees: Forest,
    grammar: Grammar,
    rules: BlockRules,
) -> Brood:
    """One child for each recipient and donor. `blocks` is where each parent's block begins.

    Each child's tree in `sprouts`, unless its root is NO_SPROUT, is its mutation.
    """
    count, joins = len(new_subtrees.roots), 2 * MAX_ARITY
    forest = room_for_children(parents.sizes, pairs, new_subtrees, joins, grammar.max_size)
    brood, key = Brood(forest, np.empty((count, 2), np.int64), np.empty(count, bool)), draw_key(rng)

    def block(start: int, stop: int) -> None:
        work = new_stream(), np.empty(min(2 * grammar.max_size + MAX_ARITY, MAX_SIZE), np.int64)
        _breed(
            parents.forest,
            blocks,
            pairs,
            new_subtrees,
            brood,
            grammar,
            rules,
            key,
            start,
            stop,
            *work,
        )

    threads.in_blocks(count, block)
    return brood


@kernel
def _breed(
    parents: Forest,
    blocks: np.ndarray,
    pairs: tuple[np.ndarray, np.ndarray],
    new_subtrees: Forest,
    brood: Brood,
    grammar: Grammar,
    rules: BlockRules,
    key: int,
    start: int,
    stop: int,
    stream: Stream,
    crossed: np.ndarray,
) -> None:
    end = brood.forest.roots[start]  # children close up within a block
    for index in range(start, stop):
        for side in pairs:
            fetch_ahead(parents, side, index)
        seek(stream, key, index)
        recipient, donor, carried = pairs[0][index], pairs[1][index], brood.carried[index]
        tree, giver = tree_of(parents, recipient), tree_of(parents, donor)
        has_block = blocks[donor] != NO_BLOCK
        part = subtree(giver, blocks[donor] if has_block else below(stream, len(giver)))
        carried[0], carried[1] = blocks[recipient], NO_BLOCK

        protect = uniform(stream) < rules.protection
        point = _free_point(tree, carried, protect, stream)
        if point == _NO_POINT and not rules.join_blocks:
            point = 0  # the child is just the part
        child, mutating = brood.forest.nodes[end:], new_subtrees.roots[index] != NO_SUBTREE
        into, limit = (crossed, len(crossed)) if mutating else (child, grammar.max_size)
        size, place = _insert(tree, point, part, carried, into, limit, grammar, stream)
        carried[1] = place if has_block else NO_BLOCK

        if mutating and size <= limit:
            tree, part, limit = crossed[:size], tree_of(new_subtrees, index), grammar.max_size
            point = _free_point(tree, carried, protect, stream)
            if point != _NO_POINT or rules.join_blocks:
                size, _ = _insert(tree, point, part, carried, child, limit, grammar, stream)
            elif size <= limit:
                copy_nodes(tree, child)

        brood.discarded[index] = size > grammar.max_size
        if size > grammar.max_size:
            child[0], size = make_constant(0.0), 1
            carried[0] = carried[1] = NO_BLOCK
        brood.forest.roots[index] = end
        end += size


@helper
def _extent(tree: np.ndarray, block: int) -> tuple[int, int]:
    """Where a block starts and stops; for NO_BLOCK, a range that nothing overlaps."""
    return (0, 0) if block == NO_BLOCK else (block, block + span_of(tree[block]))


@helper
def _overlaps(tree: np.ndarray, point: int, extent: tuple[int, int]) -> bool:
    """Whether the node at `point` is a block's root, is inside it, or is above it."""
    return (point < extent[1]) & (extent[0] < point + span_of(tree[point]))


@helper
def _free_point(tree: np.ndarray, carried: np.ndarray, protect: bool, stream: Stream) -> int:
    """Uniform over the nodes that overlap no block, or _NO_POINT."""
    if not protect:
        return below(stream, len(tree))
    one, other = _extent(tree, carried[0]), _extent(tree, carried[1])
    draws = 0
    while True:
        # Most of a tree is often its block, so draws skip the first one.
        point = below(stream, len(tree) - (one[1] - one[0]))
        point += (one[1] - one[0]) * (point >= one[0])
        if point < len(tree) and not (_overlaps(tree, point, one) | _overlaps(tree, point, other)):
            return point
        draws += 1
        if draws == 8:  # there may be none
            free = 0
            for point in range(len(tree)):
                free += not (_overlaps(tree, point, one) | _overlaps(tree, point, other))
            if not free:
                return _NO_POINT


@helper
def _insert(
    tree: np.ndarray,
    point: int,
    part: np.ndarray,
    carried: np.ndarray,
    child: np.ndarray,
    limit: int,
    grammar: Grammar,
    stream: Stream,
) -> tuple[int, int]:
    """Grafts the part at the point or, with _NO_POINT, joins it to the tree under a new root.

    Moves the carried blocks along. Returns the child's size, and where the part begins in it.
    A child over the limit is not written.
    """
    if point == _NO_POINT:
        return _join(tree, part, carried, child, limit, grammar, stream)
    growth = len(part) - span_of(tree[point])
    for n in range(2):
        if _overlaps(tree, point, _extent(tree, carried[n])):
            carried[n] = NO_BLOCK
        elif carried[n] > point:
            carried[n] += growth
    if len(tree) + growth <= limit:
        graft(tree, point, part, child)
    return len(tree) + growth, point


@helper
def _join(
    tree: np.ndarray,
    part: np.ndarray,
    carried: np.ndarray,
    child: np.ndarray,
    limit: int,
    grammar: Grammar,
    stream: Stream,
) -> tuple[int, int]:
    """A random primitive of the tree and the part. Any further arguments are random leaves."""
    code = below(stream, len(grammar.arities))
    while grammar.arities[code] < 2:
        code = below(stream, len(grammar.arities))
    arity = grammar.arities[code]
    size = len(tree) + len(part) + arity - 1
    tree_slot = below(stream, arity)
    part_slot = (tree_slot + 1 + below(stream, arity - 1)) % arity
    if size > limit:
        return size, 0
    child[0], end, place = make_node(code, size), 1, 0
    for slot in range(arity):
        if slot == tree_slot:
            for n in range(2):
                carried[n] += end if carried[n] != NO_BLOCK else 0
            end += copy_nodes(tree, child[end:])
        elif slot == part_slot:
            place = end
            end += copy_nodes(part, child[end:])
        else:
            child[end] = random_leaf(grammar, stream)
            end += 1
    return size, place


def replace_blocks(
    forest: Forest, members: np.ndarray, blocks: np.ndarray, parts: Forest
) -> Forest:
    """A copy in which each member's block gives way to its part, which must be no longer."""
    copy = compact(forest)
    _replace_blocks(forest, copy, members, blocks, parts)
    return copy


@kernel
def _replace_blocks(
    forest: Forest, copy: Forest, members: np.ndarray, blocks: np.ndarray, parts: Forest
) -> None:
    for n, index in enumerate(members):
        graft(tree_of(forest, index), blocks[index], tree_of(parts, n), tree_of(copy, index))
