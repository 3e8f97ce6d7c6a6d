"""How a champion's outputs change with its constants: a pass forwards, and one backwards."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from jaxevo.core.functions import NamedFunction
from jaxevo.networks.network import Network
from jaxevo.trees.expression.primitives import Primitive
from jaxevo.trees.expression.symbols import Symbols
from jaxevo.trees.tree import Tree

BIAS = -1  # the source that a network's biases read
_BIAS_SCALE = 4.0  # its value, since a bias is not held back as a link is


def by_constants(symbols: Symbols, columns: list[np.ndarray]) -> Iterator[np.ndarray]:
    """One expression's value, and then its derivative by each of its constants."""
    values: list[np.ndarray] = []
    Tree(len(columns), symbols).compute(columns, values.append)
    values.reverse()
    yield np.broadcast_to(values[0], columns[0].shape)
    arguments = _argument_positions(symbols)
    gains = {0: np.ones(len(columns[0]))}  # of the whole, by the subtree at each position
    for position, symbol in enumerate(symbols):
        gain = gains.pop(position)
        if isinstance(symbol, float):
            yield gain
        elif isinstance(symbol, Primitive):
            own = [values[argument] for argument in arguments[position]]
            for n, argument in enumerate(arguments[position]):
                gains[argument] = gain * _slope(symbol, own, by=n, value=values[position])


def _argument_positions(symbols: Symbols) -> dict[int, list[int]]:
    """For the position of each primitive, those of its arguments."""
    arguments = {}
    stack: list[int] = []
    for position, symbol in reversed(list(enumerate(symbols))):
        if isinstance(symbol, Primitive):
            arguments[position] = [stack.pop() for _ in range(symbol.arity)]
        stack.append(position)
    return arguments


class Passes(NamedTuple):
    """The derivative by a link's weight is its node's gains times its source's values."""

    values: np.ndarray  # [inputs + nodes + 1, rows] of each source, and last of `BIAS`
    totals: np.ndarray  # [nodes, rows] each node's weighted sum
    gains: np.ndarray  # [nodes, outputs, rows] of each output, by each node's weighted sum


def by_weights(network: Network, x: np.ndarray) -> Passes:
    """Backpropagation through a feed-forward network, for each of the rows x apart."""
    inputs = network.inputs
    outputs = network.outputs
    count = len(network.nodes)
    values = np.full((inputs + count + 1, len(x)), _BIAS_SCALE)
    values[:inputs] = x.T
    weights = np.zeros((count, inputs + count + 1))
    totals = np.empty((count, len(x)))
    slopes = np.empty((count, len(x)))
    for n, (activation, bias, links) in enumerate(network.nodes):
        for source, weight in links:
            weights[n, source] += weight
        totals[n] = weights[n] @ values + bias
        values[inputs + n] = activation.apply(np, totals[n])
        slopes[n] = _slope(activation, [totals[n]], by=0, value=values[inputs + n])

    gains = np.zeros((count, outputs, len(x)))
    gains[-outputs:] = np.eye(outputs)[..., None]
    for n in reversed(range(count)):
        for reader in np.flatnonzero(weights[:, inputs + n]):
            gains[n] += weights[reader, inputs + n] * gains[reader]
        gains[n] *= slopes[n]
    return Passes(values, totals, gains)


def _slope(function: NamedFunction, arguments: list[np.ndarray], by: int, value: Any) -> Any:
    """By one of its arguments. A difference serves users' own functions as well as ours."""
    sizes = np.abs(arguments[by])
    step = 1e-5 * (sizes + 1e-3 * sizes.mean()) + 1e-300
    nudged = list(arguments)
    nudged[by] = arguments[by] + step
    return (function.apply(np, *nudged) - value) / step
