"""Standard GP's variation: subtree crossover, then subtree, point or hoist mutation."""

from typing import NamedTuple

import numpy as np

from jaxevo.core.variation import NO_PARENT
from jaxevo.host import memory, threads
from jaxevo.host.indices import whole_numbers
from jaxevo.host.kernels import helper, kernel
from jaxevo.host.streams import Stream, below, draw_key, new_stream, seek, signed, uniform
from jaxevo.schema import saved_as
from jaxevo.trees.genome import growth
from jaxevo.trees.genome.forest import (
    CONSTANT,
    Forest,
    code_of,
    constant_of,
    copy_nodes,
    fetch_ahead,
    graft,
    make_constant,
    make_node,
    seal_of,
    sizes_of,
    span_of,
    subtree,
    tree_of,
)
from jaxevo.trees.genome.language import Grammar

NO_DONOR = NO_PARENT
UNCHANGED, SUBTREE, POINT, HOIST = range(4)
_TRIES = 8  # draws of a graft that fits within the size limit, before the tree is left as it is


@saved_as("recipe", "recipients", "donors", "mutations")
class Recipe(NamedTuple):
    """How each of P children is made."""

    recipients: np.ndarray  # [P] int64
    donors: np.ndarray  # [P] int64, NO_DONOR for no crossover
    mutations: np.ndarray  # [P] int64, UNCHANGED, SUBTREE, POINT or HOIST

    def checked(self, parents: int) -> "Recipe":
        """As arrays that kernels can take, for this many trees."""
        if len({np.shape(part) for part in self}) > 1 or np.ndim(self.donors) != 1:
            raise ValueError("a recipe needs one recipient, donor and mutation for each child")
        recipients = whole_numbers("a recipe's recipients", self.recipients)
        donors = whole_numbers("a recipe's donors", self.donors)
        for name, chosen, least in ("recipients", recipients, 0), ("donors", donors, NO_DONOR):
            if len(chosen) and not least <= chosen.min() <= chosen.max() < parents:
                raise ValueError(f"a recipe's {name} must be among the {parents:,} trees")
        mutations = whole_numbers("a recipe's mutations", self.mutations, UNCHANGED, HOIST)
        return Recipe(recipients, donors, mutations)


def vary(
    rng: np.random.Generator,
    parents: Forest,
    recipe: Recipe,
    grammar: Grammar,
    mutation_depth: int,
    inner_bias: float,
) -> Forest:
    """With chance `inner_bias` a cut avoids the leaves; otherwise it is uniform over all nodes."""
    sizes = sizes_of(parents)
    if (largest := sizes.max(initial=0)) > grammar.max_size:  # as one that a user put in
        raise ValueError(f"a tree has {largest:,} nodes, and max_size is {grammar.max_size:,}")
    new_subtrees = growth.new_subtrees(rng, recipe.mutations == SUBTREE, grammar, mutation_depth)
    children = room_for_children(sizes, recipe[:2], new_subtrees, 0, grammar.max_size)
    key, bias = draw_key(rng), float(inner_bias)

    def block(start: int, stop: int) -> None:
        work = new_stream(), np.empty(grammar.max_size, np.int64)
        _vary(parents, new_subtrees, children, recipe, grammar, bias, key, start, stop, *work)

    threads.in_blocks(len(children.roots), block)
    return children


def room_for_children(
    sizes: np.ndarray,
    pairs: tuple[np.ndarray, np.ndarray],
    new_subtrees: Forest,
    spare: int,
    most: int,
) -> Forest:
    """For each recipient, its donor unless that is negative, its sprout and `spare` nodes."""
    roots = np.empty(len(new_subtrees.roots), np.int64)
    nodes = _reserve(sizes, pairs, new_subtrees, spare, most, roots)
    return Forest(memory.empty(nodes, np.int64), roots)


@kernel
def _reserve(
    sizes: np.ndarray,
    pairs: tuple[np.ndarray, np.ndarray],
    new_subtrees: Forest,
    spare: int,
    most: int,
    roots: np.ndarray,
) -> int:
    end = 0
    for index, new_subtree in enumerate(new_subtrees.roots):
        room = sizes[pairs[0][index]] + sizes[pairs[1][index]] * (pairs[1][index] >= 0) + spare
        room += 0 if new_subtree == growth.NO_SUBTREE else span_of(new_subtrees.nodes[new_subtree])
        roots[index], end = end, end + min(room, most)
    return end


@kernel
def _vary(
    parents: Forest,
    new_subtrees: Forest,
    children: Forest,
    recipe: Recipe,
    grammar: Grammar,
    inner_bias: float,
    key: int,
    start: int,
    stop: int,
    stream: Stream,
    crossed: np.ndarray,
) -> None:
    end = children.roots[start]  # children close up within a block
    for index in range(start, stop):
        fetch_ahead(parents, recipe.donors, index)
        seek(stream, key, index)
        tree, mutation = tree_of(parents, recipe.recipients[index]), recipe.mutations[index]
        if recipe.donors[index] != NO_DONOR:
            donor = tree_of(parents, recipe.donors[index])
            for _ in range(_TRIES):
                point = _cut_point(tree, inner_bias, stream)
                part = subtree(donor, _cut_point(donor, inner_bias, stream))
                if len(tree) - span_of(tree[point]) + len(part) <= grammar.max_size:
                    tree = crossed[: graft(tree, point, part, crossed)]
                    break

        point, part = 0, tree  # no mutation
        if mutation == SUBTREE:
            new_subtree = tree_of(new_subtrees, index)
            for _ in range(_TRIES):
                cut = _cut_point(tree, inner_bias, stream)
                if len(tree) - span_of(tree[cut]) + len(new_subtree) <= grammar.max_size:
                    point, part = cut, new_subtree
                    break
        elif mutation == HOIST:
            point = _cut_point(tree, 1.0, stream)
            part = subtree(tree, point + below(stream, span_of(tree[point])))
        child = children.nodes[end:]
        size = graft(tree, point, part, child) if point else copy_nodes(part, child)
        if mutation == POINT:
            point = below(stream, size)
            child[point] = similar_node(child[point], grammar, stream)
        children.roots[index] = end
        end += size


@helper
def _cut_point(tree: np.ndarray, inner_bias: float, stream: Stream) -> int:
    inner = len(tree) > 1 and uniform(stream) < inner_bias
    while True:
        point = below(stream, len(tree))
        if not (point and seal_of(tree[point])) and (not inner or span_of(tree[point]) > 1):
            return point


@helper
def similar_node(node: int, grammar: Grammar, stream: Stream) -> int:
    """A primitive of the same arity, a real constant moved a little or a lot, or any leaf."""
    code = code_of(node)
    if code == CONSTANT and not grammar.boolean:
        value = constant_of(node)
        moved = value + (abs(value) + 0.1) * signed(stream) * 0.01 ** uniform(stream)
        return make_constant(moved if abs(moved) < 1e30 else value)
    if code >= CONSTANT:
        return growth.random_leaf(grammar, stream)
    other = below(stream, len(grammar.arities))
    while grammar.arities[other] != grammar.arities[code]:
        other = below(stream, len(grammar.arities))
    return make_node(other, span_of(node))
