"""Variation apart from selection, populations as values, rich scores, archives and builders."""

import dataclasses
import inspect
import math

import numpy as np
import pytest

import jaxevo
from jaxevo import GP, NEAT, NNDT, LearningGP, SumOfBlocks, evolve, parts, problems
from tests.helpers import CPU
from tests.scenarios import TABLE, X, Y, noisy_fit, outcome

METHODS = {
    "nndt": NNDT(population=30, activations=["tanh", "relu"], topology_rate=1),
    "recurrent": NNDT(population=30, recurrent=True, topology_rate=1),
    "neat": NEAT(population=30, node_rate=0.4, link_rate=0.4, activations=["tanh", "sin"]),
    "gp": GP(population=30),
}
TASK = parts.Task(3, 2)


def grown(method, seed, generations=6):
    rng = np.random.default_rng(seed)
    models = method.first_population(TASK, seed)
    for _ in range(generations):
        mothers, fathers = rng.integers(len(models), size=(2, len(models)))
        fathers[::2] = parts.NO_PARENT
        models = method.vary(rng, models, parts.Plan(mothers, fathers))
    return models


@pytest.mark.parametrize("name", METHODS)
def test_variation_follows_the_plan_and_leaves_the_parents_alone(name):
    method = METHODS[name]
    parents = grown(method, 0)
    before = list(parents)
    mothers = np.arange(90) % 7
    elites = np.arange(90) % 3 == 0
    plan = parts.Plan(mothers.tolist(), fathers=np.full(90, 20), elites=elites)
    children = method.vary(np.random.default_rng(1), parents, plan)
    children.check()
    assert list(parents) == before
    assert list(children[elites]) == list(parents[mothers[elites]])
    same = [child == before[mother] for child, mother in zip(children, mothers, strict=True)]
    assert np.mean(np.array(same)[~elites]) < 0.5
    assert list(method.vary(np.random.default_rng(1), parents, plan)) == list(children)


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_populations_join_and_take_migrants_as_lists_do_and_still_breed(name, seed):
    method = METHODS[name]
    rng = np.random.default_rng(seed)
    one, other = grown(method, seed), grown(method, seed + 10, generations=9)
    joined = one[5:] + other[::-2] + one[:0]
    assert list(joined) == list(one)[5:] + list(other)[::-2]
    places = rng.permutation(30)[:4]
    expected = list(one)
    for place, migrant in zip(places, other[:4], strict=True):
        expected[place] = migrant
    assert list(one.replaced(places, other[:4])) == expected
    for _ in range(10):  # their nodes' ids came from two different runs
        mothers, fathers = rng.integers(len(joined), size=(2, 40))
        fathers[::2] = parts.NO_PARENT
        joined = method.vary(rng, joined, parts.Plan(mothers, fathers))
        joined.check()


@pytest.mark.parametrize("algorithm", [NNDT(), GP(population=20), LearningGP(), SumOfBlocks()])
def test_results_of_two_runs_on_one_table_join(algorithm):
    one, other = (
        evolve(algorithm, problems.Regression(X, Y), seed=seed, generations=2).population[:2]
        for seed in (0, 1)
    )
    assert list(one + other) == [*one, *other]
    stranger = evolve(algorithm, problems.Regression(X, -Y), generations=1).population
    with pytest.raises(ValueError, match="different problems"):
        one + stranger


@pytest.mark.parametrize(
    ("one", "other", "error", "message"),
    [
        (NNDT(), GP(), TypeError, "Networks cannot be joined with Trees"),
        (NNDT(), NNDT(activations=["sin"]), ValueError, "same activations"),
        (NNDT(), NNDT(recurrent=True), ValueError, "recurrent"),
        (GP(), GP(primitives=["add"]), ValueError, "same primitives"),
    ],
)
def test_populations_that_do_not_match_are_not_joined(one, other, error, message):
    with pytest.raises(error, match=message):
        one.first_population(TASK, 0) + other.first_population(TASK, 0)


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (parts.Plan([]), "at least one child"),
        (parts.Plan([30]), "mothers must hold numbers from 0 to 29"),
        (parts.Plan([0], fathers=[-2]), "fathers must hold numbers from -1"),
        (parts.Plan([0, 1], fathers=[1]), r"fathers must have shape \[2\]"),
        (parts.Plan([0, 1], elites=[0, 1]), "elites must be true or false"),
        (parts.Plan([0], better=[1]), "both better and worse"),
        (parts.Plan([0], better=[1], worse=[30]), "worse must hold"),
        (parts.Plan([0], topology_rates=[1, 1]), "topology_rates"),
    ],
)
@pytest.mark.parametrize("name", ["nndt", "gp"])
def test_a_plan_that_is_not_valid_is_refused_by_name(name, plan, message):
    method = METHODS[name]
    with pytest.raises(ValueError, match=message):
        method.vary(np.random.default_rng(0), method.first_population(TASK, 0), plan)


def test_rich_scores_index_and_join():
    objectives = np.array([[1, np.nan], [2, 3], [4, 5]])
    errors = np.array([[0.5], [np.nan], [2]])
    scores = parts.Scores(
        np.array([1, np.inf, 3]),
        True,
        objectives=objectives,
        descriptors=errors,
        case_errors=errors,
    )
    both = scores[[2, 0]] + scores[1:2]
    assert (both.fitness.tolist(), both.solved.tolist()) == ([3, 1, -np.inf], [True, True, False])
    assert both.objectives.tolist() == [[4, 5], [1, -np.inf], [2, 3]]
    assert both.case_errors.tolist() == [[2], [0.5], [np.inf]]
    np.testing.assert_array_equal(both.descriptors, [[2], [0.5], [np.nan]])
    with pytest.raises(ValueError, match="2 and 0 objectives"):
        scores + parts.Scores(np.ones(2), False)
    with pytest.raises(ValueError, match="descriptors must have a row of numbers for each of 2"):
        parts.Scores(np.ones(2), False, descriptors=np.ones(2))


class Truncation(parts.Selection):
    def plan(self, rng, models, scores):
        best = parts.best_first(scores.fitness)[: self.population // 5]
        mothers, fathers = rng.choice(best, (2, self.population))
        fathers[::2] = parts.NO_PARENT
        return parts.Plan(mothers, fathers)


@pytest.mark.parametrize(
    ("method", "problem"),
    [
        (NNDT(population=20, learning_steps=2), TABLE),
        (NEAT(population=20, node_rate=0.5), problems.Parity(4)),
        (GP(population=20), problems.Custom(noisy_fit, inputs=2, outputs=1)),
    ],
)
def test_a_selection_scheme_resumes_and_knows_its_methods_settings(method, problem, tmp_path):
    limits = {"target": math.inf, "checkpoint": tmp_path / "run"}
    for generations in (3, 6):
        resumed = evolve(Truncation(method), problem, generations=generations, **limits)
    whole = evolve(Truncation(method), problem, generations=6, target=math.inf)
    assert outcome(resumed) == outcome(whole)
    with pytest.raises(ValueError, match=r"method\.population was 20, not 25"):
        evolve(Truncation(method.resized(25)), problem, **limits)


def test_a_selection_scheme_starts_from_champions_and_needs_a_method():
    solver = evolve(NNDT(), problems.XOR()).best
    assert evolve(Truncation(NNDT()), problems.XOR(), initial=solver, generations=1).solved
    with pytest.raises(TypeError, match=r"method must be NNDT\(...\)"):
        Truncation(LearningGP())


@dataclasses.dataclass
class LastGeneration(parts.BestSoFar):
    latest: list = dataclasses.field(default_factory=list)

    def consider(self, models, scores, backend):
        super().consider(models, scores, backend)
        self.latest = [parts.Champion(models[n], scores.fitness[n], False) for n in range(3)]

    def champions(self, most=None):
        return self.latest


class Collector(Truncation):
    def new_archive(self, problem):
        return LastGeneration(problem)


def test_an_algorithms_own_archive_is_what_a_run_returns_and_saves(tmp_path):
    for _ in range(2):
        limits = {"generations": 4, "checkpoint": tmp_path / "run"}
        result = evolve(Collector(NNDT(population=20)), problems.Parity(4), **limits)
        assert [each.model for each in result.front] == list(result.population[:3])
        assert result.fitness == max(report.best_fitness for report in result.history)


def test_scoring_blocks_changes_no_search_and_a_state_can_be_told_twice():
    algorithm = SumOfBlocks(patience=1)
    state = algorithm.start(TABLE.task, seed=0)
    for _ in range(20):
        scores = TABLE.evaluate(algorithm.ask(state), CPU)
        one, state = algorithm.tell(state, scores), algorithm.tell(state, scores)
        assert algorithm.details(one) == algorithm.details(state)
        assert algorithm.built(one).fitness == algorithm.built(state).fitness
        assert algorithm.ask(one).sizes.tolist() == algorithm.ask(state).sizes.tolist()
    assert algorithm.details(state)["climbs"] > 2


def test_a_first_blocks_fitness_is_its_own_and_the_run_reports_one_formula():
    algorithm = SumOfBlocks()
    blocks = algorithm.ask(algorithm.start(TABLE.task, seed=0))
    fitness = TABLE.evaluate(blocks, CPU).fitness
    usable = np.flatnonzero(fitness)[:30]
    expected = [np.corrcoef(blocks[n](X)[:, 0], Y)[0, 1] ** 2 for n in usable]
    np.testing.assert_allclose(fitness[usable], expected, atol=1e-4)
    result = evolve(algorithm, TABLE, generations=3)
    assert (len(usable), result.evaluations) == (30, 3 * 256)
    assert result.history[-1].mean_fitness == pytest.approx(result.fitness, abs=1e-3)
    assert len(set(map(str, result.population[:20]))) > 15


@pytest.mark.parametrize("name", ["NNDT", "NEAT", "GP", "LearningGP", "SumOfBlocks"])
def test_help_explains_every_setting_once(name):
    kind = getattr(jaxevo, name)
    lines = inspect.getdoc(kind).partition("Args:\n")[2].splitlines()
    entries = [line.partition(":")[0] for line in lines if not line.startswith(" " * 5)]
    explained = [each.strip() for entry in entries for each in entry.split(",")]
    assert sorted(explained) == sorted(field.name for field in dataclasses.fields(kind))


def test_an_archive_that_a_checkpoint_would_not_hold_whole_is_refused(tmp_path):
    class Forgetful(parts.BestSoFar):
        def consider(self, models, scores, backend):
            super().consider(models, scores, backend)
            self.seen = len(models)

    class Keeper(Truncation):
        def new_archive(self, problem):
            return Forgetful(problem)

    with pytest.raises(TypeError, match=r"would lose Forgetful\.seen"):
        evolve(Keeper(NNDT()), problems.XOR(), checkpoint=tmp_path / "run")


def test_an_estimator_takes_a_scheme_on_a_method_of_its_own_kind():
    fitted = jaxevo.SymbolicRegressor(Truncation(GP(population=50)), generations=5).fit(X, Y)
    assert fitted.history_[4].evaluations == 250
    assert fitted.score(X, Y) > 0.3
    with pytest.raises(ValueError, match="algorithm must be"):
        jaxevo.SymbolicRegressor(Truncation(NNDT())).fit(X, Y)
