"""Between the user's units and the search's, in which values are of order 1."""

from typing import Any, NamedTuple

import numpy as np

from jaxevo.labels import Labels


class Scaling(NamedTuple):
    """The search sees (value - shift) / scale."""

    shifts: np.ndarray  # [columns] float64
    scales: np.ndarray

    def apply(self, values: Any) -> Any:
        return (values - self.shifts) / self.scales

    def undo(self, values: Any) -> Any:
        return values * self.scales + self.shifts

    def inverse(self) -> "Scaling":
        return Scaling(-self.shifts / self.scales, 1 / self.scales)


class Units(NamedTuple):
    """What is folded into a champion, so that it reads and gives the user's own numbers."""

    inputs: Scaling
    outputs: Scaling
    labels: Labels
