import math

import numpy as np
import pytest

from jaxevo import GP, LearningGP, evolve, problems
from tests.helpers import CPU, exported
from tests.reference import trees as plain

EVEN_4 = problems.Parity(4)


@pytest.mark.parametrize(
    ("algorithm", "problem", "budget"),
    [
        (GP(), problems.Multiplexer(6), 100_000),
        (GP(selection="mgg", population=300), problems.Parity(3), 100_000),
        (LearningGP(population=64), EVEN_4, 14_400),
        (LearningGP(population=64, library_size=300), EVEN_4, 50_000),
        (LearningGP(population=64, keep_introns=True), EVEN_4, 50_000),
        (LearningGP(), problems.Multiplexer(6), 50_000),
        (LearningGP.paper(cost_variance=None), EVEN_4, 100_000),
    ],
)
def test_the_exported_champion_is_right_on_every_row(algorithm, problem, budget):
    result = evolve(algorithm, problem, evaluations=budget)
    assert (result.solved, result.fitness) == (True, len(problem.table))
    model = exported(result.best)
    assert [model(*row) for row in problem.table.x.tolist()] == problem.table.y.tolist()


@pytest.mark.parametrize("make", [lambda **s: GP(selection="mgg", **s), LearningGP.paper])
def test_a_generation_of_mgg_is_the_population_in_evaluations(make):
    result = evolve(make(population=101, batch=30), EVEN_4, generations=4)
    assert [report.evaluations for report in result.history] == [101, 202, 303, 404]
    assert len(result.population) == 101
    assert result.history[-1].mean_size == np.mean([tree.size for tree in result.population])
    assert evolve(make(population=101, batch=30), EVEN_4, evaluations=170).evaluations == 161


def test_learners_spread_and_then_give_way_and_the_cost_curbs_size():
    def history(**changes):
        return evolve(LearningGP.paper(**changes), EVEN_4, generations=13, target=math.inf).history

    with_cost = history()
    shares = [report.details["learners"] for report in with_cost]
    assert shares[0] == 0.5
    assert max(shares) > 0.7 > shares[-1]
    assert with_cost[-1].mean_size < history(cost_variance=None)[-1].mean_size / 2


def test_the_cost_eases_when_progress_stalls():
    impossible = problems.TruthTable([[0], [0]], [0, 1])
    algorithm = LearningGP(population=10, cost_variance=100, cost_patience=3)
    history = evolve(algorithm, impossible, generations=7).history
    assert [report.details["cost_variance"] for report in history] == [100] * 3 + [200] * 3 + [400]


def test_no_duplicate_joins_and_every_block_has_its_recorded_error():
    algorithm, rows = LearningGP(population=40), EVEN_4.table.x.tolist()
    state = algorithm.start(EVEN_4.task, seed=0)
    for _ in range(100):  # until the first population, which may have duplicates, is gone
        state = algorithm.tell(state, EVEN_4.evaluate(algorithm.ask(state), CPU))
    trees = plain.read_all(state.population.residents.forest, state.trees.language)
    outputs = np.array([plain.truth(tree, rows) for tree in trees])
    assert (outputs != EVEN_4.table.y).sum(1).tolist() == state.population.traits.errors.tolist()
    assert len(np.unique(outputs, axis=0)) == 40


def test_the_best_tree_survives_a_generation():
    history = evolve(GP(population=50), problems.Parity(5), generations=40).history
    assert (np.diff([report.best_fitness for report in history]) >= 0).all()


def test_parsimony_keeps_trees_small():
    def size(parsimony):
        return (
            evolve(GP(parsimony=parsimony), problems.Parity(6), generations=40)
            .history[-1]
            .mean_size
        )

    assert size(1.0) < size(0.0) / 2


@pytest.mark.parametrize("make", [GP, LearningGP, lambda **s: LearningGP.paper(batch=None, **s)])
def test_one_seed_gives_one_result_on_any_number_of_threads(make, monkeypatch):
    def run(threads, seed):
        monkeypatch.setenv("JAXEVO_THREADS", str(threads))
        result = evolve(make(population=50_000), problems.Parity(5), seed=seed, generations=3)
        return result.best, result.history, result.population[-1]

    assert run(1, seed=0) == run(3, seed=0) != run(3, seed=1)


def test_learning_gp_names_gp_when_it_cannot_score_subtrees():
    algorithm = LearningGP(population=4)
    with pytest.raises(ValueError, match="use GP"):
        algorithm.tell(algorithm.start(EVEN_4.task, 0), np.zeros(4))


def test_learning_gp_refuses_to_be_told_the_same_batch_twice():
    algorithm = LearningGP(population=10)
    state = algorithm.start(EVEN_4.task, 0)
    state = algorithm.tell(state, EVEN_4.evaluate(algorithm.ask(state), CPU))
    scores = EVEN_4.evaluate(algorithm.ask(state), CPU)
    algorithm.tell(state, scores)
    with pytest.raises(ValueError, match="only once"):
        algorithm.tell(state, scores)
