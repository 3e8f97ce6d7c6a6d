import numpy as np
import pytest

from jaxevo.networks.genome.genomes import Anatomy, genes_of, join_genomes
from jaxevo.networks.genome.initial import first_genomes, with_first
from jaxevo.networks.variation.crossover import reproduce
from jaxevo.trees.expression.primitives import resolve
from jaxevo.trees.genome.forest import Forest, join_forests, sizes_of
from jaxevo.trees.genome.growth import ramped_trees
from jaxevo.trees.genome.language import Language
from tests.reference import trees as plain
from tests.reference.networks import as_dict

ANATOMY = Anatomy(inputs=3, outputs=2, kinds=2, recurrent=True)
LANGUAGE = Language(resolve(["add", "mul", "sin"]), inputs=3, max_size=40)


def roomy_genomes(rng, count, anatomy=ANATOMY):
    parents = first_genomes(rng, np.arange(5), anatomy, weight=1, bias=1)
    return reproduce(rng, parents, rng.integers(5, size=count))


def listed(genomes):
    return [(as_dict(genomes, n), hidden) for n, hidden in enumerate(genomes.hidden)]


def scattered_trees(rng, count):
    """Subtrees of one another, in any order, some of them twice."""
    whole = ramped_trees(rng, 6, LANGUAGE.grammar, 0, 4)
    roots = rng.integers(sizes_of(whole).sum(), size=count)
    return Forest(whole.nodes, roots)


@pytest.mark.parametrize("seed", range(10))
def test_joined_genomes_are_those_of_the_parts_in_order_without_room(seed):
    rng = np.random.default_rng(seed)
    parts = [roomy_genomes(rng, count) for count in rng.integers(4, size=1 + seed)]
    joined = join_genomes(parts)
    assert listed(joined) == [genome for part in parts for genome in listed(part)]
    assert joined.starts.tolist() == [0, *joined.counts.cumsum()]
    assert len(joined.ids) == joined.counts.sum()
    assert joined.anatomy == ANATOMY
    assert not any(np.shares_memory(joined.weights, part.weights) for part in parts)


@pytest.mark.parametrize("change", [{"inputs": 4}, {"outputs": 1}, {"kinds": 1}, {"recurrent": 0}])
def test_genomes_that_number_their_nodes_differently_are_not_joined(change):
    rng = np.random.default_rng(0)
    parts = [roomy_genomes(rng, 2), roomy_genomes(rng, 2, ANATOMY._replace(**change))]
    with pytest.raises(ValueError, match="cannot be joined"):
        join_genomes(parts)


@pytest.mark.parametrize("count", [1, 3, 6])
def test_given_genes_take_the_place_of_the_first_genomes(count):
    rng = np.random.default_rng(count)
    genomes = roomy_genomes(rng, 6)
    given = roomy_genomes(rng, count)
    joined = with_first(genomes, [genes_of(given, index) for index in range(count)])
    assert listed(joined) == listed(given) + listed(genomes)[count:]


@pytest.mark.parametrize("seed", range(10))
def test_joined_trees_are_those_of_the_parts_in_order_without_gaps(seed):
    rng = np.random.default_rng(seed)
    parts = [scattered_trees(rng, count) for count in rng.integers(5, size=1 + seed)]
    joined = join_forests(parts)
    expected = [tree for part in parts for tree in plain.read_all(part, LANGUAGE)]
    assert plain.read_all(joined, LANGUAGE) == expected
    ends = np.cumsum([0, *map(plain.size, expected)])
    assert [*joined.roots, len(joined.nodes)] == ends.tolist()
    assert not any(np.shares_memory(joined.nodes, part.nodes) for part in parts)
