"""Predicting one column of a table from the others."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from jaxevo.labels import Labels
from jaxevo.model import Model
from jaxevo.models import Models
from jaxevo.problems.problem import TableProblem
from jaxevo.settings import Between, check
from jaxevo.tables.losses import LOSSES
from jaxevo.tables.real import RealTable
from jaxevo.task import Task

MAX_CLASSES = 100
MAX_ROWS = 100_000_000


class Supervised(TableProblem):
    """Fitness is the share of the best constant's loss that a model removes, so 1 is perfect."""

    keeps_front = True
    table: RealTable

    @property
    def task(self) -> Task:
        return Task(self.table.x.shape[1], self.table.y.shape[1], table=self.table)

    def confirm(self, model: Model, alone: Models) -> tuple[float, bool]:
        fitness, solved = self.table.fitness(np.array(self.table.error_of(model)))
        return float(fitness), bool(solved)


class Regression(Supervised):
    """Predicts numbers y [rows] from X [rows, inputs]. With squared loss, fitness is R².

    It is solved when the fit is exact to float32's precision. A data frame's names are kept.
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        loss: Literal["squared", "absolute"] = "squared",
    ) -> None:
        check("loss", loss, Literal["squared", "absolute"])
        x, weights = _inputs_and_weights(X, sample_weight)
        targets = _numbers("y", _column("y", y, len(x)))[:, None]
        self.table = RealTable(x, targets, weights, LOSSES[loss], _labels(X, y))


class Classification(Supervised):
    """Predicts labels y [rows] of any kind from X [rows, inputs].

    For two classes a model gives the log-odds of the second, in sorted order; for more, those of
    each against the rest. `model.classify(X)` gives labels. With squared loss, which is quicker,
    outputs are fitted to ±2 in place of log-odds.
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        loss: Literal["logistic", "squared"] = "logistic",
    ) -> None:
        check("loss", loss, Literal["logistic", "squared"])
        x, weights = _inputs_and_weights(X, sample_weight)
        self.classes, indices = _classes(_column("y", y, len(x)))
        if len(np.unique(indices[weights > 0])) < 2:
            raise ValueError("y has only one class, and classification needs at least two")
        members = indices[:, None] == np.arange(len(self.classes))
        targets = (members[:, 1:] if len(self.classes) == 2 else members).astype(np.float64)
        if loss == "squared":
            targets = 4 * targets - 2  # the log-odds' tangent at even odds
        labels = _labels(X, y, tuple(self.classes.tolist()))
        self.table = RealTable(x, targets, weights, LOSSES[loss], labels)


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


def _inputs_and_weights(X: ArrayLike, given: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    x = _numbers("X", X)
    if x.ndim != 2 or not x.shape[1]:
        raise ValueError(f"X must have shape [rows, inputs], not {list(x.shape)}")
    check("the number of rows", len(x), Annotated[int, Between(2, MAX_ROWS)])
    if given is None:
        return x, np.ones(len(x))
    weights = _numbers("sample_weight", _column("sample_weight", given, len(x)))
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, and must not be all zero")
    return x, weights


def _classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    try:
        classes, indices = np.unique(y, return_inverse=True)
        missing = any(label is None or label != label for label in classes.tolist())
    except TypeError:
        missing = True
    if missing:
        raise ValueError("y must hold labels of one kind, with none missing")
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y may have at most {MAX_CLASSES} classes, not {len(classes):,}")
    return classes, indices


def _labels(X: Any, y: Any, classes: tuple | None = None) -> Labels:
    names, target = tuple(getattr(X, "columns", ())), getattr(y, "name", None)
    named = bool(names) and all(isinstance(name, str) for name in names)
    if named and len(set(names)) < len(names):
        raise ValueError(f"X has two columns named {max(names, key=names.count)!r}")
    return Labels(names if named else None, target if isinstance(target, str) else None, classes)
