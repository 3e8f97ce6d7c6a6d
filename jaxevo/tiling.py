"""Runs a device function over a population: bucket by size, pad, and send a chunk at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from jaxevo import host, memory
from jaxevo.compiling import over_tiles
from jaxevo.devices import Backend, round_up
from jaxevo.models import Models

FEWEST_SLOTS = 4
FEWEST_MEMBERS = 256  # a smaller bucket joins the next, as it would not repay its own dispatch


def map_models(
    function: Callable,
    models: Models,
    backend: Backend,
    *,
    members: np.ndarray | None = None,
    own: Any = (),
    shared: Any = (),
) -> Any:
    """Computes `function(padded models, own, shared)` on tiles that cover M members.

    The arrays of `own`, and those returned, are [M, ...] here and [width, ...] in the function.
    """
    chosen = np.arange(len(models)) if members is None else members
    run = over_tiles(function, backend)

    def compute(job: tuple[np.ndarray, int, int, int]) -> Any:
        rows, slots, tiles, width = job

        def tile(array: np.ndarray) -> np.ndarray:
            whole = memory.empty((tiles * width, *array.shape[1:]), array.dtype)
            whole[: len(rows)] = array[rows]
            whole[len(rows) : used * width] = array[rows[0]]
            return whole.reshape(tiles, width, *array.shape[1:])

        def untile(array: jax.Array) -> np.ndarray:
            return np.asarray(array).reshape(tiles * width, *array.shape[2:])[: len(rows)]

        used = -(-len(rows) // width)
        chunk = models.pad(chosen[rows], slots, tiles, width), jax.tree.map(tile, own)
        return jax.tree.map(untile, run(np.int32(used), chunk, shared))

    jobs = []
    for slots, rows in buckets(models.slots()[chosen]):
        tiles, width = backend.layout(len(rows), models.padded_bytes(slots))
        starts = range(0, len(rows), tiles * width)
        jobs += [(rows[start : start + tiles * width], slots, tiles, width) for start in starts]

    def gather(*parts: np.ndarray) -> np.ndarray:
        whole = np.empty((len(chosen), *parts[0].shape[1:]), parts[0].dtype)
        for (rows, *_), part in zip(jobs, parts, strict=True):
            whole[rows] = part
        return whole

    return jax.tree.map(gather, *host.in_threads(compute, jobs))


def buckets(needs: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yields each padded size, a power of two, with the indices of the needs that it serves."""
    largest = round_up(int(needs.max()), FEWEST_SLOTS)
    served, slots = -1, FEWEST_SLOTS
    while slots <= largest:
        rows = np.flatnonzero((needs > served) & (needs <= slots))
        if len(rows) >= FEWEST_MEMBERS or slots == largest:
            yield slots, rows
            served = slots
        slots *= 2
