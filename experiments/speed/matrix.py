"""Every algorithm on every kind of problem: where the time goes, beside peers and the hardware."""

import dataclasses
import functools
import importlib.util
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from experiments.reporting import held_out_seeds, print_table
from experiments.speed.cases import CASES, GENERATIONS, Case
from experiments.speed.hardware import Hardware
from experiments.speed.timing import covered, in_fresh_process, time_peer, timed
from jaxevo import GP, NEAT, NNDT, SumOfBlocks, evolve, problems
from jaxevo.core.algorithm import Algorithm
from jaxevo.device import dispatch, widths
from jaxevo.device.backend import Backend
from jaxevo.host import threads

SEEDS = {100: 3, 10_000: 1, 300_000: 1}  # in a small population, sizes vary from run to run
COLUMNS = [f"{population:,}" for population in GENERATIONS]


class Split(NamedTuple):
    """Compiled runs, for each individual."""

    seconds: float
    variation: float  # all that is outside scoring
    device: float
    size: float
    fitness: float
    compilation: float  # in all

    def __str__(self) -> str:
        parts = self.variation, self.seconds - self.variation - self.device, self.device
        shares = "/".join(f"{100 * part / self.seconds:.0f}" for part in parts)
        return f"{1e6 * self.seconds:,.2f} ({shares}; {self.size:.0f}; {self.compilation:.1f})"


def run() -> None:
    hardware, splits, rivalries = in_fresh_process(Hardware.measured), [], []
    for name, case in CASES.items():
        if importlib.util.find_spec(case.needs):
            peers = functools.cache(functools.partial(_time_peer, case))
            for kind, cells in in_fresh_process(_measure, name).items():
                splits.append([name, kind.__name__, *(cells.get(n, "") for n in GENERATIONS)])
                rivalries.append(
                    [name, kind.__name__, *_beside(case, kind, cells, hardware, peers)]
                )
    print_table(
        "µs an individual (% in variation / packing / the device; mean size; compilation, s)",
        ["problem", "algorithm", *COLUMNS],
        splits,
    )
    print_table(
        "Times faster than the peer / times slower than the hardware's limit of"
        f" {hardware.operations / 1e9:.0f} G operations"
        f" and {hardware.bandwidth / 1e9:.0f} GB a second",
        ["problem", "algorithm", "peer", *COLUMNS],
        rivalries,
    )
    print_table(
        "Host work on the GPU's schedule, at population 100,000",
        ["problem", "algorithm", "µs an individual", "mean size"],
        in_fresh_process(_host_rows),
    )


def split(algorithm: Algorithm, problem: problems.Problem, generations: int, seeds: range) -> Split:
    def runs() -> tuple[float, list]:
        limits = {"generations": generations, "target": math.inf}
        results = (evolve(algorithm, problem, seed=seed, **limits) for seed in seeds)
        times, histories = zip(*((each.seconds, each.history) for each in results), strict=True)
        return sum(times), histories

    first, scoring, on_device = runs()[0], [], []
    with timed(type(problem), "evaluate", scoring), timed(dispatch, "_compute", on_device):
        seconds, histories = runs()
    inside = [(a, b) for a, b in on_device if any(start <= a <= end for start, end in scoring)]
    totals = seconds, seconds - covered(scoring), covered(inside)
    nodes = sum(history[-1].evaluated_size for history in histories)
    count = generations * algorithm.population * len(seeds)
    fitness = np.mean([report.mean_fitness for history in histories for report in history])
    return Split(*(total / count for total in (*totals, nodes)), fitness, max(0, first - seconds))


def _measure(name: str) -> dict[type, dict[int, Split]]:
    case = CASES[name]
    problem, cells = case.problem(), {kind: {} for kind in case.algorithms}
    for kind, row in cells.items():
        for population, generations in case.generations.items():
            if kind is not SumOfBlocks or population <= 65_536:
                algorithm = kind(population=population, **case.settings.get(kind, {}))
                row[population] = split(
                    algorithm, problem, generations, held_out_seeds(SEEDS[population])
                )
    return cells


def _beside(case: Case, kind: type, cells: dict, hardware: Hardware, peers: Callable) -> list[str]:
    """The peer's name, and a cell for each population."""
    row, peer = {}, "neat-python" if kind in (NNDT, NEAT) else case.tree_peer
    for population, ours in cells.items():
        calls, faster = case.calls(ours.fitness), "not installed"
        if peer == "Operon" and (seconds := peers(peer, population)):
            faster = _two_digits(seconds / ours.seconds)
        elif peer != "Operon" and (pace := peers(peer, 100)):
            # Its episodes are counted as if they were as long as ours, and its cores as perfect.
            seconds = pace.seconds + pace.scoring * (calls / case.calls(pace.fitness) - 1)
            faster = _two_digits(seconds / threads.thread_count() / ours.seconds)
        words = math.ceil(calls / (1 if peer == "neat-python" else case.rows_in_a_word))
        limit = hardware.least_seconds(ours.size, words, case.physics)
        row[population] = f"{faster} / {_two_digits(ours.seconds / limit)}"
    return [peer, *(row.get(population, "") for population in GENERATIONS)]


def _time_peer(case: Case, peer: str, population: int) -> Any:
    """Those in Python run their first few generations, which are their fastest."""
    if peer == "Operon":
        size = case.settings.get(GP, {}).get("max_size", 64)
        work = population, case.generations[population], held_out_seeds(SEEDS[population]), size
        return time_peer("operon", "seconds_each", case.task, *work)
    if peer == "DEAP":
        return time_peer("deap_trees", "pace", case.task, population, 4)
    hidden = case.settings.get(NNDT, {}).get("initial_hidden", 0) * 2 // 5  # our first mean
    return time_peer("neat_python", "pace", case.task, population, 4, hidden)


def _two_digits(number: float) -> str:
    return f"{float(f'{number:.2g}'):,g}"


def _host_rows() -> list[list]:
    """One chunk at a time, so that no host work hides behind the device's."""
    rows, wide = [], dataclasses.replace(Backend.default(), gpu_schedule=True)
    widths.GPU = dataclasses.replace(widths.GPU, chunks_under_way=1)
    for name, kinds in (("truth table, 8 rows", (NNDT, NEAT, GP)), ("table, 50 × 3", (GP,))):
        problem = CASES[name].problem()
        problem.backend = lambda: wide
        for kind in kinds:
            ours = split(kind(population=100_000), problem, 10, held_out_seeds(1))
            on_host = 1e6 * (ours.seconds - ours.device)
            rows.append([name, kind.__name__, f"{on_host:.2f}", f"{ours.size:.0f}"])
    return rows
