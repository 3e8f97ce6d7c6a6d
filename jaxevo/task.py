"""What passes between an algorithm and a problem: a task one way, scores the other."""

import dataclasses
from typing import Annotated, Any, Literal

import numpy as np

from jaxevo.indices import real_numbers
from jaxevo.settings import Between, Settings
from jaxevo.units import Units

Width = Annotated[int, Between(1, 100_000)]


@dataclasses.dataclass(frozen=True)
class Task(Settings):
    """All that an algorithm knows of a problem."""

    inputs: Width
    outputs: Width
    # "unit" outputs lie in (0, 1). "boolean" tasks take 0 or 1 and want 0 or 1.
    kind: Literal["real", "unit", "boolean"] = "real"
    fitness_range: tuple[float, float] | None = None  # worst and best possible, where known
    table: Any = dataclasses.field(default=None, compare=False)  # a `RealTable`, if there is one
    units: Units | None = dataclasses.field(default=None, compare=False)  # of an environment

    @property
    def has_rows(self) -> bool:
        """Whether models are scored on a table, of either kind, rather than called."""
        return self.table is not None or self.kind == "boolean"


@dataclasses.dataclass(frozen=True)
class Scores:
    """The verdict on P models. Higher fitness is better."""

    fitness: np.ndarray  # [P] float64; whatever is not finite becomes -inf, and so ranks last
    solved: np.ndarray  # [P] bool
    # The `Models` that earned these scores, where scoring changed those that were asked.
    models: Any = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        fitness, solved = real_numbers("fitness", self.fitness), np.asarray(self.solved, bool)
        if solved.shape not in ((), fitness.shape):
            raise ValueError(f"solved must have shape {fitness.shape}, not {solved.shape}")
        finite = np.isfinite(fitness)
        object.__setattr__(self, "fitness", np.where(finite, fitness, -np.inf))
        object.__setattr__(self, "solved", solved & finite)

    def winner(self) -> int:
        """The fittest solver, or the fittest model if none solves the problem."""
        if self.solved.any():
            return int(np.where(self.solved, self.fitness, -np.inf).argmax())
        return int(self.fitness.argmax())
