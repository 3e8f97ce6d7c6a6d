"""The calls that every problem answers."""

import abc

from jaxevo.devices import Backend
from jaxevo.models import Model, Models
from jaxevo.task import Scores, Task


class Problem(abc.ABC):
    """Scores populations without knowing whether they are networks or trees."""

    keeps_front = False  # whether a run keeps the best model of each size

    @property
    @abc.abstractmethod
    def task(self) -> Task:
        """What models for this problem must look like."""

    @abc.abstractmethod
    def evaluate(self, models: Models, backend: Backend) -> Scores:
        """Scores every model once."""

    def confirm(self, model: Model) -> tuple[float, bool] | None:
        """A champion's fitness and whether it solves, where the search's verdict is not final."""
        return None
