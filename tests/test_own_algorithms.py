"""What the loop, the populations and checkpoints owe to an algorithm of the user's own."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import pytest
from sklearn.metrics import r2_score

from jaxevo import GP, NEAT, NNDT, Checkpoint, LearningGP, SumOfBlocks, evolve, parts, problems
from jaxevo.trees import formulas
from tests.scenarios import outcome

X = np.random.default_rng(0).uniform(1, 3, (60, 2))
Y = 500 - 30 * np.sin(X[:, 0] * X[:, 1] ** 2) + 20 * X[:, 0]
TABLE = problems.Regression(X, Y)


def on_every_row(models):
    return np.broadcast_to(X, (len(models), *X.shape))


def assert_earn(outputs, fitness):
    (defined,) = np.isfinite(fitness).nonzero()
    found = [r2_score(Y, outputs[index, :, 0]) for index in defined]
    np.testing.assert_allclose(found, fitness[defined], rtol=0.01, atol=0.01)
    assert len(defined) > len(fitness) / 2


@pytest.mark.parametrize(
    ("base", "settings"),
    [(GP, {"primitives": ["add", "mul", "sin"]}), (NNDT, {}), (NNDT, {"learning_steps": 5})],
)
def test_advance_sees_the_models_that_were_scored(base, settings):
    told = []

    class Watcher(base):
        def advance(self, state, scores):
            told.append((scores.models if self.learning_steps else self.ask(state), scores.fitness))
            return super().advance(state, scores)

    evolve(Watcher(population=20, **settings), TABLE, generations=3)
    for models, fitness in told[::2]:
        assert_earn(np.stack([model(X) for model in models]), fitness)
        assert_earn(models(on_every_row(models)), fitness)
        assert_earn(models.batch()(on_every_row(models)), fitness)
    assert len(told) == 3


@pytest.mark.parametrize("algorithm", [GP(population=20), LearningGP(population=20), SumOfBlocks()])
def test_a_results_population_is_fitted_once(algorithm, monkeypatch):
    models = evolve(algorithm, TABLE, generations=2).population
    first = models(on_every_row(models))
    monkeypatch.setattr(formulas, "in_users_units", lambda *_: pytest.fail("it was fitted again"))
    np.testing.assert_array_equal(models(on_every_row(models)), first)
    assert r2_score(Y, first[0, :, 0]) > -1e-3


@dataclasses.dataclass(frozen=True, kw_only=True)
class InBatches(parts.Algorithm):
    population: int = 100
    batch: int = 99

    def start(self, task, seed):
        return NNDT(population=self.batch).start(task, seed)

    def ask(self, state):
        return state.networks

    def advance(self, state, scores):
        return NNDT(population=self.batch).advance(state, scores)


@pytest.mark.parametrize(("batch", "evaluations"), [(99, 2079), (30, 2010), (150, 3000)])
def test_batches_need_not_divide_the_population(batch, evaluations, tmp_path):
    algorithm, problem, seen = InBatches(batch=batch), problems.Parity(6), []
    result = evolve(algorithm, problem, generations=20, callback=seen.append)
    assert [report.generation for report in seen] == list(range(1, 21))
    assert (list(result.history), result.evaluations) == (seen, evaluations)
    for generations in (7, 20):
        resumed = evolve(algorithm, problem, generations=generations, checkpoint=tmp_path / "run")
    assert outcome(resumed) == outcome(result)


class Pair(NamedTuple):
    turn: Any  # the method and the state of the island whose turn it is
    other: Any


@dataclasses.dataclass(frozen=True, kw_only=True)
class Islands(parts.Algorithm):
    """Two methods that take turns, and so change places in the state."""

    population: int = 20

    def start(self, task, seed):
        methods = NNDT(population=20, weight_step=0.1), NEAT(population=20)
        return Pair(*((method, method.start(task, seed)) for method in methods))

    def ask(self, state):
        return state.turn[0].ask(state.turn[1])

    def advance(self, state, scores):
        method, own = state.turn
        return Pair(state.other, (method, method.advance(own, scores)))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Cooling(Islands):
    """Its methods are made as it goes."""

    def advance(self, state, scores):
        turn, (method, own) = super().advance(state, scores)
        return Pair(turn, (dataclasses.replace(method, weight_step=method.weight_step / 2), own))


@pytest.mark.parametrize("algorithm", [Islands(), Cooling()])
def test_a_state_with_two_algorithms_resumes_with_each(algorithm, tmp_path):
    for generations in (3, 8):
        resumed = evolve(algorithm, TABLE, generations=generations, checkpoint=tmp_path / "run")
    assert outcome(resumed) == outcome(evolve(algorithm, TABLE, generations=8))


def two_tables():
    """A GP state on one table, and trees for another in place of its residents' fitness."""
    algorithm, other = GP(population=10), problems.Regression(X, -Y)
    states = [algorithm.start(problem.task, 0) for problem in (TABLE, other)]
    return algorithm, dataclasses.replace(states[0], fitness=[states[1].trees, other, TABLE])


def test_a_state_with_two_tables_resumes_with_each(tmp_path):
    algorithm, state = two_tables()
    turned = dataclasses.replace(state, fitness=state.fitness[::-1])
    Checkpoint(tmp_path / "run", algorithm, state).keep(turned)
    loaded = Checkpoint(tmp_path / "run", *two_tables()).state
    first, second, trees = loaded.fitness
    assert first.table.y.min() > 0 > second.table.y.max()
    assert list(loaded.trees) == list(state.trees) != list(trees) == list(state.fitness[0])


def test_a_table_that_resuming_could_not_find_again_is_refused(tmp_path):
    algorithm, state = two_tables()
    later = dataclasses.replace(state, fitness=problems.Regression(X, 2 * Y).table)
    with pytest.raises(TypeError, match="can hold a RealTable only if the first state"):
        Checkpoint(tmp_path / "run", algorithm, state).keep(later)


def test_an_algorithm_that_asks_for_nothing_is_refused(monkeypatch):
    monkeypatch.setattr(InBatches, "ask", lambda _, state: state.networks[:0])
    with pytest.raises(TypeError, match="at least one model"):
        evolve(InBatches(), TABLE)
