"""NNDT and NEAT on XOR, beside neat-python, and on the double pole."""

import math
from collections.abc import Iterator

from experiments.reporting import print_table
from experiments.speed.timing import time_peer, time_run
from jaxevo import NEAT, NNDT, problems

GENERATIONS = 30


def run() -> None:
    print_table(
        f"XOR: ms a generation, over {GENERATIONS} generations",
        [
            "population",
            "algorithm",
            "jaxevo",
            "neat-python",
            "times faster",
            "compilation, s",
            "peak MB",
        ],
        _xor_rows(),
    )
    print_table(
        "Double pole",
        ["run", "generations", "s", "M live steps/s", "compilation, s", "peak MB"],
        _pole_rows(),
    )


def _xor_rows() -> Iterator[list]:
    # The peer runs fewer generations of large populations. Its first ones are its fastest.
    for population, peer_generations in ((150, GENERATIONS), (10_000, 10), (100_000, 2)):
        peer = time_peer("neat_python", "xor_seconds_a_generation", population, peer_generations)
        for kind in (NNDT, NEAT):
            limits = {"generations": GENERATIONS, "target": math.inf}
            ours = time_run(kind(population=population), problems.XOR(), **limits)
            seconds = ours.seconds / GENERATIONS
            beside = (
                [f"{1e3 * peer:,.1f}", f"{peer / seconds:.0f}"] if peer else ["not installed", ""]
            )
            costs = f"{ours.compilation:.1f}", f"{ours.peak_mb:.0f}"
            yield [
                f"{population:,}",
                f"`{kind.__name__}()`",
                f"{1e3 * seconds:.2f}",
                *beside,
                *costs,
            ]


def _pole_rows() -> Iterator[list]:
    large, onwards = NNDT(population=100_000), {"generations": 3, "target": math.inf}
    for name, algorithm, limits in (
        ("`NNDT.paper()`, 150, until solved", NNDT.paper(), {}),
        ("`NNDT()`, 100,000, until solved", large, {}),
        ("`NNDT()`, 100,000, running on", large, onwards),
    ):
        ours = time_run(algorithm, problems.DoublePole(), **limits)
        steps = algorithm.population * sum(report.mean_fitness for report in ours.history)
        yield [
            name,
            len(ours.history),
            f"{ours.seconds:.3f}",
            f"{steps / ours.seconds / 1e6:.1f}",
            f"{ours.compilation:.1f}",
            f"{ours.peak_mb:.0f}",
        ]
