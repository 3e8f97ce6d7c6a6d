"""What all tables share."""

import abc
from typing import Any

import jax
import numpy as np

from jaxevo.devices import Backend


class Table(abc.ABC):
    """Inputs and targets, as a table problem hands them to a population."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self.x, self.y = x, y  # both have the rows as their first axis
        self._sent: dict[tuple[Backend, str], Any] = {}

    def __len__(self) -> int:
        return len(self.x)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sent": {}}

    @abc.abstractmethod
    def fitness(self, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From models' errors, their fitness and whether they solve the table."""

    def on(self, backend: Backend, form: str) -> Any:
        """The named property on the backend's device. It is sent there only once."""
        if (backend, form) not in self._sent:
            self._sent[backend, form] = jax.device_put(getattr(self, form), backend.device)
        return self._sent[backend, form]


def in_blocks(array: np.ndarray, length: int) -> np.ndarray:
    """Cuts the first axis into blocks of at most this length, padded with zeros."""
    length = min(len(array), length)
    padding = [(0, -len(array) % length)] + [(0, 0)] * (array.ndim - 1)
    return np.pad(array, padding).reshape(-1, length, *array.shape[1:])
