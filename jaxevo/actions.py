"""How a policy's outputs become an environment's action."""

import dataclasses
import math
from typing import Annotated, Any

import numpy as np

from jaxevo.settings import Between, Finite, check


@dataclasses.dataclass(frozen=True)
class Choice:
    """One output for each of `outputs` actions, numbered from `first`. The largest is taken."""

    outputs: int
    first: int = 0

    def limit(self, xp: Any, outputs: Any) -> Any:
        return outputs

    def choose(self, xp: Any, outputs: Any) -> Any:
        """Maps [..., outputs] to [...]. The first of two equals wins."""
        return self.first + xp.argmax(outputs, -1)

    def python(self, results: list[str]) -> tuple[list[str], str]:
        """The exported outputs, and the expression that turns `outputs` into an action."""
        largest = "outputs.index(max(outputs))" if self.outputs > 1 else "0"
        return results, f"{self.first} + {largest}" if self.first else largest

    def to_record(self) -> dict[str, Any]:
        return {"first": self.first}


@dataclasses.dataclass(frozen=True)
class Bounds:
    """One output for each number of the action, held within limits that may be infinite."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    @property
    def outputs(self) -> int:
        return len(self.low)

    def limit(self, xp: Any, outputs: Any) -> Any:
        low, high = (np.array(ends, outputs.dtype) for ends in (self.low, self.high))
        return xp.clip(outputs, low, high)

    def choose(self, xp: Any, outputs: Any) -> Any:
        return self.limit(xp, outputs)

    def python(self, results: list[str]) -> tuple[list[str], str]:
        def limited(text: str, low: float, high: float) -> str:
            text = f"max({text}, {low!r})" if low > -math.inf else text
            return f"min({text}, {high!r})" if high < math.inf else text

        action = "list(outputs)" if self.outputs > 1 else "[outputs]"
        return list(map(limited, results, self.low, self.high)), action

    def to_record(self) -> dict[str, Any]:
        """JSON has no infinity, so null stands for no limit."""
        ends = {"low": self.low, "high": self.high}
        return {end: [x if math.isfinite(x) else None for x in xs] for end, xs in ends.items()}


Actions = Choice | Bounds


def actions_from_record(record: dict[str, Any], outputs: int) -> Actions:
    if "first" in record:
        check("the first action", record["first"], Annotated[int, Between(-(2**31), 2**31)])
        return Choice(outputs, record["first"])

    def ends(name: str, none: float) -> tuple[float, ...]:
        if len(record[name]) != outputs:
            raise ValueError(f"its actions must have {outputs} limits")
        for end in record[name]:
            check("an action's limit", end, Finite | None)
        return tuple(none if end is None else float(end) for end in record[name])

    return Bounds(ends("low", -math.inf), ends("high", math.inf))
