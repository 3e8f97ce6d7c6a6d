"""Compiling device functions, with what makes them fast on each kind of device."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata

from jaxevo.devices import Backend

# What XLA's emitter of whole CPU kernels is known to handle. It cannot sort or scatter, and
# long sums and products are handed to libraries that it cannot call.
_PLAIN_OPERATIONS = frozenset(
    """
    abs add add_any and atan2 bitcast_convert_type broadcast_in_dim ceil clamp closed_call
    concatenate cond convert_element_type copy cos custom_jvp_call div dynamic_slice
    dynamic_update_slice eq exp expm1 floor gather ge gt integer_pow iota is_finite jit le log log1p
    logistic lt max min mul ne neg not or pjit population_count pow reduce_and reduce_or rem reshape
    round rsqrt scan select_n shift_left shift_right_arithmetic shift_right_logical sign sin slice
    split sqrt square squeeze stack stop_gradient sub tanh transpose unstack while xor
    """.split()  # noqa: SIM905
)
_CPU_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    # Host threads already run chunks side by side, and a whole kernel cannot be split further.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
}


def item_at(array: jax.Array, index: jax.Array, axis: int = 0) -> jax.Array:
    """`array[index]` along an axis, clipped to its ends, without the cost of negative indices."""
    return lax.dynamic_index_in_dim(array, index, axis, False, allow_negative_indices=False)


def items_at(array: jax.Array, indices: jax.Array) -> jax.Array:
    """The same along the first axis, for each of several indices."""
    return jax.vmap(item_at, in_axes=(None, 0))(array, indices)


def put_at(array: jax.Array, index: Any, item: jax.Array) -> jax.Array:
    """`array.at[index].set(item)`, as an update in place rather than a scatter."""
    return lax.dynamic_update_index_in_dim(array, item, index, 0, allow_negative_indices=False)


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
            return jax.tree.map(lambda a, b: put_at(a, index, b), results, one_tile(index))

        one_tile = jax.jit(one_tile)  # so that it is traced once, not twice
        shapes = jax.eval_shape(one_tile, used)
        blank = jax.tree.map(lambda tile: jnp.zeros((tiles, *tile.shape), tile.dtype), shapes)
        return lax.fori_loop(jnp.zeros_like(used), used, fill, blank)

    return compiled(run, backend)


@functools.lru_cache(maxsize=64)
def compiled(function: Callable, backend: Backend) -> Callable:
    """Jits a frozen function of host arrays, to run on the backend's device."""
    if backend.wide:
        jitted = jax.jit(function)
    else:
        jitted = jax.jit(as_one_kernel(function), compiler_options=_CPU_OPTIONS)

    def run(*arguments: Any) -> Any:
        with jax.default_device(backend.device):
            return jitted(*arguments)

    return run


def as_one_kernel(function: Callable) -> Callable:
    """Has XLA compile a whole function, loops included, as one piece of machine code.

    Otherwise its CPU runtime dispatches each operation of each loop step, which costs more than
    a tile's arithmetic. XLA gives the same attribute to loops that it finds small. A function
    with an operation that such a kernel cannot hold is left as it is.
    """

    def call(*arguments: Any) -> Any:
        inner = jax.jit(function)
        results = inner(*arguments)
        if not _is_plain(inner.trace(*arguments).jaxpr):
            return results
        first, *rest = jax.tree.leaves(results)
        first = set_xla_metadata(first, xla_cpu_small_call="true", inlineable="false")
        return jax.tree.unflatten(jax.tree.structure(results), [first, *rest])

    return call


def _is_plain(jaxpr: Any) -> bool:
    for equation in jaxpr.eqns:
        parts = jax.tree.leaves(dict(equation.params))
        inner = (part for part in parts if hasattr(part, "eqns"))
        if equation.primitive.name not in _PLAIN_OPERATIONS or not all(map(_is_plain, inner)):
            return False
    return True
