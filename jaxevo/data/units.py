"""Between the user's units and the search's, in which values are of order 1."""

from typing import Any, NamedTuple

import numpy as np

from jaxevo.data.labels import Labels
from jaxevo.schema import saved_as


@saved_as("scaling", "shifts", "scales")
class Scaling(NamedTuple):
    """The search sees (value - shift) / scale."""

    shifts: np.ndarray  # [columns] float64
    scales: np.ndarray  # [columns] float64

    def apply(self, values: Any) -> Any:
        """From the user's units to the search's, for [..., columns]."""
        return (values - self.shifts) / self.scales

    def undo(self, values: Any) -> Any:
        """From the search's units to the user's."""
        return values * self.scales + self.shifts

    def inverse(self) -> "Scaling":
        """The scaling whose `apply` is this one's `undo`."""
        return Scaling(-self.shifts / self.scales, 1 / self.scales)


@saved_as("units", "inputs", "outputs", "labels")
class Units(NamedTuple):
    """What is folded into a champion, so that it reads and gives the user's own numbers."""

    inputs: Scaling
    outputs: Scaling
    labels: Labels
