"""The calls that every problem answers."""

import abc

from jaxevo.devices import Backend
from jaxevo.models import Models
from jaxevo.task import Scores, Task


class Problem(abc.ABC):
    """Scores populations without knowing whether they are networks or trees."""

    @property
    @abc.abstractmethod
    def task(self) -> Task:
        """What models for this problem must look like."""

    @abc.abstractmethod
    def evaluate(self, models: Models, backend: Backend) -> Scores:
        """Scores every model once."""
