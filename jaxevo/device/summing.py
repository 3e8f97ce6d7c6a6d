"""Sums over the rows of a table.

A summer takes `terms`, an elementwise function that returns a tuple of arrays, and the [rows]
arrays to call it on. It returns the total of each term.
"""

from collections.abc import Callable
from typing import Any

import jax
from jax import lax

from jaxevo.device.compiling import item_at

Summer = Callable[..., list[Any]]

_LANES = 32  # running totals, side by side in vector registers
_STEP = 128  # rows that are added to them at a time


def summer_for(gpu_schedule: bool) -> Summer:
    return plain_sums if gpu_schedule else lane_sums


def plain_sums(terms: Callable, *arrays: Any) -> list[Any]:
    """For NumPy, and for a GPU."""
    return [term.sum(dtype=term.dtype) for term in terms(*arrays)]


def lane_sums(terms: Callable, *arrays: jax.Array) -> list[jax.Array]:
    """For the CPU, where XLA's own sums are several times slower and end a kernel.

    The rows must be a power of two, or a multiple of 128.
    """
    if len(arrays[0]) <= _STEP:
        return [fold(term, 1)[0] for term in terms(*arrays)]
    steps = [array.reshape(-1, _STEP) for array in arrays]

    def part(index: Any) -> list[jax.Array]:
        return [fold(term, _LANES) for term in terms(*(item_at(s, index) for s in steps))]

    def add(index: jax.Array, totals: list[jax.Array]) -> list[jax.Array]:
        return jax.tree.map(lax.add, totals, part(index))

    zeros = [lax.full(lanes.shape, 0, lanes.dtype) for lanes in jax.eval_shape(part, 0)]
    return [fold(lanes, 1)[0] for lanes in lax.fori_loop(0, len(steps[0]), add, zeros)]


def fold(array: jax.Array, length: int) -> jax.Array:
    """Adds halves of the first axis, which is a power of two, until it has this length."""
    while len(array) > length:
        half = len(array) // 2
        array = array[:half] + array[half:]
    return array
