"""Linear fits under any loss, by Newton's method. A step that raises the loss is taken back."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jax import lax

from jaxevo.device.summing import Summer
from jaxevo.tables.losses import Loss

_MOST_STEPS = 60  # on the host, where a fit goes on until it has converged
_RETREAT = 0.3  # the share of a failed step that is tried next
_RIDGE = 1e-12  # keeps a repeated column solvable


def is_varied(mean: Any, variance: Any) -> Any:
    """A smaller variance than this is float32's rounding."""
    return variance > 1e-10 * mean * mean + 1e-35


class _Descent(NamedTuple):
    """Each line is a slope and a level."""

    trial: tuple[Any, Any]
    best: tuple[Any, Any]
    error: Any  # of the best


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

    def either(condition: Any, one: tuple, other: tuple) -> Any:
        return tuple(xp.where(condition, a, b) for a, b in zip(one, other, strict=True))

    def step(_: Any, descent: _Descent) -> _Descent:
        slope, level = descent.trial

        def terms(f: Any, y: Any) -> tuple:
            z = (f - mean) * scale
            g, h = loss.slopes(xp, slope * z + level, y)
            return loss.of(xp, slope * z + level, y), g, g * z, h, h * z, h * z * z

        error, g, gz, h, hz, hzz = over_rows(terms)
        turn = (gz - g * hz / h) / (hzz * (1 + 1e-6) - hz * hz / h + 1e-12)
        onward = slope - turn, level - (g - turn * hz) / h
        back = tuple(b + _RETREAT * (t - b) for t, b in zip(*descent[:2], strict=True))
        failed = error > descent.error
        best = either(failed, descent.best, descent.trial)
        return _Descent(either(failed, back, onward), best, xp.minimum(error, descent.error))

    def error_of(slope: Any, level: Any) -> Any:
        return over_rows(lambda f, y: (loss.of(xp, slope * scale * (f - mean) + level, y),))[0]

    # Lines are in z = (f - mean) * scale, which has mean 0 and variance 1.
    line = covariance * scale, loss.to_output(xp, y_mean)
    if loss.steps:
        descent = _Descent(line, line, xp.inf + 0 * scale)
        descent = (
            _settled(step, descent) if xp is np else lax.fori_loop(0, loss.steps, step, descent)
        )
        last = (*descent.trial, error_of(*descent.trial))
        slope, level, left = either(descent.error < last[2], (*descent.best, descent.error), last)
    else:
        slope, level, left = *line, error_of(*line)
    return slope * scale, level - slope * scale * mean, left


def _settled(step: Callable, descent: _Descent) -> _Descent:
    for n in range(_MOST_STEPS):
        descent = step(n, descent)
        if not np.abs(np.subtract(descent.trial, descent.best)).max() > 1e-5:
            break
    return descent


class LinearFit(NamedTuple):
    coefficients: np.ndarray  # [columns]
    error: float  # the mean loss
    outputs: np.ndarray  # [rows]
    # The last weighted least-squares problem of the fit:
    row_weights: np.ndarray  # [rows]
    residual: np.ndarray  # [rows]
    inverse: np.ndarray  # [columns, columns], of its normal matrix


def fit_linear(
    loss: Loss,
    design: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    *,
    ridge: float,
    observations: float,
    near: np.ndarray | None = None,
) -> LinearFit:
    """The combination of the design's columns [columns, rows] with the least loss.

    Args:
        design: its first column is all ones.
        weights: of the rows; they sum to 1.
        ridge: the precision of a normal prior on each coefficient but the first.
        observations: what the rows stand for, by which a gain is too small to go on for.
        near: the outputs of a similar fit, to start from.
    """
    precisions = np.where(np.arange(len(design)) > 0, ridge, 0)

    def newton_step(outputs: np.ndarray) -> LinearFit:
        gradient, curvature = loss.slopes(np, outputs, y)
        row_weights = weights * curvature
        wanted = outputs - gradient / curvature
        weighted = design * row_weights
        normal = weighted @ design.T
        inverse = np.linalg.inv(normal + np.diag(precisions + _RIDGE * normal.max()))
        coefficients = inverse @ (weighted @ wanted)
        outputs = coefficients @ design
        error = float(weights @ loss.of(np, outputs, y))
        return LinearFit(coefficients, error, outputs, row_weights, wanted - outputs, inverse)

    def moved(fit: LinearFit, coefficients: np.ndarray) -> LinearFit:
        outputs = coefficients @ design
        error = float(weights @ loss.of(np, outputs, y))
        return fit._replace(coefficients=coefficients, error=error, outputs=outputs)

    def cost(fit: LinearFit) -> float:
        return fit.error + precisions @ fit.coefficients**2 / 2

    if not loss.steps:
        return newton_step(np.zeros(len(y)))
    constant = np.append(loss.to_output(np, weights @ y), np.zeros(len(design) - 1))
    trial = newton_step(constant @ design if near is None else near)
    best = moved(trial, constant)
    if near is not None and not cost(trial) < cost(best):
        trial = newton_step(best.outputs)
    for _ in range(_MOST_STEPS):
        gain = cost(best) - cost(trial)
        if abs(gain) * observations <= 0.02 * loss.dispersion(best.error):
            break
        if gain >= 0:
            best, trial = trial, newton_step(trial.outputs)
        else:
            change = trial.coefficients - best.coefficients
            trial = moved(trial, best.coefficients + _RETREAT * change)
    return min(trial, best, key=cost)
