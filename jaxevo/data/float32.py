"""Where float32, which JAX's arrays have by default, is too narrow for a model."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from jaxevo.device.precision import float64

_LIMITS = np.finfo(np.float32)
_BLUR = 2e-3  # the share of an input's spread that rounding may move it by
_EXTREME = 1e12  # float32 cannot hold the product of three numbers much beyond this


def blurred(x: np.ndarray) -> tuple[int, ...]:
    """The columns of [rows, inputs] whose variation float32 cannot hold, as with Unix times."""

    def is_blurred(column: np.ndarray) -> bool:
        largest = float(np.abs(column).max())
        if largest > float(_LIMITS.max):
            return True
        spread = float(np.std(column - column[0]))
        half_step = float(np.spacing(np.float32(largest))) / 2
        rounding = max(half_step, float(_LIMITS.tiny))  # XLA takes anything smaller for 0
        varies = bool(np.ptp(column))
        return varies and rounding > _BLUR * spread

    return tuple(n for n, column in enumerate(x.T) if is_blurred(column))


def are_extreme(sizes: Iterable[float]) -> bool:
    """Whether any, other than 0, is so large or small that products may leave float32's range."""
    return any(size != 0 and not 1 / _EXTREME < abs(size) < _EXTREME for size in sizes)


def widened(compute: Callable[[list[Any]], list[Any]], columns: list[Any]) -> list[Any]:
    """Computes on JAX arrays in float64, and gives the results in the arrays' own precision."""
    with float64():
        results = compute([column.astype(np.float64) for column in columns])
        return [result.astype(columns[0].dtype) for result in results]
