"""The other ways in and out: ask and tell, the estimators, the command, and champions."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import jaxevo
from experiments.reporting import print_table
from experiments.speed.matrix import GENERATIONS, table
from experiments.speed.timing import in_fresh_process


def run() -> None:
    print_table(
        "Ask, one call on a row for each model, and tell: µs an individual",
        ["algorithm", *(f"{size:,}" for size in GENERATIONS)],
        in_fresh_process(_ask_and_tell_rows),
    )
    print_table(
        "Default estimators on 2,000 × 10, once compiled: ms",
        ["estimator", "size", "fit", "predict 1 row", "1,000,000 rows", "export", "save", "load"],
        in_fresh_process(_estimator_rows),
    )
    print_table(
        "From the command to its answer, s", ["command", "nothing cached", "again"], _command_rows()
    )


def seconds_of(work: Callable) -> float:
    """The second of two calls."""
    work()
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _ask_and_tell_rows() -> list[list]:
    def each(kind: type, size: int) -> str:
        algorithm, x = kind(population=size), np.random.default_rng(0).normal(size=(size, 4))

        def loop() -> None:
            state = algorithm.init(inputs=4, outputs=2)
            for _ in range(GENERATIONS[size]):
                state = algorithm.tell(state, -abs(algorithm.ask(state)(x) - x[:, :2] ** 2).sum(1))

        return f"{1e6 * seconds_of(loop) / size / GENERATIONS[size]:.2f}"

    kinds = jaxevo.NNDT, jaxevo.NEAT, jaxevo.GP
    return [[kind.__name__, *(each(kind, size) for size in GENERATIONS)] for kind in kinds]


def _estimator_rows() -> list[list]:
    (x, y), many = table(2000, 10), table(1_000_000, 10)[0]

    def row(name: str, path: Path) -> list:
        model = getattr(jaxevo, name)(random_state=0)
        calls = (
            lambda: model.fit(x, y),
            lambda: model.predict(x[:1]),
            lambda: model.predict(many),
            lambda: model.best_.to_python(),
            lambda: model.best_.save(path),
            lambda: jaxevo.load(path),
        )
        times = [f"{1e3 * seconds_of(call):,.1f}" for call in calls]
        return [f"`{name}`", model.best_.size, *times]

    with tempfile.TemporaryDirectory() as folder:
        return [row(name, Path(folder, "m")) for name in ("SymbolicRegressor", "NetworkRegressor")]


def _command_rows() -> list[list]:
    def row(command: str) -> list:
        with tempfile.TemporaryDirectory() as folder:
            # A copy without numba's cache, as after a fresh install.
            caches = shutil.ignore_patterns("*.nbi", "*.nbc")
            shutil.copytree(Path(jaxevo.__file__).parent, Path(folder, "jaxevo"), ignore=caches)
            rows = np.column_stack(table(500, 3))
            np.savetxt(Path(folder, "t.csv"), rows, delimiter=",", header="a,b,c,y", comments="")
            arguments, times = [sys.executable, "-m", "jaxevo", *command.split()], []
            for _ in range(2):
                started, env = time.perf_counter(), os.environ | {"XDG_CACHE_HOME": folder}
                subprocess.run(arguments, cwd=folder, env=env, check=True, capture_output=True)
                times.append(f"{time.perf_counter() - started:.1f}")
        return [f"`jaxevo {command}`", *times]

    return [
        row(command)
        for command in ("run nndt xor", "run learning-gp parity-4", "fit t.csv --target y")
    ]
