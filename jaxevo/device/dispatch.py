"""Sends chunks of work to the devices, while the host prepares the next ones."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxevo.device import precision, processes
from jaxevo.device.backend import Backend
from jaxevo.device.compiling import compiled, jit_for, suited_to
from jaxevo.host import threads

Job = TypeVar("Job")

_GPU_FEEDERS = 4  # chunks under way at once; more would only wait for the device
_SPLIT, _WHOLE = PartitionSpec("chunks"), PartitionSpec()


class Call(NamedTuple):
    """`collect(function(*chunk, *shared))`, where `collect` gets NumPy arrays."""

    function: Callable  # a frozen value, since it keys compiled code
    chunk: tuple
    collect: Callable[[Any], None]


def run_jobs(
    jobs: Sequence[Job],
    prepare: Callable[[Job], Call],
    shared: tuple,
    backend: Backend,
    bytes_each: int,
) -> None:
    """Prepares and makes each job's call, in any order, with as many under way as fit."""
    if bytes_each > backend.budget:
        raise MemoryError(
            f"one chunk of this work takes {bytes_each / 1e9:.2g} GB, and {backend.name} has room"
            f" for {backend.budget / 1e9:.2g}; use fewer rows or smaller models"
        )
    if backend.team and len(jobs) > 1:
        return _run_sharded(jobs, prepare, shared, backend)

    def run(job: Job) -> None:
        function, chunk, collect = prepare(job)
        collect(_compute(function, (*chunk, *shared), backend))

    if len(jobs) == 1:
        return run(jobs[0])
    fitting = backend.budget // bytes_each
    most = min(fitting, _GPU_FEEDERS) if backend.gpu_schedule else fitting
    threads.in_threads(precision.as_on_this_thread(run), jobs, most)


def _compute(function: Callable, arguments: tuple, backend: Backend) -> Any:
    results = compiled(function, backend)(*arguments)
    # `device_get` copies all arrays at once, which a CPU does not need and would wait for.
    return jax.device_get(results) if backend.gpu_schedule else jax.tree.map(np.asarray, results)


def _run_sharded(jobs: Sequence[Job], prepare: Callable, shared: tuple, backend: Backend) -> None:
    """In rounds of one chunk for each device. Every process prepares, and collects, them all."""
    count, mesh = len(backend.team), Mesh(np.array(backend.team), _SPLIT[0])

    def everywhere(array: Any) -> jax.Array:
        sharding = NamedSharding(mesh, _WHOLE)
        return jax.make_array_from_callback(np.shape(array), sharding, lambda _: array)

    def one_each(*arrays: np.ndarray) -> jax.Array:
        def part(index: Any) -> np.ndarray:
            return arrays[index[0].start % len(arrays)][None]  # spare devices repeat a chunk

        shape = count, *arrays[0].shape
        return jax.make_array_from_callback(shape, NamedSharding(mesh, _SPLIT), part)

    def launch(calls: list[Call]) -> Any:
        chunks = jax.tree.map(one_each, *(call.chunk for call in calls))
        return _sharded(calls[0].function, backend, mesh)(chunks, shared)[0]

    shared, running = jax.tree.map(everywhere, shared), list[tuple[list[Call], Any]]()
    for start in range(0, len(jobs) + count, count):
        alike: dict[Any, list[Call]] = {}
        for call in _prepared(jobs[start : start + count], prepare):
            shapes = tuple(array.shape for array in jax.tree.leaves(call.chunk))
            alike.setdefault((call.function, shapes), []).append(call)
        with processes.together():
            finished = [(calls, jax.tree.map(np.asarray, results)) for calls, results in running]
            running = [(calls, launch(calls)) for calls in alike.values()]
        for calls, results in finished:
            for n, call in enumerate(calls):
                call.collect(jax.tree.map(lambda array, n=n: array[n], results))


def _prepared(jobs: Sequence[Job], prepare: Callable[[Job], Call]) -> list[Call]:
    calls: list[Any] = [None] * len(jobs)

    def fill(n: int) -> None:
        calls[n] = prepare(jobs[n])

    threads.in_threads(fill, range(len(jobs)))
    return calls


@functools.lru_cache(maxsize=64)
def _sharded(function: Callable, backend: Backend, mesh: Mesh) -> Callable:
    def on_one_device(chunk: tuple, shared: tuple) -> Any:
        own = jax.tree.map(lambda array: array[0], chunk)
        return jax.tree.map(lambda array: array[None], suited_to(backend, function)(*own, *shared))

    mapped = jax.shard_map(
        on_one_device, mesh=mesh, in_specs=(_SPLIT, _WHOLE), out_specs=_SPLIT, check_vma=False
    )
    gathered = NamedSharding(mesh, _WHOLE if jax.process_count() > 1 else _SPLIT)
    return jit_for(backend, mapped, out_shardings=gathered)
