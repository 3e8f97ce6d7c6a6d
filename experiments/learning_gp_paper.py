"""The Learning GP paper's tables and figures: python -m experiments.learning_gp_paper"""

import argparse
import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from experiments.reporting import held_out_seeds, print_table
from jaxevo import GP, LearningGP, Report, evolve, problems
from jaxevo.algorithm import Algorithm

BUDGET = 100_000
METHODS = {
    "standard GP with MGG": LearningGP.paper(learners=0),
    "Learning GP": LearningGP.paper(),
    "Learning GP without cost": LearningGP.paper(cost_variance=None),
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


@dataclasses.dataclass
class Runs:
    needed: np.ndarray  # evaluations to solve, infinite where the run failed
    histories: list[tuple[Report, ...]]

    def solved_by(self, evaluations: float) -> float:
        return float(np.mean(self.needed <= evaluations))

    def quantile(self, share: float) -> str:
        needed = np.quantile(self.needed, share, method="inverted_cdf")
        return f"{needed:,.0f}" if np.isfinite(needed) else "not reached"

    def mean_at(self, evaluations: int, figure: Callable[[Report], float]) -> float:
        """Over the runs that were still going; NaN if fewer than five were."""
        found = [figure(r) for h in self.histories for r in h if r.evaluations == evaluations]
        return float(np.mean(found)) if len(found) >= 5 else np.nan


def run_many(algorithm: Algorithm, problem: problems.Problem, runs: int, budget: int) -> Runs:
    needed, histories = [], []
    for seed in held_out_seeds(runs):
        result = evolve(algorithm, problem, seed=seed, evaluations=budget)
        needed.append(result.evaluations if result.solved else np.inf)
        histories.append(result.history)
    return Runs(np.array(needed), histories)


def learners(report: Report) -> float:
    return report.details["learners"]


def size(report: Report) -> float:
    return report.mean_size


def draw(methods: dict[str, Runs], sweep: dict[int, Runs], path: Path) -> None:
    figure = Figure(figsize=(11, 8), layout="constrained")
    (success, share), (sizes, variances) = figure.subplots(2, 2)
    steps = np.arange(4000, BUDGET + 1, 4000)
    for name, runs in methods.items():
        success.plot(steps, [runs.solved_by(step) for step in steps], label=name)
        share.plot(steps, [runs.mean_at(step, learners) for step in steps])
        sizes.plot(steps, [runs.mean_at(step, size) for step in steps])
    success.set(xlabel="evaluations", ylabel="share of runs solved", title="Even-4-parity")
    success.legend()
    share.set(xlabel="evaluations", ylabel="learners' share", title="Unsolved runs")
    sizes.set(xlabel="evaluations", ylabel="mean nodes in a tree", title="Unsolved runs")
    variances.semilogx(list(sweep), [runs.solved_by(BUDGET) for runs in sweep.values()], "o-k")
    variances.set(xlabel="σ²", ylabel=f"share solved by {BUDGET:,}", title="The cost of learning")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def paper(count: int, path: Path) -> None:
    even_4 = problems.Parity(4)
    methods = {name: run_many(method, even_4, count, BUDGET) for name, method in METHODS.items()}
    marks = 4_000, 12_000, 20_000, 32_000, 48_000, 52_000
    print_table(
        f"Even-4-parity, {count} runs",
        ["method", "solved by 50,000", f"by {BUDGET:,}", "median evaluations"],
        (
            [name, f"{r.solved_by(50_000):.0%}", f"{r.solved_by(BUDGET):.0%}", r.quantile(0.5)]
            for name, r in methods.items()
        ),
    )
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
        variance: run_many(LearningGP.paper(cost_variance=variance), even_4, count // 4, BUDGET)
        for variance in VARIANCES
    }
    print_table(
        f"The cost of learning, {count // 4} runs each",
        ["σ²", *(f"{variance:,}" for variance in sweep)],
        [[f"solved by {BUDGET:,}", *(f"{r.solved_by(BUDGET):.0%}" for r in sweep.values())]],
    )
    draw(methods, sweep, path)
    print(f"\nThe figures are in {path}.")


def default_rows(count: int) -> Iterator[list]:
    for name, problem, population, budget, share in BEYOND_THE_PAPER:
        for algorithm in (LearningGP(population=population), GP()):
            fewer = min(share, 0.2) if isinstance(algorithm, GP) else share
            runs = run_many(algorithm, problem, max(1, round(fewer * count)), budget)
            lasts = [history[-1] for history in runs.histories]
            yield [
                name,
                f"`{type(algorithm).__name__}(population={algorithm.population})`",
                f"{np.isfinite(runs.needed).sum()} of {len(lasts)} by {budget:,}",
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
