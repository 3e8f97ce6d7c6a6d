"""Float32 sine and cosine as polynomials. On the CPU these are vectorised, and XLA's are not."""

from typing import Any

# Fitted on [-pi/2, pi/2], in powers of x**2; their error is below float32's rounding.
_SINE_OVER_X = (1.0, -0.1666666028, 0.008333084395, -0.0001981087162, 2.608454067e-06)
_COSINE = (1.0, -0.4999993033, 0.04166394754, -0.001385565882, 2.318905332e-05)


def sin_cos_near_zero(x: Any) -> tuple[Any, Any]:
    """Both within 2e-7, for |x| <= pi/2 only."""
    return x * _polynomial(_SINE_OVER_X, x * x), _polynomial(_COSINE, x * x)


def _polynomial(coefficients: tuple[float, ...], x: Any) -> Any:
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total
