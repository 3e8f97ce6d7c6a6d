"""The Learning GP paper's experiment beside DEAP, and large populations of Boolean trees."""

import math
from collections.abc import Iterator

from experiments.reporting import print_table
from experiments.speed.timing import time_peer, time_run
from jaxevo import GP, LearningGP, problems


def run() -> None:
    print_table(
        "Even-4-parity, population 4,000: evaluations a second",
        ["run", "a second", "mean size", "times DEAP", "times tuned Python", "compilation, s"],
        _paper_rows(),
    )
    print_table(
        "Even-5-parity, population 100,000, 20 generations in full batches",
        ["algorithm", "M nodes/s", "M evaluations/s", "mean size", "compilation, s", "peak MB"],
        _large_rows(),
    )


def _paper_rows() -> Iterator[list]:
    # Standard GP uses the paper's whole budget; Learning GP stops where its median run does.
    deap = time_peer("deap_parity", "standard_gp", 100_000)
    tuned = time_peer("deap_parity", "learning_gp", 52_000)
    for name, algorithm, evaluations, peers in (
        ("standard GP with MGG", LearningGP.paper(learners=0), 100_000, (deap, None)),
        ("Learning GP", LearningGP.paper(), 52_000, (deap, tuned)),
        ("the same, `batch=2000`", LearningGP.paper(batch=2000), 52_000, (deap, tuned)),
    ):
        ours = time_run(algorithm, problems.Parity(4), evaluations=evaluations, target=math.inf)
        rate, size = evaluations / ours.seconds, ours.history[-1].evaluated_size / evaluations
        beside = (f"{rate / peer[0]:.0f}" if peer else "" for peer in peers)
        yield [name, f"{rate:,.0f}", f"{size:.0f}", *beside, f"{ours.compilation:.1f}"]
    for name, peer in (("DEAP: standard GP", deap), ("tuned Python: Learning GP", tuned)):
        yield [
            name,
            *((f"{peer[0]:,.0f}", f"{peer[1]:.0f}") if peer else ("not installed", "")),
            *[""] * 3,
        ]


def _large_rows() -> Iterator[list]:
    for name, algorithm in (
        ("`LearningGP.paper()`", LearningGP.paper(population=100_000, batch=None)),
        ("`LearningGP()`", LearningGP(population=100_000)),
        ("`GP()`", GP(population=100_000)),
    ):
        ours = time_run(algorithm, problems.Parity(5), generations=20, target=math.inf)
        last = ours.history[-1]
        yield [
            name,
            f"{last.evaluated_size / ours.seconds / 1e6:.0f}",
            f"{last.evaluations / ours.seconds / 1e6:.2f}",
            f"{last.evaluated_size / last.evaluations:.0f}",
            f"{ours.compilation:.1f}",
            f"{ours.peak_mb:.0f}",
        ]
