"""Every algorithm on every kind of problem, with each generation's time split by where it goes."""

import dataclasses
import importlib.util
import math
import time
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np

from experiments.reporting import print_table
from experiments.speed.timing import covered, in_fresh_process, timed
from jaxevo import GP, NEAT, NNDT, LearningGP, SumOfBlocks, dispatch, evolve, problems
from jaxevo.algorithm import Algorithm
from jaxevo.devices import Backend

# Small populations run long enough to grow.
GENERATIONS = {100: 150, 10_000: 20, 300_000: 3}


def table(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(7)
    x = rng.gamma(3, size=(rows, columns))
    return x, np.tanh(x - 3) @ rng.normal(size=columns) + x[:, 0] / (1 + x[:, -1])


def custom() -> problems.Custom:
    x, y = table(16, 3)
    return problems.Custom(
        lambda model, _: -jnp.abs(model(x)[:, 0] - y).mean(), inputs=3, outputs=1
    )


def mountain_car() -> problems.Control:
    import gymnax

    return problems.Control(gymnax.make("MountainCar-v0"))


# Each problem, the algorithms that take it, and the largest population that is timed on it.
CASES: dict[str, tuple[Callable, tuple[type, ...], int]] = {
    "truth table, 8 rows": (lambda: problems.Multiplexer(3), (NNDT, NEAT, GP, LearningGP), 300_000),
    "truth table, 1,024 rows": (lambda: problems.Parity(10), (NNDT, GP, LearningGP), 10_000),
    "table, 50 × 3": (
        lambda: problems.Regression(*table(50, 3)),
        (NNDT, NEAT, GP, LearningGP),
        300_000,
    ),
    "table, 5,000 × 3": (
        lambda: problems.Regression(*table(5000, 3)),
        (NNDT, GP, LearningGP, SumOfBlocks),
        10_000,
    ),
    "table, 200 × 100": (
        lambda: problems.Regression(*table(200, 100)),
        (NNDT, GP, SumOfBlocks),
        10_000,
    ),
    "double pole, 200 steps": (lambda: problems.DoublePole(steps=200), (NNDT, NEAT, GP), 300_000),
    "`Custom`, 16 rows": (custom, (NNDT, NEAT, GP), 300_000),
    "gymnax's MountainCar": (mountain_car, (NNDT, GP), 10_000),
}


def run() -> None:
    names = [name for name in CASES if "gymnax" not in name or importlib.util.find_spec("gymnax")]
    print_table(
        "µs an individual (% in variation / packing / the device; mean size; compilation, s)",
        ["problem", "algorithm", *(f"{size:,}" for size in GENERATIONS)],
        (row for name in names for row in in_fresh_process(_rows, name)),
    )
    print_table(
        "Host work on the GPU's schedule, at population 100,000",
        ["problem", "algorithm", "µs an individual", "mean size"],
        in_fresh_process(_host_rows),
    )


def _rows(name: str) -> list[list]:
    make, kinds, largest = CASES[name]
    problem = make()

    def cell(algorithm: Algorithm) -> str:
        generations = GENERATIONS[algorithm.population]
        seconds, variation, device, size, compilation = split(algorithm, problem, generations)
        parts = np.array([variation, seconds - variation - device, device]) / seconds
        shares = "/".join(f"{100 * part:.0f}" for part in parts)
        each = 1e6 * seconds / generations / algorithm.population
        return f"{each:.2f} ({shares}; {size:.0f}; {max(0, compilation):.1f})"

    return [
        [
            name,
            kind.__name__,
            *(cell(kind(population=n)) if n <= largest else "" for n in GENERATIONS),
        ]
        for kind in kinds
    ]


def split(algorithm: Algorithm, problem: problems.Problem, generations: int) -> tuple:
    """A compiled run's seconds in all, outside scoring and on the device; its size; compilation."""
    limits, scoring, on_device = {"generations": generations, "target": math.inf}, [], []
    first = evolve(algorithm, problem, **limits).seconds
    with timed(type(problem), "evaluate", scoring), timed(dispatch, "_compute", on_device):
        started, result = time.perf_counter(), evolve(algorithm, problem, **limits)
    last = result.history[-1]
    inside = [(a, b) for a, b in on_device if any(start <= a <= end for start, end in scoring)]
    size, seconds = last.evaluated_size / last.evaluations, time.perf_counter() - started
    return result.seconds, result.seconds - covered(scoring), covered(inside), size, first - seconds


def _host_rows() -> list[list]:
    """One chunk at a time, so that no host work hides behind the device's."""
    rows, wide = [], dataclasses.replace(Backend.default(), wide=True)
    dispatch._GPU_FEEDERS = 1
    for name, kinds in (("truth table, 8 rows", (NNDT, NEAT, GP)), ("table, 50 × 3", (GP,))):
        problem = CASES[name][0]()
        problem.backend = lambda: wide
        for kind in kinds:
            seconds, _, device, size, _ = split(kind(population=100_000), problem, 10)
            rows.append(
                [
                    name,
                    kind.__name__,
                    f"{1e6 * (seconds - device) / (10 * 100_000):.2f}",
                    f"{size:.0f}",
                ]
            )
    return rows
