"""Prints the NNDT paper's two tables beside ours: python -m experiments.nndt_paper"""

import argparse
from collections.abc import Iterator

import numba
import numpy as np
from numba.extending import register_jitable

from experiments.reporting import held_out_seeds, mean_with_interval, print_table
from jaxevo import NNDT, Result, evolve, problems
from tests.helpers import exported
from tests.reference import pole

HEADER = ["method", "population", "evaluations", "hidden nodes", "links", "solved", "s a run"]
PUBLISHED_XOR = [
    ("NNDT, published", 100, "3,309", 2.33, 7.19, "", ""),
    ("NEAT, published", 150, "4,755", 2.35, 7.48, "", ""),
    ("NEvA, published", 13, "5,905", 4.62, 15.3, "", ""),
]
PUBLISHED_POLE = [
    ("NNDT, published", 150, "2,032", 0.81, 7.2, "", "", ""),
    ("NEAT, published", 150, "3,578", "", "", "", "", ""),
    ("NEvA, published", 40, "2,177", 0.74, 7.7, "", "", ""),
]

# The plain simulator is compiled only because 100,000 steps of it take seconds in Python.
register_jitable(pole.rates)
register_jitable(pole.control_step)
steps_balanced = numba.njit(pole.steps_balanced)


def lasts_in_float64(result: Result) -> bool:
    model = numba.cfunc("f8(f8, f8, f8, f8, f8, f8)")(exported(result.best))
    return steps_balanced(model, 100_000) == 100_000


def our_rows(problem: problems.Problem, paper_population: int, runs: int) -> Iterator[list]:
    for name, algorithm in (
        ("`NNDT.paper()`", NNDT.paper(population=paper_population)),
        ("`NNDT()`", NNDT(population=100)),
    ):
        results = [evolve(algorithm, problem, seed=seed) for seed in held_out_seeds(runs)]
        row = [
            name,
            algorithm.population,
            mean_with_interval([result.evaluations for result in results]),
            f"{np.mean([result.best.n_hidden for result in results]):.2f}",
            f"{np.mean([result.best.n_links for result in results]):.2f}",
            f"{sum(result.solved for result in results)} of {runs}",
            f"{np.median([result.seconds for result in results]):.3f}",
        ]
        if isinstance(problem, problems.DoublePole):
            row.append(f"{sum(map(lasts_in_float64, results))} of {runs}")
        yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    print("Means over all runs, failed ones included; a run fails at 1,000 generations.")
    print_table("XOR", HEADER, [*PUBLISHED_XOR, *our_rows(problems.XOR(), 100, runs)])
    rows = [*PUBLISHED_POLE, *our_rows(problems.DoublePole(), 150, runs)]
    print_table("Double pole", [*HEADER, "export lasts in float64"], rows)
    for bits in (3, 4):
        print_table(f"{bits}-bit parity", HEADER, our_rows(problems.Parity(bits), 100, runs))


if __name__ == "__main__":
    main()
