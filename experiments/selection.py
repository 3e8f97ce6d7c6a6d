"""Lexicase selection beside tournaments, in `GP` with its other settings at their defaults."""

import argparse
from collections.abc import Iterator

import numpy as np

from experiments.reporting import geometric_mean, held_out_seeds, print_table
from experiments.runs import Runs
from jaxevo import GP, evolve, problems

SELECTIONS = "tournament", "lexicase"
BUDGET = 200_000  # evaluations
TRUTH_TABLES = {
    "even-4-parity": problems.Parity(4),
    "even-5-parity": problems.Parity(5),
    "6-multiplexer": problems.Multiplexer(6),
}
CURVES = {
    "Pagie-1": lambda a, b: 1 / (1 + a**-4) + 1 / (1 + b**-4),
    "a wave": lambda a, b: a * np.sin(a * b) + b,
    "a kink": lambda a, b: np.maximum(a, b) * a,
}


def truth_table_rows(runs: int) -> Iterator[list]:
    for name, problem in TRUTH_TABLES.items():
        both = [Runs.of(GP(selection=each), problem, runs, BUDGET) for each in SELECTIONS]
        yield [name, *(f"{each.solved} ({each.seconds} s)" for each in both)]


def curve_rows(runs: int) -> Iterator[list]:
    x, fresh = np.random.default_rng(0).uniform(0.3, 3, (2, 200, 2))
    for name, curve in CURVES.items():
        problem = problems.Regression(x, curve(*x.T))
        truth = curve(*fresh.T)
        row = [name]
        for selection in SELECTIONS:
            results = [
                evolve(GP(selection=selection), problem, seed=seed, evaluations=BUDGET // 2)
                for seed in held_out_seeds(runs)
            ]
            misses = [np.nan_to_num(each.best(fresh)[:, 0]) - truth for each in results]
            errors = np.mean(np.square(misses), 1) / truth.var()
            seconds = np.median([each.seconds for each in results])
            row.append(f"{geometric_mean(errors.clip(1e-12)):.2g} ({seconds:.2f} s)")
        yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    runs = parser.parse_args().runs
    title = f"Runs solved within {BUDGET:,} evaluations (and the median seconds)"
    print_table(title, ["problem", *SELECTIONS], truth_table_rows(runs))
    title = f"1 - R² on fresh rows after {BUDGET // 2:,} evaluations, as a geometric mean"
    print_table(title, ["curve", *SELECTIONS], curve_rows(runs))


if __name__ == "__main__":
    main()
