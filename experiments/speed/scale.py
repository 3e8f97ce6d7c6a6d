"""Time and memory against population, in long runs, and with checkpoints."""

import math
import multiprocessing
import tempfile
from collections.abc import Callable
from pathlib import Path

import jax.monitoring
import psutil

from experiments.reporting import print_table
from experiments.speed.formulas import like_operon, pagie
from experiments.speed.timing import covered, in_fresh_process, peak_mb, timed
from jaxevo import GP, NEAT, NNDT, Checkpoint, LearningGP, evolve, problems
from jaxevo.device import dispatch

GENERATIONS = 10
WORK: dict[str, Callable] = {
    "XOR networks": lambda size: (NNDT(population=size), problems.XOR()),
    "trees on 64 rows": lambda size: (like_operon(size), problems.Regression(*pagie(64))),
    "Learning GP on parity": lambda size: (LearningGP(population=size), problems.Parity(4)),
}


def run() -> None:
    print_table(
        f"Whole generations, over the first {GENERATIONS}",
        [
            "work",
            "population",
            "ms",
            "µs each",
            "host's share",
            "mean size",
            "peak MB",
            "saving, s",
            "file, MB",
        ],
        (
            in_fresh_process(_by_population, name, size)
            for name in list(WORK)[:2]
            for size in (10_000, 100_000, 1_000_000)
        ),
    )


def run_long() -> None:
    print_table(
        "Population 1,000 for 5,000 generations, with a checkpoint",
        ["work", "MB at 1,000", "at 3,000", "at 5,000", "mean sizes", "s", "share in saves"],
        (in_fresh_process(_long_run, name) for name in WORK),
    )


def run_growth() -> None:
    with multiprocessing.get_context("spawn").Pool(2) as both:
        rows = both.map(_growing_run, ["trees", "networks"])
    header = ["work", "generations", "mean size at first", "at last", "compilation, s", "share"]
    print_table("Ten minutes of growth, both runs at once", header, rows)


def _growing_run(name: str) -> list:
    compiling: list[float] = []
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, seconds, **_: compiling.append(seconds * ("/compile/" in event))
    )
    algorithm, problem = NEAT(population=5000, node_rate=0.1, link_rate=0.3), problems.Parity(9)
    if name == "trees":
        algorithm = GP(population=2000, max_size=65_535, parsimony=0, hoist_rate=0)
        problem = problems.Regression(*pagie(1024))
    result = evolve(algorithm, problem, seconds=600, target=math.inf)
    sizes = (f"{result.history[n].mean_size:,.0f}" for n in (0, -1))
    share = f"{sum(compiling) / result.seconds:.1%}"
    return [name, f"{result.generations:,}", *sizes, f"{sum(compiling):.1f}", share]


def _by_population(name: str, size: int) -> list:
    algorithm, problem = WORK[name](size)
    limits, on_device, saves = {"generations": GENERATIONS, "target": math.inf}, [], []
    evolve(algorithm, problem, **limits)
    with timed(dispatch, "_compute", on_device):
        last = evolve(algorithm, problem, **limits).history[-1]
    seconds, mean_size, peak = last.seconds, last.evaluated_size / last.evaluations, peak_mb()
    with tempfile.TemporaryDirectory() as folder, timed(Checkpoint, "_write", saves):
        evolve(algorithm, problem, checkpoint=Path(folder, "run"), **limits)
        megabytes = Path(folder, "run").stat().st_size / 1e6
    each = seconds / GENERATIONS
    figures = (
        f"{1e3 * each:,.1f}",
        f"{1e6 * each / size:.2f}",
        f"{1 - covered(on_device) / seconds:.0%}",
    )
    saving = f"{covered(saves[-1:]):.2f}", f"{megabytes:.0f}"
    return [name, f"{size:,}", *figures, f"{mean_size:.0f}", f"{peak:,.0f}", *saving]


def _long_run(name: str) -> list:
    marks, saves = [], []

    def mark(report: object) -> None:
        if report.generation in (1000, 3000, 5000):
            marks.append((psutil.Process().memory_info().rss / 1e6, report.mean_size))

    with tempfile.TemporaryDirectory() as folder, timed(Checkpoint, "_write", saves):
        limits = {"generations": 5000, "target": math.inf, "checkpoint": Path(folder, "run")}
        seconds = evolve(*WORK[name](1000), callback=mark, **limits).seconds
    sizes = ", ".join(f"{size:.0f}" for _, size in marks)
    share = f"{covered(saves) / seconds:.2%}"
    return [name, *(f"{megabytes:.0f}" for megabytes, _ in marks), sizes, f"{seconds:.0f}", share]
