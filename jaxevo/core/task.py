"""What an algorithm knows of a problem."""

import dataclasses
from typing import Annotated, Literal

from jaxevo.data.units import Units
from jaxevo.settings import Between, Settings
from jaxevo.tables.real import RealTable

Width = Annotated[int, Between(1, 100_000)]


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
