"""The float32 mathematics of the search. On the CPU these sines are vectorised; XLA's are not."""

from typing import Any

import jax.numpy as jnp
from jax.numpy import exp, log, maximum, sqrt, tanh

__all__ = ["cos", "exp", "log", "maximum", "sin", "sin_cos_near_zero", "sqrt", "tanh"]

# Float32 knows a larger angle to less than a thousandth of a radian, so the search would score
# something other than what the champion computes in float64.
LARGEST_ANGLE = 8192.0

# Fitted on [-pi/2, pi/2], in powers of x**2; their error is below float32's rounding.
_SINE_OVER_X = (1.0, -0.1666666028, 0.008333084395, -0.0001981087162, 2.608454067e-06)
_COSINE = (1.0, -0.4999993033, 0.04166394754, -0.001385565882, 2.318905332e-05)
# The first two have so few bits that their products with a count of half turns are exact.
_PARTS_OF_PI = (3.140625, 9.67502593994140625e-4, 1.509957990978376432e-7)


def sin(x: Any) -> Any:
    """Within 3e-7 up to LARGEST_ANGLE, and NaN beyond."""
    turns = jnp.round(x * (1 / jnp.pi))
    return _sine_after(x, turns, turns)


def cos(x: Any) -> Any:
    """Within 3e-7 up to LARGEST_ANGLE, and NaN beyond."""
    turns = jnp.round(x * (1 / jnp.pi) + 0.5)
    return _sine_after(x, turns - 0.5, turns)


def sin_cos_near_zero(x: Any) -> tuple[Any, Any]:
    """Both within 2e-7, for |x| <= pi/2 only."""
    return x * _polynomial(_SINE_OVER_X, x * x), _polynomial(_COSINE, x * x)


def _sine_after(x: Any, half_turns: Any, flips: Any) -> Any:
    """sin(x - half_turns * pi), negated where `flips` is odd."""
    rest = x
    for part in _PARTS_OF_PI:
        rest = rest - half_turns * part
    sign = 1 - 4 * (0.5 * flips - jnp.floor(0.5 * flips))
    sine = sign * rest * _polynomial(_SINE_OVER_X, rest * rest)
    return jnp.where(jnp.abs(x) <= LARGEST_ANGLE, sine, jnp.nan)


def _polynomial(coefficients: tuple[float, ...], x: Any) -> Any:
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total
