"""Predicting one column of a table from the others."""

import dataclasses
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from jaxevo.core.archives import Champion
from jaxevo.core.model import Model
from jaxevo.core.population import Models
from jaxevo.core.problem import TableProblem
from jaxevo.core.task import Task
from jaxevo.data import float32, frames
from jaxevo.data.labels import Labels
from jaxevo.settings import Between, check
from jaxevo.tables import charges, losses
from jaxevo.tables.real import RealTable

MAX_CLASSES = 100
MAX_ROWS = 100_000_000
_FOR_A_NODE = 2  # the misfit that an exact fit must gain for each node that is not a constant


class Supervised(TableProblem):
    """Fitness is the share of the best constant's loss that a model removes, so 1 is perfect."""

    keeps_front = True
    table: RealTable

    @property
    def task(self) -> Task:
        return Task(self.table.x.shape[1], self.table.y.shape[1], table=self.table)

    def confirm(self, model: Model, alone: Models) -> tuple[float, bool]:
        champion = self.champion(model)
        return champion.fitness, champion.solved

    def champion(self, model: Model) -> Champion:
        """A model with the fitness of its own predictions on every row."""
        fitness, is_exact = self.table.fitness(np.array(self.table.error_of(model)))
        return Champion(model, float(fitness), bool(is_exact) and self._is_beyond_luck(model))

    def _is_beyond_luck(self, model: Model) -> bool:
        """Whether an exact fit explains more than its constants and its choices could memorise."""
        table = self.table
        constants = len(model.factors())
        columns = len(model.used_inputs())
        if not columns:
            return True
        # A constant can meet one number, or put about two rows on the right side.
        rows_a_constant = 2 if table.loss.is_class_likelihood else 1
        memorised = constants * rows_a_constant / model.outputs
        of_a_constant, of_an_exact_fit = table.criterion(np.array([0, 1]), size=0, penalty=0)
        gain = (of_a_constant - of_an_exact_fit) * (1 - memorised / table.evidence)
        charge = charges.for_columns(columns, model.inputs, table.evidence, table.loss)
        charge += _FOR_A_NODE * (model.size - constants)
        return bool(gain > charge)


class Regression(Supervised):
    """Predicts a number from each row of a table. With squared loss, fitness is R².

    It is solved when the fit is exact to float32's precision.

    Args:
        X: [rows, inputs] numbers, or a data frame. A frame's names are kept, and its columns of
            text are categories.
        y: [rows] the numbers to predict.
        sample_weight: [rows] how much each row counts. A weight of 2 is as a repeated row.
        loss: the name of what to minimise, such as "squared", or "absolute", which outliers move
            less.
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        loss: str = losses.DEFAULTS["regression"],
    ) -> None:
        chosen_loss = losses.loss_for("regression", loss)
        x, labels = _inputs(X)
        weights = _weights(sample_weight, len(x))
        targets = _numbers("y", _column("y", y, len(x)))[:, None]
        self.table = RealTable(x, targets, weights, chosen_loss, _with_target(labels, y))


class Classification(Supervised):
    """Predicts a class from each row of a table. `model.classify(X)` gives labels.

    For two classes a model gives the log-odds of the second, in sorted order; for more, those of
    each against the rest.

    Args:
        X: [rows, inputs] numbers, or a data frame, as for `Regression`.
        y: [rows] labels of any one kind, with from 2 to 100 different ones.
        sample_weight: [rows] how much each row counts. A weight of 2 is as a repeated row.
        loss: the name of what to minimise, such as "logistic", or "squared", which is quicker, and
            fits outputs to ±2 in place of log-odds.
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        loss: str = losses.DEFAULTS["classification"],
    ) -> None:
        chosen_loss = losses.loss_for("classification", loss)
        x, labels = _inputs(X)
        weights = _weights(sample_weight, len(x))
        self.classes, indices = _classes(_column("y", y, len(x)))
        if len(np.unique(indices[weights > 0])) < 2:
            raise ValueError("y has only one class, and classification needs at least two")
        members = indices[:, None] == np.arange(len(self.classes))
        if len(self.classes) == 2:
            members = members[:, 1:]
        targets = chosen_loss.class_targets(members)
        labels = _with_target(labels, y, classes=tuple(self.classes.tolist()))
        self.table = RealTable(x, targets, weights, chosen_loss, labels)


def _numbers(name: str, values: Any) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind in "cmM":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    try:
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold only numbers: {error}") from None
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(
            f"{name} must not hold NaN or infinity, but {name}{place} is {array[*place]}"
        )
    return array


def _column(name: str, values: ArrayLike, rows: int) -> np.ndarray:
    array = np.asarray(values)
    if array.shape not in ((rows,), (rows, 1)):
        raise ValueError(
            f"{name} must have shape [{rows}], as X has that many rows, not {list(array.shape)}"
        )
    return array.ravel()


def _inputs(X: ArrayLike) -> tuple[np.ndarray, Labels]:
    if frames.is_frame(X):
        x, labels = frames.to_fit(X)
    else:
        x = _numbers("X", X)
        labels = Labels()
    if x.ndim != 2 or not x.shape[1]:
        raise ValueError(f"X must have shape [rows, inputs], not {list(x.shape)}")
    check("the number of rows", len(x), Annotated[int, Between(2, MAX_ROWS)])
    extreme = float32.are_extreme(np.maximum(x.max(0), -x.min(0)))
    return x, dataclasses.replace(labels, need_float64=float32.blurred(x), extreme_units=extreme)


def _weights(given: ArrayLike | None, rows: int) -> np.ndarray:
    if given is None:
        return np.ones(rows)
    weights = _numbers("sample_weight", _column("sample_weight", given, rows))
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, and must not be all zero")
    return weights


def _classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    try:
        classes, indices = np.unique(y, return_inverse=True)
        missing = any(label is None or label != label for label in classes.tolist())  # or NaN
    except TypeError:  # they cannot be sorted
        missing = True
    if missing:
        raise ValueError("y must hold labels of one kind, with none missing")
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y may have at most {MAX_CLASSES} classes, not {len(classes):,}")
    return classes, indices


def _with_target(labels: Labels, y: Any, classes: tuple | None = None) -> Labels:
    name = getattr(y, "name", None)
    target = name if isinstance(name, str) and name else None
    return dataclasses.replace(labels, target=target, classes=classes)
