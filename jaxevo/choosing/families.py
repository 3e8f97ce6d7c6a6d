"""What the choice needs to know about formulas, and about networks."""

import abc
import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from jaxevo.algorithms.sums.fitting import prior_for
from jaxevo.choosing.leverage import Sensitivity
from jaxevo.choosing.lines import Line
from jaxevo.core.functions import NamedFunction
from jaxevo.core.model import Model
from jaxevo.networks.activations import IDENTITY
from jaxevo.networks.network import Network, Node
from jaxevo.tables.real import RealTable
from jaxevo.trees import formulas
from jaxevo.trees.expression.algebra import ADD, MUL
from jaxevo.trees.expression.primitives import Primitive
from jaxevo.trees.expression.symbols import Input, Symbols, expressions
from jaxevo.trees.tree import Tree

_FOR_AN_OPERATOR = 0.6  # times the search's penalty for a node
_FOR_A_HIDDEN_LAYER, _FOR_A_LINK = 10.0, 0.05
_BIAS_SCALE = 4.0  # a bias is not held back as a link is


class Family(abc.ABC):
    """A kind of model."""

    most_judged: int  # of a front's models

    @abc.abstractmethod
    def line(self, lines: Sequence[Line], table: RealTable) -> Model:
        """The model that computes these lines, one for each output."""

    @abc.abstractmethod
    def sizes_in_a_line(self, table: RealTable) -> tuple[int, np.ndarray]:
        """The size of one output's constant, and [inputs] what each input's term adds."""

    @abc.abstractmethod
    def charge(self, model: Any, lead: float) -> float:
        """For its structure, given its columns. `lead` is its gain on a row, over the best line."""

    @abc.abstractmethod
    def sensitivities(self, model: Any, table: RealTable, x: np.ndarray) -> Iterator[Sensitivity]:
        """On rows x, for all outputs in the search's units."""


@dataclasses.dataclass(frozen=True)
class Formulas(Family):
    penalty: float  # the search's, for each node
    most_judged: int = 60

    def line(self, lines: Sequence[Line], table: RealTable) -> Tree:
        standard, own, parts = table.network_scaling, table.formula_scaling, []
        for line in lines:
            slopes = line.coefficients[1:] / standard.scales[line.columns]
            level = line.coefficients[0] + slopes @ (own.shifts - standard.shifts)[line.columns]
            part: Symbols = (float(level),)
            for column, slope in zip(line.columns.tolist(), slopes.tolist(), strict=True):
                part = (ADD, *part, MUL, slope * float(own.scales[column]), Input(column))
            parts.append(part)
        return formulas.in_users_units(parts, table)

    def sizes_in_a_line(self, table: RealTable) -> tuple[int, np.ndarray]:
        return 1, np.where(table.formula_scaling.shifts == 0, 4, 6)

    def charge(self, model: Tree, lead: float) -> float:
        operators = sum(isinstance(symbol, Primitive) for symbol in model.symbols)
        columns = len(model.used_inputs())
        repeats = sum(isinstance(symbol, Input) for symbol in model.symbols) - columns
        for_repeats = 2 * math.log(max(columns, 1)) * repeats
        # Any structure can meet as many rows as it has constants, so those are no evidence for it.
        for_constants = (1 + len(model.factors()) / model.outputs) * max(lead, 0)
        return _FOR_AN_OPERATOR * self.penalty * operators + for_repeats + for_constants

    def sensitivities(self, model: Tree, table: RealTable, x: np.ndarray) -> Iterator[Sensitivity]:
        ones, columns = np.ones((1, len(x))), list(np.ascontiguousarray(x.T))
        for output, part in enumerate(expressions(model.symbols)):
            # A level and a scale are always fitted, also where they were then rounded away.
            gains = np.nan_to_num([ones[0], *_by_constants(part, columns)], posinf=0, neginf=0)
            gains /= np.abs(gains).max(1, keepdims=True).clip(1e-300)
            gains[1:] -= gains[1:].mean(1, keepdims=True)
            gains[1:] /= gains[1:].std(1, keepdims=True).clip(1e-3)
            sources, own = [[0]] * len(gains), slice(output, output + 1)
            yield Sensitivity(own, gains[:, None], sources, ones, prior_for(table.loss))


def _by_constants(symbols: Symbols, columns: list[np.ndarray]) -> Iterator[np.ndarray]:
    """One expression's value, and then its derivative by each of its constants."""
    values: list[np.ndarray] = []
    Tree(len(columns), symbols).compute(columns, values.append)
    values.reverse()
    yield np.broadcast_to(values[0], columns[0].shape)
    arguments: dict[int, list[int]] = {}  # the positions of each primitive's
    stack: list[int] = []
    for position, symbol in reversed(list(enumerate(symbols))):
        arguments[position] = [stack.pop() for _ in range(getattr(symbol, "arity", 0))]
        stack.append(position)
    gains = {0: np.ones(len(columns[0]))}
    for position, symbol in enumerate(symbols):
        gain, own = gains.pop(position), [values[each] for each in arguments[position]]
        if isinstance(symbol, float):
            yield gain
        elif isinstance(symbol, Primitive):
            for n, argument in enumerate(arguments[position]):
                gains[argument] = gain * _slope(symbol, own, n, values[position])


def _slope(function: NamedFunction, arguments: list[np.ndarray], n: int, value: Any) -> Any:
    """By the n-th argument. A difference serves users' own functions as well as ours."""
    step = 1e-5 * (np.abs(arguments[n]) + 1e-3 * np.abs(arguments[n]).mean()) + 1e-300
    nudged = [*arguments[:n], arguments[n] + step, *arguments[n + 1 :]]
    return (function.apply(np, *nudged) - value) / step


@dataclasses.dataclass(frozen=True)
class Networks(Family):
    weight_decay: float
    most_judged: int = 8

    def line(self, lines: Sequence[Line], table: RealTable) -> Network:
        def node(line: Line) -> Node:
            bias, *weights = line.coefficients.tolist()
            return Node(IDENTITY, bias, tuple(zip(line.columns.tolist(), weights, strict=True)))

        nodes = tuple(map(node, lines))
        network = Network(table.x.shape[1], len(nodes), nodes, labels=table.labels)
        return network.rescaled(table.network_scaling, table.y_scaling)

    def sizes_in_a_line(self, table: RealTable) -> tuple[int, np.ndarray]:
        return 0, np.ones(table.x.shape[1], int)

    def charge(self, model: Network, lead: float) -> float:
        return _FOR_A_HIDDEN_LAYER + _FOR_A_LINK * model.size

    def sensitivities(
        self, model: Network, table: RealTable, x: np.ndarray
    ) -> Iterator[Sensitivity]:
        network = model.rescaled(table.network_scaling.inverse(), table.y_scaling.inverse())
        inputs, count, outputs = network.inputs, len(network.nodes), network.outputs
        values = np.full((inputs + count + 1, len(x)), _BIAS_SCALE)  # the last is what biases read
        values[:inputs] = table.network_scaling.apply(x).T
        weights = np.zeros((count, inputs + count + 1))
        totals, slopes = np.empty((2, count, len(x)))
        for n, (activation, bias, links) in enumerate(network.nodes):
            for source, weight in links:
                weights[n, source] += weight
            totals[n] = weights[n] @ values + bias
            values[inputs + n] = activation.apply(np, totals[n])
            slopes[n] = _slope(activation, [totals[n]], 0, values[inputs + n])

        gains = np.zeros((count, outputs, len(x)))  # of each output, by each node's weighted sum
        gains[-outputs:] = np.eye(outputs)[..., None]
        for n in reversed(range(count)):
            for reader in np.flatnonzero(weights[:, inputs + n]):
                gains[n] += weights[reader, inputs + n] * gains[reader]
            gains[n] *= slopes[n]
        sources = [[*(source for source, _ in node.links), -1] for node in network.nodes]
        reach = np.einsum("nor,nr->or", gains, totals)
        yield Sensitivity(slice(None), gains, sources, values, self.weight_decay, reach)
