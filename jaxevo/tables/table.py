"""What all tables share."""

import abc
import zlib
from typing import Any

import jax
import numpy as np

from jaxevo.device.backend import Backend
from jaxevo.host.sizes import round_up


class Table(abc.ABC):
    """Inputs and targets, as a table problem hands them to a population."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self.x, self.y = x, y  # both have the rows as their first axis
        self._sent: dict[tuple, Any] = {}

    def __len__(self) -> int:
        return len(self.x)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sent": {}}

    @abc.abstractmethod
    def fitness(self, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From models' errors, their fitness and whether they solve the table."""

    @abc.abstractmethod
    def for_networks(self, block: int) -> tuple[np.ndarray, ...]:
        """As `row_blocks` gives it."""

    def on(self, backend: Backend, form: str, *arguments: Any) -> Any:
        """The named property, or method's result, on the backend's device. It is sent only once."""
        if (key := (backend.device, form, *arguments)) not in self._sent:
            arrays = getattr(self, form)(*arguments) if arguments else getattr(self, form)
            self._sent[key] = jax.device_put(arrays, backend.device)
        return self._sent[key]

    def digest(self) -> str:
        """Tells one table's rows from another's."""
        return f"{zlib.crc32(self.y.tobytes(), zlib.crc32(np.ascontiguousarray(self.x).data)):08x}"


def cut_into_blocks(array: np.ndarray, length: int) -> np.ndarray:
    """Cuts the first axis into blocks of this length, padded with zeros."""
    padding = [(0, -len(array) % length)] + [(0, 0)] * (array.ndim - 1)
    return np.pad(array, padding).reshape(-1, length, *array.shape[1:])


def row_blocks(x: np.ndarray, y: np.ndarray, weights: np.ndarray, block: int) -> tuple:
    """Each as float32 [blocks, rows, ...], with a power of two of rows. Padding has no weight."""
    block = min(block, round_up(len(x)))
    return tuple(cut_into_blocks(part.astype(np.float32), block) for part in (x, y, weights))
