"""Networks on many rows: matrix products, one sweep for each layer, under vmap.

With a table's rows to fill the vectors, this is several times faster than the node-by-node pass.
"""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jaxevo.core.learning import descend
from jaxevo.networks.activations import activate
from jaxevo.networks.evaluation.forward import PaddedNetworks
from jaxevo.tables.losses import Loss


def batch_loss(
    weights: jax.Array, network: PaddedNetworks, loss: Loss, depth: int, batch: tuple
) -> jax.Array:
    """One network's weighted loss. `depth` is at least the hidden nodes on its longest path.

    The weights are [outputs + hidden, 1 + inputs + hidden]; x is [inputs, rows], y [outputs, rows].
    """
    x, y, row_weights = batch
    inputs = len(x)
    outputs = len(y)
    links = jnp.where(weights != 0, weights, 0)  # so that an absent link has no gradient
    direct = weights[:, :1] + jnp.matmul(links[:, 1 : 1 + inputs], x, precision="highest")
    kinds = None if network.kinds is None else network.kinds[:, None]
    sums = direct
    for _ in range(depth):  # each sweep settles the nodes of one more layer
        values = activate(network.activations, kinds, sums[outputs:])
        sums = direct + jnp.matmul(links[:, 1 + inputs :], values, precision="highest")
    return (loss.of(jnp, sums[:outputs], y) * row_weights).sum()


@dataclasses.dataclass(frozen=True)
class Errors:
    """[networks] the loss over all batches. Here the population is the first axis."""

    loss: Loss
    depth: int

    def __call__(self, networks: PaddedNetworks, batches: tuple) -> jax.Array:
        def add(totals: jax.Array, batch: tuple) -> tuple[jax.Array, tuple]:
            def one(network: PaddedNetworks) -> jax.Array:
                return batch_loss(network.weights, network, self.loss, self.depth, batch)

            return totals + jax.vmap(one)(networks), ()

        return lax.scan(add, jnp.zeros(len(networks.weights), "float32"), batches)[0]


@dataclasses.dataclass(frozen=True)
class Train:
    """The weights after some steps, each network at its own rate."""

    loss: Loss
    depth: int
    steps: int

    def __call__(
        self, networks: PaddedNetworks, rates: Any, batches: tuple, first: Any, decay: Any
    ) -> jax.Array:
        """`decay` is the precision of a normal prior on the links, over the number of rows."""
        batch_count = len(batches[0])

        def one_gradient(own: jax.Array, network: PaddedNetworks, batch: tuple) -> jax.Array:
            with_slopes = jax.value_and_grad(batch_loss)
            loss, slopes = with_slopes(own, network, self.loss, self.depth, batch)
            # The prior counts for more where the noise is larger, and not at all in an exact fit.
            noise = 1 / batch_count if self.loss.is_class_likelihood else self.loss.degree * loss
            prior_slopes = noise * decay * own.at[:, 0].set(0)  # biases are free
            return (slopes + prior_slopes) * batch_count

        def gradient(weights: jax.Array, batch: tuple) -> jax.Array:
            return jax.vmap(one_gradient, in_axes=(0, 0, None))(weights, networks, batch)

        return descend(gradient, networks.weights, batches, self.steps, first, rates[:, None, None])
