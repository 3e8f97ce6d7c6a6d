"""The forward pass on the device."""

import dataclasses
from typing import Any

import chex
import jax
import jax.numpy as jnp
from jax import lax

from jaxevo.device import fastmath
from jaxevo.device.compiling import STATIC, item_at
from jaxevo.device.summing import fold
from jaxevo.device.widths import widths_for
from jaxevo.networks.activations import STEEP_TANH, Activation, activate
from jaxevo.tables.losses import Loss

_UNROLL = 8  # sources in one turn of a loop
_MARGIN = 1e-5  # an answer this near 0.5 might fall on the other side in float64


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
    outputs: int = dataclasses.field(metadata=STATIC)
    recurrent: bool = dataclasses.field(metadata=STATIC)
    activations: tuple[Activation, ...] = dataclasses.field(metadata=STATIC)
    output_activation: Activation = dataclasses.field(metadata=STATIC)

    @property
    def memory(self) -> int:
        return len(self.weights) if self.recurrent else 0

    def step(self, memory: Any, x: jax.Array, gpu_schedule: bool = False) -> tuple[Any, jax.Array]:
        rows, columns, *lanes = self.weights.shape
        hidden = rows - self.outputs
        chex.assert_axis_dimension(x, 0, columns - 1 - hidden - self.memory)
        batch = jnp.broadcast_shapes(x.shape[1:], tuple(lanes))
        weights = lax.expand_dims(self.weights, range(2, 2 + len(batch) - len(lanes)))
        biases = jnp.broadcast_to(weights[:, 0], (rows, *batch)).astype(x.dtype)
        if rows * columns <= widths_for(gpu_schedule).most_unrolled:
            sums = self._by_target(weights, biases, x, memory)
        else:
            sums = self._by_source(weights, biases, x, memory)
        memory = STEEP_TANH.apply(fastmath, sums) if self.recurrent else memory
        return memory, self.output_activation.apply(fastmath, sums[: self.outputs])

    def _by_target(
        self, weights: jax.Array, biases: jax.Array, x: jax.Array, memory: Any
    ) -> jax.Array:
        """Each node's sum, written out. It is all elementwise, so a GPU makes one kernel of it."""
        hidden = range(self.outputs, len(weights))
        sums = list(biases)
        values = dict(enumerate(x, 1))  # of the sources that are known so far, by their columns
        if self.recurrent:
            values |= dict(enumerate(memory, 1 + len(x) + len(hidden)))
        for slot, row in enumerate([*hidden, *range(self.outputs)]):
            for source, value in values.items():
                sums[row] += _along(weights[row, source], value)
            if row in hidden:
                values[1 + len(x) + slot] = self._activate(slot, sums[row])
        return jnp.stack(sums)

    def _by_source(
        self, weights: jax.Array, sums: jax.Array, x: jax.Array, memory: Any
    ) -> jax.Array:
        """The same in loops, which suit a CPU, and compile as quickly at any size."""
        hidden = len(weights) - self.outputs

        def send_all(sums: jax.Array, first: int, values: jax.Array) -> jax.Array:
            def from_one(n: jax.Array, sums: jax.Array) -> jax.Array:
                return sums + _along(item_at(weights, first + n, axis=1), item_at(values, n))

            return lax.fori_loop(0, len(values), from_one, sums, unroll=_UNROLL)

        def from_hidden(slot: jax.Array, sums: jax.Array) -> jax.Array:
            value = self._activate(slot, item_at(sums, self.outputs + slot))
            return sums + _along(item_at(weights, 1 + len(x) + slot, axis=1), value)

        sums = send_all(sums, 1, x)
        if self.recurrent:
            sums = send_all(sums, 1 + len(x) + hidden, memory)
        return lax.fori_loop(0, hidden, from_hidden, sums)

    def _activate(self, slot: Any, sums: jax.Array) -> jax.Array:
        """Slots are in topological order, so a sum is complete when its turn comes."""
        return activate(self.activations, None if self.kinds is None else self.kinds[slot], sums)


def _along(weights: jax.Array, values: jax.Array) -> jax.Array:
    """Nothing passes where there is no link, not even NaN."""
    return jnp.where(weights != 0, weights * values, 0)


@dataclasses.dataclass(frozen=True)
class TableErrors:
    """[width, 2] each network's summed loss, and how many rows it misses by half or more."""

    loss: Loss
    gpu_schedule: bool

    def __call__(self, networks: PaddedNetworks, _: tuple, blocks: tuple) -> jax.Array:
        """The blocks are x [blocks, rows, inputs], y [blocks, rows, outputs] and their weights."""

        def one_row(x: jax.Array, y: jax.Array, weight: jax.Array) -> jax.Array:
            _, outputs = networks.step(None, x[:, None], self.gpu_schedule)
            y = y[:, None]
            wrong = jnp.abs(outputs[0] - y[0]) > 0.5 - _MARGIN
            return weight * jnp.stack([sum(self.loss.of(jnp, outputs, y)), wrong])

        def add_block(totals: jax.Array, block: tuple) -> tuple[jax.Array, tuple]:
            rows = jax.vmap(one_row)(*block)
            total = rows.sum(0) if self.gpu_schedule else fold(rows, 1)[0]
            return totals + total, ()

        zeros = jnp.zeros((2, networks.weights.shape[-1]), "float32")
        return lax.scan(add_block, zeros, blocks)[0].T


@dataclasses.dataclass(frozen=True)
class CaseErrors:
    """[width, rows] each network's loss on each of a few rows."""

    loss: Loss
    gpu_schedule: bool

    def __call__(self, networks: PaddedNetworks, _: tuple, rows: tuple) -> jax.Array:
        """The rows are x [rows, inputs] and y [rows, outputs]."""

        def one_row(row: tuple[jax.Array, jax.Array]) -> jax.Array:
            x, y = row
            _, outputs = networks.step(None, x[:, None], self.gpu_schedule)
            return sum(self.loss.of(jnp, outputs, y[:, None]), jnp.float32(0))

        return (jax.vmap(one_row)(rows) if self.gpu_schedule else lax.map(one_row, rows)).T
