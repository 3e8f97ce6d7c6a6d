"""The default device beside this machine's CPU, at population 100,000. It is meant for a GPU."""

import math
import time
from collections.abc import Iterator

import jax
import numpy as np

from experiments.reporting import print_table
from experiments.speed.formulas import like_operon, pagie
from experiments.speed.timing import in_fresh_process
from jaxevo import GP, NNDT, Result, evolve, problems
from jaxevo.device.backend import Backend

POPULATION = 100_000


def run() -> None:
    header = ["work", "device, ms", "CPU, ms", "times faster", "the device's rate"]
    print_table(f"Population {POPULATION:,}", header, in_fresh_process(_all_rows))


def _all_rows() -> list[list]:
    return list(_rows())


def _rows() -> Iterator[list]:
    nndt, trees, runs = NNDT(population=POPULATION), like_operon(POPULATION), {}
    for name, algorithm, problem, generations in (
        ("XOR", nndt, problems.XOR(), 10),
        ("even-5-parity, `GP()`", GP(population=POPULATION), problems.Parity(5), 10),
        ("Pagie-1, 1,024 rows", trees, problems.Regression(*pagie(1024)), 25),
        ("double pole, 5,000 steps", nndt, problems.DoublePole(steps=5000), 14),
    ):

        def whole(run: tuple = (algorithm, problem), generations: int = generations) -> Result:
            evolve(*run, generations=generations, target=math.inf)
            return evolve(*run, generations=generations, target=math.inf)

        runs[name] = whole()
        with jax.default_device(Backend.cpu().device):
            times = [result.seconds / generations for result in (runs[name], whole())]
        yield _row(f"a whole generation: {name}", times)

    grown = runs["Pagie-1, 1,024 rows"].population
    for rows in (1024, 16_384):
        times, _ = _scoring(problems.Regression(*pagie(rows)), grown)
        rate = f"{grown.sizes.sum() * rows / times[0] / 1e9:.0f} G node-rows/s"
        yield _row(f"scoring trees of {grown.sizes.mean():.0f} nodes on {rows:,} rows", times, rate)
    times, steps = _scoring(problems.DoublePole(), runs["double pole, 5,000 steps"].population, 1)
    yield _row(
        "scoring the pole's last networks on 100,000 steps",
        times,
        f"{steps / times[0] / 1e9:.2f} G live steps/s",
    )


def _scoring(problem: problems.Problem, models: object, repeats: int = 3) -> tuple[list, float]:
    """The median seconds on each, packing included, and the device's total fitness."""

    def seconds(backend: Backend) -> float:
        started = time.perf_counter()
        problem.evaluate(models, backend)
        return time.perf_counter() - started

    total = problem.evaluate(models, Backend.default()).fitness.sum()  # which compiles
    return [
        np.median([seconds(on) for _ in range(repeats)])
        for on in (Backend.default(), Backend.cpu())
    ], total


def _row(name: str, times: list[float], rate: str = "") -> list:
    return [name, *(f"{1e3 * each:,.0f}" for each in times), f"{times[1] / times[0]:.1f}", rate]
