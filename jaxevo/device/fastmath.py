"""The float32 mathematics of the search. On the CPU these sines are vectorised; XLA's are not."""

from typing import Any

import jax.numpy as jnp
from jax.numpy import exp, log, maximum, sqrt, tanh

__all__ = ["cos", "exp", "log", "maximum", "sin", "sin_cos_near_zero", "sqrt", "tanh"]

# Float32 knows a larger angle to less than a thousandth of a radian, so the search would score
# something other than what the champion computes in float64.
LARGEST_ANGLE = 8192.0

# In powers of x**2. These are fitted on [-pi, pi].
_SINE_OVER_X = (
    1.0,
    -0.166666657,
    0.00833331794,
    -1.98403941e-4,
    2.75332377e-6,
    -2.47062157e-8,
    1.35392905e-10,
)
_COSINE = (
    1.0,
    -0.499999911,
    0.0416665003,
    -1.3887831e-3,
    2.47702119e-5,
    -2.70808528e-7,
    1.72486725e-9,
)
# These are fitted on [-pi/2, pi/2].
_NEAR_SINE_OVER_X = (1.0, -0.1666666028, 0.008333084395, -0.0001981087162, 2.608454067e-06)
_NEAR_COSINE = (1.0, -0.4999993033, 0.04166394754, -0.001385565882, 2.318905332e-05)
# The first two have so few bits that their products with a count of turns are exact.
_PARTS_OF_A_TURN = (6.28125, 1.93500518798828125e-3, 3.019915981956752864e-7)


def sin(x: Any) -> Any:
    """Within 6e-7 up to LARGEST_ANGLE, and NaN beyond."""
    rest = _within_half_a_turn(x)
    return rest * _polynomial(_SINE_OVER_X, rest * rest)


def cos(x: Any) -> Any:
    """Within 6e-7 up to LARGEST_ANGLE, and NaN beyond."""
    rest = _within_half_a_turn(x)
    return _polynomial(_COSINE, rest * rest)


def sin_cos_near_zero(x: Any) -> tuple[Any, Any]:
    """Both within 2e-7, for |x| <= pi/2 only."""
    return x * _polynomial(_NEAR_SINE_OVER_X, x * x), _polynomial(_NEAR_COSINE, x * x)


def _within_half_a_turn(x: Any) -> Any:
    """Where both functions are computed, as in lockstep, the compiler does this once."""
    turns = jnp.round(x * (0.5 / jnp.pi))
    rest = x
    for part in _PARTS_OF_A_TURN:
        rest = rest - turns * part
    return jnp.where(jnp.abs(x) <= LARGEST_ANGLE, rest, jnp.nan)


def _polynomial(coefficients: tuple[float, ...], x: Any) -> Any:
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total
