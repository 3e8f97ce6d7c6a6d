"""Timing a run in a process of its own, so that its compilation and memory are its own too."""

import dataclasses
import importlib
import math
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any
from unittest import mock

from experiments.reporting import held_out_seeds
from jaxevo import Report, evolve
from jaxevo.core.algorithm import Algorithm
from jaxevo.problems import Problem


@dataclasses.dataclass(frozen=True)
class Timing:
    seconds: float  # of the median among three seeds, once compiled
    compilation: float  # what those took beyond that the first time
    peak_mb: float  # of the host's memory
    history: tuple[Report, ...]


def in_fresh_process(function: Callable, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def time_run(algorithm: Algorithm, problem: Problem, **limits: Any) -> Timing:
    return in_fresh_process(_time_run, algorithm, problem, limits)


def _time_run(algorithm: Algorithm, problem: Problem, limits: dict[str, Any]) -> Timing:
    def runs() -> list[tuple[float, tuple[Report, ...]]]:
        def run(seed: int) -> tuple[float, tuple[Report, ...]]:
            result = evolve(algorithm, problem, seed=seed, **limits)
            return result.seconds, result.history

        return sorted(map(run, held_out_seeds(3)), key=lambda pair: pair[0])

    first, again = runs(), runs()
    compilation = sum(before - after for (before, _), (after, _) in zip(first, again, strict=True))
    return Timing(again[1][0], max(0, compilation), peak_mb(), again[1][1])


def peak_mb() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def time_peer(module: str, function: str, *arguments: Any) -> Any:
    """The result of a function in `experiments.peers`, or None if the peer is not installed."""
    try:
        peer = importlib.import_module(f"experiments.peers.{module}")
    except ModuleNotFoundError:
        return None
    return in_fresh_process(getattr(peer, function), *arguments)


def timed(owner: object, name: str, spans: list[tuple[float, float]]) -> mock._patch:
    """Within this, each call of the owner's function adds its start and end to `spans`."""
    function = getattr(owner, name)

    def recorded(*arguments: object) -> object:
        started, result = time.perf_counter(), function(*arguments)
        spans.append((started, time.perf_counter()))
        return result

    return mock.patch.object(owner, name, recorded)


def covered(spans: list[tuple[float, float]]) -> float:
    """The seconds during which at least one span was open."""
    total, reached = 0.0, -math.inf
    for start, end in sorted(spans):
        total, reached = total + max(0, end - max(start, reached)), max(reached, end)
    return total
