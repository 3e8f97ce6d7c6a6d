"""Padded models as users call them: a whole population, or one individual under vmap."""

import dataclasses
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from numpy.typing import ArrayLike

from jaxevo.device.backend import Backend
from jaxevo.device.compiling import SHARED_CODE, STATIC
from jaxevo.device.tiling import side_by_side

HAS_MEMORY = (
    "a recurrent model has a memory, so it cannot be called directly: start with"
    " `state = model.initial_state()`, then repeat `state, y = model.step(state, x)`"
)


class Padded(Protocol):
    """A pytree of arrays that end in the same lanes: [width] for a tile, and none for one model."""

    @property
    def memory(self) -> int:
        """The numbers that each model keeps from one step to the next."""

    def step(self, memory: Any, x: jax.Array, gpu_schedule: bool = False) -> tuple[Any, jax.Array]:
        """From [memory, ...] and [inputs, ...] to [memory, ...] and [outputs, ...].

        The other axes broadcast against the lanes. `gpu_schedule` asks for what suits a GPU.
        """


def check_inputs(shape: tuple[int, ...], inputs: int, population: int | None = None) -> None:
    """Raises ValueError unless the shape is [..., inputs], or [population, ..., inputs]."""
    first = () if population is None else (population,)
    if len(shape) <= len(first) or tuple(shape[: len(first)]) != first or shape[-1] != inputs:
        needed = ", ".join(map(str, (*first, "...", inputs)))
        raise ValueError(f"the model needs an array of shape [{needed}], not {list(shape)}")


def stack_tracers(values: Any) -> Any:
    """A list that holds tracers, which NumPy cannot read, as a JAX array. All else as it is."""
    if not isinstance(values, list | tuple):
        return values
    kinds = set(map(type, jax.tree.leaves(values)))
    is_traced = any(issubclass(kind, jax.core.Tracer) for kind in kinds)
    return jnp.asarray(values) if is_traced else values


class _Stepper:
    """The calls that a champion answers too, so that one function can score both."""

    padded: Any
    remembers: bool

    def step(self, state: Any, x: ArrayLike) -> tuple[Any, Any]:
        raise NotImplementedError

    def __call__(self, x: ArrayLike) -> Any:
        if self.remembers:
            raise TypeError(HAS_MEMORY)
        return self.step((), x)[1]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Individual(_Stepper):
    """One model, as a fitness function gets it. It maps [..., inputs] to [..., outputs]."""

    padded: Padded
    size: jax.Array
    inputs: int = dataclasses.field(metadata=STATIC)
    gpu_schedule: bool = dataclasses.field(metadata=STATIC)
    # A new one makes JAX trace a user's jitted function of the model again, as it now is.
    version: Any = dataclasses.field(default=None, metadata=STATIC)

    @property
    def remembers(self) -> bool:  # type: ignore[override]
        return self.padded.memory > 0

    def initial_state(self, shape: tuple[int, ...] = ()) -> Any:
        """A blank memory, for inputs of [*shape, inputs]. It is () if the model has none."""
        return jnp.zeros((*shape, self.padded.memory)) if self.remembers else ()

    def step(self, state: Any, x: ArrayLike) -> tuple[Any, jax.Array]:
        """The next state, and [..., outputs] for x of [..., inputs]."""
        rows = jnp.asarray(x, float)
        check_inputs(rows.shape, self.inputs)
        memory = jnp.moveaxis(state, -1, 0) if self.remembers else None
        memory, outputs = self.padded.step(memory, jnp.moveaxis(rows, -1, 0), self.gpu_schedule)
        state = jnp.moveaxis(memory, 0, -1) if self.remembers else ()
        return state, jnp.moveaxis(outputs, 0, -1)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Batch(_Stepper):
    """P models as one pytree, which maps [P, ..., inputs] to [P, ..., outputs] in float32.

    Passed to a jitted function, it compiles again only when the largest model outgrows its padding.
    """

    padded: Any  # with tiles as the first axis
    scaling: Any  # None, or the `Scaling` of the inputs and that of the outputs
    count: int = dataclasses.field(metadata=STATIC)
    inputs: int = dataclasses.field(metadata=STATIC)
    memory: int = dataclasses.field(metadata=STATIC)
    actions: Any = dataclasses.field(metadata=STATIC)
    gpu_schedule: bool = dataclasses.field(metadata=STATIC)

    @property
    def remembers(self) -> bool:  # type: ignore[override]
        return self.memory > 0

    def __len__(self) -> int:
        return self.count

    def initial_state(self, shape: tuple[int, ...] = ()) -> Any:
        """[P, *shape, memory], where `shape` is that of x's middle axes. A row of zeros forgets."""
        return np.zeros((self.count, *shape, self.memory), np.float32) if self.remembers else ()

    def step(self, state: Any, x: ArrayLike) -> tuple[Any, Any]:
        """The next state, and [P, ..., outputs] for x of [P, ..., inputs].

        JAX arrays stay in JAX, as does all that is traced. All else comes back in NumPy.
        """
        x = stack_tracers(x)
        rows = x if isinstance(x, jax.Array) else np.asarray(x, np.float32)
        check_inputs(rows.shape, self.inputs, self.count)
        if self.remembers and np.shape(state) != (*rows.shape[:-1], self.memory):
            raise ValueError(
                f"for these inputs the state must come from initial_state({rows.shape[1:-1]})"
                " of the same models"
            )
        if isinstance(x, jax.Array):
            return _step(self, state, rows)
        # Outside any jit of the user's, a CPU can have the whole step as one kernel.
        step = _step if self.gpu_schedule else SHARED_CODE.on_one_device(_step, Backend.cpu())
        try:
            return jax.tree.map(np.array, step(self, state, rows))
        except (ValueError, jax.errors.TracerArrayConversionError):
            # JAX has no public way to ask whether it is tracing, but these two errors tell.
            # A jit refuses an inner one's options, and NumPy refuses a tracer.
            return _step(self, state, rows)


@jax.jit
def _step(batch: Batch, state: Any, x: jax.Array) -> tuple[Any, jax.Array]:
    padded = batch.padded
    if batch.gpu_schedule:
        padded = jax.tree.map(lambda array: array[None], side_by_side(padded))
    tiles, *_, width = jax.tree.leaves(padded)[0].shape

    def to_lanes(array: jax.Array) -> jax.Array:
        """From [P, ..., features] to [tiles, features, ..., width]."""
        array = jnp.pad(array, [(0, tiles * width - batch.count)] + [(0, 0)] * (array.ndim - 1))
        return array.astype(jnp.float32).reshape(tiles, width, *array.shape[1:]).swapaxes(1, -1)

    def from_lanes(array: jax.Array) -> jax.Array:
        array = array.swapaxes(1, -1)
        return array.reshape(tiles * width, *array.shape[2:])[: batch.count]

    def one_tile(arguments: tuple) -> tuple[Any, jax.Array]:
        models, memory, inputs = arguments
        return models.step(memory, inputs, batch.gpu_schedule)

    if batch.scaling:
        of_inputs, of_outputs = batch.scaling
        x = of_inputs.apply(x)
    state, x = jax.tree.map(to_lanes, (state, x))
    state, outputs = jax.tree.map(from_lanes, lax.map(one_tile, (padded, state, x)))
    if batch.scaling:
        outputs = of_outputs.undo(outputs)
    if batch.actions:
        outputs = batch.actions.limit(jnp, outputs)
    return state, outputs
