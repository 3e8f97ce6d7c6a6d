"""GP on the Pagie-1 function beside Operon, and a table of a million rows."""

import math
import time
from collections.abc import Iterator

import numpy as np

import jaxevo
from experiments.reporting import print_table
from experiments.speed.timing import in_fresh_process, peak_mb, time_peer, time_run
from jaxevo import GP, problems

PRIMITIVES = "add", "sub", "mul", "div", "sin", "cos"


def pagie(rows: int) -> tuple[np.ndarray, np.ndarray]:
    x = np.random.default_rng(0).uniform(-5, 5, (rows, 2))
    return x, (1 / (1 + x**-4.0)).sum(1)


def million_rows(spare: int = 0) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1_000_000 + spare, 20))
    return x, x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + 0.1 * rng.normal(size=len(x))


def like_operon(population: int) -> GP:
    """With a deep start and no pressure on size, the trees are about as large as Operon's."""
    shape = {"max_size": 64, "min_depth": 5, "max_depth": 8, "parsimony": 0, "hoist_rate": 0}
    return GP(population=population, primitives=PRIMITIVES, tournament=5, **shape)


def run() -> None:
    print_table(
        "Pagie-1, 30 generations, at most 64 nodes: G node-rows a second",
        [
            "rows",
            "population",
            "`GP()`",
            "mean size (last)",
            "Operon",
            "its last size",
            "times faster",
            "compilation, s",
        ],
        _pagie_rows(),
    )
    print_table(
        "`SymbolicRegressor(seconds=15)` on a million rows by 20 columns",
        ["algorithm", "s", "generations", "test R²", "peak MB"],
        (in_fresh_process(_million_rows, name) for name in ("SumOfBlocks", "GP")),
    )


def _pagie_rows() -> Iterator[list]:
    for rows, population in ((1024, 10_000), (1024, 100_000), (32, 10_000), (100_000, 500)):
        algorithm = like_operon(population)
        problem = problems.Regression(*pagie(rows))
        ours = time_run(algorithm, problem, generations=30, target=math.inf)
        last = ours.history[-1]
        rate = last.evaluated_size * rows / ours.seconds
        peer = time_peer("operon", "node_rows_a_second", *pagie(rows), population)
        beside = ["not installed", "", ""]
        if peer:
            beside = [f"{peer[0] / 1e9:.2f}", f"{peer[1]:.0f}", f"{rate / peer[0]:.1f}"]
        size = f"{last.evaluated_size / last.evaluations:.0f} ({last.mean_size:.0f})"
        yield [
            f"{rows:,}",
            f"{population:,}",
            f"{rate / 1e9:.1f}",
            size,
            *beside,
            f"{ours.compilation:.1f}",
        ]


def _million_rows(name: str) -> list:
    x, y = million_rows(spare=10_000)
    model = jaxevo.SymbolicRegressor(getattr(jaxevo, name)(), seconds=15, random_state=0)
    started = time.perf_counter()
    model.fit(x[:1_000_000], y[:1_000_000])
    seconds, score = time.perf_counter() - started, model.score(x[-10_000:], y[-10_000:])
    return [
        f"`{name}()`",
        f"{seconds:.1f}",
        len(model.history_),
        f"{score:.3f}",
        f"{peak_mb():.0f}",
    ]
