"""Compiles a function of one tile into a loop over the tiles of a chunk."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata

from jaxevo.devices import Backend


@functools.lru_cache(maxsize=64)
def over_tiles(function: Callable, backend: Backend) -> Callable:
    """Lifts `function(*tile, shared)` to `run(used, chunk, shared)`.

    Each array of the chunk, and of the result, has the tiles as its first axis. Only the first
    `used` tiles are computed. The function keys the cache, so it must be a frozen value.
    """

    def run(used: jax.Array, chunk: tuple, shared: Any) -> Any:
        def one_tile(index: Any) -> Any:
            return function(*jax.tree.map(lambda array: array[index], chunk), shared)

        tiles = len(jax.tree.leaves(chunk)[0])
        if tiles == 1:
            return jax.tree.map(lambda array: array[None], one_tile(0))

        def fill(index: jax.Array, results: Any) -> Any:
            def put(whole: jax.Array, part: jax.Array) -> jax.Array:
                return lax.dynamic_update_index_in_dim(whole, part, index, 0)

            return jax.tree.map(put, results, one_tile(index))

        one_tile = jax.jit(one_tile)  # so that it is traced once, not twice
        shapes = jax.eval_shape(one_tile, used)
        blank = jax.tree.map(lambda tile: jnp.zeros((tiles, *tile.shape), tile.dtype), shapes)
        return lax.fori_loop(jnp.zeros_like(used), used, fill, blank)

    return compile_for(backend, run)


def compile_for(backend: Backend, function: Callable) -> Callable:
    """Jits a function of host arrays, to run on the backend's device."""
    if backend.wide:
        compiled = jax.jit(function)
    else:
        options = {"xla_cpu_prefer_vector_width": 512}
        compiled = jax.jit(_as_one_kernel(function), compiler_options=options)

    def run(*arguments: Any) -> Any:
        with jax.default_device(backend.device):
            return compiled(*arguments)

    return run


def _as_one_kernel(function: Callable) -> Callable:
    """Has XLA compile a whole function, loops included, as one piece of machine code.

    Otherwise its CPU runtime dispatches each operation of each loop step, which costs more than
    a tile's arithmetic. XLA gives the same attribute to loops that it finds small.
    """

    def call(*arguments: Any) -> Any:
        results = jax.jit(function)(*arguments)
        first, *rest = jax.tree.leaves(results)
        first = set_xla_metadata(first, xla_cpu_small_call="true", inlineable="false")
        return jax.tree.unflatten(jax.tree.structure(results), [first, *rest])

    return call
