"""Compiling device functions, with what makes them fast on each kind of device."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxevo.device import hints
from jaxevo.device.backend import Backend

STATIC = {"static": True}  # marks a pytree's field as compiled in, rather than an array
SPLIT = PartitionSpec("chunks")  # an array with a part for each device along its first axis
WHOLE = PartitionSpec()  # an array of which each device has a copy
_FUNCTIONS_KEPT = 64


class CodeCache:
    """Compiled functions, each found again by a frozen function that equals its own.

    A cache keeps those functions alive, with all that they refer to. So a problem that holds a
    user's code has its own, which goes when the problem does.
    """

    def __init__(self) -> None:
        self.on_one_device = functools.lru_cache(_FUNCTIONS_KEPT)(_on_one_device)
        self.on_each_device = functools.lru_cache(_FUNCTIONS_KEPT)(_on_each_device)

    def __reduce__(self) -> tuple:
        return CodeCache, ()  # compiled code does not pickle, so a copy starts empty


def _on_one_device(function: Callable, backend: Backend) -> Callable:
    """Jits a function of host arrays, to run on the backend's device."""
    jitted = jit_for(backend, suited_to(backend, function))

    def run(*arguments: Any) -> Any:
        with jax.default_device(backend.device):
            return jitted(*arguments)[0]

    return run


def _on_each_device(function: Callable, backend: Backend, mesh: Mesh) -> Callable:
    """Jits `function(*chunk, *shared)` as a function of SPLIT chunks and WHOLE shared arrays."""

    def on_one(chunk: tuple, shared: tuple) -> Any:
        own = jax.tree.map(lambda array: array[0], chunk)
        results = suited_to(backend, function)(*own, *shared)
        return jax.tree.map(lambda array: array[None], results)

    mapped = jax.shard_map(
        on_one, mesh=mesh, in_specs=(SPLIT, WHOLE), out_specs=SPLIT, check_vma=False
    )
    gathered = NamedSharding(mesh, WHOLE if jax.process_count() > 1 else SPLIT)
    jitted = jit_for(backend, mapped, out_shardings=gathered)
    return lambda chunks, shared: jitted(chunks, shared)[0]


SHARED_CODE = CodeCache()  # for functions that are plain values, which any run can use again


def suited_to(backend: Backend, function: Callable) -> Callable:
    """The function's results, beside something to drop once they have left the jit."""
    return hints.unmarked(function) if backend.gpu_schedule else hints.as_one_kernel(function)


def jit_for(backend: Backend, function: Callable, **settings: Any) -> Callable:
    return jax.jit(function, compiler_options=hints.usable(backend).options, **settings)


def item_at(array: jax.Array, index: jax.Array, axis: int = 0) -> jax.Array:
    """`array[index]` along an axis, clipped to its ends, without the cost of negative indices."""
    return lax.dynamic_index_in_dim(
        array, index, axis, keepdims=False, allow_negative_indices=False
    )


def items_at(array: jax.Array, indices: jax.Array) -> jax.Array:
    """The same along the first axis, for each of several indices."""
    return jax.vmap(item_at, in_axes=(None, 0))(array, indices)


def put_at(array: jax.Array, index: Any, item: jax.Array) -> jax.Array:
    """`array.at[index].set(item)`, as an update in place rather than a scatter."""
    return lax.dynamic_update_index_in_dim(array, item, index, 0, allow_negative_indices=False)


def map_first(function: Callable, count: Any, room: int) -> Any:
    """Stacks `function(n)` for n below `count`, which may be traced, and zeros up to `room`."""
    function = jax.jit(function)  # so that it is traced once, not twice
    zero = jnp.int32(0)

    def fill(n: jax.Array, wholes: Any) -> Any:
        return jax.tree.map(lambda whole, part: put_at(whole, n, part), wholes, function(n))

    shapes = jax.eval_shape(function, zero)
    blank = jax.tree.map(lambda part: jnp.zeros((room, *part.shape), part.dtype), shapes)
    return lax.fori_loop(zero, jnp.int32(count), fill, blank)
