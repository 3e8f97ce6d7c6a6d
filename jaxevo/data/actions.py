"""How a policy's outputs become an environment's action."""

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
        return outputs

    def choose(self, xp: Any, outputs: Any) -> Any:
        """Maps [..., outputs] to [...]. The first of two equals wins."""
        return _as(xp, self.first + xp.argmax(outputs, -1), self.dtype)

    def python(self, results: list[str]) -> tuple[list[str], str]:
        """The exported outputs, and the expression that turns `outputs` into an action."""
        largest = "outputs.index(max(outputs))" if self.outputs > 1 else "0"
        return results, f"{self.first} + {largest}" if self.first else largest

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
        return xp.clip(outputs, *_rounded_inwards(self.low, self.high, outputs.dtype))

    def choose(self, xp: Any, outputs: Any) -> Any:
        """Maps [..., outputs] to the same shape, within the limits and of the actions' dtype."""
        reals = outputs * 1.0  # whole numbers cannot hold the limits
        if self.dtype is None or reals.dtype == self.dtype:
            return self.limit(xp, reals)
        with np.errstate(over="ignore"):  # what overflows is then limited
            return self.limit(xp, _as(xp, reals, self.dtype))

    def python(self, results: list[str]) -> tuple[list[str], str]:
        def limited(text: str, low: float, high: float) -> str:
            text = f"max({text}, {low!r})" if low > -math.inf else text
            return f"min({text}, {high!r})" if high < math.inf else text

        action = "list(outputs)" if self.outputs > 1 else "[outputs]"
        return list(map(limited, results, self.low, self.high)), action

    def to_record(self) -> dict[str, Any]:
        """JSON has no infinity, so null stands for no limit."""
        ends = {"low": self.low, "high": self.high}
        limits = {end: [x if math.isfinite(x) else None for x in xs] for end, xs in ends.items()}
        return limits | {"dtype": self.dtype}


Actions = Choice | Bounds


def _as(xp: Any, values: Any, dtype: str | None) -> Any:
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
        least, most = np.array(low, dtype), np.array(high, dtype)
        up, down = np.full_like(least, np.inf), np.full_like(most, -np.inf)
        least = np.where(least.astype(float) < low, np.nextafter(least, up), least)
        most = np.where(most.astype(float) > high, np.nextafter(most, down), most)
    return least, most


def actions_from_record(record: dict[str, Any], outputs: int) -> Actions:
    dtype, dtypes = record.get("dtype"), _WHOLE_DTYPES if "first" in record else _REAL_DTYPES
    if dtype not in (None, *dtypes):
        raise ValueError(f"its actions' dtype must be one of {', '.join(dtypes)}, not {dtype!r}")
    if "first" in record:
        check("the first action", record["first"], Annotated[int, Between(-(2**31), 2**31)])
        return Choice(outputs, record["first"], dtype)

    def ends(name: str, none: float) -> tuple[float, ...]:
        if len(record[name]) != outputs:
            raise ValueError(f"its actions must have {outputs} limits")
        for end in record[name]:
            check("an action's limit", end, Finite | None)
        return tuple(none if end is None else float(end) for end in record[name])

    return Bounds(ends("low", -math.inf), ends("high", math.inf), dtype)
