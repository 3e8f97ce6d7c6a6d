"""Standard GP's variation: subtree crossover, then subtree, point or hoist mutation."""

from typing import NamedTuple

import numpy as np

from jaxevo.core.variation import NO_PARENT
from jaxevo.host import memory, threads
from jaxevo.host.indices import whole_numbers
from jaxevo.host.kernels import kernel
from jaxevo.host.streams import Stream, draw_key, new_stream, seek
from jaxevo.schema import saved_as
from jaxevo.trees.genome import growth
from jaxevo.trees.genome.forest import (
    Forest,
    copy_nodes,
    fetch_ahead,
    sizes_of,
    span_of,
    tree_of,
)
from jaxevo.trees.genome.language import Grammar
from jaxevo.trees.variation.edits import (
    hoist_mutation,
    point_mutation,
    subtree_crossover,
    subtree_mutation,
)

NO_DONOR = NO_PARENT
UNCHANGED, SUBTREE, POINT, HOIST = range(4)


@saved_as("recipe", "recipients", "donors", "mutations")
class Recipe(NamedTuple):
    """How each of P children is made: by crossover if it has a donor, and then by a mutation.

    Args:
        recipients: the parent that each child starts from.
        donors: the parent that gives it a subtree, or NO_DONOR for no crossover.
        mutations: UNCHANGED, SUBTREE, POINT or HOIST.
    """

    recipients: np.ndarray  # [P] int64
    donors: np.ndarray  # [P] int64
    mutations: np.ndarray  # [P] int64

    def checked(self, parents: int) -> "Recipe":
        """As arrays that kernels can take, for this many trees."""
        if len({np.shape(part) for part in self}) > 1 or np.ndim(self.donors) != 1:
            raise ValueError("a recipe needs one recipient, donor and mutation for each child")
        return Recipe(
            _checked_parents("recipients", self.recipients, least=0, parents=parents),
            _checked_parents("donors", self.donors, least=NO_DONOR, parents=parents),
            whole_numbers("a recipe's mutations", self.mutations, least=UNCHANGED, most=HOIST),
        )


def _checked_parents(name: str, chosen: np.ndarray, least: int, parents: int) -> np.ndarray:
    chosen = whole_numbers(f"a recipe's {name}", chosen)
    if len(chosen) and not least <= chosen.min() <= chosen.max() < parents:
        raise ValueError(f"a recipe's {name} must be among the {parents:,} trees")
    return chosen


def vary(
    rng: np.random.Generator,
    parents: Forest,
    recipe: Recipe,
    grammar: Grammar,
    mutation_depth: int,
    inner_bias: float,
) -> Forest:
    """Returns a new forest, of the recipe's children. The parents do not change.

    With chance `inner_bias` a cut avoids the leaves; otherwise it is uniform over all nodes.
    """
    sizes = sizes_of(parents)
    largest = sizes.max(initial=0)
    if largest > grammar.max_size:  # as one that a user put in
        raise ValueError(f"a tree has {largest:,} nodes, and max_size is {grammar.max_size:,}")
    new_subtrees = growth.new_subtrees(rng, recipe.mutations == SUBTREE, grammar, mutation_depth)
    children = room_for_children(
        sizes, recipe.recipients, recipe.donors, new_subtrees, spare=0, most=grammar.max_size
    )
    threads.run_kernel(
        _vary,
        parents,
        new_subtrees,
        children,
        recipe,
        grammar,
        float(inner_bias),
        draw_key(rng),
        count=len(children.roots),
        scratch=lambda: (new_stream(), np.empty(grammar.max_size, np.int64)),
    )
    return children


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
    max_size = grammar.max_size
    end = children.roots[start]  # each child follows the one before, to leave no gap
    for index in range(start, stop):
        fetch_ahead(parents, recipe.donors, index)
        seek(stream, key, index)
        tree = tree_of(parents, recipe.recipients[index])
        if recipe.donors[index] != NO_DONOR:
            donor = tree_of(parents, recipe.donors[index])
            size = subtree_crossover(tree, donor, crossed, max_size, inner_bias, stream)
            tree = crossed[:size]

        child = children.nodes[end:]
        mutation = recipe.mutations[index]
        if mutation == SUBTREE:
            new_subtree = tree_of(new_subtrees, index)
            size = subtree_mutation(tree, new_subtree, child, max_size, inner_bias, stream)
        elif mutation == POINT:
            size = point_mutation(tree, child, grammar, stream)
        elif mutation == HOIST:
            size = hoist_mutation(tree, child, stream)
        else:
            size = copy_nodes(tree, child)
        children.roots[index] = end
        end += size


def room_for_children(
    sizes: np.ndarray,
    recipients: np.ndarray,
    donors: np.ndarray,
    new_subtrees: Forest,
    spare: int,
    most: int,
) -> Forest:
    """For each child: its recipient, donor and new subtree, and `spare` nodes, up to `most`."""
    roots = np.empty(len(new_subtrees.roots), np.int64)
    capacity = _reserve(sizes, recipients, donors, new_subtrees, spare, most, roots)
    return Forest(memory.empty(capacity, np.int64), roots)


@kernel
def _reserve(
    sizes: np.ndarray,
    recipients: np.ndarray,
    donors: np.ndarray,
    new_subtrees: Forest,
    spare: int,
    most: int,
    roots: np.ndarray,
) -> int:
    end = 0
    for index, new_root in enumerate(new_subtrees.roots):
        has_donor = donors[index] != NO_DONOR
        room = sizes[recipients[index]] + spare
        room += sizes[donors[index]] * has_donor  # a branch here would be mispredicted
        if new_root != growth.NO_SUBTREE:
            room += span_of(new_subtrees.nodes[new_root])
        roots[index] = end
        end += min(room, most)
    return end
