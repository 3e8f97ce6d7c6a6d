"""Random trees, by Koza's full and grow methods."""

from typing import Annotated, Any

import numpy as np

from jaxevo.host import threads
from jaxevo.host.kernels import helper, inlined, kernel
from jaxevo.host.streams import Stream, below, draw_key, new_stream, seek, signed, uniform
from jaxevo.settings import Between
from jaxevo.trees.expression.primitives import MAX_ARITY
from jaxevo.trees.genome.forest import (
    FIRST_INPUT,
    Forest,
    empty_forest,
    fill_spans,
    make_constant,
    make_node,
)
from jaxevo.trees.genome.language import Grammar

MAX_DEPTH = 16
Depth = Annotated[int, Between(0, MAX_DEPTH)]
NO_SUBTREE = -1  # in place of a root
CONSTANT_SHARE = 0.25  # of a real-valued tree's leaves
CONSTANT_RANGE = 2.0
_REAL_LEAF_CHANCE = 0.4
_TRUTH_VALUES = 2  # the constants of a Boolean tree are 0 and 1
_ROOM = 64  # nodes a tree, up to which it costs less to reserve them than to learn its size
_MOST_WAITING = MAX_ARITY * (MAX_DEPTH + 1)  # arguments that a growing tree still lacks


def ramped_trees(
    rng: np.random.Generator, count: int, grammar: Grammar, shallowest: int, deepest: int
) -> Forest:
    """Koza's first population: all depths alike, half full and half grown, no root a leaf."""
    depths = rng.integers(shallowest, deepest + 1, count)
    is_full = rng.random(count) < 0.5
    full_to = np.where(is_full, depths, 1)
    return _random_trees(rng, grammar, depths, full_to, room=_most_nodes(grammar, depths))


def new_subtrees(
    rng: np.random.Generator, wanted: np.ndarray, grammar: Grammar, depth: int
) -> Forest:
    """A grown tree for a mutation wherever the mask wants one, and NO_SUBTREE elsewhere."""
    depths, full_to, room = np.empty((3, np.count_nonzero(wanted)), np.int64)
    depths[:] = depth
    full_to[:] = 0
    room[:] = _most_nodes(grammar, int(depth))
    return spread(_random_trees(rng, grammar, depths, full_to, room), wanted)


def spread(forest: Forest, wanted: np.ndarray) -> Forest:
    """The trees in turn wherever the mask is set, and NO_SUBTREE elsewhere."""
    roots = np.full(len(wanted), NO_SUBTREE)
    roots[wanted] = forest.roots
    return Forest(forest.nodes, roots)


def _most_nodes(grammar: Grammar, depths: Any) -> Any:
    """A bound on the size of a tree of each depth."""
    branching = max(2, *grammar.arities.tolist())
    return np.minimum(branching ** (depths + 1), grammar.max_size)


def _random_trees(
    rng: np.random.Generator,
    grammar: Grammar,
    depths: np.ndarray,
    full_to: np.ndarray,
    room: np.ndarray,
) -> Forest:
    """Tree i has no leaf above `full_to[i]`, no node below `depths[i]`, and fits `room[i]`."""
    key = draw_key(rng)
    count = len(room)
    if room.sum() > _ROOM * count:
        # A rehearsal finds the sizes. Each tree comes out the same again, from its own stream.
        room = np.empty_like(room)
        threads.run_kernel(
            _rehearse,
            grammar,
            depths,
            full_to,
            room,
            key,
            count=count,
            scratch=lambda: (*_scratch(), np.empty(grammar.max_size, np.int64)),
        )
    forest = empty_forest(room)
    threads.run_kernel(_grow, grammar, depths, full_to, forest, key, count=count, scratch=_scratch)
    return forest


def _scratch() -> tuple[Stream, np.ndarray]:
    return new_stream(), np.empty(_MOST_WAITING, np.int64)


@kernel
def _rehearse(
    grammar: Grammar,
    depths: np.ndarray,
    full_to: np.ndarray,
    sizes: np.ndarray,
    key: int,
    start: int,
    stop: int,
    stream: Stream,
    waiting: np.ndarray,
    tree: np.ndarray,
) -> None:
    for index in range(start, stop):
        seek(stream, key, index)
        sizes[index] = _draw_nodes(tree, grammar, depths[index], full_to[index], stream, waiting)


@kernel
def _grow(
    grammar: Grammar,
    depths: np.ndarray,
    full_to: np.ndarray,
    forest: Forest,
    key: int,
    start: int,
    stop: int,
    stream: Stream,
    waiting: np.ndarray,
) -> None:
    end = forest.roots[start]  # each tree follows the one before, to leave no gap
    for index in range(start, stop):
        seek(stream, key, index)
        tree = forest.nodes[end:]
        size = _draw_nodes(tree, grammar, depths[index], full_to[index], stream, waiting)
        fill_spans(tree[:size], grammar.arities)
        forest.roots[index] = end
        end += size


@inlined
def _draw_nodes(
    tree: np.ndarray,
    grammar: Grammar,
    deepest: int,
    full_to: int,
    stream: Stream,
    waiting: np.ndarray,
) -> int:
    """Writes a tree whose primitives have no spans yet, and returns its size.

    `waiting` is scratch, for a stack of the depths of the arguments that are still to be drawn.
    """
    leaf_chance = _leaf_chance(grammar)
    size = 0
    waiting[0] = 0  # the root
    pending = 1
    while pending:
        pending -= 1
        depth = waiting[pending]
        code = below(stream, len(grammar.arities))
        arity = grammar.arities[code]
        least_size = size + 1 + pending + arity  # with this primitive, and then only leaves
        fits = depth < deepest and least_size <= grammar.max_size
        if fits and (depth < full_to or uniform(stream) >= leaf_chance):
            tree[size] = code
            for _ in range(arity):
                waiting[pending] = depth + 1
                pending += 1
        else:
            tree[size] = random_leaf(grammar, stream)
        size += 1
    return size


@helper
def _leaf_chance(grammar: Grammar) -> float:
    """Boolean trees draw evenly from primitives and leaves, as in the literature.

    With many inputs that would give bare leaves, so real-valued trees use a fixed chance.
    """
    if not grammar.boolean:
        return _REAL_LEAF_CHANCE
    leaves = grammar.inputs + (_TRUTH_VALUES if grammar.constants else 0)
    return leaves / (len(grammar.arities) + leaves)


@helper
def random_leaf(grammar: Grammar, stream: Stream) -> int:
    if grammar.boolean and grammar.constants:
        choice = below(stream, _TRUTH_VALUES + grammar.inputs)
        if choice < _TRUTH_VALUES:
            return make_constant(float(choice))
        return make_node(FIRST_INPUT + choice - _TRUTH_VALUES, 1)
    if grammar.constants and uniform(stream) < CONSTANT_SHARE:
        return make_constant(CONSTANT_RANGE * signed(stream))
    return make_node(FIRST_INPUT + below(stream, grammar.inputs), 1)
