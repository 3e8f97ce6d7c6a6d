"""Every algorithm on every kind of problem: where the time goes, beside peers and the hardware."""

import dataclasses
import importlib.util
import math
from typing import NamedTuple

import numpy as np

from experiments.reporting import held_out_seeds, print_table
from experiments.speed.cases import CASES, Case
from experiments.speed.hardware import Hardware
from experiments.speed.timing import covered, in_fresh_process, time_peer, timed
from jaxevo import GP, NEAT, NNDT, SumOfBlocks, evolve, problems
from jaxevo.algorithm import Algorithm
from jaxevo.engine import dispatch, host
from jaxevo.engine.devices import Backend

# Small populations run long enough to grow, and on several seeds, as their sizes vary.
GENERATIONS = {100: 150, 10_000: 20, 300_000: 3}
SEEDS = {100: 3, 10_000: 1, 300_000: 1}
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
            peers = {}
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
        for population, generations in GENERATIONS.items():
            if population <= min(case.largest, 65_536 if kind is SumOfBlocks else math.inf):
                algorithm = kind(population=population, **case.settings.get(kind, {}))
                row[population] = split(
                    algorithm, problem, generations, held_out_seeds(SEEDS[population])
                )
    return cells


def _beside(case: Case, kind: type, cells: dict, hardware: Hardware, known: dict) -> list[str]:
    """The peer's name, and a cell for each population. `known` keeps the peers' times."""
    row, peer = [], "neat-python" if kind in (NNDT, NEAT) else case.tree_peer
    for population, ours in cells.items():
        if (key := (peer, population if peer == "Operon" else 100)) not in known:
            known[key] = _peers_seconds(case, *key)
        packed = 1 if peer == "neat-python" else case.rows_in_a_word
        calls = math.ceil(case.calls(ours.fitness) / packed)
        limit = hardware.least_seconds(ours.size, calls, case.physics)
        faster = _two_digits(known[key] / ours.seconds) if known[key] else "not installed"
        row.append(f"{faster} / {_two_digits(ours.seconds / limit)}")
    return [peer, *row, *[""] * (len(GENERATIONS) - len(row))]


def _peers_seconds(case: Case, peer: str, population: int) -> float | None:
    """Those in Python run the first generations of a small population, which are their fastest.

    They use one core, and are credited with a perfect gain from the others.
    """
    if peer == "Operon":
        size = case.settings.get(GP, {}).get("max_size", 64)
        work = population, GENERATIONS[population], held_out_seeds(SEEDS[population]), size
        return time_peer("operon", "seconds_each", case.task, *work)
    if peer == "DEAP":
        seconds = time_peer("deap_trees", "seconds_each", case.task, population, 4)
    else:
        hidden = case.settings.get(NNDT, {}).get("initial_hidden", 0) * 2 // 5  # our mean
        seconds = time_peer("neat_python", "seconds_each", case.task, population, 4, hidden)
    return seconds and seconds / host.thread_count()


def _two_digits(number: float) -> str:
    return f"{float(f'{number:.2g}'):,g}"


def _host_rows() -> list[list]:
    """One chunk at a time, so that no host work hides behind the device's."""
    rows, wide = [], dataclasses.replace(Backend.default(), wide=True)
    dispatch._GPU_FEEDERS = 1
    for name, kinds in (("truth table, 8 rows", (NNDT, NEAT, GP)), ("table, 50 × 3", (GP,))):
        problem = CASES[name].problem()
        problem.backend = lambda: wide
        for kind in kinds:
            ours = split(kind(population=100_000), problem, 10, held_out_seeds(1))
            on_host = 1e6 * (ours.seconds - ours.device)
            rows.append([name, kind.__name__, f"{on_host:.2f}", f"{ours.size:.0f}"])
    return rows
