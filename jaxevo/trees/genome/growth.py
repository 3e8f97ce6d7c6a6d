"""Random trees."""

import functools
from typing import Annotated, Any

import numpy as np

from jaxevo.host import threads
from jaxevo.host.kernels import helper, kernel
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
_ROOM = 64  # nodes a tree, up to which it costs less to reserve them than to learn its size


def ramped_trees(
    rng: np.random.Generator, count: int, grammar: Grammar, shallowest: int, deepest: int
) -> Forest:
    """Koza's first population: all depths alike, half full and half grown, no root a leaf."""
    depths = rng.integers(shallowest, deepest + 1, count)
    full_to = np.where(rng.random(count) < 0.5, depths, 1)
    return _random_trees(rng, grammar, depths, full_to, _most_nodes(grammar, depths))


def new_subtrees(
    rng: np.random.Generator, wanted: np.ndarray, grammar: Grammar, depth: int
) -> Forest:
    """A grown tree for a mutation wherever the mask wants one, and NO_SPROUT elsewhere."""
    depths, full_to, room = np.empty((3, np.count_nonzero(wanted)), np.int64)
    depths[:], full_to[:], room[:] = depth, 0, _most_nodes(grammar, int(depth))
    return spread(_random_trees(rng, grammar, depths, full_to, room), wanted)


def spread(forest: Forest, wanted: np.ndarray) -> Forest:
    """The trees in turn wherever the mask is set, and NO_SPROUT elsewhere."""
    roots = np.full(len(wanted), NO_SUBTREE)
    roots[wanted] = forest.roots
    return Forest(forest.nodes, roots)


def _most_nodes(grammar: Grammar, depths: Any) -> Any:
    return np.minimum(max(2, *grammar.arities.tolist()) ** (depths + 1), grammar.max_size)


def _random_trees(
    rng: np.random.Generator,
    grammar: Grammar,
    depths: np.ndarray,
    full_to: np.ndarray,
    room: np.ndarray,
) -> Forest:
    """`room` is the most nodes that each tree may have."""
    key, sizes = draw_key(rng), np.empty_like(room)

    def grow(into: Forest, keep: bool, start: int, stop: int) -> None:
        work = new_stream(), np.empty(MAX_ARITY * (MAX_DEPTH + 1), np.int64)
        _grow(grammar, depths, full_to, into, sizes, keep, key, start, stop, *work)

    if room.sum() > _ROOM * len(room):
        # A rehearsal finds the sizes. Each tree comes out the same again, from its own stream.
        roots = np.zeros_like(room)

        def rehearse(start: int, stop: int) -> None:
            grow(Forest(np.empty(grammar.max_size, np.int64), roots), False, start, stop)

        threads.in_blocks(len(room), rehearse)
        room = sizes
    forest = empty_forest(room)
    threads.in_blocks(len(room), functools.partial(grow, forest, True))
    return forest


@kernel
def _grow(
    grammar: Grammar,
    depths: np.ndarray,
    full_to: np.ndarray,
    forest: Forest,
    sizes: np.ndarray,
    keep: bool,
    key: int,
    start: int,
    stop: int,
    stream: Stream,
    waiting: np.ndarray,
) -> None:
    """Unless they are to `keep`, trees overwrite each other. `waiting` stacks arguments' depths."""
    primitives = len(grammar.arities)
    # Boolean trees draw evenly from primitives, inputs, 0 and 1, as in the literature. With many
    # inputs that would give bare leaves, so real-valued trees use a fixed chance.
    leaves = grammar.inputs + 2 * grammar.constants
    leaf_chance = leaves / (primitives + leaves) if grammar.boolean else 0.4
    end = forest.roots[start]  # trees close up within a block
    for index in range(start, stop):
        seek(stream, key, index)
        tree, forest.roots[index] = forest.nodes[end:], end
        size, pending, waiting[0] = 0, 1, 0
        while pending:
            pending -= 1
            depth, code = waiting[pending], below(stream, primitives)
            arity = grammar.arities[code]
            fits = depth < depths[index] and size + 1 + pending + arity <= grammar.max_size
            if fits and (depth < full_to[index] or uniform(stream) >= leaf_chance):
                tree[size] = code
                for _ in range(arity):
                    waiting[pending] = depth + 1
                    pending += 1
            else:
                tree[size] = random_leaf(grammar, stream)
            size += 1
        fill_spans(tree[:size], grammar.arities)
        sizes[index], end = size, end + size * keep


@helper
def random_leaf(grammar: Grammar, stream: Stream) -> int:
    if grammar.boolean and grammar.constants:
        choice = below(stream, grammar.inputs + 2) - 2
        return make_node(FIRST_INPUT + choice, 1) if choice >= 0 else make_constant(choice + 2.0)
    if grammar.constants and uniform(stream) < CONSTANT_SHARE:
        return make_constant(CONSTANT_RANGE * signed(stream))
    return make_node(FIRST_INPUT + below(stream, grammar.inputs), 1)
