import math

import numpy as np
import pytest

from jaxevo import NNDT, evolve, problems
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from tests.helpers import counting_compilations

XOR = problems.XOR()


class Scripted(problems.Problem):
    """Gives each generation the scores that it is told to."""

    task = Task(1, 1)

    def __init__(self, *generations):
        self.script, self.seen = iter(generations), []

    def evaluate(self, models, backend, seed):
        self.seen.append(models)
        fitness, solved = next(self.script)
        return Scores(np.array(fitness, float), np.array(solved, bool))


@pytest.mark.parametrize(
    ("limits", "reason", "generations"),
    [
        ({"generations": 3}, "generations", 3),
        ({"evaluations": 49}, "evaluations", 4),
        ({"evaluations": 50, "generations": 9}, "evaluations", 5),
        ({"seconds": 0}, "seconds", 1),
        ({"callback": lambda report: report.generation == 2}, "callback", 2),
        ({}, "generations", 1000),
    ],
)
def test_a_run_stops_at_its_first_limit(limits, reason, generations):
    result = evolve(NNDT(population=10), XOR, target=math.inf, **limits)
    assert (result.reason, result.generations) == (reason, generations)
    assert result.evaluations == 10 * generations
    assert [report.generation for report in result.history] == list(range(1, generations + 1))
    assert len(result.population) == 10


def test_a_target_replaces_solving_as_the_goal():
    result = evolve(NNDT(), XOR, target=3.999)
    assert (result.reason, result.solved) == ("target", True)
    assert result.history[-2].best_fitness < 3.999 <= result.fitness


def test_the_champion_is_a_solver_whatever_its_fitness():
    problem = Scripted(([9, 1, 2], [0, 0, 0]), ([8, 3, 4], [0, 1, 1]))
    result = evolve(NNDT(population=3), problem)
    assert (result.reason, result.fitness, result.best) == ("solved", 4, problem.seen[1][2])


def test_scores_that_are_not_finite_rank_last():
    problem = Scripted(([np.nan, -7, np.inf], [1, 0, 1]))
    result = evolve(NNDT(population=3), problem, generations=1)
    assert (result.solved, result.fitness, result.history[0].mean_fitness) == (False, -7, -7)
    with pytest.raises(ValueError, match="every score is NaN or infinite"):
        evolve(NNDT(population=2), Scripted(([np.nan, np.inf], [0, 0])))


def test_ctrl_c_returns_the_best_so_far(ctrl_c):
    def interrupt(report):
        if report.generation == 3:
            ctrl_c()

    result = evolve(NNDT(), problems.Parity(5), callback=interrupt)
    assert (result.reason, result.generations) == ("interrupted", 3)
    assert result.fitness == max(report.best_fitness for report in result.history)


@pytest.mark.parametrize("problem", [problems.Parity(3), problems.DoublePole(steps=100)])
def test_one_seed_gives_one_result_on_any_number_of_threads(problem, monkeypatch):
    def run(threads, seed):
        monkeypatch.setenv("JAXEVO_THREADS", str(threads))
        result = evolve(NNDT(population=25_000), problem, seed=seed, generations=6, target=math.inf)
        return result.best, result.history, result.population[-1]

    assert run(1, seed=0) == run(2, seed=0) == run(5, seed=0) != run(2, seed=1)


@pytest.mark.parametrize("make", [XOR.__class__, problems.DoublePole])
@pytest.mark.usefixtures("on_the_cpu")
def test_a_second_run_of_the_same_shapes_compiles_nothing(make):
    evolve(NNDT(population=100), make(), seed=0, generations=3)
    with counting_compilations() as events:
        evolve(NNDT(population=100), make(), seed=1, generations=3)
    assert events == []


@pytest.mark.usefixtures("on_the_cpu")
def test_only_a_new_shape_compiles():
    with counting_compilations() as events:
        evolve(NNDT(), problems.Parity(9), generations=4)
    assert sum("backend_compile" in event for event in events) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"generations": 0}, "generations must be a whole number of at least 1, not 0"),
        ({"evaluations": 10}, "evaluations must be at least the population of 150, not 10"),
        ({"seconds": -1}, "seconds must be a number of at least 0"),
        ({"seed": -1}, "seed must be a whole number of at least 0"),
        ({"target": math.nan}, "target must be a number, not nan"),
        ({"algorithm": NNDT}, r"algorithm must be an instance such as NNDT\(\)"),
        ({"problem": "xor"}, r"problem must be an instance such as problems.XOR\(\)"),
    ],
)
def test_bad_arguments_say_what_is_allowed(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        evolve(**{"algorithm": NNDT(), "problem": XOR} | arguments)


def test_tell_states_both_lengths():
    algorithm = NNDT(population=5)
    with pytest.raises(ValueError, match=r"shape \(5,\), but got shape \(4,\)"):
        algorithm.tell(algorithm.init(inputs=1, outputs=1), np.zeros(4))
