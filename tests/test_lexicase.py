import dataclasses
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxevo import GP, NNDT, evolve, parts, problems
from jaxevo.algorithms.selection import lexicase
from tests.helpers import CPU, GPU_SCHEDULE
from tests.reference import lexicase as plain
from tests.scenarios import outcome

DRAWS = 40_000
RNG = np.random.default_rng(0)
X = RNG.uniform(1, 3, (50, 2))
Y = 100 * np.sin(X[:, 0] * X[:, 1]) + 7
TABLES = {
    "truth table": problems.Parity(6),
    "regression": problems.Regression(X, Y),
    "absolute": problems.Regression(X, Y, loss="absolute"),
    "classes": problems.Classification(X, np.digitize(Y, [-30, 60])),
}


def assert_drawn_with(chances, errors, rng):
    counts = np.bincount(parts.lexicase(rng, errors, DRAWS), minlength=len(errors))
    np.testing.assert_allclose(counts / DRAWS, chances, atol=0.01)
    assert not counts[chances == 0].any()


@pytest.mark.parametrize("seed", range(5))
def test_whole_errors_give_the_chances_of_plain_lexicase(seed):
    rng = np.random.default_rng(seed)
    errors = rng.integers(3, size=(7, 5))[rng.integers(7, size=12)]  # with repeats
    assert_drawn_with(plain.chances(errors, np.zeros(5)), errors, rng)


@pytest.mark.parametrize("seed", range(5))
def test_real_errors_give_the_chances_of_epsilon_lexicase(seed):
    rng = np.random.default_rng(seed)
    errors = (rng.exponential(size=(9, 4)) * [1, 100, 0.01, 1])[rng.integers(9, size=14)]
    errors[0, 1] = np.inf
    chances = plain.chances(errors, plain.median_absolute_deviations(errors))
    assert not np.allclose(chances, plain.chances(errors, np.zeros(4)), atol=0.02)
    errors[0, 1] = np.nan
    assert_drawn_with(chances, errors, rng)


def test_a_large_population_gives_one_result_on_any_threads(monkeypatch):
    errors = np.random.default_rng(0).integers(1, 4, size=(3 * lexicase.POOL, 6))
    errors[-1] = 0
    found = []
    for threads in "12":
        monkeypatch.setenv("JAXEVO_THREADS", threads)
        found.append(parts.lexicase(np.random.default_rng(1), errors, 900))
    np.testing.assert_array_equal(*found)
    assert np.count_nonzero(found[0] == len(errors) - 1) == 300  # all the turns of its own pool


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE], ids=["cpu", "gpu"])
@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("method", [GP(population=40, max_size=12), NNDT(initial_hidden=2)])
def test_each_cases_error_is_that_of_the_models_own_prediction(method, name, backend):
    problem = TABLES[name]
    table = problem.table
    models = method.first_population(problem.task, seed=0)[:40]
    rows = np.random.default_rng(0).permutation(len(table))
    scores = models.score_cases(table, rows, backend)
    whole = models.score_table(table, backend)
    np.testing.assert_allclose(scores.fitness, whole.fitness, rtol=1e-3, atol=1e-3)
    found = scores.case_errors
    assert found.shape == (40, len(table))
    (defined,) = np.isfinite(found).all(1).nonzero()
    assert len(defined) > 10
    for index in defined:
        outputs = models[index](table.x[rows])
        if name == "truth table":
            expected = (outputs[:, 0] - table.y[rows]) ** 2
        else:
            scaled = table.y_scaling.apply(outputs)
            expected = table.loss.of(np, scaled, table.scaled_y[rows]).sum(1)
        assert found[index].mean() == pytest.approx(expected.mean(), rel=0.03, abs=1e-6)
        if name != "absolute":  # where quite different lines have nearly the same loss
            assert abs(found[index] - expected).mean() <= 0.03 * expected.mean() + 1e-6


def test_cases_are_drawn_anew_and_by_weight():
    weights = np.where(np.arange(50) == 0, 49.0, 1)
    heavy = problems.Regression(X, Y, sample_weight=weights).table
    rows = heavy.draw_cases(np.random.default_rng(0), 1000)
    assert np.mean(rows == heavy.places[0]) == pytest.approx(0.5, abs=0.05)
    even = TABLES["regression"].table
    assert sorted(even.draw_cases(np.random.default_rng(0), 1000)) == list(range(50))
    few = [set(even.draw_cases(np.random.default_rng(seed), 10)) for seed in range(20)]
    assert {len(each) for each in few} == {10}
    assert len(set.union(*few)) > 45


def test_it_solves_a_truth_table_that_tournaments_seldom_do():
    def solved(selection):
        algorithm = GP(selection=selection)
        runs = (evolve(algorithm, problems.Parity(4), seed=n, generations=50) for n in range(5))
        return sum(result.solved for result in runs)

    assert solved("lexicase") >= 4 > 2 >= solved("tournament")


def test_it_fits_a_curve_and_resumes(tmp_path):
    algorithm = GP(population=300, selection="lexicase", cases=16)
    problem = problems.Regression(X, X[:, 0] ** 2 / X[:, 1] + X[:, 1])
    result = evolve(algorithm, problem, generations=40)
    assert 1 - result.fitness < (1 - result.history[0].best_fitness) / 5
    for generations in (2, 5):
        limits = {"generations": generations, "target": math.inf}
        resumed = evolve(algorithm, problem, checkpoint=tmp_path / "run", **limits)
    assert outcome(resumed) == outcome(evolve(algorithm, problem, **limits))


def noisy_product(model, key):
    x = jax.random.normal(key, (2,))
    return -jnp.abs(model(x)[0] - x[0] * x[1])


def test_episodes_are_cases_and_a_single_score_is_refused():
    algorithm = GP(population=200, selection="lexicase")
    problem = problems.Custom(noisy_product, inputs=2, outputs=1, episodes=16)
    assert evolve(algorithm, problem, generations=10).fitness > -1e-5
    for alone in problems.Custom(noisy_product, inputs=2, outputs=1), problems.DoublePole():
        with pytest.raises(ValueError, match="several cases"):
            evolve(algorithm, alone)


def test_tell_takes_a_score_for_each_case():
    algorithm = GP(population=200, selection="lexicase")
    state = algorithm.init(inputs=2, outputs=1)
    with pytest.raises(ValueError, match=r"in shape \(200, cases\)"):
        algorithm.tell(state, np.zeros(200))
    medians = []
    for _ in range(10):
        outputs = algorithm.ask(state)(np.broadcast_to(X, (200, *X.shape)))[..., 0]
        scores = -abs(outputs - X[:, 0] * X[:, 1] + X[:, 0])
        medians.append(np.nanmedian(scores))
        state = algorithm.tell(state, scores)
    assert medians[-1] > medians[0] / 4


@dataclasses.dataclass(frozen=True)
class Lexicase(parts.Selection):
    def cases_needed(self):
        return 64

    def plan(self, rng, models, scores):
        return parts.Plan(parts.lexicase(rng, scores.case_errors, self.population))


def test_it_serves_networks_too():
    assert evolve(Lexicase(NNDT()), problems.Parity(3), generations=300).solved
