"""What a problem tells an algorithm of a population."""

import dataclasses
from typing import Any

import numpy as np

from jaxevo.host.indices import real_numbers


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
