"""Runs a device function over a population: bucket by size, pad, and send a chunk at a time."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from jaxevo.device.backend import TILE, Backend
from jaxevo.device.compiling import SHARED_CODE, CodeCache, map_first
from jaxevo.device.dispatch import Call, Results, run_jobs
from jaxevo.host import memory
from jaxevo.host.sizes import divide_up, longest_first, round_down, round_up

FEWEST_SLOTS = 4
_MOST_UNSORTED = 8  # slots; in a bucket of no more, sorting by size saves less than it costs
_GPU_FREE_LANES = 8192  # a step costs the same on any fewer, so only larger chunks fit closely
_CPU_SMALL_MODEL = 2**13  # bytes; a whole tile of larger ones would leave the cache
_CPU_NARROW_TILE = 16  # for those larger ones
_CPU_TILE_BYTES = 2**26  # at most


class Paddable(Protocol):
    """What tiling needs of a population. `core.population.Models` explains each call."""

    def __len__(self) -> int: ...

    def slots(self) -> np.ndarray: ...

    def padded_bytes(self, slots: int) -> int: ...

    def pad(self, members: np.ndarray, slots: int, tiles: int, width: int) -> Any: ...


class _Chunk(NamedTuple):
    rows: np.ndarray  # its places among the members, at most tiles × width of them
    slots: int
    tiles: int
    width: int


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
    code: CodeCache = SHARED_CODE,
) -> Any:
    """Computes `function(padded models, own, shared)` on tiles that cover M members.

    The arrays of `own`, and those returned, are [M, ...] here and [width, ...] in the function,
    which keys compiled code and so must be a frozen value. Spare lanes of a tile hold zeros.
    `work_bytes` is what the function needs for one model, beyond the model itself.
    """
    needs = models.slots() if members is None else models.slots()[members]
    results = Results(len(needs))
    on_tiles = _AllTilesAtOnce(function) if backend.gpu_schedule else _TileByTile(function)

    def prepare(chunk: _Chunk) -> Call:
        rows, slots, tiles, width = chunk
        used = divide_up(len(rows), width)
        computed = tiles if backend.gpu_schedule else used  # none may hold stale memory

        def tile(array: np.ndarray) -> np.ndarray:
            whole = memory.empty((tiles * width, *array.shape[1:]), array.dtype)
            array.take(rows, axis=0, out=whole[: len(rows)], mode="clip")  # which needs no buffer
            whole[len(rows) : computed * width] = 0
            return whole.reshape(tiles, width, *array.shape[1:])

        def collect(tiled: Any) -> None:
            for whole, part in results.beside(_without_tiles(tiled, tiles * width)):
                whole[rows] = part[: len(rows)]

        padded = models.pad(rows if members is None else members[rows], slots, tiles, width)
        if computed > used:
            for array in jax.tree.leaves(padded):
                array[used:] = 0
        return Call(on_tiles, (np.int32(used), padded, jax.tree.map(tile, own)), collect)

    chunks = []
    largest = 0
    for slots, rows in buckets(needs, backend, fewest_slots):
        bytes_each = models.padded_bytes(slots) + work_bytes(slots)
        tiles, width = _layout(len(rows), bytes_each, backend)
        largest = max(largest, tiles * width * bytes_each)
        chunks += [_Chunk(part, slots, tiles, width) for part in in_runs(rows, tiles * width)]
    run_jobs(chunks, prepare, (shared,), backend, largest, code)
    return results.wholes


def buckets(
    needs: np.ndarray, backend: Backend, fewest_slots: int = FEWEST_SLOTS
) -> Iterator[tuple[int, np.ndarray]]:
    """Yields each padded size, a power of two, with the indices of the needs that it serves."""
    fewest_members = backend.widths.fewest_in_bucket
    largest = round_up(int(needs.max()), fewest_slots)
    slots = fewest_slots if len(needs) >= fewest_members else largest
    served = -1
    while slots <= largest:
        rows = np.flatnonzero((needs > served) & (needs <= slots))
        if len(rows) >= fewest_members or slots == largest:
            if slots > _MOST_UNSORTED:
                rows = rows[longest_first(needs[rows])]
            yield slots, rows
            served = slots
        slots *= 2


def in_runs(members: np.ndarray, length: int) -> list[np.ndarray]:
    """Consecutive parts of this length, of which the last may be shorter."""
    return [members[start : start + length] for start in range(0, len(members), length)]


def _layout(count: int, bytes_each: int, backend: Backend) -> tuple[int, int]:
    """The tiles in a chunk and the models in a tile, for a bucket of `count` models."""
    sizes = backend.widths.tiled
    if backend.gpu_schedule:  # all tiles at once, so only their total matters
        lanes = min(sizes.fit(count, bytes_each), round_up(count, _GPU_FREE_LANES))
        return divide_up(lanes, TILE), min(lanes, TILE)
    # Tile by tile, where unused ones cost nothing. So the layout ignores `count`, and a run
    # compiles nothing as survivors dwindle.
    width = TILE
    if bytes_each > _CPU_SMALL_MODEL:
        width = min(_CPU_NARROW_TILE, round_down(_CPU_TILE_BYTES // bytes_each))
    return min(sizes.most // TILE, sizes.affordable(width * bytes_each)), width


def _without_tiles(arrays: Any, lanes: int) -> Any:
    """From arrays of [tiles, width, ...] to [lanes, ...]."""
    return jax.tree.map(lambda array: array.reshape(lanes, *array.shape[2:]), arrays)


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
        own = _without_tiles(own, tiles * width)
        results = self.function(side_by_side(padded), own, shared)
        return jax.tree.map(lambda a: a.reshape(tiles, width, *a.shape[1:]), results)


def side_by_side(padded: Any) -> Any:
    """From arrays of [tiles, ..., width] to [..., tiles × width]."""
    return jax.tree.map(lambda a: jnp.moveaxis(a, 0, -2).reshape(*a.shape[1:-1], -1), padded)
