"""The forward pass on the device."""

import dataclasses
from typing import Any

import chex
import jax
import jax.numpy as jnp
from jax import lax

from jaxevo import fastmath
from jaxevo.compiling import item_at
from jaxevo.networks.activations import STEEP_TANH, Activation, activate

_UNROLL = 8
_MARGIN = 1e-5  # an answer this near 0.5 might fall on the other side in float64
_STATIC = {"static": True}


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class PaddedNetworks:
    """Networks with H hidden slots each, as a masked adjacency tensor indexed [target, source].

    The population is the last axis, so that one vector instruction serves many networks.
    """

    # [outputs + H, 1 + inputs + H + memory, width] float32. Column 0 holds the biases, and zero
    # masks a link. A recurrent network has a memory of each target, read by its delayed links.
    weights: Any
    kinds: Any  # [H, width] int32, indices of `activations`; None if there is only one
    outputs: int = dataclasses.field(metadata=_STATIC)
    recurrent: bool = dataclasses.field(metadata=_STATIC)
    activations: tuple[Activation, ...] = dataclasses.field(metadata=_STATIC)
    output_activation: Activation = dataclasses.field(metadata=_STATIC)

    @property
    def memory(self) -> int:
        return len(self.weights) if self.recurrent else 0

    def step(self, memory: Any, x: jax.Array, wide: bool = False) -> tuple[Any, jax.Array]:
        hidden, lanes = len(self.weights) - self.outputs, self.weights.shape[2:]
        inputs = self.weights.shape[1] - 1 - hidden - self.memory
        chex.assert_axis_dimension(x, 0, inputs)
        batch = jnp.broadcast_shapes(x.shape[1:], lanes)
        weights = lax.expand_dims(self.weights, range(2, 2 + len(batch) - len(lanes)))

        def send(sums: jax.Array, source: jax.Array, value: jax.Array) -> jax.Array:
            column = item_at(weights, source, axis=1)
            return sums + jnp.where(column != 0, column * value, 0)

        def send_all(sums: jax.Array, first: int, values: jax.Array) -> jax.Array:
            def from_one(n: jax.Array, sums: jax.Array) -> jax.Array:
                return send(sums, first + n, item_at(values, n))

            return lax.fori_loop(0, len(values), from_one, sums, unroll=_UNROLL)

        def from_hidden(h: jax.Array, sums: jax.Array) -> jax.Array:
            # Slots are in topological order, so this node's sum is complete.
            kinds = None if self.kinds is None else item_at(self.kinds, h)
            value = activate(self.activations, kinds, item_at(sums, self.outputs + h))
            return send(sums, 1 + inputs + h, value)

        sums = jnp.broadcast_to(weights[:, 0], (len(weights), *batch)).astype(x.dtype)
        sums = send_all(sums, 1, x)
        if self.recurrent:
            sums = send_all(sums, 1 + inputs + hidden, memory)
        sums = lax.fori_loop(0, hidden, from_hidden, sums, unroll=_UNROLL if wide else 1)
        memory = STEEP_TANH.apply(fastmath, sums) if self.recurrent else memory
        return memory, self.output_activation.apply(fastmath, sums[: self.outputs])


@dataclasses.dataclass(frozen=True)
class TruthErrors:
    """Each network's summed squared error, and how many rows it gets wrong. Both are [width]."""

    wide: bool

    def __call__(self, networks: PaddedNetworks, _: tuple, blocks: tuple) -> tuple:
        def one_row(x: jax.Array, y: jax.Array, weight: jax.Array) -> jax.Array:
            miss = networks.step(None, x[:, None], self.wide)[1][0] - y
            return weight * jnp.stack([miss * miss, jnp.abs(miss) > 0.5 - _MARGIN])

        def add_block(totals: jax.Array, block: tuple) -> tuple[jax.Array, tuple]:
            return sum(jax.vmap(one_row)(*block), totals), ()

        zeros = jnp.zeros((2, networks.weights.shape[-1]), "float32")
        return tuple(lax.scan(add_block, zeros, blocks)[0])
