"""Time to a solution on the work that a GPU is for, with the host held to two cores, as on Colab.

The runs without a GPU go on at the same time, each on two other cores. It needs Linux, ten cores
and the `simulators` extra.
"""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import jax
import jax.monitoring

from experiments.reporting import FIRST_HELD_OUT_SEED, print_table
from experiments.speed.formulas import million_rows, pagie
from experiments.speed.timing import covered, in_fresh_process
from jaxevo import GP, NNDT, evolve, problems

GPU_SECONDS, CPU_SECONDS = 80, 200  # after which a run is given up


class Solution(NamedTuple):
    seconds: float  # without compilation
    compilation: float
    generations: int
    reached: bool

    def __str__(self) -> str:
        outcome = "" if self.reached else "not reached in "
        return f"{outcome}{self.seconds:.1f} ({self.generations}; {self.compilation:.0f})"


def _hopper() -> tuple:
    import brax.envs

    env = brax.envs.get_environment("hopper", backend="spring")
    return NNDT(population=8192), problems.Control(env, episodes=1, trials=16), 2000


def _pendulum() -> tuple:
    import gymnax

    return NNDT(population=300_000), problems.Control(gymnax.make("Pendulum-v1")), -170


WORK: dict[str, Callable[[], tuple]] = {
    "Brax's hopper, 8,192 networks, a return of 2,000": _hopper,
    "Pagie-1 on 16,384 rows, 100,000 trees, R² 0.999": lambda: (
        GP(population=100_000),
        problems.Regression(*pagie(16_384)),
        0.999,
    ),
    "a million rows by 20, 10,000 trees, R² 0.95": lambda: (
        GP(population=10_000),
        problems.Regression(*million_rows()),
        0.95,
    ),
    "gymnax's pendulum, 300,000 networks, a return of −170": _pendulum,
}


def run() -> None:
    cores = sorted(os.sched_getaffinity(0))
    pairs = [cores[first : first + 2] for first in range(0, len(cores) - 1, 2)]
    if len(pairs) <= len(WORK):
        raise SystemExit(f"This needs {2 + 2 * len(WORK)} cores, and there are {len(cores)}.")

    with ThreadPoolExecutor(1) as gpu, ThreadPoolExecutor(len(WORK)) as cpus:
        runs = {
            name: (
                gpu.submit(_pinned, pairs[0], name, False),
                cpus.submit(_pinned, own, name, True),
            )
            for name, own in zip(WORK, pairs[1:], strict=False)
        }
        print_table(
            "Seconds to the target (generations; further seconds of compilation)",
            ["work", "GPU and two cores", "two cores", "times sooner", "times faster a generation"],
            (_row(name, ours.result(), plain.result()) for name, (ours, plain) in runs.items()),
        )


def _row(name: str, gpu: Solution, cpu: Solution) -> list:
    ratio = cpu.seconds / gpu.seconds
    sooner = f"{'' if cpu.reached else 'over '}{ratio:.1f}" if gpu.reached else ""
    return [name, gpu, cpu, sooner, f"{ratio * gpu.generations / cpu.generations:.1f}"]


def _pinned(cores: list[int], name: str, on_cpu: bool) -> Solution:
    os.sched_setaffinity(0, cores)  # of this thread, and so of the process that it starts
    return in_fresh_process(_solve, name, on_cpu)


def _solve(name: str, on_cpu: bool) -> Solution:
    if on_cpu:
        jax.config.update("jax_platforms", "cpu")
    algorithm, problem, target = WORK[name]()
    compiling = []

    def listen(event: str, seconds: float, **_: object) -> None:
        if "/compile/" in event:
            compiling.append((time.perf_counter() - seconds, time.perf_counter()))

    jax.monitoring.register_event_duration_secs_listener(listen)
    limit = CPU_SECONDS if on_cpu else GPU_SECONDS
    result = evolve(algorithm, problem, seed=FIRST_HELD_OUT_SEED, target=target, seconds=limit)
    compilation = covered(compiling)
    reached = result.reason == "target"
    return Solution(result.seconds - compilation, compilation, result.generations, reached)
