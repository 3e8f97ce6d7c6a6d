import dataclasses
import math

import numpy as np
import pytest

from jaxevo import NNDT, evolve, problems
from jaxevo.core.ranking import apportion, best_first, merit
from jaxevo.networks.speciation import Distance, speciate
from jaxevo.networks.variation.topology import TopologyRules, mutation_chances
from tests.reference.networks import as_genomes


def test_equation_1():
    merits = merit(np.array([3.0, 3.0, 3.0, 4.0, 0.0]), (0, 4))
    chances = NNDT.paper().topology_chance(merits, np.array([0, 2, 9, 5, 5]), generation=10)
    np.testing.assert_allclose(chances, [0, 0.0951110, 0.2377775, 0, 0.9511101], atol=1e-7)


@pytest.mark.parametrize(
    ("links", "hidden", "expected"),
    [
        (2, 0, (0.5, 0, 0.5, 0)),  # f_N = 1/2, f_c = 1
        (3, 1, (0.375, 0.3125, 0.15625, 0.15625)),  # f_N = 5/8, f_c = 1/2
        (6, 3, (0.25, 0.5, 1 / 12, 1 / 6)),  # f_N = 3/4, f_c = 1/3
        (40, 3, (0.25, 0, 0.75, 0)),  # f_c is capped at 1
    ],
)
def test_equations_2_to_7(links, hidden, expected):
    rules = TopologyRules(2.0, 0, 0.5, 0.5, 1.0)
    assert mutation_chances(links, hidden, 3, rules) == pytest.approx(expected)


def test_equation_8():
    one = {(0, 3): 0.0, (1, 3): 1.0, (2, 3): 2.0}
    other = {(0, 3): 1.0, (2, 3): -1.0, (0, 4): 0.0, (1, 4): 1.0, (4, 3): 1.0}
    genomes, coefficients = as_genomes([one, other], 2, 1), Distance(1.0, 0.05, 2.0)
    worked = 4 / 5 + 0.05 * (1 + 3) / 2 + 2 * 1 / 4
    for threshold, labels in ((worked + 1e-4, [0, 0]), (worked - 1e-4, [0, 1])):
        found = speciate(genomes, genomes, np.array([0]), coefficients, threshold, 16)
        assert found.tolist() == labels


def test_equations_9_and_10():
    """Two species, told apart by the sign of a weight, breed in proportion to their best."""
    algorithm = NNDT.paper(population=10, weight_step=0, crossover_rate=0)
    state = algorithm.start(problems.XOR().task, seed=0)
    state.networks.genomes.weights[:] = np.repeat([1, -1], 15)
    state = dataclasses.replace(state, species=np.repeat([0, 1], 5))
    children = algorithm.ask(algorithm.tell(state, [0, 0, 2.8, 0, 0, 1.2, 1.2, 1.2, 1.2, 1.2]))
    assert [children[i].nodes[0].bias for i in range(10)] == [1] * 7 + [-1] * 3


def test_shares_by_rank():
    fitness = np.array([-5.0, 7.0, -1.0])
    assert NNDT(population=49).offspring_shares(fitness, fitness).tolist() == [4, 36, 9]


def test_apportioning_rounds_by_largest_remainder():
    assert apportion(np.array([0.26, 0.37, 0.37]), 10).tolist() == [2, 4, 4]
    assert apportion(np.zeros(2), 4).tolist() == [2, 2]


def test_ranking_matches_a_plain_sort():
    rng = np.random.default_rng(0)
    fitness, groups = 1e12 + rng.integers(50, size=999) / 8, rng.integers(1024, size=999) // 100
    fitness[::7] = -np.inf
    expected = sorted(range(999), key=lambda i: (groups[i], -fitness[i], -i))
    assert best_first(fitness, groups).tolist() == expected


@pytest.mark.parametrize("make", [NNDT, NNDT.paper])
def test_the_search_ignores_the_sign_scale_and_offset_of_fitness(make):
    def run(scale, offset):
        algorithm = make(population=40)
        state = algorithm.init(inputs=2, outputs=1, seed=3)
        for generation in range(25):
            scores = np.random.default_rng(generation).integers(1000, size=40)
            state = algorithm.tell(state, scale * scores + offset)
        return list(algorithm.ask(state))

    assert run(1, 0) == run(2.0**-60, 0) == run(1024, -(2.0**40))


def test_a_stalled_population_restarts_and_then_waits_twice_as_long():
    algorithm = NNDT(population=30, restart_after=4)
    state, minimal = algorithm.init(inputs=2, outputs=1, seed=0), []
    for generation in range(1, 20):
        state = algorithm.tell(state, np.zeros(30))
        minimal += [generation] if algorithm.ask(state).sizes.max() == 2 else []
    assert minimal == [5, 14]


def test_the_best_network_survives_unchanged():
    history = evolve(
        NNDT(restart_after=None), problems.Parity(3), generations=30, target=math.inf
    ).history
    assert (np.diff([report.best_fitness for report in history]) > -1e-5).all()


def test_tell_leaves_the_old_state_usable():
    algorithm = NNDT(population=50)
    state = algorithm.tell(algorithm.init(inputs=2, outputs=1, seed=0), np.arange(50))
    before = list(algorithm.ask(state))
    once, again = (algorithm.tell(state, np.arange(50)) for _ in range(2))
    assert list(algorithm.ask(once)) == list(algorithm.ask(again))
    assert list(algorithm.ask(state)) == before


@pytest.mark.parametrize(("algorithm", "most"), [(NNDT, 1000), (NNDT.paper, 3309)])
def test_xor_is_solved_within_its_budget(algorithm, most):
    results = [evolve(algorithm(population=100), problems.XOR(), seed=seed) for seed in range(30)]
    for result in results:
        answers = result.best([[0, 0], [0, 1], [1, 0], [1, 1]])[:, 0] > 0.5
        assert answers.tolist() == [False, True, True, False]
    assert np.mean([result.evaluations for result in results]) <= most


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"population": 1}, "population must be a whole number from 2 to 16,000,000, not 1"),
        ({"population": 10.5}, "population must be a whole number"),
        ({"crossover_rate": math.nan}, "crossover_rate must be a number from 0 to 1, not nan"),
        ({"shares": "equal"}, "shares must be 'rank' or 'fitness', not 'equal'"),
        ({"elitism": "no"}, "elitism must be True or False"),
        ({"restart_after": 0}, "restart_after must be a whole number of at least 1"),
        ({"pop_size": 10}, "NNDT has no setting 'pop_size'; use .*population, "),
    ],
)
def test_impossible_settings_say_what_is_allowed(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        NNDT(**settings)
