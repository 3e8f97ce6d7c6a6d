"""Crossover and the three mutations of one tree, for use inside kernels.

Each writes a new tree at the start of `child`, and returns its size.
"""

import numpy as np

from jaxevo.host.kernels import helper, inlined
from jaxevo.host.streams import Stream, below, signed, uniform
from jaxevo.trees.genome.forest import (
    CONSTANT,
    code_of,
    constant_of,
    copy_nodes,
    graft,
    make_constant,
    make_node,
    seal_of,
    span_of,
    subtree,
)
from jaxevo.trees.genome.growth import random_leaf
from jaxevo.trees.genome.language import Grammar

_TRIES = 8  # draws of a graft that fits within the size limit, before the tree is left as it is

# A constant moves by up to its own size, times a share that is uniform in its logarithm.
_LEAST_SHARE = 0.01
_SIZE_OF_ZERO = 0.1  # added to that size, so that 0 can move
_LARGEST_CONSTANT = 1e30  # well within float32


@inlined
def subtree_crossover(
    recipient: np.ndarray,
    donor: np.ndarray,
    child: np.ndarray,
    max_size: int,
    inner_bias: float,
    stream: Stream,
) -> int:
    """One of the donor's subtrees takes the place of one of the recipient's."""
    for _ in range(_TRIES):
        point = _cut_point(recipient, inner_bias, stream)
        part = subtree(donor, _cut_point(donor, inner_bias, stream))
        if len(recipient) - span_of(recipient[point]) + len(part) <= max_size:
            return graft(recipient, point, part, child)
    return copy_nodes(recipient, child)


@inlined
def subtree_mutation(
    tree: np.ndarray,
    new_subtree: np.ndarray,
    child: np.ndarray,
    max_size: int,
    inner_bias: float,
    stream: Stream,
) -> int:
    """The new subtree takes the place of one of the tree's."""
    for _ in range(_TRIES):
        point = _cut_point(tree, inner_bias, stream)
        if len(tree) - span_of(tree[point]) + len(new_subtree) <= max_size:
            return graft(tree, point, new_subtree, child)
    return copy_nodes(tree, child)


@inlined
def hoist_mutation(tree: np.ndarray, child: np.ndarray, stream: Stream) -> int:
    """A subtree gives way to one of its own subtrees."""
    point = _cut_point(tree, 1.0, stream)  # a leaf has nothing to hoist
    part = subtree(tree, point + below(stream, span_of(tree[point])))
    return graft(tree, point, part, child)


@inlined
def point_mutation(tree: np.ndarray, child: np.ndarray, grammar: Grammar, stream: Stream) -> int:
    """One node gives way to a similar one."""
    size = copy_nodes(tree, child)
    point = below(stream, size)
    child[point] = similar_node(child[point], grammar, stream)
    return size


@helper
def _cut_point(tree: np.ndarray, inner_bias: float, stream: Stream) -> int:
    """Uniform over the root and the unsealed nodes; with chance `inner_bias`, never a leaf."""
    avoids_leaves = len(tree) > 1 and uniform(stream) < inner_bias
    while True:
        point = below(stream, len(tree))
        if point > 0 and seal_of(tree[point]):
            continue
        if not avoids_leaves or span_of(tree[point]) > 1:
            return point


@helper
def similar_node(node: int, grammar: Grammar, stream: Stream) -> int:
    """A primitive of the same arity, a real constant moved a little or a lot, or any leaf."""
    code = code_of(node)
    if code == CONSTANT and not grammar.boolean:
        value = constant_of(node)
        step = (abs(value) + _SIZE_OF_ZERO) * signed(stream)
        moved = value + step * _LEAST_SHARE ** uniform(stream)
        return make_constant(moved if abs(moved) < _LARGEST_CONSTANT else value)
    if code >= CONSTANT:
        return random_leaf(grammar, stream)
    other = below(stream, len(grammar.arities))
    while grammar.arities[other] != grammar.arities[code]:
        other = below(stream, len(grammar.arities))
    return make_node(other, span_of(node))
