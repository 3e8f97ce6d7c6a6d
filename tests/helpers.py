import contextlib
import subprocess
import sys
from pathlib import Path

import jax
import jax.monitoring
import numpy as np

from jaxevo import NNDT
from jaxevo.core.task import Task
from jaxevo.device.backend import Backend
from tests.reference import pole

CPU = Backend.cpu()
GPU_SCHEDULE = Backend(Backend.default().device, gpu_schedule=True)  # on the CPU if there is no GPU


def exported(model, name="model"):
    """A function that `to_python` defines."""
    names = {}
    exec(model.to_python(), names)
    return names[name]


def gruaus_fitness(model, shake):
    return pole.gruau(exported(model, "initial_state")(), exported(model, "step"), shake)[1]


def grown_networks(
    inputs, outputs, kind="real", population=200, generations=25, seed=0, **settings
):
    """Varied networks, from a run that mildly rewards size."""
    algorithm = NNDT(
        population=population,
        topology_rate=1,
        crossover_rate=0.3,
        restart_after=None,
        new_weight=1,
        **settings,
    )
    state, rng = algorithm.start(Task(inputs, outputs, kind), seed), np.random.default_rng(seed)
    for _ in range(generations):
        state = algorithm.tell(state, algorithm.ask(state).sizes + rng.normal(0, 5, population))
    return algorithm.ask(state)


@contextlib.contextmanager
def counting_compilations():
    """Yields a list that gains an item whenever JAX traces or compiles a function."""
    events, listening = [], [True]

    def listen(event, seconds, **_):
        if listening and "/compile/" in event:
            events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield events
    listening.clear()


@contextlib.contextmanager
def scenario_process(*arguments):
    """Runs tests/scenarios.py, and kills it on leaving the block."""
    command = [sys.executable, "-m", "tests.scenarios", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, cwd=Path(__file__).parent.parent, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()
