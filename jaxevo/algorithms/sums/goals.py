"""What a sum is fitted to: one column of targets, on the rows that the search sees."""

import dataclasses
import functools
from typing import Any

import jax
import numpy as np

from jaxevo.schema import saved_as
from jaxevo.tables.losses import Loss
from jaxevo.tables.real import RealTable, tree_inputs
from jaxevo.tables.sampling import Sample
from jaxevo.trees.expression.primitives import Primitive
from jaxevo.trees.expression.symbols import Symbols, fold

_FLOOR = 0.01  # of the error that a solution may leave


@saved_as("goal", "columns", "y", "weights", "loss", "evidence", "floor")
@dataclasses.dataclass(frozen=True, eq=False)
class Goal:
    """One column to fit."""

    columns: np.ndarray  # [inputs, rows]
    y: np.ndarray  # [rows]
    weights: np.ndarray  # [rows], which sum to 1
    loss: Loss
    evidence: int  # the observations that the rows stand for
    floor: float  # an error that counts as none

    @functools.cached_property
    def on_device(self) -> jax.Array:
        """Its inputs, as the interpreters read them."""
        return jax.device_put(tree_inputs(self.columns, self.columns.T.shape))

    def values(self, symbols: Symbols) -> np.ndarray:
        """[rows], of one expression."""
        return fold(symbols, lambda column: self.columns[column], np.asarray, _apply)[0]

    def misfit(self, error: Any) -> Any:
        """-2 log-likelihood, up to a constant, given the mean loss."""
        return self.loss.misfit(self.evidence, np.maximum(error, self.floor))


def goals_for(table: RealTable, sample: Sample) -> list[Goal]:
    """One for each output."""
    rows, weights, evidence = sample
    columns = np.ascontiguousarray(table.formula_scaling.apply(table.x[rows]).T)
    outputs = table.y.shape[1]
    floor = _FLOOR * table.loss.exact * (table.baseline or 1) / outputs
    return [Goal(columns, y[rows], weights, table.loss, evidence, floor) for y in table.scaled_y.T]


def _apply(primitive: Primitive, arguments: list[np.ndarray]) -> np.ndarray:
    return primitive.apply(np, *arguments)
