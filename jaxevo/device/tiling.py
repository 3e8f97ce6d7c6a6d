"""Runs a device function over a population: bucket by size, pad, and send a chunk at a time."""

import dataclasses
import threading
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from jaxevo.device.backend import Backend
from jaxevo.device.compiling import map_first
from jaxevo.device.dispatch import Call, run_jobs
from jaxevo.host import memory
from jaxevo.host.sizes import longest_first, round_up

FEWEST_SLOTS = 4


class Paddable(Protocol):
    """What tiling needs of a population. `core.population.Models` explains each call."""

    def __len__(self) -> int: ...

    def slots(self) -> np.ndarray: ...

    def padded_bytes(self, slots: int) -> int: ...

    def pad(self, members: np.ndarray, slots: int, tiles: int, width: int) -> Any: ...


def map_models(
    function: Callable,
    models: Paddable,
    backend: Backend,
    *,
    members: np.ndarray | None = None,
    own: Any = (),
    shared: Any = (),
    work_bytes: Callable[[int], int] = lambda slots: 0,
    fewest_slots: int = FEWEST_SLOTS,
) -> Any:
    """Computes `function(padded models, own, shared)` on tiles that cover M members.

    The arrays of `own`, and those returned, are [M, ...] here and [width, ...] in the function,
    which keys compiled code and so must be a frozen value. Spare lanes of a tile hold zeros.
    `work_bytes` is what the function needs for one model, beyond the model itself.
    """
    count = len(models) if members is None else len(members)
    results = Results(count)

    def prepare(job: tuple[np.ndarray, int, int, int]) -> Call:
        rows, slots, tiles, width = job
        used = -(-len(rows) // width)

        def tile(array: np.ndarray) -> np.ndarray:
            whole = memory.empty((tiles * width, *array.shape[1:]), array.dtype)
            array.take(rows, 0, whole[: len(rows)], "clip")
            whole[len(rows) : (tiles if backend.gpu_schedule else used) * width] = 0
            return whole.reshape(tiles, width, *array.shape[1:])

        def collect(tiled: Any) -> None:
            parts = jax.tree.map(
                lambda array: array.reshape(tiles * width, *array.shape[2:]), tiled
            )
            for whole, part in results.beside(parts):
                whole[rows] = part[: len(rows)]

        padded = models.pad(rows if members is None else members[rows], slots, tiles, width)
        for array in jax.tree.leaves(padded) if backend.gpu_schedule else ():
            array[used:] = 0
        chunk = np.int32(used), padded, jax.tree.map(tile, own)
        return Call(
            (_AllTilesAtOnce if backend.gpu_schedule else _TileByTile)(function), chunk, collect
        )

    jobs, largest, needs = [], 0, models.slots() if members is None else models.slots()[members]
    for slots, rows in buckets(needs, backend, fewest_slots):
        bytes_each = models.padded_bytes(slots) + work_bytes(slots)
        tiles, width = backend.layout(len(rows), bytes_each)
        largest = max(largest, tiles * width * bytes_each)
        starts = range(0, len(rows), tiles * width)
        jobs += [(rows[start : start + tiles * width], slots, tiles, width) for start in starts]
    run_jobs(jobs, prepare, (shared,), backend, largest)
    return results.wholes


def buckets(
    needs: np.ndarray, backend: Backend, fewest_slots: int = FEWEST_SLOTS
) -> Iterator[tuple[int, np.ndarray]]:
    """Yields each padded size, a power of two, with the indices of the needs that it serves."""
    # A smaller bucket joins the next, as it would not repay its own dispatch.
    fewest_members = 8192 if backend.gpu_schedule else 256
    largest = round_up(int(needs.max()), fewest_slots)
    served, slots = -1, fewest_slots
    while slots <= largest:
        rows = np.flatnonzero((needs > served) & (needs <= slots))
        if len(rows) >= fewest_members or slots == largest:
            yield slots, rows[longest_first(needs[rows])] if slots > 8 else rows
            served = slots
        slots *= 2


class Results:
    """Arrays of `count` rows, shaped by the first chunk that ends, for all chunks to fill."""

    def __init__(self, count: int) -> None:
        self.wholes: Any = None
        self._count, self._lock = count, threading.Lock()

    def beside(self, parts: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each whole array, with one chunk's part of it."""

        def whole(part: np.ndarray) -> np.ndarray:
            return memory.empty((self._count, *part.shape[1:]), part.dtype)

        with self._lock:
            if self.wholes is None:
                self.wholes = jax.tree.map(whole, parts)
        return zip(jax.tree.leaves(self.wholes), jax.tree.leaves(parts), strict=True)


@dataclasses.dataclass(frozen=True)
class _TileByTile:
    """Every array has the tiles as its first axis. Only the first `used` are computed."""

    function: Callable

    def __call__(self, used: jax.Array, padded: Any, own: Any, shared: Any) -> Any:
        def one_tile(index: Any) -> Any:
            return self.function(*jax.tree.map(lambda array: array[index], (padded, own)), shared)

        tiles = len(jax.tree.leaves(padded)[0])
        if tiles == 1:
            return jax.tree.map(lambda array: array[None], one_tile(0))
        return map_first(one_tile, used, tiles)


@dataclasses.dataclass(frozen=True)
class _AllTilesAtOnce:
    """Lays the tiles side by side. The host packs narrow ones far faster than one wide one."""

    function: Callable

    def __call__(self, _: jax.Array, padded: Any, own: Any, shared: Any) -> Any:
        tiles, *_, width = jax.tree.leaves(padded)[0].shape
        own = jax.tree.map(lambda a: a.reshape(tiles * width, *a.shape[2:]), own)
        results = self.function(side_by_side(padded), own, shared)
        return jax.tree.map(lambda a: a.reshape(tiles, width, *a.shape[1:]), results)


def side_by_side(padded: Any) -> Any:
    """From arrays of [tiles, ..., width] to [..., tiles × width]."""
    return jax.tree.map(lambda a: jnp.moveaxis(a, 0, -2).reshape(*a.shape[1:-1], -1), padded)
