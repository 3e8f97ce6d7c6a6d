"""What all tables share."""

import abc
import zlib
from collections.abc import Callable
from typing import Any, Literal

import jax
import numpy as np

from jaxevo.device.backend import Backend
from jaxevo.host.sizes import divide_up, round_up


class Table(abc.ABC):
    """Inputs and targets, as a table problem hands them to a population."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self.x = x  # [rows, inputs]
        self.y = y  # [rows, ...]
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

    @abc.abstractmethod
    def for_trees(self) -> tuple[np.ndarray, Any]:
        """Inputs as [blocks, inputs, rows in a block], and what outputs are measured against."""

    @abc.abstractmethod
    def network_rows(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These rows as networks see them: float32 [rows, inputs] and [rows, outputs]."""

    def draw_cases(self, rng: np.random.Generator, most: int) -> np.ndarray:
        """Rows for a selection that goes by single cases: all, or else `most` random ones."""
        return rng.choice(len(self), min(most, len(self)), replace=False)

    def on(self, backend: Backend, form: Callable[..., Any], *arguments: Any) -> Any:
        """`form(*arguments)` on the backend's device, where `form` is a method of this table.

        It is made and sent only once: `x, targets = table.on(backend, table.for_trees)`.
        """
        key = (backend.device, form.__name__, *arguments)
        if key not in self._sent:
            self._sent[key] = jax.device_put(form(*arguments), backend.device)
        return self._sent[key]

    def digest(self) -> str:
        """Tells one table's rows from another's."""
        of_inputs = zlib.crc32(np.ascontiguousarray(self.x).data)
        return f"{zlib.crc32(self.y.tobytes(), of_inputs):08x}"


def pad_rows(array: np.ndarray, rows: int, mode: Literal["constant", "edge"] = "constant") -> Any:
    """Lengthens the first axis to `rows`, with zeros or else with copies of the last row."""
    return np.pad(array, [(0, rows - len(array))] + [(0, 0)] * (array.ndim - 1), mode)


def cut_into_blocks(array: np.ndarray, length: int) -> np.ndarray:
    """Cuts the first axis into blocks of this length, padded with zeros."""
    blocks = divide_up(len(array), length)
    return pad_rows(array, blocks * length).reshape(blocks, length, *array.shape[1:])


def row_blocks(x: np.ndarray, y: np.ndarray, weights: np.ndarray, block: int) -> tuple:
    """Each as float32 [blocks, rows, ...], with a power of two of rows. Padding has no weight."""
    block = min(block, round_up(len(x)))
    return tuple(cut_into_blocks(part.astype(np.float32), block) for part in (x, y, weights))
