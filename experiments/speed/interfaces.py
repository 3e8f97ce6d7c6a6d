"""The other ways in and out: ask and tell, the estimators, the command, and champions."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from timeit import timeit

import numpy as np
from sklearn.neural_network import MLPRegressor

import jaxevo
from experiments.reporting import print_table
from experiments.speed.cases import GENERATIONS, table
from experiments.speed.matrix import COLUMNS
from experiments.speed.timing import in_fresh_process


def run() -> None:
    print_table(
        "Whole calls, once compiled: µs an individual",
        ["interface", "work", *COLUMNS],
        [*in_fresh_process(_ask_and_tell_rows), *in_fresh_process(_fit_rows), *_run_rows()],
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
    return timeit(work, number=1)


def _ask_and_tell_rows() -> list[list]:
    def each(kind: type, size: int) -> str:
        algorithm, x = kind(population=size), np.random.default_rng(0).normal(size=(size, 4))

        def loop() -> None:
            state = algorithm.init(inputs=4, outputs=2)
            for _ in range(GENERATIONS[size]):
                state = algorithm.tell(state, -abs(algorithm.ask(state)(x) - x[:, :2] ** 2).sum(1))

        return f"{1e6 * seconds_of(loop) / size / GENERATIONS[size]:.2f}"

    kinds = jaxevo.NNDT, jaxevo.NEAT, jaxevo.GP
    return [
        ["ask, call and tell", f"{kind.__name__}, one row", *(each(kind, n) for n in GENERATIONS)]
        for kind in kinds
    ]


def _fit_rows() -> list[list]:
    x, y = table(50, 3)

    def each(estimator: type, kind: type, size: int) -> str:
        model = estimator(kind(population=size), generations=GENERATIONS[size], random_state=0)
        return f"{1e6 * seconds_of(lambda: model.fit(x, y)) / model.history_[-1].evaluations:.2f}"

    pairs = (jaxevo.NetworkRegressor, jaxevo.NNDT), (jaxevo.SymbolicRegressor, jaxevo.GP)
    return [
        ["`fit`", f"{kind.__name__}, 50 × 3", *(each(estimator, kind, n) for n in GENERATIONS)]
        for estimator, kind in pairs
    ]


def _run_rows() -> list[list]:
    """By the command's own clock, which includes loading compiled code from the disk."""

    def each(algorithm: str, size: int) -> str:
        command = f"run {algorithm} parity-5 --population {size} --generations {GENERATIONS[size]}"
        with tempfile.TemporaryDirectory() as folder:
            summary = [json.loads(_jaxevo(f"{command} --json", folder)) for _ in range(2)][1]
        return f"{1e6 * summary['seconds'] / summary['evaluations']:.2f}"

    return [
        ["`jaxevo run`", f"{name} parity-5", *(each(name, n) for n in GENERATIONS)]
        for name in ("nndt", "gp")
    ]


def _jaxevo(command: str, folder: str) -> bytes:
    """The command's output. The folder is its working one, and holds its cache."""
    arguments = [sys.executable, "-m", "jaxevo", *command.split()]
    env = os.environ | {"XDG_CACHE_HOME": folder}
    return subprocess.run(arguments, cwd=folder, env=env, check=True, capture_output=True).stdout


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

    def peers_row(name: str, model: object, size: int) -> list:
        times = (seconds_of(lambda rows=rows: model.predict(rows)) for rows in (x[:1], many))
        return [name, size, "", *(f"{1e3 * seconds:,.1f}" for seconds in times), "", "", ""]

    with tempfile.TemporaryDirectory() as folder:
        rows = [row(name, Path(folder, "m")) for name in ("SymbolicRegressor", "NetworkRegressor")]
    with warnings.catch_warnings(action="ignore"):  # it need not converge
        mlp = MLPRegressor(hidden_layer_sizes=[28], max_iter=5).fit(x, y)
    rows.append(peers_row("scikit-learn's MLP", mlp, sum(layer.size for layer in mlp.coefs_) + 28))
    if importlib.util.find_spec("pyoperon"):
        operon = importlib.import_module("experiments.peers.operon").fitted(x, y)
        rows.append(peers_row("Operon", operon, operon.stats_["model_complexity"]))
    return rows


def _command_rows() -> list[list]:
    def row(command: str) -> list:
        with tempfile.TemporaryDirectory() as folder:
            # A copy without numba's cache, as after a fresh install.
            caches = shutil.ignore_patterns("*.nbi", "*.nbc")
            shutil.copytree(Path(jaxevo.__file__).parent, Path(folder, "jaxevo"), ignore=caches)
            rows = np.column_stack(table(500, 3))
            np.savetxt(Path(folder, "t.csv"), rows, delimiter=",", header="a,b,c,y", comments="")
            times = [f"{timeit(lambda: _jaxevo(command, folder), number=1):.1f}" for _ in range(2)]
        return [f"`jaxevo {command}`", *times]

    return [
        row(command)
        for command in ("run nndt xor", "run learning-gp parity-4", "fit t.csv --target y")
    ]
