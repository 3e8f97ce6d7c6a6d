"""Learning GP's variation, which hands building blocks on whole and never cuts into one."""

from typing import NamedTuple

import numpy as np

from jaxevo.algorithms.learning_gp.protection import (
    NO_BLOCK,
    NO_POINT,
    free_point,
    join,
    replace_subtree,
)
from jaxevo.algorithms.selection.mgg import Residents
from jaxevo.host import threads
from jaxevo.host.kernels import helper, inlined, kernel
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
    subtree,
    tree_of,
)
from jaxevo.trees.genome.growth import NO_SUBTREE
from jaxevo.trees.genome.language import Grammar
from jaxevo.trees.variation.subtrees import room_for_children

_RECIPIENTS_BLOCK, _DONORS_BLOCK = range(2)  # in `carried`
_ROOM_FOR_JOINS = 2 * MAX_ARITY  # crossover and mutation may each add a root and its leaves


@saved_as("children", "forest", "carried", "discarded")
class Children(NamedTuple):
    """B children, and what they carry."""

    forest: Forest
    carried: np.ndarray  # [B, 2] int64: where the recipient's and the donor's blocks now begin
    discarded: np.ndarray  # [B] bool: it outgrew the limit, and a constant stands in its place


class BlockRules(NamedTuple):
    """The settings of `LearningGP` that breeding reads."""

    protection: float  # the chance that a child's cuts are at free nodes only
    join_blocks: bool  # whether a tree with no free node is joined to the part under a new root


def breed(
    rng: np.random.Generator,
    parents: Residents,
    blocks: np.ndarray,
    pairs: tuple[np.ndarray, np.ndarray],
    new_subtrees: Forest,
    grammar: Grammar,
    rules: BlockRules,
) -> Children:
    """Returns new trees, one for each recipient and donor. The parents do not change.

    `blocks` is where each parent's block begins. A child's tree in `new_subtrees` is its mutation,
    unless that root is NO_SUBTREE.
    """
    recipients, donors = pairs
    count = len(new_subtrees.roots)
    forest = room_for_children(
        parents.sizes,
        recipients,
        donors,
        new_subtrees,
        spare=_ROOM_FOR_JOINS,
        most=grammar.max_size,
    )
    children = Children(forest, np.empty((count, 2), np.int64), np.empty(count, bool))
    # A cross may be over the limit, if its mutation then brings it back.
    largest_cross = min(2 * grammar.max_size + MAX_ARITY, MAX_SIZE)
    threads.run_kernel(
        _breed,
        parents.forest,
        blocks,
        recipients,
        donors,
        new_subtrees,
        children,
        grammar,
        rules,
        draw_key(rng),
        count=count,
        scratch=lambda: (new_stream(), np.empty(largest_cross, np.int64)),
    )
    return children


@kernel
def _breed(
    parents: Forest,
    blocks: np.ndarray,
    recipients: np.ndarray,
    donors: np.ndarray,
    new_subtrees: Forest,
    children: Children,
    grammar: Grammar,
    rules: BlockRules,
    key: int,
    start: int,
    stop: int,
    stream: Stream,
    crossed: np.ndarray,
) -> None:
    end = children.forest.roots[start]  # each child follows the one before, to leave no gap
    for index in range(start, stop):
        fetch_ahead(parents, recipients, index)
        fetch_ahead(parents, donors, index)
        seek(stream, key, index)
        recipient = tree_of(parents, recipients[index])
        donor = tree_of(parents, donors[index])
        carried = children.carried[index]
        carried[_RECIPIENTS_BLOCK] = blocks[recipients[index]]
        carried[_DONORS_BLOCK] = NO_BLOCK

        # The donor gives its block if it has one, and otherwise any subtree.
        gives_block = blocks[donors[index]] != NO_BLOCK
        part = subtree(donor, blocks[donors[index]] if gives_block else below(stream, len(donor)))
        protect = uniform(stream) < rules.protection
        mutates = new_subtrees.roots[index] != NO_SUBTREE
        child = children.forest.nodes[end : end + grammar.max_size]

        cross = crossed if mutates else child
        size, place = _crossover(recipient, part, cross, carried, protect, rules, grammar, stream)
        if gives_block:
            carried[_DONORS_BLOCK] = place
        if mutates and size <= len(cross):
            part = tree_of(new_subtrees, index)
            size = _mutation(cross[:size], part, child, carried, protect, rules, grammar, stream)

        children.discarded[index] = size > grammar.max_size
        if children.discarded[index]:
            size = _discard(child, carried)
        children.forest.roots[index] = end
        end += size


@inlined
def _crossover(
    recipient: np.ndarray,
    part: np.ndarray,
    child: np.ndarray,
    carried: np.ndarray,
    protect: bool,
    rules: BlockRules,
    grammar: Grammar,
    stream: Stream,
) -> tuple[int, int]:
    """The part replaces a free node. Returns the child's size, and where the part begins in it."""
    point = free_point(recipient, carried, protect, stream)
    if point == NO_POINT:
        if rules.join_blocks:
            return join(recipient, part, carried, child, grammar, stream)
        point = 0  # the child is just the part
    return replace_subtree(recipient, point, part, carried, child), point


@inlined
def _mutation(
    tree: np.ndarray,
    new_subtree: np.ndarray,
    child: np.ndarray,
    carried: np.ndarray,
    protect: bool,
    rules: BlockRules,
    grammar: Grammar,
    stream: Stream,
) -> int:
    """The new subtree replaces a free node. Returns the child's size."""
    point = free_point(tree, carried, protect, stream)
    if point != NO_POINT:
        return replace_subtree(tree, point, new_subtree, carried, child)
    if rules.join_blocks:
        return join(tree, new_subtree, carried, child, grammar, stream)[0]
    if len(tree) <= len(child):
        copy_nodes(tree, child)
    return len(tree)


@helper
def _discard(child: np.ndarray, carried: np.ndarray) -> int:
    """Writes a constant in the child's place, and returns its size."""
    child[0] = make_constant(0.0)
    carried[_RECIPIENTS_BLOCK] = NO_BLOCK
    carried[_DONORS_BLOCK] = NO_BLOCK
    return 1


def replace_blocks(
    forest: Forest, members: np.ndarray, blocks: np.ndarray, parts: Forest
) -> Forest:
    """A copy in which each member's block gives way to its part, of at most that size."""
    copy = compact(forest)
    _replace_blocks(forest, copy, members, blocks, parts)
    return copy


@kernel
def _replace_blocks(
    forest: Forest, copy: Forest, members: np.ndarray, blocks: np.ndarray, parts: Forest
) -> None:
    for n, index in enumerate(members):
        graft(tree_of(forest, index), blocks[index], tree_of(parts, n), tree_of(copy, index))
