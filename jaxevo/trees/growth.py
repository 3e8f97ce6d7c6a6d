"""Random trees."""

from typing import Any

import numpy as np

from jaxevo.engine import host, memory
from jaxevo.engine.host import helper, kernel
from jaxevo.engine.streams import Stream, below, draw_key, new_stream, seek, signed, uniform
from jaxevo.trees.forest import (
    CONSTANT,
    FIRST_INPUT,
    Forest,
    code_of,
    empty_forest,
    make_constant,
    make_node,
    span_of,
)
from jaxevo.trees.language import Grammar
from jaxevo.trees.primitives import MAX_ARITY

MAX_DEPTH = 16
NO_SPROUT = -1  # in place of a root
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


def sprouts(rng: np.random.Generator, wanted: np.ndarray, grammar: Grammar, depth: int) -> Forest:
    """A grown tree for a mutation wherever the mask wants one, and NO_SPROUT elsewhere."""
    depths, full_to, room = np.empty((3, np.count_nonzero(wanted)), np.int64)
    depths[:], full_to[:], room[:] = depth, 0, _most_nodes(grammar, depth)
    return spread(_random_trees(rng, grammar, depths, full_to, room), wanted)


def spread(forest: Forest, wanted: np.ndarray) -> Forest:
    """The trees in turn wherever the mask is set, and NO_SPROUT elsewhere."""
    roots = np.full(len(wanted), NO_SPROUT)
    roots[wanted] = forest.roots
    return Forest(forest.nodes, roots)


def room_for_children(
    sizes: np.ndarray, pairs: tuple[np.ndarray, np.ndarray], sprouts: Forest, spare: int, most: int
) -> Forest:
    """For each recipient, its donor unless that is negative, its sprout and `spare` nodes."""
    roots = np.empty(len(sprouts.roots), np.int64)
    nodes = _reserve(sizes, pairs, sprouts, spare, most, roots)
    return Forest(memory.empty(nodes, np.int64), roots)


@kernel
def _reserve(
    sizes: np.ndarray,
    pairs: tuple[np.ndarray, np.ndarray],
    sprouts: Forest,
    spare: int,
    most: int,
    roots: np.ndarray,
) -> int:
    end = 0
    for index, sprout in enumerate(sprouts.roots):
        room = sizes[pairs[0][index]] + sizes[pairs[1][index]] * (pairs[1][index] >= 0) + spare
        room += 0 if sprout == NO_SPROUT else span_of(sprouts.nodes[sprout])
        roots[index], end = end, end + min(room, most)
    return end


def _most_nodes(grammar: Grammar, depths: Any) -> Any:
    return np.minimum(max(2, *grammar.arities.tolist()) ** (depths + 1), grammar.max_size)


def _random_trees(
    rng: np.random.Generator,
    grammar: Grammar,
    depths: np.ndarray,
    full_to: np.ndarray,
    room: np.ndarray,
) -> Forest:
    """`room` is the most nodes that each tree may have, and becomes the number that it has."""
    key = draw_key(rng)

    def fill(forest: Forest | None) -> None:
        def block(start: int, stop: int) -> None:
            into = forest or Forest(np.empty(grammar.max_size, np.int64), np.zeros_like(room))
            work = new_stream(), np.empty(MAX_ARITY * (MAX_DEPTH + 1), np.int64)
            _grow(grammar, depths, full_to, into, room, bool(forest), key, start, stop, *work)

        host.in_blocks(len(room), block)

    if room.sum() > _ROOM * len(room):
        fill(None)  # each tree comes out the same again, from its own stream
    forest = empty_forest(room)
    fill(forest)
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
    """`waiting` is a stack of the depths of arguments still to be made."""
    primitives = len(grammar.arities)
    # Boolean trees draw evenly from primitives, inputs, 0 and 1, as in the literature. With many
    # inputs that would give bare leaves, so real-valued trees use a fixed chance.
    leaves = grammar.inputs + 2 * grammar.constants
    leaf_chance = leaves / (primitives + leaves) if grammar.boolean else 0.4
    end = forest.roots[start] if start < stop else 0  # trees close up within a block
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
