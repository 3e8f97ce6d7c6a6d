import collections
import graphlib

import numpy as np
import pytest

from jaxevo import NNDT
from jaxevo.networks.genome.gene_pools import empty_pool, link_id, source_of, target_of
from jaxevo.networks.genome.genomes import (
    Anatomy,
    first_hidden,
    genes_of,
    kind_of,
    living_splits,
)
from jaxevo.networks.genome.initial import first_genomes
from jaxevo.networks.speciation import Distance, speciate
from jaxevo.networks.variation import topology, weights
from jaxevo.networks.variation.crossover import NO_PARENT, reproduce
from jaxevo.networks.variation.topology import TopologyRules, mutate_activations, mutate_topology
from tests.helpers import grown_networks
from tests.reference.networks import as_dict, as_genomes, distance, hidden_nodes

PAPER = TopologyRules(2.0, topology.COPY, 0.5, 0.5, 1.0)
ONLY_SPLIT = PAPER._replace(node_saturation=1.0)  # while there is no hidden node
ONLY_LINK = PAPER._replace(node_saturation=0.0, link_saturation=0.0, minimal_saturation=0.0)
MINIMAL = {(0, 3): 0.5, (1, 3): 1.0, (2, 3): 2.0}  # two inputs and an output


def assert_well_formed(genomes):
    inputs, ends = genomes.inputs, genomes.inputs + genomes.outputs
    assert (genomes.counts <= np.diff(genomes.starts)).all()
    for index in range(len(genomes.counts)):
        assert (np.diff(genes_of(genomes, index)[0]) > 0).all()  # sorted, and no duplicate
        genes = as_dict(genomes, index)
        hidden, links = hidden_nodes(genes, ends), [gene for gene in genes if gene[0]]
        assert len(hidden) == genomes.hidden[index]
        assert {t for s, t in genes if s == 0} == hidden | set(range(inputs + 1, ends + 1))
        links = [(source, target) for source, target in links if source != -target]
        assert {abs(s) for s, _ in links if abs(s) > ends} == hidden  # each feeds something
        assert hidden <= {t for _, t in links}
        assert not any(inputs < s <= ends for s, _ in links)  # only a memory reads an output
        assert all(s > 0 or (genomes.recurrent and -s > inputs) for s, _ in links)
        sorter = graphlib.TopologicalSorter()
        for source, target in links:
            sorter.add(target, source)
        sorter.prepare()  # raises on a cycle


def mutants(genes, rules, count, pool=None, seed=0):
    genomes = as_genomes([genes] * count, 2, 1)
    rng = np.random.default_rng(seed)
    pool = mutate_topology(
        rng, genomes, np.full(count, topology.BY_SATURATION), pool or empty_pool(4), rules
    )
    assert_well_formed(genomes)
    return [as_dict(genomes, index) for index in range(count)], pool


def twins(mother, father, pairs=200):
    parents = as_genomes([mother, father], 2, 1)
    first, second = np.zeros(2 * pairs, int), np.ones(2 * pairs, int)
    children = reproduce(
        np.random.default_rng(0), parents, first, second, np.arange(2 * pairs) % 2 == 1
    )
    assert_well_formed(children)
    return [(as_dict(children, 2 * n), as_dict(children, 2 * n + 1)) for n in range(pairs)]


@pytest.mark.parametrize(
    "anatomy", [(1, 1), (2, 1), (3, 4), (1, 1, 1, True), (2, 2, 3, True), (2, 1, 4, False)], ids=str
)
@pytest.mark.parametrize("split", [topology.COPY, topology.REWIRE, topology.BYPASS])
def test_any_run_of_operators_leaves_no_cycle_orphan_or_duplicate(anatomy, split):
    anatomy, rng, size = Anatomy(*anatomy), np.random.default_rng(anatomy[0]), 120
    genomes = first_genomes(rng, np.arange(size) % 3, anatomy, 1, 1)
    pool = empty_pool(first_hidden(genomes) + 2 * anatomy.kinds)
    for _ in range(50):
        rules = TopologyRules(2.0, split, *rng.uniform(0.1, 0.8, 3))
        mothers, fathers = np.repeat(rng.integers(size, size=(2, size // 2)), 2, axis=1)
        fathers[size // 2 :] = NO_PARENT
        genomes = reproduce(rng, genomes, mothers, fathers, np.arange(size) % 2 == 1)
        assert_well_formed(genomes)
        pool = mutate_topology(rng, genomes, np.full(size, topology.BY_SATURATION), pool, rules)
        mutate_activations(rng, genomes, np.arange(0, size, 3))
        pool = living_splits(pool, genomes)
        assert_well_formed(genomes)
    assert genomes.hidden.max() >= 3
    ends = anatomy.inputs + anatomy.outputs
    nodes = set().union(*(hidden_nodes(as_dict(genomes, n), ends) for n in range(size)))
    assert set(pool.nodes) <= {node - kind_of(genomes, node) for node in nodes}
    assert len(pool.nodes) > 0


def test_a_pair_of_ends_has_one_id_even_beyond_float32s_integers():
    pairs = [(s, t) for s in (1, 2**24, 2**24 + 1, 2**30 - 2) for t in (3, 2**24, 2**24 + 1)]
    ids = [link_id(*pair) for pair in pairs]
    assert [(source_of(i), target_of(i)) for i in ids] == pairs
    assert max(ids) < 2**63


def test_the_same_split_gets_the_same_node_within_and_across_generations():
    first, pool = mutants(MINIMAL, ONLY_SPLIT, 50)
    later, pool = mutants(MINIMAL, ONLY_SPLIT, 50, pool, seed=1)
    split_first = {(0, 3): 0.5, (2, 3): 2.0, (0, 4): 0.0, (1, 4): 1.0, (4, 3): 1.0}
    split_second = {(0, 3): 0.5, (1, 3): 1.0, (0, 5): 0.0, (2, 5): 2.0, (5, 3): 2.0}
    for generation in (first, later):
        assert generation.count(split_first) + generation.count(split_second) == 50
        assert 10 < generation.count(split_first) < 40
    assert pool.next_node == 6


def test_a_split_whose_node_is_already_there_does_nothing():
    _, pool = mutants(MINIMAL, ONLY_SPLIT, 50)
    genes = MINIMAL | {(0, 4): 0.25, (1, 4): 1.0, (4, 3): 1.0}
    children, _ = mutants(genes, ONLY_SPLIT._replace(link_saturation=0.0), 400, pool)
    assert all((1, 3) in child and child[0, 4] == 0.25 for child in children)
    assert genes in children


def test_new_links_are_uniform_over_absent_pairs_that_close_no_cycle():
    chain = {(0, 3): 0, (0, 4): 0, (0, 5): 0, (1, 4): 1, (4, 5): 1, (5, 3): 1}
    children, _ = mutants(chain, ONLY_LINK, 3000, empty_pool(6))
    added = collections.Counter(gene for child in children for gene in child.keys() - chain.keys())
    assert added.keys() == {(1, 3), (2, 3), (4, 3), (2, 4), (1, 5), (2, 5)}
    assert all(420 < count < 580 for count in added.values())


def test_a_complete_network_takes_no_link_and_the_last_link_stays():
    assert mutants(MINIMAL, ONLY_LINK, 5)[0] == [MINIMAL] * 5
    single = {(0, 3): 0.5, (1, 3): 1.0}
    assert mutants(single, PAPER._replace(node_saturation=0.0), 5)[0] == [single] * 5


def test_mutations_happen_as_often_as_equations_4_to_7_say():
    genes = MINIMAL | {(0, 4): 0, (0, 5): 0, (1, 4): 1, (2, 4): 1, (4, 3): 1, (1, 5): 1, (5, 3): 1}
    children, _ = mutants(genes, PAPER, 6000, empty_pool(6))
    changes = collections.Counter(len(child) - len(genes) for child in children)
    f_n, f_c = 0.7, 7 / 12
    assert changes[2] / 6000 == pytest.approx(1 - f_n, abs=0.02)
    assert changes[1] / 6000 == pytest.approx(f_n * (1 - f_c), abs=0.02)
    # Four of the seven links can go without orphaning a node.
    assert changes[-1] / 6000 == pytest.approx(f_n * f_c**2 * 4 / 7, abs=0.02)


def test_twins_share_out_their_parents_genes_in_connected_groups():
    hers = {(0, 4): 3.0, (0, 6): 4.0, (1, 4): 5.0, (4, 6): 6.0, (6, 3): 7.0}
    his = {(0, 5): -3.0, (2, 5): -4.0, (5, 3): -5.0}
    mother, father = MINIMAL | hers, {gene: -weight for gene, weight in MINIMAL.items()} | his
    seen = collections.Counter()
    for one, other in twins(mother, father):
        assert all({one[gene], other[gene]} == {mother[gene], father[gene]} for gene in MINIMAL)
        for group in (hers, his):
            holder, rest = (one, other) if group.keys() & one.keys() else (other, one)
            assert group.items() <= holder.items()
            assert not group.keys() & rest.keys()
        seen[(0, 4) in one, (0, 5) in one, one[1, 3] > 0] += 1
    assert len(seen) == 8  # the three coins are independent


def test_crossover_skips_a_link_that_would_close_a_cycle():
    both = {(0, 3): 0, (0, 4): 0, (0, 5): 0, (1, 4): 1, (2, 5): 1, (4, 3): 1, (5, 3): 1}
    children = [child for pair in twins(both | {(4, 5): 1}, both | {(5, 4): 1}) for child in pair]
    assert {len(child) - len(both) for child in children} == {0, 1}


def test_perturbation_has_its_rates_and_steps():
    genomes = as_genomes([MINIMAL] * 4000, 2, 1)
    steps = np.where(np.arange(4000) < 10, 0, 0.5).astype(np.float32)
    weights.perturb(np.random.default_rng(0), genomes, steps, weights.Noise(0.8, 0.2, 0.5))
    changes = np.array([genes_of(genomes, i)[1] for i in range(4000)]) - [0.5, 1, 2]
    assert not changes[:10].any()
    np.testing.assert_allclose((changes != 0).mean(0), [0.2, 0.8, 0.8], atol=0.025)
    np.testing.assert_allclose(changes.max(0), [0.25, 0.5, 0.5], atol=0.01)
    np.testing.assert_allclose(changes.mean(0), 0, atol=0.015)


def test_differences_move_only_the_genes_that_all_three_share():
    guides = as_genomes([{(0, 3): 1, (1, 3): 5, (2, 3): 9}, {(0, 3): 2, (1, 3): 1}], 2, 1)
    genomes = as_genomes([MINIMAL, MINIMAL], 2, 1)
    weights.add_differences(genomes, np.array([1]), guides, np.array([0]), np.array([1]), 0.5)
    assert as_dict(genomes, 0) == MINIMAL
    assert as_dict(genomes, 1) == {(0, 3): 0.0, (1, 3): 3.0, (2, 3): 2.0}


@pytest.mark.parametrize(("threshold", "most"), [(1.0, 16), (0.5, 4), (0.4, 40)])
def test_species_match_the_plain_rule(threshold, most):
    genomes = grown_networks(3, 2).genomes
    dicts = [as_dict(genomes, index) for index in range(200)]
    founders = [5, 150]
    labels = speciate(
        genomes, genomes, np.array(founders), Distance(1.0, 0.05, 1.0), threshold, most
    )
    for index, genes in enumerate(dicts):
        gaps = np.array([distance(genes, dicts[founder], 5) for founder in founders])
        if gaps[:2].min() < threshold:
            gaps = gaps[:2]
        elif gaps.min() >= threshold and len(founders) < most:
            gaps = np.append(gaps, 0)
            founders.append(index)
        # A genome is placed in the first round of founding that brings a species within reach.
        within = np.flatnonzero(gaps < threshold)
        reach = gaps[: max(2, within[0] + 1)] if len(within) else gaps
        assert gaps[labels[index]] == pytest.approx(reach.min(), abs=1e-5)
    assert labels.max() + 1 == len(founders) > 2


@pytest.mark.parametrize("make", [NNDT, NNDT.paper])
@pytest.mark.parametrize("population", [2, 3, 37])
def test_the_population_keeps_its_exact_size_whatever_the_scores(make, population):
    algorithm, rng = make(population=population), np.random.default_rng(0)
    state = algorithm.init(inputs=3, outputs=2, seed=0)
    for generation in range(60):
        scores = rng.normal(size=population) * [0, 1e-300, 1, 1e307][generation % 4]
        scores[1:][rng.random(population - 1) < 0.3] = np.nan
        state = algorithm.tell(state, scores)
        assert len(algorithm.ask(state)) == population
    assert_well_formed(algorithm.ask(state).genomes)
