"""What an algorithm knows of a problem."""

import dataclasses
from typing import Annotated, Literal

import numpy as np

from jaxevo.data.units import Units
from jaxevo.schema import saved_as
from jaxevo.settings import Between, Settings
from jaxevo.tables.real import RealTable

Width = Annotated[int, Between(1, 100_000)]


@saved_as("task", "inputs", "outputs", "kind", "fitness_range", "table", "units")
@dataclasses.dataclass(frozen=True)
class Task(Settings):
    """All that an algorithm knows of a problem."""

    inputs: Width
    outputs: Width
    # "unit" outputs lie in (0, 1). "boolean" tasks take 0 or 1 and want 0 or 1.
    kind: Literal["real", "unit", "boolean"] = "real"
    fitness_range: tuple[float, float] | None = None  # worst and best possible, where known
    table: RealTable | None = dataclasses.field(default=None, compare=False)
    units: Units | None = dataclasses.field(default=None, compare=False)  # of an environment

    @property
    def has_rows(self) -> bool:
        """Whether models are scored on a table, of either kind, rather than called."""
        return self.table is not None or self.kind == "boolean"

    def is_like(self, other: "Task") -> bool:
        """Whether a genome means the same model in both."""
        if self is other:
            return True
        if self != other or not is_same_table(self.table, other.table):
            return False
        if self.units is None or other.units is None:
            return self.units is other.units
        return (
            np.array_equal(self.units.inputs, other.units.inputs)
            and np.array_equal(self.units.outputs, other.units.outputs)
            and self.units.labels == other.units.labels
        )


def is_same_table(one: RealTable | None, other: RealTable | None) -> bool:
    if one is None or other is None or one is other:
        return one is other
    return one.digest() == other.digest() and one.labels == other.labels
