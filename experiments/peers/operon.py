"""Operon, through pyoperon's estimator."""

import time

import numpy as np
from pyoperon.sklearn import SymbolicRegressor

from jaxevo import host

UNLIMITED = 10**9


def node_rows_a_second(x: np.ndarray, y: np.ndarray, population: int) -> tuple[float, float]:
    """Over 30 generations without tuning constants; and the mean size that this assumes.

    Operon shows only its last population. Its trees grow, so taking that size flatters its rate.
    """
    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,sin,cos,constant,variable",
        population_size=population,
        generations=30,
        max_evaluations=UNLIMITED,
        max_length=64,
        max_depth=64,
        initialization_max_length=40,
        optimizer_iterations=0,
        n_threads=host.thread_count(),
        random_state=0,
    )
    started = time.perf_counter()
    model.fit(x, y)
    seconds = time.perf_counter() - started
    size = float(np.mean([each.Genotype.Length for each in model.individuals_[:population]]))
    return model.stats_["evaluation_count"] * size * len(x) / seconds, size


def predictions(x: np.ndarray, y: np.ndarray, fresh: np.ndarray, seconds: int) -> np.ndarray:
    """With the settings of a search for accuracy, and time as its only limit."""
    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,exp,log,sqrt,sin,cos,square,constant,variable",
        objectives=["r2", "length"],
        optimizer_iterations=5,
        max_length=50,
        model_selection_criterion="mean_squared_error",
        generations=UNLIMITED,
        max_evaluations=UNLIMITED,
        max_time=seconds,
        n_threads=host.thread_count(),
        random_state=0,
    )
    return model.fit(x, y).predict(fresh)
