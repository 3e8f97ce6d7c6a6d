"""Losses, and the straight line through a model's outputs that minimises one.

Each function takes its array module, so that it serves both the search and the champion.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from jax import lax

from jaxevo.engine.summing import Summer


@dataclasses.dataclass(frozen=True)
class Loss:
    name: str
    of: Callable  # (xp, outputs, y) -> each row's loss
    slopes: Callable  # the same -> its derivative, and a curvature for Newton's method
    steps: int  # of that method, to fit a line; least squares needs none


def _squared(xp: Any, outputs: Any, y: Any) -> Any:
    return (outputs - y) ** 2


def _squared_slopes(xp: Any, outputs: Any, y: Any) -> tuple[Any, Any]:
    return outputs - y, 1.0


def _absolute(xp: Any, outputs: Any, y: Any) -> Any:
    return xp.abs(outputs - y)


def _absolute_slopes(xp: Any, outputs: Any, y: Any) -> tuple[Any, Any]:
    curvature = 1 / xp.maximum(xp.abs(outputs - y), 1e-5)  # of the parabola that touches it
    return (outputs - y) * curvature, curvature


def _logistic(xp: Any, outputs: Any, y: Any) -> Any:
    return xp.maximum(outputs, 0) - outputs * y + xp.log1p(xp.exp(-xp.abs(outputs)))


def _logistic_slopes(xp: Any, outputs: Any, y: Any) -> tuple[Any, Any]:
    chance = sigmoid(xp, outputs)
    return chance - y, chance * (1 - chance) + 1e-4


def sigmoid(xp: Any, z: Any) -> Any:
    return 0.5 + 0.5 * xp.tanh(0.5 * z)


LOSSES = {
    loss.name: loss
    for loss in (
        Loss("squared", _squared, _squared_slopes, steps=0),
        Loss("absolute", _absolute, _absolute_slopes, steps=12),
        Loss("logistic", _logistic, _logistic_slopes, steps=6),
    )
}


def misfit(loss: Loss, observations: int, error: Any) -> Any:
    """Minus twice the log-likelihood, up to a constant, given the mean loss."""
    if loss.name == "logistic":
        return 2 * observations * error
    return (1 if loss.name == "squared" else 2) * observations * np.log(error)


def is_varied(mean: Any, variance: Any) -> Any:
    """A smaller variance than this is float32's rounding."""
    return variance > 1e-10 * mean * mean + 1e-35


def fit_line(
    xp: Any, sums: Summer, loss: Loss, f: Any, y: Any, weights: Any
) -> tuple[Any, Any, Any]:
    """The slope and intercept that bring outputs f closest to y, and the loss that is left.

    All three arrays are [rows], and the weights sum to 1. An output that is NaN gives NaN.
    """

    def over_rows(terms: Callable) -> list[Any]:
        return sums(lambda f, y, w: tuple(w * term for term in terms(f, y)), f, y, weights)

    mean, y_mean = over_rows(lambda f, y: (f, y))
    variance, covariance = over_rows(lambda f, y: ((f - mean) ** 2, (f - mean) * y))
    varies = is_varied(mean, variance)
    scale = xp.where(varies, 1 / xp.sqrt(xp.where(varies, variance, 1)), 0) + 0 * variance

    def newton_step(_: Any, line: tuple[Any, Any]) -> tuple[Any, Any]:
        def terms(f: Any, y: Any) -> tuple:
            z = (f - mean) * scale
            gradient, curvature = loss.slopes(xp, line[0] * z + line[1], y)
            return gradient, gradient * z, curvature, curvature * z, curvature * z * z

        g, gz, h, hz, hzz = over_rows(terms)
        turn = (gz - g * hz / h) / (hzz * (1 + 1e-6) - hz * hz / h + 1e-9)
        return line[0] - turn, line[1] - (g - turn * hz) / h

    # The line is in z = (f - mean) * scale, which has mean 0 and variance 1.
    line = covariance * scale, y_mean
    if loss.name == "logistic":
        line = 0 * scale, 0 * scale
    if xp is np:
        line = functools.reduce(lambda line, n: newton_step(n, line), range(loss.steps), line)
    elif loss.steps:
        line = lax.fori_loop(0, loss.steps, newton_step, line)
    slope, level = line[0] * scale, line[1]
    (left,) = over_rows(lambda f, y: (loss.of(xp, slope * (f - mean) + level, y),))
    return slope, level - slope * mean, left
