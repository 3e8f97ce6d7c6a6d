"""Operon, through pyoperon's estimator."""

import time

import numpy as np
from pyoperon.sklearn import SymbolicRegressor

from experiments.peers.tasks import Table
from jaxevo.host import threads

UNLIMITED = 10**9
TEN_PRIMITIVES = "add,sub,mul,div,exp,log,sqrt,sin,cos,square,constant,variable"


def _timed_fit(x: np.ndarray, y: np.ndarray, **settings: object) -> tuple[SymbolicRegressor, float]:
    """The fitted model, and its seconds for each evaluation. It tunes no constants."""
    fixed = {"max_evaluations": UNLIMITED, "max_depth": 1000, "optimizer_iterations": 0}
    model = SymbolicRegressor(n_threads=threads.thread_count(), **fixed, **settings)
    started = time.perf_counter()
    model.fit(x, y)
    return model, (time.perf_counter() - started) / model.stats_["evaluation_count"]


def node_rows_a_second(x: np.ndarray, y: np.ndarray, population: int) -> tuple[float, float]:
    """Over 30 generations; and the mean size that this assumes.

    Operon shows only its last population. Its trees grow, so taking that size flatters its rate.
    """
    model, seconds = _timed_fit(
        x,
        y,
        allowed_symbols="add,sub,mul,div,sin,cos,constant,variable",
        population_size=population,
        generations=30,
        max_length=64,
        initialization_max_length=40,
        random_state=0,
    )
    size = float(np.mean([each.Genotype.Length for each in model.individuals_[:population]]))
    return size * len(x) / seconds, size


def seconds_each(
    task: Table, population: int, generations: int, seeds: range, max_size: int = 64
) -> float:
    """For each individual, as a mean over the seeds."""
    settings = {
        "allowed_symbols": TEN_PRIMITIVES,
        "population_size": population,
        "generations": generations - 1,  # it does not count the first
        "max_length": max_size,
        "initialization_max_length": 10 if max_size == 64 else max_size // 2,  # 10 is its default
    }
    return np.mean([_timed_fit(task.x, task.y, random_state=n, **settings)[1] for n in seeds])


def fitted(x: np.ndarray, y: np.ndarray) -> SymbolicRegressor:
    """A model of its largest default size, to time predictions with."""
    settings = {"generations": 100, "model_selection_criterion": "mean_squared_error"}
    return _timed_fit(x, y, allowed_symbols=TEN_PRIMITIVES, random_state=0, **settings)[0]


def predictions(x: np.ndarray, y: np.ndarray, fresh: np.ndarray, seconds: int) -> np.ndarray:
    """With the settings of a search for accuracy, and time as its only limit."""
    model = SymbolicRegressor(
        allowed_symbols=TEN_PRIMITIVES,
        objectives=["r2", "length"],
        optimizer_iterations=5,
        max_length=50,
        model_selection_criterion="mean_squared_error",
        generations=UNLIMITED,
        max_evaluations=UNLIMITED,
        max_time=seconds,
        n_threads=threads.thread_count(),
        random_state=0,
    )
    return model.fit(x, y).predict(fresh)
