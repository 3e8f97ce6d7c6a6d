"""The NNDT paper's two tables, with its rivals: python -m experiments.nndt_paper"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numba
import numpy as np
from matplotlib.figure import Figure
from numba.extending import register_jitable

from experiments.reporting import print_table
from experiments.rivals.neva import NEvA
from experiments.runs import Runs, draw_success, save
from jaxevo import NEAT, NNDT, Network, problems
from tests.helpers import exported
from tests.reference import pole

BUDGET = 100_000
HEADER = "method|population|published|evaluations|solved|hidden nodes|links|s a run".split("|")  # noqa: SIM905
# Each method's population, and its published evaluations, hidden nodes and links.
XOR = {
    "`NNDT.paper()`": (NNDT.paper(population=100), "3,309 (2.33, 7.19)"),
    "`NEAT()`": (NEAT(), "4,755 (2.35, 7.48)"),
    "NEvA": (NEvA(population=13), "5,905 (4.62, 15.3)"),
    "`NNDT()`": (NNDT(population=100), ""),
}
POLE = {
    "`NNDT.paper()`": (NNDT.paper(), "2,032 (0.81, 7.2)"),
    "`NEAT()`": (NEAT(), "3,578"),
    "NEvA": (NEvA(population=40), "2,177 (0.74, 7.7)"),
    "`NNDT()`": (NNDT(population=100), ""),
}
PARITY = {name: (XOR[name][0], "") for name in ("`NNDT.paper()`", "`NNDT()`")}

# The plain simulator is compiled only because 100,000 steps of it take seconds in Python.
register_jitable(pole.rates)
register_jitable(pole.control_step)
steps_balanced = numba.njit(pole.steps_balanced)
unshaken = numba.njit(lambda value: value)


def lasts_in_float64(network: Network) -> bool:
    model = numba.cfunc("f8(f8, f8, f8, f8, f8, f8)")(exported(network))
    return steps_balanced(model, 100_000, unshaken) == 100_000


def table(title: str, problem: problems.Problem, methods: dict, count: int) -> dict[str, Runs]:
    found, is_pole = {}, isinstance(problem, problems.DoublePole)

    def rows() -> Iterator[list]:
        for name, (algorithm, published) in methods.items():
            runs = found[name] = Runs.of(algorithm, problem, count, BUDGET)
            sizes = np.mean([(best.n_hidden, best.n_links) for best in runs.champions], 0)
            figures = (
                runs.evaluations,
                runs.solved,
                *(f"{size:.2f}" for size in sizes),
                runs.seconds,
            )
            lasting = [sum(map(lasts_in_float64, runs.champions))] if is_pole else []
            yield [name, algorithm.population, published, *figures, *lasting]

    print_table(title, HEADER + ["exports that last in float64"] * is_pole, rows())
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--figure", type=Path, default=Path("figures/nndt.png"))
    options = parser.parse_args()
    figure, steps = Figure(figsize=(11, 4), layout="constrained"), np.geomspace(100, BUDGET, 200)
    tasks = ("XOR", problems.XOR(), XOR), ("Double pole", problems.DoublePole(), POLE)
    for axes, (title, problem, methods) in zip(figure.subplots(1, 2), tasks, strict=True):
        draw_success(axes, table(title, problem, methods, options.runs), steps, title)
        axes.set_xscale("log")
    for bits in (3, 4):
        table(f"{bits}-bit parity", problems.Parity(bits), PARITY, options.runs)
    save(figure, options.figure)


if __name__ == "__main__":
    main()
