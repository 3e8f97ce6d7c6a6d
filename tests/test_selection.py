"""What each method's search may and may not owe to the values of its scores."""

import dataclasses
import math

import numpy as np
import pytest
from scipy.stats import rankdata

from jaxevo import GP, NEAT, NNDT, LearningGP, SumOfBlocks, evolve, problems

PARITY = problems.Parity(4)
X = np.random.default_rng(0).uniform(1, 3, (50, 2))
TABLE = problems.Regression(X, np.sin(X[:, 0] * X[:, 1] ** 2))

BY_ORDER = {
    "nndt": (NNDT(population=40, restart_after=3), PARITY),
    "nndt without elites": (NNDT(population=40, restart_after=3, elitism=False), PARITY),
    "gp": (GP(population=40), PARITY),
    "mgg": (GP(population=40, selection="mgg"), PARITY),
    # These two read the table's errors, and must not mix them with the fitness.
    "learning gp": (LearningGP(population=40), PARITY),
    "sums": (SumOfBlocks(population=40), TABLE),
}
BY_GAPS = {
    "nndt paper": (NNDT.paper(population=40), PARITY),
    "neat": (NEAT(population=40, stagnation=4, refocus_after=5, species_threshold=1), PARITY),
}
EVERY = BY_ORDER | BY_GAPS


class Rescored(problems.Problem):
    """Another problem, with `change(fitness, batch)` for its fitness, which it first rounds.

    Rounded, it can be shifted and scaled without error.
    """

    def __init__(self, problem, change):
        self.problem, self.change, self.batches = problem, change, 0

    @property
    def task(self):
        return dataclasses.replace(self.problem.task, fitness_range=None)

    def evaluate(self, models, backend, seed=0):
        scores = self.problem.evaluate(models, backend, seed)
        self.batches += 1
        fitness = self.change(np.round(scores.fitness * 2**16) / 2**16, self.batches)
        return dataclasses.replace(scores, fitness=fitness)


def search(name, change):
    algorithm, problem = EVERY[name]
    result = evolve(algorithm, Rescored(problem, change), generations=30, target=math.inf)
    figures = [(report.mean_size, report.details) for report in result.history]
    return figures, result.population[0], result.population[-1]


def raw(fitness, _):
    return fitness


@pytest.mark.parametrize("name", EVERY)
def test_offset_and_scale_change_nothing(name):
    expected = search(name, raw)
    assert search(name, lambda fitness, _: fitness - 2.0**20) == expected
    assert search(name, lambda fitness, _: fitness * 2.0**-200) == expected
    assert search(name, lambda fitness, _: (fitness + 1000) * 2.0**200) == expected


@pytest.mark.parametrize("name", BY_ORDER)
def test_only_the_order_of_scores_counts(name):
    assert search(name, lambda fitness, _: np.exp(fitness)) == search(name, raw)


@pytest.mark.parametrize("name", [name for name in BY_ORDER if name != "mgg"])
def test_ranks_within_each_generation_are_as_good_as_scores(name):
    """MGG is left out, as it sets a child's score against its parents' earlier ones."""
    assert search(name, lambda fitness, _: rankdata(fitness)) == search(name, raw)


@pytest.mark.parametrize("name", BY_GAPS)
def test_the_published_shares_of_species_need_more_than_order(name):
    assert search(name, lambda fitness, _: np.exp(fitness)) != search(name, raw)


@pytest.mark.parametrize("name", EVERY)
def test_a_generation_of_nan_sets_no_record_at_any_offset(name):
    def broken(offset):
        return lambda fitness, batch: fitness + (np.nan if batch in (3, 4) else offset)

    assert search(name, broken(-1000)) == search(name, broken(1000))


@pytest.mark.parametrize("name", [name for name in EVERY if name != "sums"])  # it reports its sum
def test_a_generation_of_nan_is_reported_and_costs_no_champion(name):
    algorithm, problem = EVERY[name]
    batches = algorithm.population // len(algorithm.ask(algorithm.start(problem.task, 0)))
    broken = Rescored(problem, lambda fitness, n: fitness - (np.nan if n > batches else 1000))
    result = evolve(algorithm, broken, generations=3, target=math.inf)
    bests = [report.best_fitness for report in result.history]
    assert bests == [result.fitness, -np.inf, -np.inf]
    assert -np.inf < result.fitness < 0


def test_blocks_that_all_score_nan_cost_a_sum_no_champion():
    algorithm, problem = EVERY["sums"]
    broken = Rescored(problem, lambda fitness, n: fitness - (np.nan if n > 1 else 0))
    result = evolve(algorithm, broken, generations=3, target=math.inf)
    unbroken = evolve(algorithm, Rescored(problem, lambda f, _: f), generations=3, target=math.inf)
    assert (result.history, result.best) == (unbroken.history, unbroken.best)


def test_restarts_are_reported():
    figures = search("nndt", raw)[0]
    restarts = [details["restarts"] for _, details in figures]
    assert restarts[0] == 0 < restarts[-1]
    assert set(np.diff(restarts)) == {0, 1}
    assert "restarts" in evolve(NNDT(), PARITY, generations=1).history.to_frame()


def test_a_search_that_gains_is_not_restarted_for_being_told_ranks():
    algorithm = NNDT(population=50, restart_after=5)
    state = algorithm.init(inputs=2, outputs=1)
    for _ in range(40):
        outputs = algorithm.ask(state)(np.ones((50, 2)))[:, 0]  # which can grow without end
        state = algorithm.tell(state, outputs.argsort().argsort())
    assert algorithm.details(state)["restarts"] == 0
    assert outputs.max() > 40
