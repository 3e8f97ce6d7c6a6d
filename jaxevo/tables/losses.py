"""Losses, each with all that is known about it.

A new loss is one entry in `LOSSES`, from which the problems, the estimators and the command take
the names that they accept. A function that takes its array module `xp` serves both the search and
the champion.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from jaxevo.settings import check

TaskName = Literal["regression", "classification"]

EXACT = 1e-11  # a share of the target's variance; float32 leaves about 1e-13 of a true formula
DEFAULTS: dict[TaskName, str] = {"regression": "squared", "classification": "logistic"}


def _unchanged(xp: Any, values: Any) -> Any:
    return values


def _mean(y: np.ndarray, weights: np.ndarray) -> float:
    return float(weights @ y)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Loss:
    name: str
    tasks: tuple[TaskName, ...]  # those that it serves
    of: Callable  # (xp, outputs, y) -> each row's loss
    # The same -> its derivative and a curvature, for Newton's method. A fourth argument is the
    # width over which to round off a corner.
    slopes: Callable
    steps: int  # of that method on a device; least squares needs none
    degree: int  # the power of a miss that it grows by; 0 if it is minus a log-likelihood already
    exact: float  # the share of the best constant's loss that a solution may leave
    centre: Callable = _mean  # (y, weights) -> the one target that is closest to them all
    to_target: Callable = _unchanged  # (xp, outputs) -> the targets that they stand for
    to_output: Callable = _unchanged  # the reverse

    @property
    def is_class_likelihood(self) -> bool:
        """Whether outputs are the log-odds of classes. Such targets have no units and no noise."""
        return self.degree == 0

    @property
    def is_least_squares(self) -> bool:
        """Whether one least-squares solve gives the best linear fit, with nothing to iterate."""
        return self.steps == 0

    @property
    def aims_at_the_median(self) -> bool:
        """Whether the best constant is the targets' median, rather than their mean."""
        return self.centre is median

    def of_rows(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        """[rows] each row's loss, summed over the outputs. Both arrays are [rows, outputs]."""
        return self.of(np, outputs, y).sum(1)

    def class_targets(self, members: np.ndarray) -> np.ndarray:
        """What to fit, given whether each row is in each class, so that outputs are log-odds."""
        chances = members.astype(np.float64)
        if self.is_class_likelihood:
            return chances
        return 4 * chances - 2  # the log-odds' tangent at even odds

    def constant(self, y: np.ndarray, weights: np.ndarray) -> float:
        """The one output with the least loss, for weights that sum to 1."""
        return float(self.to_output(np, self.centre(y, weights)))

    def misfit(self, observations: float, error: Any) -> Any:
        """Minus twice the log-likelihood, up to a constant, given the mean loss."""
        if self.is_class_likelihood:
            return 2 * observations * error
        return 2 / self.degree * observations * np.log(error)

    def dispersion(self, error: Any) -> Any:
        """What `slopes` are divided by in the likelihood, given the mean loss."""
        return 1.0 if self.is_class_likelihood else error


def _squared(xp: Any, outputs: Any, y: Any) -> Any:
    return (outputs - y) ** 2


def _squared_slopes(xp: Any, outputs: Any, y: Any, corner: float = 0) -> tuple[Any, Any]:
    return outputs - y, 1.0


def _absolute(xp: Any, outputs: Any, y: Any) -> Any:
    return xp.abs(outputs - y)


def _absolute_slopes(xp: Any, outputs: Any, y: Any, corner: float = 1e-5) -> tuple[Any, Any]:
    curvature = 1 / xp.maximum(xp.abs(outputs - y), corner)  # of the parabola that touches it
    return (outputs - y) * curvature, curvature


def median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _logistic(xp: Any, outputs: Any, y: Any) -> Any:
    return xp.maximum(outputs, 0) - outputs * y + xp.log1p(xp.exp(-xp.abs(outputs)))


def _logistic_slopes(xp: Any, outputs: Any, y: Any, corner: float = 0) -> tuple[Any, Any]:
    chance = sigmoid(xp, outputs)
    miss = chance - y
    # A row that is confidently wrong has no curvature, and would ask for an endless step.
    return miss, chance * (1 - chance) + 1e-4 * miss * miss + 1e-9


def sigmoid(xp: Any, z: Any) -> Any:
    return 0.5 + 0.5 * xp.tanh(0.5 * z)


def _log_odds(xp: Any, chance: Any) -> Any:
    return xp.log((chance + 1e-12) / (xp.abs(1 - chance) + 1e-12))


LOSSES = {
    loss.name: loss
    for loss in (
        Loss(
            name="squared",
            tasks=("regression", "classification"),
            of=_squared,
            slopes=_squared_slopes,
            steps=0,
            degree=2,
            exact=EXACT,
        ),
        Loss(
            name="absolute",
            tasks=("regression",),
            of=_absolute,
            slopes=_absolute_slopes,
            steps=12,
            degree=1,
            exact=10 * EXACT**0.5,
            centre=median,
        ),
        Loss(
            name="logistic",
            tasks=("classification",),
            of=_logistic,
            slopes=_logistic_slopes,
            steps=7,
            degree=0,
            exact=1e-3,
            to_target=sigmoid,
            to_output=_log_odds,
        ),
    )
}


def loss_for(task: TaskName, name: str) -> Loss:
    """The loss of that name. If it does not serve the task, the error lists those that do."""
    default = DEFAULTS[task]
    others = [loss.name for loss in LOSSES.values() if task in loss.tasks and loss.name != default]
    check("loss", name, Literal[default, *others])
    return LOSSES[name]
