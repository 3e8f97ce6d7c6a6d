"""What the choice needs to know about formulas, and about networks."""

import abc
import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from jaxevo.algorithms.sums.fitting import prior_for
from jaxevo.choosing import derivatives
from jaxevo.choosing.leverage import Sensitivity
from jaxevo.choosing.lines import Line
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
_FOR_A_HIDDEN_LAYER = 10.0
_FOR_A_LINK = 0.05
_TERM_SIZE = 4  # the nodes of `+ slope * x`
_SHIFTED_TERM_SIZE = 6  # those of `+ slope * (x - shift)`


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
class FormulaFamily(Family):
    """Trees, which are charged for their operators, repeated inputs and constants."""

    penalty: float  # the search's, for each node
    most_judged: int = 60

    def line(self, lines: Sequence[Line], table: RealTable) -> Tree:
        standard = table.network_scaling  # of the lines' inputs
        own = table.formula_scaling
        parts = []
        for line in lines:
            slopes = line.coefficients[1:] / standard.scales[line.columns]
            level = line.coefficients[0] + slopes @ (own.shifts - standard.shifts)[line.columns]
            part: Symbols = (float(level),)
            for column, slope in zip(line.columns.tolist(), slopes.tolist(), strict=True):
                part = (ADD, *part, MUL, slope * float(own.scales[column]), Input(column))
            parts.append(part)
        return formulas.in_users_units(parts, table)

    def sizes_in_a_line(self, table: RealTable) -> tuple[int, np.ndarray]:
        return 1, np.where(table.formula_scaling.shifts == 0, _TERM_SIZE, _SHIFTED_TERM_SIZE)

    def charge(self, model: Tree, lead: float) -> float:
        operators = sum(isinstance(symbol, Primitive) for symbol in model.symbols)
        columns = len(model.used_inputs())
        repeats = sum(isinstance(symbol, Input) for symbol in model.symbols) - columns
        for_repeats = 2 * math.log(max(columns, 1)) * repeats
        # Any structure can meet as many rows as it has constants, so those are no evidence for it.
        for_constants = (1 + len(model.factors()) / model.outputs) * max(lead, 0)
        return _FOR_AN_OPERATOR * self.penalty * operators + for_repeats + for_constants

    def sensitivities(self, model: Tree, table: RealTable, x: np.ndarray) -> Iterator[Sensitivity]:
        ones = np.ones((1, len(x)))
        columns = list(np.ascontiguousarray(x.T))
        for output, part in enumerate(expressions(model.symbols)):
            # A level and a scale are always fitted, also where they were then rounded away.
            gains = np.nan_to_num(
                [ones[0], *derivatives.by_constants(part, columns)], posinf=0, neginf=0
            )
            gains /= np.abs(gains).max(1, keepdims=True).clip(1e-300)
            gains[1:] -= gains[1:].mean(1, keepdims=True)
            gains[1:] /= gains[1:].std(1, keepdims=True).clip(1e-3)
            yield Sensitivity(
                outputs=slice(output, output + 1),
                gains=gains[:, None],
                sources=[[0]] * len(gains),
                values=ones,
                prior=prior_for(table.loss),
            )


@dataclasses.dataclass(frozen=True)
class NetworkFamily(Family):
    """Networks, whose many weights are held back by a prior rather than charged for."""

    weight_decay: float  # the search's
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
        values, totals, gains = derivatives.by_weights(network, table.network_scaling.apply(x))
        sources = [
            [*(source for source, _ in node.links), derivatives.BIAS] for node in network.nodes
        ]
        yield Sensitivity(
            outputs=slice(None),
            gains=gains,
            sources=sources,
            values=values,
            prior=self.weight_decay,
            reach=np.einsum("nor,nr->or", gains, totals),
        )
