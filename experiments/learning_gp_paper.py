"""The Learning GP paper's tables and figures: python -m experiments.learning_gp_paper"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from experiments.reporting import print_table
from experiments.rivals.adf import ADF
from experiments.rivals.glib import GLiB
from experiments.rivals.golib import GOLiB
from experiments.rivals.koza import Koza
from experiments.runs import Runs, draw_success, save
from jaxevo import GP, LearningGP, Report, problems

BUDGET = 100_000
# Each method, and what the paper says of it.
METHODS = {
    "standard GP with MGG": (LearningGP.paper(learners=0), "never solved"),
    "Learning GP": (LearningGP.paper(), "about 90% solved"),
    "Learning GP without cost": (LearningGP.paper(cost_variance=None), "about 90% solved"),
    "Koza's GP": (Koza(), ""),
    "Koza's GP, first depth 4": (Koza(max_depth=4), ""),
    "ADFs": (ADF(), "144,000 for 90%"),
    "GLiB": (GLiB(), "no better than standard GP"),
    "GOLiB": (GOLiB(), "solves more often; bloats"),
}
VARIANCES = 50, 500, 5_000, 50_000, 500_000
BEYOND_THE_PAPER = [
    # name, problem, Learning GP's population, budget, the share of --runs to use
    ("even-4", problems.Parity(4), 64, 100_000, 1),
    ("even-5", problems.Parity(5), 256, 200_000, 1),
    ("even-6", problems.Parity(6), 256, 400_000, 0.1),
    ("6-multiplexer", problems.Multiplexer(6), 256, 100_000, 1),
    ("11-multiplexer", problems.Multiplexer(11), 256, 400_000, 0.05),
]


def learners(report: Report) -> float:
    return report.details.get("learners", np.nan)


def size(report: Report) -> float:
    return report.mean_size


def draw(methods: dict[str, Runs], sweep: dict[int, Runs], path: Path) -> None:
    figure = Figure(figsize=(11, 8), layout="constrained")
    (success, share), (sizes, variances) = figure.subplots(2, 2)
    steps = np.arange(4000, BUDGET + 1, 4000)
    draw_success(success, methods, steps, "Even-4-parity")
    for runs in methods.values():
        share.plot(steps, [runs.mean_at(step, learners) for step in steps])
        sizes.plot(steps, [runs.mean_at(step, size) for step in steps])
    share.set(xlabel="evaluations", ylabel="learners' share", title="Unsolved runs")
    sizes.set(xlabel="evaluations", ylabel="mean nodes in a tree", title="Unsolved runs")
    variances.semilogx(list(sweep), [runs.solved_by(BUDGET) for runs in sweep.values()], "o-k")
    variances.set(xlabel="σ²", ylabel=f"share solved by {BUDGET:,}", title="The cost of learning")
    save(figure, path)


def paper(count: int, path: Path) -> None:
    even_4 = problems.Parity(4)
    methods = {name: Runs.of(each[0], even_4, count, BUDGET) for name, each in METHODS.items()}
    print_table(
        f"Even-4-parity, population 4,000, at most {BUDGET:,} evaluations",
        ["method", "published", "evaluations", "solved", "median", "for 90%", "s a run"],
        (
            [
                name,
                METHODS[name][1],
                r.evaluations,
                r.solved,
                r.quantile(0.5),
                r.quantile(0.9),
                r.seconds,
            ]
            for name, r in methods.items()
        ),
    )
    marks = 4_000, 12_000, 20_000, 32_000, 48_000, 52_000
    print_table(
        "Means over unsolved runs",
        ["evaluations", *(f"{mark:,}" for mark in marks)],
        (
            [name, *(f"{methods[method].mean_at(mark, figure):.{digits}f}" for mark in marks)]
            for name, method, figure, digits in (
                ("learners' share", "Learning GP", learners, 2),
                ("size, with cost", "Learning GP", size, 0),
                ("size, without cost", "Learning GP without cost", size, 0),
            )
        ),
    )
    sweep = {
        variance: Runs.of(LearningGP.paper(cost_variance=variance), even_4, count // 4, BUDGET)
        for variance in VARIANCES
    }
    print_table(
        f"The cost of learning, {count // 4} runs each",
        ["σ²", *(f"{variance:,}" for variance in sweep)],
        [[f"solved by {BUDGET:,}", *(f"{r.solved_by(BUDGET):.0%}" for r in sweep.values())]],
    )
    draw(methods, sweep, path)


def default_rows(count: int) -> Iterator[list]:
    for name, problem, population, budget, share in BEYOND_THE_PAPER:
        for algorithm in (LearningGP(population=population), GP()):
            fewer = min(share, 0.2) if isinstance(algorithm, GP) else share
            runs = Runs.of(algorithm, problem, max(1, round(fewer * count)), budget)
            lasts = [history[-1] for history in runs.histories]
            yield [
                name,
                f"`{type(algorithm).__name__}(population={algorithm.population})`",
                f"{runs.solved} by {budget:,}",
                runs.quantile(0.5),
                runs.quantile(0.9),
                f"{np.mean([last.evaluated_size for last in lasts]) / 1e6:.1f}",
                f"{np.mean([last.seconds for last in lasts]):.2f}",
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--figure", type=Path, default=Path("figures/learning-gp.png"))
    options = parser.parse_args()
    paper(max(4, options.runs), options.figure)
    print_table(
        "Default settings; nodes and seconds are means over all runs, failed ones included",
        ["problem", "algorithm", "solved", "median evaluations", "for 90%", "M nodes", "s"],
        default_rows(options.runs),
    )


if __name__ == "__main__":
    main()
