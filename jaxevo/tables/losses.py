"""Losses, each with all that is known about it.

A function that takes its array module `xp` serves both the search and the champion.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

EXACT = 1e-11  # a share of the target's variance; float32 leaves about 1e-13 of a true formula


def _unchanged(xp: Any, values: Any) -> Any:
    return values


def _mean(y: np.ndarray, weights: np.ndarray) -> float:
    return float(weights @ y)


@dataclasses.dataclass(frozen=True)
class Loss:
    name: str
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

    def constant(self, y: np.ndarray, weights: np.ndarray) -> float:
        """The one output with the least loss, for weights that sum to 1."""
        return float(self.to_output(np, self.centre(y, weights)))

    def misfit(self, observations: float, error: Any) -> Any:
        """Minus twice the log-likelihood, up to a constant, given the mean loss."""
        if not self.degree:
            return 2 * observations * error
        return 2 / self.degree * observations * np.log(error)

    def dispersion(self, error: Any) -> Any:
        """What `slopes` are divided by in the likelihood, given the mean loss."""
        return error if self.degree else 1.0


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
        Loss("squared", _squared, _squared_slopes, steps=0, degree=2, exact=EXACT),
        Loss(
            "absolute",
            _absolute,
            _absolute_slopes,
            steps=12,
            degree=1,
            exact=10 * EXACT**0.5,
            centre=median,
        ),
        Loss(
            "logistic",
            _logistic,
            _logistic_slopes,
            steps=7,
            degree=0,
            exact=1e-3,
            to_target=sigmoid,
            to_output=_log_odds,
        ),
    )
}
