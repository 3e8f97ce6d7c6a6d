import contextlib

import jax
import jax.monitoring
import numpy as np

from jaxevo import NNDT
from jaxevo.devices import Backend
from jaxevo.task import Task

CPU = Backend.cpu()
GPU_SCHEDULE = Backend(Backend.default().device, wide=True)  # on the CPU if there is no GPU


def exported(model):
    """The functions that `to_python` defines."""
    names = {}
    exec(model.to_python(), names)
    return names["model"]


def grown_networks(inputs, outputs, kind="real", population=200, generations=25, seed=0):
    """Varied networks, from a run that mildly rewards size."""
    algorithm = NNDT(
        population=population, topology_rate=1, crossover_rate=0.3, restart_after=None, new_weight=1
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
