"""The benchmarks' problems for peers that run in plain Python."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

Policy = Callable[[Sequence[float]], Sequence[float]]


class Table(NamedTuple):
    x: np.ndarray  # [rows, inputs]
    y: np.ndarray  # [rows]
    outputs: int = 1

    @property
    def inputs(self) -> int:
        return self.x.shape[1]

    def scorer(self) -> Callable[[Policy], float]:
        rows = list(zip(self.x.astype(float).tolist(), self.y.tolist(), strict=True))
        return lambda model: -sum((model(x)[0] - y) ** 2 for x, y in rows)


class Pole(NamedTuple):
    steps: int
    inputs: int = 6
    outputs: int = 1

    def scorer(self) -> Callable[[Policy], float]:
        """Its physics is compiled, so that the peer's own work is what counts."""
        import numba

        from tests.reference import pole

        numba.extending.register_jitable(pole.rates)
        control_step, scales = numba.njit(pole.control_step), np.array([4.8, 2, 0.52, 2, 0.52, 2])
        control_step(np.zeros(6), 0.0)

        def steps_balanced(model: Policy) -> float:
            state = np.array([0, 0, 0.07, 0, 0, 0])
            for step in range(self.steps):
                push = min(max(model((state / scales).tolist())[0], 0.0), 1.0)
                state = control_step(state, (push - 0.5) * 20)
                if abs(state[0]) > 2.4 or max(abs(state[2]), abs(state[4])) > math.radians(36):
                    return step
            return self.steps

        return steps_balanced


class Episodes(NamedTuple):
    """The mean return of two in one of Gymnasium's environments, as for ours."""

    name: str
    inputs: int
    outputs: int

    def scorer(self) -> Callable[[Policy], float]:
        import gymnasium

        env: Any = gymnasium.make(self.name, disable_env_checker=True)

        def mean_return(model: Policy) -> float:
            total = 0.0
            for _ in range(2):
                (seen, _), over = env.reset(), False
                while not over:
                    outputs = model(seen.tolist())
                    seen, reward, *endings, _ = env.step(outputs.index(max(outputs)))
                    total, over = total + reward, any(endings)
            return total / 2

        return mean_return


Task = Table | Pole | Episodes


class Pace(NamedTuple):
    """A peer's means for each individual."""

    seconds: float
    scoring: float  # the part of those in which the model ran
    fitness: float


class Stopwatch:
    """Times a peer's whole run, and its calls of a fitness function."""

    def __init__(self, fitness: Callable[[Any], float]) -> None:
        self._fitness, self._calls = fitness, list[tuple[float, float]]()
        self._started = time.perf_counter()

    def __call__(self, model: Any) -> float:
        started, fitness = time.perf_counter(), self._fitness(model)
        self._calls.append((time.perf_counter() - started, fitness))
        return fitness

    def pace(self) -> Pace:
        return Pace(
            (time.perf_counter() - self._started) / len(self._calls), *np.mean(self._calls, 0)
        )
