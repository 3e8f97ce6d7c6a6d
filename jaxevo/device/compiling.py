"""Compiling device functions, with what makes them fast on each kind of device."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata

from jaxevo.device.backend import Backend

STATIC = {"static": True}  # marks a pytree's field as compiled in, rather than an array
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
    erf_inv nextafter pad platform_index random_bits random_fold_in random_seed random_split
    random_unwrap random_wrap rev tan
    """.split()  # noqa: SIM905
)
_REDUCTIONS = frozenset(["argmax", "argmin", "reduce_max", "reduce_min", "reduce_sum"])
_LONGEST_REDUCTION = 2048  # elements in all
_CPU_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    # Host threads already run chunks side by side, and a whole kernel cannot be split further.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
}
_GPU_OPTIONS = {
    # A loop of known length is recorded as one CUDA graph, which halves the cost of a small step.
    "xla_gpu_enable_command_buffer": "FUSION,CUBLAS,CUBLASLT,WHILE",
    "xla_gpu_command_buffer_unroll_loops": True,
    "xla_gpu_graph_min_graph_size": 1,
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


def map_first(function: Callable, count: Any, room: int) -> Any:
    """Stacks `function(n)` for n below `count`, which may be traced, and zeros up to `room`."""
    function, zero = jax.jit(function), jnp.int32(0)  # so that it is traced once, not twice

    def fill(n: jax.Array, wholes: Any) -> Any:
        return jax.tree.map(lambda whole, part: put_at(whole, n, part), wholes, function(n))

    shapes = jax.eval_shape(function, zero)
    blank = jax.tree.map(lambda part: jnp.zeros((room, *part.shape), part.dtype), shapes)
    return lax.fori_loop(zero, jnp.int32(count), fill, blank)


def suited_to(backend: Backend, function: Callable) -> Callable:
    """The function's results, beside something to drop once they have left the jit."""
    if backend.gpu_schedule:
        return lambda *arguments: (function(*arguments), ())
    return as_one_kernel(function)


def jit_for(backend: Backend, function: Callable, **settings: Any) -> Callable:
    options = _CPU_OPTIONS if not backend.gpu_schedule else _gpu_options(backend.device)
    return jax.jit(function, compiler_options=options, **settings)


@functools.cache
def _gpu_options(device: Any) -> dict[str, Any]:
    """An XLA that is too old or too new to know an option refuses it."""
    try:
        with jax.default_device(device):
            jax.jit(lambda: 0, compiler_options=_GPU_OPTIONS).lower().compile()
    except jax.errors.JaxRuntimeError:
        return {}
    return _GPU_OPTIONS


@functools.lru_cache(maxsize=64)
def compiled(function: Callable, backend: Backend) -> Callable:
    """Jits a frozen function of host arrays, to run on the backend's device."""
    jitted = jit_for(backend, suited_to(backend, function))

    def run(*arguments: Any) -> Any:
        with jax.default_device(backend.device):
            return jitted(*arguments)[0]

    return run


def as_one_kernel(function: Callable) -> Callable:
    """Has XLA compile a whole function, loops included, as one piece of machine code.

    Otherwise its CPU runtime dispatches each operation of each loop step, which costs more than
    a tile's arithmetic. XLA gives the same attribute to loops that it finds small. A function
    with an operation that such a kernel cannot hold is left as it is.

    XLA aborts on a kernel with an argument that it never reads. So the results come with a sum of
    samples of the arguments, which has to be returned from the outermost jit.
    """

    def call(*arguments: Any) -> tuple[Any, jax.Array]:
        given, structure = jax.tree.flatten(arguments)

        @jax.jit
        def inner(filled: list[jax.Array]) -> tuple[Any, jax.Array]:
            rest = iter(filled)
            leaves = [next(rest) if a.size else jnp.zeros(a.shape, a.dtype) for a in given]
            samples = (array[(0,) * array.ndim].astype(float) for array in filled)
            return function(*jax.tree.unflatten(structure, leaves)), sum(samples, jnp.zeros(()))

        filled = [array for array in given if array.size]
        results = inner(filled)
        if not all(map(_is_plain, equations(inner.trace(filled).jaxpr))):
            return results
        first, *rest = jax.tree.leaves(results)
        first = set_xla_metadata(first, xla_cpu_small_call="true", inlineable="false")
        return jax.tree.unflatten(jax.tree.structure(results), [first, *rest])

    return call


def equations(jaxpr: Any) -> Iterator[Any]:
    """Every operation of a traced function, those inside its loops and branches too."""
    for equation in jaxpr.eqns:
        yield equation
        for part in jax.tree.leaves(dict(equation.params)):
            yield from equations(part) if hasattr(part, "eqns") else ()


def _is_plain(equation: Any) -> bool:
    if equation.primitive.name in _REDUCTIONS:
        return equation.invars[0].aval.size <= _LONGEST_REDUCTION
    if equation.primitive.name == "device_put":  # as jax 0.7 wraps each NumPy array that is read
        return all(device is None for device in equation.params["devices"])
    return equation.primitive.name in _PLAIN_OPERATIONS
