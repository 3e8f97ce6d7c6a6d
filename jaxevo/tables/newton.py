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
_SETTLED = 1e-5  # a line that moves less than this, in standardised units, has converged
_LEAST_GAIN = 0.02  # of log-likelihood, for which a linear fit takes another step


def is_varied(mean: Any, variance: Any) -> Any:
    """A smaller variance than this is float32's rounding."""
    return variance > 1e-10 * mean * mean + 1e-35


class _Line(NamedTuple):
    """In z, the outputs standardised to mean 0 and variance 1."""

    slope: Any
    level: Any


class _Descent(NamedTuple):
    trial: _Line
    best: _Line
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
    scale = xp.where(varies, 1 / xp.sqrt(xp.where(varies, variance, 1)), 0)
    scale = scale + 0 * variance  # which is NaN if an output is

    def either(condition: Any, one: _Line, other: _Line) -> _Line:
        slope = xp.where(condition, one.slope, other.slope)
        level = xp.where(condition, one.level, other.level)
        return _Line(slope, level)

    def step(_: Any, descent: _Descent) -> _Descent:
        trial, best, least_error = descent

        def terms(f: Any, y: Any) -> tuple:
            z = (f - mean) * scale
            g, h = loss.slopes(xp, trial.slope * z + trial.level, y)
            return loss.of(xp, trial.slope * z + trial.level, y), g, g * z, h, h * z, h * z * z

        # Newton's step solves [[hzz, hz], [hz, h]] (turn, rise) = (gz, g), with a little damping.
        error, g, gz, h, hz, hzz = over_rows(terms)
        turn = (gz - g * hz / h) / (hzz * (1 + 1e-6) - hz * hz / h + 1e-12)
        onward = _Line(slope=trial.slope - turn, level=trial.level - (g - turn * hz) / h)
        back = _Line(
            slope=best.slope + _RETREAT * (trial.slope - best.slope),
            level=best.level + _RETREAT * (trial.level - best.level),
        )
        failed = error > least_error
        return _Descent(
            best=either(failed, best, trial),
            trial=either(failed, back, onward),
            error=xp.minimum(error, least_error),
        )

    def error_of(line: _Line) -> Any:
        def terms(f: Any, y: Any) -> tuple:
            return (loss.of(xp, line.slope * scale * (f - mean) + line.level, y),)

        return over_rows(terms)[0]

    line = _Line(slope=covariance * scale, level=loss.to_output(xp, y_mean))
    if loss.is_least_squares:
        left = error_of(line)
    else:
        descent = _Descent(trial=line, best=line, error=xp.inf + 0 * scale)
        if xp is np:
            descent = _settled(step, descent)
        else:
            descent = lax.fori_loop(0, loss.steps, step, descent)
        last_error = error_of(descent.trial)
        last_failed = descent.error < last_error
        line = either(last_failed, descent.best, descent.trial)
        left = xp.where(last_failed, descent.error, last_error)
    return line.slope * scale, line.level - line.slope * scale * mean, left


def _settled(step: Callable, descent: _Descent) -> _Descent:
    for n in range(_MOST_STEPS):
        descent = step(n, descent)
        movement = np.abs(np.subtract(descent.trial, descent.best)).max()
        if not movement > _SETTLED:  # NaN stops it too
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
        loss: what to minimise.
        design: its first column is all ones.
        y: [rows] the targets.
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
        residual = wanted - outputs
        return LinearFit(coefficients, error, outputs, row_weights, residual, inverse)

    def moved(fit: LinearFit, coefficients: np.ndarray) -> LinearFit:
        outputs = coefficients @ design
        error = float(weights @ loss.of(np, outputs, y))
        return fit._replace(coefficients=coefficients, error=error, outputs=outputs)

    def cost(fit: LinearFit) -> float:
        return fit.error + precisions @ fit.coefficients**2 / 2

    if loss.is_least_squares:
        return newton_step(np.zeros(len(y)))
    constant = np.append(loss.to_output(np, weights @ y), np.zeros(len(design) - 1))
    trial = newton_step(constant @ design if near is None else near)
    best = moved(trial, constant)
    if near is not None and not cost(trial) < cost(best):
        trial = newton_step(best.outputs)
    for _ in range(_MOST_STEPS):
        gain = cost(best) - cost(trial)
        if abs(gain) * observations <= _LEAST_GAIN * loss.dispersion(best.error):
            break
        if gain >= 0:
            best = trial
            trial = newton_step(best.outputs)
        else:
            change = trial.coefficients - best.coefficients
            trial = moved(trial, best.coefficients + _RETREAT * change)
    return min(trial, best, key=cost)
