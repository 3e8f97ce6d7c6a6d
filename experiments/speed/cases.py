"""The problems on which every algorithm is timed, in jaxevo's form and in its peers'."""

import dataclasses
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np

from experiments.peers import tasks
from jaxevo import GP, NEAT, NNDT, LearningGP, SumOfBlocks, problems

GENERATIONS = {100: 150, 10_000: 20, 300_000: 3}  # by population; small ones have time to grow
ANYWHERE = NNDT, NEAT, GP
POLE_OPERATIONS = 600  # in one step of its physics


@dataclasses.dataclass(frozen=True)
class Case:
    problem: Callable[[], problems.Problem]
    task: tasks.Task
    algorithms: tuple[type, ...]
    # The rows or steps on which one model runs, given the mean fitness.
    calls: Callable[[float], float]
    physics: int = 0  # operations in each of those steps, besides the model's
    rows_in_a_word: int = 1  # that one operation of a tree serves
    tree_peer: str = "DEAP"
    needs: str = "jaxevo"  # a package
    generations: dict[int, int] = dataclasses.field(default_factory=GENERATIONS.copy)
    settings: dict[type, dict] = dataclasses.field(default_factory=dict)


def table(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(7)
    x = rng.gamma(3, size=(rows, columns))
    return x, np.tanh(x - 3) @ rng.normal(size=columns) + x[:, 0] / (1 + x[:, -1])


def _truth_table(problem: problems.TruthTable) -> Case:
    task = tasks.Table(problem.table.x, problem.table.y)
    return Case(
        lambda: problem, task, (*ANYWHERE, LearningGP), lambda _: len(task.y), rows_in_a_word=32
    )


def _regression(rows: int, columns: int, **changes: object) -> Case:
    x, y = table(rows, columns)
    everything = *ANYWHERE, LearningGP, SumOfBlocks
    case = Case(lambda: problems.Regression(x, y), tasks.Table(x, y), everything, lambda _: rows)
    return dataclasses.replace(case, tree_peer="Operon", **changes)


def _custom() -> problems.Custom:
    x, y = table(16, 3)
    return problems.Custom(
        lambda model, _: -jnp.abs(model(x)[:, 0] - y).mean(), inputs=3, outputs=1
    )


def _gymnax_car() -> problems.Control:
    import gymnax

    return problems.Control(gymnax.make("MountainCar-v0"))


def _gymnasium_cart(lanes: int, generations: dict[int, int]) -> Case:
    def problem() -> problems.Control:
        import gymnasium

        return problems.Control(gymnasium.make_vec("CartPole-v1", num_envs=lanes))

    task, more = tasks.Episodes("CartPole-v1", 4, 2), {"physics": 50, "needs": "gymnasium"}
    return Case(problem, task, ANYWHERE, lambda steps: 2 * steps, generations=generations, **more)


CASES = {
    "truth table, 8 rows": _truth_table(problems.Multiplexer(3)),
    "truth table, 1,024 rows": _truth_table(problems.Parity(10)),
    "table, 50 × 3": _regression(50, 3),
    "table, 5,000 × 3": _regression(5000, 3),
    "table, 200 × 100": _regression(200, 100),
    "table, 300 × 8, large start": _regression(
        300,
        8,
        algorithms=(NNDT, GP),
        generations={100: 150, 10_000: 20},
        settings={
            NNDT: {"initial_hidden": 32, "initial_weight": 0.1, "restart_after": None},
            GP: {"max_size": 512, "min_depth": 8, "max_depth": 12, "parsimony": 0, "hoist_rate": 0},
        },
    ),
    "double pole, 200 steps": Case(
        lambda: problems.DoublePole(steps=200),
        tasks.Pole(200),
        ANYWHERE,
        lambda steps: steps,
        POLE_OPERATIONS,
    ),
    "`Custom`, 16 rows": Case(_custom, tasks.Table(*table(16, 3)), ANYWHERE, lambda _: 16),
    "gymnax's MountainCar": Case(
        _gymnax_car,
        tasks.Episodes("MountainCar-v0", 2, 3),
        ANYWHERE,
        lambda reward: -2 * reward,
        physics=30,
        needs="gymnax",
    ),
    "Gymnasium's CartPole, 256 lanes": _gymnasium_cart(256, {100: 10, 10_000: 3}),
    "Gymnasium's CartPole, 5,000 lanes": _gymnasium_cart(5000, {10_000: 3}),
}
