import numpy as np
import pytest

from jaxevo import NEAT, evolve, problems
from jaxevo.algorithms.selection.mating import Matings
from jaxevo.algorithms.selection.species import Species
from jaxevo.core.task import Task
from jaxevo.networks.genome.gene_pools import DISABLED, empty_pool
from jaxevo.networks.genome.genomes import genes_of
from jaxevo.networks.population import Networks
from jaxevo.networks.variation import topology
from tests.reference.networks import as_dict, as_genomes, step
from tests.test_network_operators import MINIMAL, assert_well_formed

SPLIT = MINIMAL | {(0, 4): 0.0, (1, 4): 1.0, (4, 3): 1.0}
RNG = np.random.default_rng(0)


def test_a_new_node_disables_its_link_and_takes_over_its_weight():
    genomes = as_genomes([{(0, 3): 0.5, (2, 3): 2.0}] * 2, 2, 1)
    rules = topology.TopologyRules(1, topology.DISABLE)
    topology.mutate_topology(RNG, genomes, np.full(2, topology.ADD_NODE), empty_pool(4), rules)
    enabled = {(0, 3): 0.5, (0, 4): 0.0, (2, 4): 1.0, (4, 3): 2.0}
    assert as_dict(genomes, 0, disabled=False) == as_dict(genomes, 1, disabled=False) == enabled
    assert as_dict(genomes, 0) == enabled | {(2, 3): 2.0}


@pytest.mark.parametrize("fitness", [[1.0, 0.0], [0.0, 1.0]])
def test_a_child_has_the_fitter_parents_genes_and_mostly_keeps_a_disabled_one_off(fitness):
    genes = [SPLIT, {gene: weight + 10 for gene, weight in MINIMAL.items()}]
    parents, count = as_genomes(genes, 2, 1), 4000
    genes_of(parents, 0)[0][1] |= DISABLED  # the link from input 1
    neat = NEAT(interspecies_rate=0, node_rate=0, link_rate=0, weight_rate=0)
    matings = Matings(np.zeros(count, int), np.ones(count, int), None, None, None, None)
    neat._arrange_crossovers(RNG, matings, np.array(fitness), np.arange(2))
    children = neat.vary(RNG, Networks(parents, Task(2, 1)), matings.plan(1)).genomes
    made = [as_dict(children, n) for n in range(count)]
    assert all(child.keys() == genes[int(np.argmax(fitness))].keys() for child in made)
    weights, counts = np.unique([child[2, 3] for child in made], return_counts=True)
    assert weights.tolist() == [2, 7, 12]
    np.testing.assert_allclose(counts / count, [0.3, 0.4, 0.3], atol=0.03)
    enabled = [(1, 3) in as_dict(children, n, disabled=False) for n in range(count)]
    assert np.mean(enabled) == pytest.approx(0.25, abs=0.03)


def test_species_follow_the_papers_distance_and_the_first_that_fits():
    def species(genes, *representatives):
        one, elders = (
            Networks(as_genomes(each, 2, 1), Task(2, 1)) for each in ([genes], representatives)
        )
        return NEAT()._speciate(one, elders, np.arange(len(elders)))[0]

    def shifted(genes, by):
        return {gene: weight + by for gene, weight in genes.items()}

    # Two unshared links count 2, and the weights 0.4 times their mean difference.
    assert species(SPLIT, shifted(MINIMAL, 2.4), SPLIT) == 0
    assert species(SPLIT, shifted(MINIMAL, 2.6), SPLIT) == 1
    assert species(MINIMAL, shifted(MINIMAL, 7.6)) == 1


def test_shares_follow_mean_fitness_and_stagnant_species_get_none():
    fitness = np.array([0, 0, 3, 4, 2, 2, 2, 1.0])
    species, neat = Species.of(fitness, np.array([0, 0, 0, 1, 2, 2, 2, 3])), NEAT(population=80)

    def shares(stalls, refocus=False):
        return neat.offspring_shares(fitness, species, np.array(stalls), refocus).tolist()

    assert shares([0, 0, 0, 14]) == [10, 40, 20, 10]
    assert shares([15, 15, 15, 0]) == [0, 64, 0, 16]  # the best species is spared
    assert shares([0, 0, 0, 0], refocus=True) == [16, 64, 0, 0]


@pytest.mark.parametrize("recurrent", [False, True])
def test_grown_genomes_are_well_formed_and_disabled_links_carry_nothing(recurrent):
    neat = NEAT(node_rate=0.3, link_rate=0.4, recurrent=recurrent, activations=["tanh"])
    state = neat.init(inputs=2, outputs=2)
    for _ in range(25):
        state = neat.tell(state, neat.ask(state).sizes + RNG.normal(0, 3, 150))
        assert_well_formed(state.networks.genomes)
    networks, x = neat.ask(state), RNG.uniform(-1, 1, (150, 2))
    enabled = [as_dict(networks.genomes, n, disabled=False) for n in range(150)]
    assert sum(map(len, enabled)) < networks.genomes.counts.sum()
    expected = [step(enabled[n], {}, x[n].tolist(), 2, False, [np.tanh])[1] for n in range(150)]
    np.testing.assert_allclose(networks.step(networks.initial_state(), x)[1], expected, atol=1e-3)
    champions = [
        model.step(model.initial_state(), row)[1] for model, row in zip(networks, x, strict=True)
    ]
    np.testing.assert_allclose(champions, expected, atol=1e-9)


def test_xor_takes_about_the_published_evaluations():
    results = [evolve(NEAT(), problems.XOR(), seed=seed) for seed in range(12)]
    assert all(result.solved for result in results)
    assert np.mean([result.evaluations for result in results]) < 1.25 * 4755
    assert all(
        sum(report.details["species_sizes"].values()) == 150 for report in results[0].history
    )
