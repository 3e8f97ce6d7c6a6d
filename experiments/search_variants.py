"""Variants of the search, at equal cost: python -m experiments.search_variants FOLDER

It compares Lamarckian and Baldwinian learning with none, and Learning GP with GP on real values.
"""

import argparse
import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from experiments import datasets
from experiments.reporting import geometric_mean, held_out_seeds, print_table
from jaxevo import GP, NNDT, LearningGP, NetworkRegressor, SymbolicRegressor, evolve, problems
from jaxevo.core.algorithm import Algorithm

SECONDS = 1.5
TABLES = "airfoil", "concrete", "yacht"
LEARNING_TREES, LEARNING_NETWORKS = GP(learning_steps=10, learning_share=0.03), NNDT.for_tables()
TREES = {
    "`GP()`": GP(),
    "`GP`, Lamarckian": LEARNING_TREES,
    "`GP`, Baldwinian": dataclasses.replace(LEARNING_TREES, lamarckian=False),
    "`LearningGP()`": LearningGP(),
    "`LearningGP(protection=1)`": LearningGP(protection=1),
}
NETWORKS = {
    "`NNDT()`, no learning": NNDT(),
    "`NNDT.for_tables()`, Lamarckian": LEARNING_NETWORKS,
    "`NNDT.for_tables()`, Baldwinian": dataclasses.replace(LEARNING_NETWORKS, lamarckian=False),
}
POLYNOMIALS = {
    "x³ + x² + x": lambda x: x**3 + x**2 + x,
    "x⁴ + x³ + x² + x": lambda x: x**4 + x**3 + x**2 + x,
    "x⁵ − 2x³ + x": lambda x: x**5 - 2 * x**3 + x,
}


def table_row(name: str, algorithm: Algorithm, folder: Path, seeds: range) -> list:
    estimator, row = NetworkRegressor if isinstance(algorithm, NNDT) else SymbolicRegressor, [name]
    for table in TABLES:
        errors = []
        parts = list(datasets.splits(*datasets.read(folder, table), seeds))
        estimator(algorithm, generations=3).fit(*parts[0][::2])  # compilation is not the subject
        for seed, (x, fresh, y, truth) in zip(seeds, parts, strict=True):
            model = estimator(algorithm, seconds=SECONDS, random_state=seed).fit(x, y)
            errors.append(np.mean((model.predict(fresh) - truth) ** 2))
        row.append(f"{geometric_mean(errors):.3g}")
    return row


def polynomial_rows(runs: int) -> Iterator[list]:
    x = np.linspace(-1, 1, 20)[:, None]
    for name in ("`GP()`", "`LearningGP()`", "`LearningGP(protection=1)`"):
        algorithm, row = (
            dataclasses.replace(TREES[name], primitives=["add", "sub", "mul", "div"]),
            [name],
        )
        for polynomial in POLYNOMIALS.values():
            problem = problems.Regression(x, polynomial(x))
            results = [
                evolve(algorithm, problem, seed=s, evaluations=50_000) for s in held_out_seeds(runs)
            ]
            median = np.median([r.evaluations if r.solved else np.inf for r in results])
            needed = f"{median:,.0f}" if np.isfinite(median) else "not reached"
            row.append(f"{sum(r.solved for r in results)} ({needed})")
        yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=3)
    options = parser.parse_args()
    seeds = held_out_seeds(options.splits)
    print_table(
        f"Test MSE after {SECONDS} s, as a geometric mean of {len(seeds)} splits",
        ["search", *TABLES],
        (table_row(*each, options.folder, seeds) for each in (TREES | NETWORKS).items()),
    )
    print_table(
        "Runs of 30 that are exact on 20 points by 50,000 evaluations (and the median evaluations)",
        ["search", *POLYNOMIALS],
        polynomial_rows(30),
    )


if __name__ == "__main__":
    main()
