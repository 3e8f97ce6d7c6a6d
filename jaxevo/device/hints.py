"""All that we tell XLA beyond what it documents. It makes code faster, and none of it is needed.

Before a device's first compilation the hints are tried on a tiny function, and any that this jax
refuses is dropped. Setting JAXEVO_XLA_HINTS=0 drops them all.
"""

import functools
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxevo.device.backend import Backend
from jaxevo.device.tracing import equations


class Hints(NamedTuple):
    options: dict[str, Any]  # for the compiler
    one_kernel: bool = False  # see `as_one_kernel`


CPU_HINTS = Hints(
    options={
        "xla_cpu_prefer_vector_width": 512,
        # Host threads already run chunks side by side, and a whole kernel cannot be split further.
        "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    },
    one_kernel=True,
)
GPU_HINTS = Hints(
    # A loop of known length is recorded as one CUDA graph, which halves the cost of a small step.
    options={
        "xla_gpu_enable_command_buffer": "FUSION,CUBLAS,CUBLASLT,WHILE",
        "xla_gpu_command_buffer_unroll_loops": True,
        "xla_gpu_graph_min_graph_size": 1,
    }
)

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


def usable(backend: Backend) -> Hints:
    """Those of the backend's schedule that the user allows and this jax accepts."""
    switch = os.environ.get("JAXEVO_XLA_HINTS", "1")
    if switch not in ("0", "1"):
        raise ValueError(f"JAXEVO_XLA_HINTS must be 0 for off or 1 for on, not {switch!r}")
    return _accepted(backend.device, backend.gpu_schedule) if switch == "1" else Hints({})


@functools.cache
def _accepted(device: Any, gpu_schedule: bool) -> Hints:
    """One compilation settles it, unless something is refused."""
    wanted = GPU_HINTS if gpu_schedule else CPU_HINTS
    if _compiles(device, wanted):
        return wanted
    options: dict[str, Any] = {}
    for name, value in wanted.options.items():
        if _compiles(device, Hints(options | {name: value})):
            options[name] = value
    one_kernel = wanted.one_kernel and _compiles(device, Hints(options, one_kernel=True))
    return Hints(options, one_kernel)


def _compiles(device: Any, hints: Hints) -> bool:
    def probe(x: jax.Array) -> jax.Array:
        result = jax.jit(jax.lax.neg)(x)
        return _mark(result) if hints.one_kernel else result

    try:
        with jax.default_device(device):
            jax.jit(probe, compiler_options=hints.options).lower(np.float32(0)).compile()
    except Exception:  # nothing says how another version of jax will refuse
        return False
    return True


def unmarked(function: Callable) -> Callable:
    """The function as it is, with its results in the form that `as_one_kernel` gives."""
    return lambda *arguments: (function(*arguments), ())


def as_one_kernel(function: Callable) -> Callable:
    """Has XLA compile a whole function, loops included, as one piece of machine code for a CPU.

    Otherwise its CPU runtime dispatches each operation of each loop step, which costs more than
    a tile's arithmetic. XLA gives the same attribute to loops that it finds small. A function
    with an operation that such a kernel cannot hold is left as it is.

    XLA aborts on a kernel with an argument that it never reads. So the results come with a sum of
    samples of the arguments, which has to be returned from the outermost jit.
    """
    if not usable(Backend.cpu()).one_kernel:
        return unmarked(function)

    def call(*arguments: Any) -> tuple[Any, jax.Array]:
        given, structure = jax.tree.flatten(arguments)

        @jax.jit
        def inner(filled: list[jax.Array]) -> tuple[Any, jax.Array]:
            # An empty array has no sample, so it is made again here rather than passed.
            rest = iter(filled)
            leaves = [next(rest) if a.size else jnp.zeros(a.shape, a.dtype) for a in given]
            results = function(*jax.tree.unflatten(structure, leaves))
            samples = (array[(0,) * array.ndim].astype(float) for array in filled)
            return results, sum(samples, jnp.zeros(()))

        filled = [array for array in given if array.size]
        results = inner(filled)
        is_plain = all(map(_is_plain, equations(inner.trace(filled).jaxpr)))
        return _mark(results) if is_plain else results

    return call


def _mark(results: Any) -> Any:
    """Marks the call that gave these results, by way of the first of them."""
    from jax.experimental.xla_metadata import set_xla_metadata  # another jax may lack it

    leaves, structure = jax.tree.flatten(results)
    leaves[0] = set_xla_metadata(leaves[0], xla_cpu_small_call="true", inlineable="false")
    return jax.tree.unflatten(structure, leaves)


def _is_plain(equation: Any) -> bool:
    if equation.primitive.name in _REDUCTIONS:
        return equation.invars[0].aval.size <= _LONGEST_REDUCTION
    if equation.primitive.name == "device_put":  # as jax 0.7 wraps each NumPy array that is read
        return all(device is None for device in equation.params["devices"])
    return equation.primitive.name in _PLAIN_OPERATIONS
