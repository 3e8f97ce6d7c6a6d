"""Rows of inputs and targets, as a table problem hands them to a population."""

import dataclasses
import functools
from typing import Any

import jax
import numpy as np

from jaxevo.devices import Backend

ROWS_IN_A_BLOCK = 8
WORDS_IN_A_BLOCK = 16


@dataclasses.dataclass(frozen=True, eq=False)
class BooleanTable:
    """A truth table. A model's fitness is the number of rows, less its summed squared error."""

    x: np.ndarray  # [rows, inputs] bool
    y: np.ndarray  # [rows] bool
    _sent: dict = dataclasses.field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.x)

    def on(self, backend: Backend, form: str) -> Any:
        """The named property on the backend's device. It is sent there only once."""
        if (backend, form) not in self._sent:
            self._sent[backend, form] = jax.device_put(getattr(self, form), backend.device)
        return self._sent[backend, form]

    @functools.cached_property
    def blocks(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Inputs, targets and weights as float32 [blocks, rows, ...]. Padding has no weight."""
        columns = self.x, self.y, np.ones(len(self))
        x, y, weights = (_split(column.astype(np.float32), ROWS_IN_A_BLOCK) for column in columns)
        return x, y, weights

    @functools.cached_property
    def words(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The table with 32 rows to each uint32, in blocks of W words.

        Inputs are [blocks, inputs, W]. Targets and the mask of real rows are [blocks, W]. Last come
        [blocks, 2, W] random words, with which outputs are fingerprinted.
        """

        def packed(bits: np.ndarray) -> np.ndarray:
            padded = np.pad(bits, [(0, -len(bits) % 32), (0, 0)])
            words = np.packbits(np.ascontiguousarray(padded.T), axis=1).view(np.uint32)
            return np.ascontiguousarray(_split(words.T, WORDS_IN_A_BLOCK).swapaxes(1, 2))

        y, valid = (packed(bits[:, None])[:, 0] for bits in (self.y, np.ones(len(self), bool)))
        salts = np.random.default_rng(0).integers(2**32, size=(len(y), 2, y.shape[1]), dtype="u4")
        return packed(self.x), y, valid, salts


def _split(array: np.ndarray, most: int) -> np.ndarray:
    """Cuts the first axis into blocks of at most this length, padded with zeros."""
    length = min(len(array), most)
    padding = [(0, -len(array) % length)] + [(0, 0)] * (array.ndim - 1)
    return np.pad(array, padding).reshape(-1, length, *array.shape[1:])
