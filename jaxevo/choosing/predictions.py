"""What a model predicts on rows of a table, and what that loses, in the search's units."""

from typing import NamedTuple

import numpy as np

from jaxevo.core.model import Model
from jaxevo.tables.real import RealTable


class Predictions(NamedTuple):
    outputs: np.ndarray  # [rows, outputs]
    losses: np.ndarray  # [rows] summed over the outputs, and not weighted


def outputs_of(model: Model, table: RealTable, x: np.ndarray) -> np.ndarray:
    """[rows, outputs] for inputs x in the user's units."""
    return table.y_scaling.apply(model(x))


def predict(model: Model, table: RealTable, x: np.ndarray, y: np.ndarray) -> Predictions:
    """x and y are rows of the table's `x` and `scaled_y`. An undefined output gives NaN."""
    with np.errstate(all="ignore"):
        outputs = outputs_of(model, table, x)
        return Predictions(outputs, table.loss.of_rows(outputs, y))
