"""How a policy's outputs become an environment's action.

`xp` is the module of the arrays at hand: `numpy` or `jax.numpy`.
"""

import dataclasses
import functools
import math
from typing import Annotated, Any

import jax
import numpy as np

from jaxevo.schema import saved_as
from jaxevo.settings import Between, Finite, check

_WHOLE_DTYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_REAL_DTYPES = ["float16", "float32", "float64", "float128"]


@saved_as("discrete actions", "outputs", "first", "dtype")
@dataclasses.dataclass(frozen=True)
class Choice:
    """One output for each of `outputs` actions, numbered from `first`. The largest is taken."""

    outputs: int
    first: int = 0
    dtype: str | None = None  # of the environment's actions, where that is known

    def limit(self, xp: Any, outputs: Any) -> Any:
        """Only the order of the outputs matters, so they have no limits."""
        return outputs

    def choose(self, xp: Any, outputs: Any) -> Any:
        """Maps [..., outputs] to [...]. The first of two equals wins."""
        return _cast(xp, self.first + xp.argmax(outputs, -1), self.dtype)

    def to_record(self) -> dict[str, Any]:
        return {"first": self.first, "dtype": self.dtype}


@saved_as("bounded actions", "low", "high", "dtype")
@dataclasses.dataclass(frozen=True)
class Bounds:
    """One output for each number of the action, held within limits that may be infinite."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    dtype: str | None = None  # of the environment's actions, where that is known

    @property
    def outputs(self) -> int:
        return len(self.low)

    def limit(self, xp: Any, outputs: Any) -> Any:
        """Clips [..., outputs], at their own precision."""
        low, high = _rounded_inwards(self.low, self.high, outputs.dtype)
        return xp.clip(outputs, low, high)

    def choose(self, xp: Any, outputs: Any) -> Any:
        """Maps [..., outputs] to the same shape, within the limits and of the actions' dtype."""
        reals = outputs * 1.0  # whole numbers cannot hold the limits
        if self.dtype is None or reals.dtype == self.dtype:
            return self.limit(xp, reals)
        with np.errstate(over="ignore"):  # what overflows is then limited
            return self.limit(xp, _cast(xp, reals, self.dtype))

    def to_record(self) -> dict[str, Any]:
        """JSON has no infinity, so null stands for no limit."""
        return {
            "low": [end if math.isfinite(end) else None for end in self.low],
            "high": [end if math.isfinite(end) else None for end in self.high],
            "dtype": self.dtype,
        }


Actions = Choice | Bounds


def _cast(xp: Any, values: Any, dtype: str | None) -> Any:
    """JAX has 64 bits only in its 64-bit mode."""
    if dtype is None:
        return values
    return values.astype(dtype if xp is np else jax.dtypes.canonicalize_dtype(dtype))


@functools.lru_cache(maxsize=64)
def _rounded_inwards(
    low: tuple[float, ...], high: tuple[float, ...], dtype: np.dtype
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest float32 to 0.1 is above it, and so outside a space that ends there."""
    with np.errstate(over="ignore"):
        least = np.array(low, dtype)
        most = np.array(high, dtype)
        up = np.full_like(least, np.inf)
        down = np.full_like(most, -np.inf)
        least = np.where(least.astype(float) < low, np.nextafter(least, up), least)
        most = np.where(most.astype(float) > high, np.nextafter(most, down), most)
    return least, most


def actions_from_record(record: dict[str, Any], outputs: int) -> Actions:
    """The reverse of either kind's `to_record`, with checks, for a model of so many outputs."""
    is_discrete = "first" in record
    dtype = record.get("dtype")
    dtypes = _WHOLE_DTYPES if is_discrete else _REAL_DTYPES
    if dtype not in (None, *dtypes):
        raise ValueError(f"its actions' dtype must be one of {', '.join(dtypes)}, not {dtype!r}")
    if is_discrete:
        check("the first action", record["first"], Annotated[int, Between(-(2**31), 2**31)])
        return Choice(outputs, record["first"], dtype)

    def ends(name: str, unlimited: float) -> tuple[float, ...]:
        if len(record[name]) != outputs:
            raise ValueError(f"its actions must have {outputs} limits")
        for end in record[name]:
            check("an action's limit", end, Finite | None)
        return tuple(unlimited if end is None else float(end) for end in record[name])

    return Bounds(ends("low", unlimited=-math.inf), ends("high", unlimited=math.inf), dtype)
