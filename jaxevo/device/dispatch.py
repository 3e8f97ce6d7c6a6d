"""Sends chunks of work to the devices, while the host prepares the next ones."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding

from jaxevo.device import precision, processes
from jaxevo.device.backend import Backend
from jaxevo.device.compiling import SHARED_CODE, SPLIT, WHOLE, CodeCache
from jaxevo.host import memory, threads

Job = TypeVar("Job")


class Call(NamedTuple):
    """`collect(function(*chunk, *shared))`, where `collect` gets NumPy arrays."""

    function: Callable  # a frozen value, since it keys compiled code
    chunk: tuple
    collect: Callable[[Any], None]


class Results:
    """Arrays of `count` rows, shaped by the first chunk that ends, for all chunks to fill."""

    def __init__(self, count: int) -> None:
        self.wholes: Any = None
        self._count = count
        self._lock = threading.Lock()

    def beside(self, parts: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each whole array, with one chunk's part of it."""

        def whole(part: np.ndarray) -> np.ndarray:
            return memory.empty((self._count, *part.shape[1:]), part.dtype)

        with self._lock:
            if self.wholes is None:
                self.wholes = jax.tree.map(whole, parts)
        return zip(jax.tree.leaves(self.wholes), jax.tree.leaves(parts), strict=True)


def run_jobs(
    jobs: Sequence[Job],
    prepare: Callable[[Job], Call],
    shared: tuple,
    backend: Backend,
    bytes_each: int,
    code: CodeCache = SHARED_CODE,
) -> None:
    """Prepares and makes each job's call, in any order, with as many under way as fit."""
    if bytes_each > backend.budget:
        raise MemoryError(
            f"one chunk of this work takes {bytes_each / 1e9:.2g} GB, and {backend.name} has room"
            f" for {backend.budget / 1e9:.2g}; use fewer rows or smaller models"
        )
    if backend.team and len(jobs) > 1:
        return _run_sharded(jobs, prepare, shared, backend, code)

    def run(job: Job) -> None:
        function, chunk, collect = prepare(job)
        collect(_compute(function, (*chunk, *shared), backend, code))

    if len(jobs) == 1:
        return run(jobs[0])
    most = min(backend.budget // bytes_each, backend.widths.chunks_under_way)
    threads.in_threads(precision.as_on_this_thread(run), jobs, most)


def _compute(function: Callable, arguments: tuple, backend: Backend, code: CodeCache) -> Any:
    results = code.on_one_device(function, backend)(*arguments)
    # `device_get` copies all arrays at once, which a CPU does not need and would wait for.
    return jax.device_get(results) if backend.gpu_schedule else jax.tree.map(np.asarray, results)


def _run_sharded(
    jobs: Sequence[Job], prepare: Callable, shared: tuple, backend: Backend, code: CodeCache
) -> None:
    """In rounds of one chunk for each device. Every process prepares, and collects, them all."""
    devices = len(backend.team)
    mesh = Mesh(np.array(backend.team), SPLIT[0])

    def everywhere(array: Any) -> jax.Array:
        sharding = NamedSharding(mesh, WHOLE)
        return jax.make_array_from_callback(np.shape(array), sharding, lambda _: array)

    def one_each(*arrays: np.ndarray) -> jax.Array:
        def part(index: Any) -> np.ndarray:
            return arrays[index[0].start % len(arrays)][None]  # spare devices repeat a chunk

        shape = (devices, *arrays[0].shape)
        return jax.make_array_from_callback(shape, NamedSharding(mesh, SPLIT), part)

    def launch(calls: list[Call]) -> Any:
        chunks = jax.tree.map(one_each, *(call.chunk for call in calls))
        return code.on_each_device(calls[0].function, backend, mesh)(chunks, shared)

    shared = jax.tree.map(everywhere, shared)
    running: list[tuple[list[Call], Any]] = []
    # A round is prepared while the one before it runs. The last is empty, and only collects.
    for start in range(0, len(jobs) + devices, devices):
        groups = _grouped_by_code(_prepared(jobs[start : start + devices], prepare))
        with processes.together():
            finished = [(calls, jax.tree.map(np.asarray, results)) for calls, results in running]
            running = [(calls, launch(calls)) for calls in groups]
        for calls, results in finished:
            for n, call in enumerate(calls):
                call.collect(jax.tree.map(lambda array, n=n: array[n], results))


def _prepared(jobs: Sequence[Job], prepare: Callable[[Job], Call]) -> list[Call]:
    calls: list[Any] = [None] * len(jobs)

    def fill(n: int) -> None:
        calls[n] = prepare(jobs[n])

    threads.in_threads(fill, range(len(jobs)))
    return calls


def _grouped_by_code(calls: list[Call]) -> list[list[Call]]:
    """Only calls with the same function and shapes can be launched together."""
    groups: dict[Any, list[Call]] = {}
    for call in calls:
        shapes = tuple(array.shape for array in jax.tree.leaves(call.chunk))
        groups.setdefault((call.function, shapes), []).append(call)
    return list(groups.values())
