"""The forward pass on the device."""

import dataclasses

import chex
import jax
import jax.numpy as jnp
from jax import lax

from jaxevo.compiling import item_at
from jaxevo.networks.activations import STEEP_TANH, Activation

_UNROLL = 8
_MARGIN = 1e-5  # an answer this near 0.5 might fall on the other side in float64


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class PaddedNetworks:
    """Networks with H hidden slots each, as a masked adjacency tensor indexed [target, source].

    The population is the last axis, so that one vector instruction serves many networks.
    """

    # [H + outputs, 1 + inputs + H, width] float32. Column 0 holds the biases; zero masks a link.
    weights: jax.Array
    outputs: int = dataclasses.field(metadata={"static": True})
    output_activation: Activation = dataclasses.field(metadata={"static": True})

    def __call__(self, x: jax.Array) -> jax.Array:
        """Maps [inputs, width] to [outputs, width]. A width of 1 feeds all networks alike."""
        hidden = len(self.weights) - self.outputs
        inputs = self.weights.shape[1] - 1 - hidden
        chex.assert_axis_dimension(x, 0, inputs)

        def send(sums: jax.Array, source: jax.Array, value: jax.Array) -> jax.Array:
            column = item_at(self.weights, source, axis=1)
            return sums + jnp.where(column != 0, column * value, 0)

        def from_input(i: jax.Array, sums: jax.Array) -> jax.Array:
            return send(sums, 1 + i, item_at(x, i))

        def from_hidden(h: jax.Array, sums: jax.Array) -> jax.Array:
            # Slots are in topological order, so this node's sum is complete.
            return send(sums, 1 + inputs + h, STEEP_TANH.function(item_at(sums, h)))

        sums = lax.fori_loop(0, inputs, from_input, self.weights[:, 0], unroll=_UNROLL)
        sums = lax.fori_loop(0, hidden, from_hidden, sums)
        return self.output_activation.function(sums[hidden:])


def table_errors(
    networks: PaddedNetworks, _: tuple, blocks: tuple[jax.Array, jax.Array, jax.Array]
) -> tuple[jax.Array, jax.Array]:
    """Each network's summed squared error, and how many rows it gets wrong. Both are [width]."""

    def one_row(x: jax.Array, y: jax.Array, weight: jax.Array) -> jax.Array:
        miss = networks(x[:, None])[0] - y
        return weight * jnp.stack([miss * miss, jnp.abs(miss) > 0.5 - _MARGIN])

    def add_block(totals: jax.Array, block: tuple) -> tuple[jax.Array, tuple]:
        return sum(jax.vmap(one_row)(*block), totals), ()

    totals, _ = lax.scan(add_block, jnp.zeros((2, networks.weights.shape[-1]), "float32"), blocks)
    return totals[0], totals[1]
