"""Random trees."""

import numpy as np

from jaxevo import host
from jaxevo.host import helper, kernel
from jaxevo.streams import Stream, below, draw_key, new_stream, seek, signed, uniform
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
_SMALL = 32  # nodes


def ramped_trees(
    rng: np.random.Generator, count: int, grammar: Grammar, shallowest: int, deepest: int
) -> Forest:
    """Koza's first population: all depths alike, half full and half grown, no root a leaf."""
    depths = rng.integers(shallowest, deepest + 1, count)
    return _random_trees(rng, grammar, depths, np.where(rng.random(count) < 0.5, depths, 1))


def sprouts(rng: np.random.Generator, wanted: np.ndarray, grammar: Grammar, depth: int) -> Forest:
    """A grown tree for a mutation wherever the mask wants one, and NO_SPROUT elsewhere."""
    count = np.count_nonzero(wanted)
    grown = _random_trees(rng, grammar, np.full(count, depth), np.zeros(count, np.int64))
    return spread(grown, wanted)


def spread(forest: Forest, wanted: np.ndarray) -> Forest:
    """The trees in turn wherever the mask is set, and NO_SPROUT elsewhere."""
    roots = np.full(len(wanted), NO_SPROUT)
    roots[wanted] = forest.roots
    return Forest(forest.nodes, roots)


def _random_trees(
    rng: np.random.Generator, grammar: Grammar, depths: np.ndarray, full_to: np.ndarray
) -> Forest:
    key, sizes = draw_key(rng), np.empty(len(depths), np.int64)

    def fill(forest: Forest | None) -> None:
        def block(start: int, stop: int) -> None:
            into = forest or Forest(np.empty(grammar.max_size, np.int64), np.zeros_like(sizes))
            waiting = np.empty(MAX_ARITY * (MAX_DEPTH + 1), np.int64)
            _grow(grammar, depths, full_to, into, sizes, key, start, stop, new_stream(), waiting)

        host.in_blocks(len(sizes), block)

    # Unless all are small, each tree is made twice from its own stream: first to learn its size.
    sizes[:] = _SMALL
    if max(2, *grammar.arities.tolist()) ** (1 + int(depths.max(initial=0))) > _SMALL:
        fill(None)
    forest = empty_forest(sizes)
    fill(forest)
    return forest


@kernel
def _grow(
    grammar: Grammar,
    depths: np.ndarray,
    full_to: np.ndarray,
    forest: Forest,
    sizes: np.ndarray,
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
    for index in range(start, stop):
        seek(stream, key, index)
        tree = forest.nodes[forest.roots[index] :]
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
        sizes[index] = size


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
