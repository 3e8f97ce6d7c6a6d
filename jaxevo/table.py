"""Rows of inputs and targets, as a table problem hands them to a population."""

import dataclasses
import functools

import numpy as np

ROWS_IN_A_BLOCK = 8


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """A truth table. A model's fitness is the number of rows, less its summed squared error."""

    x: np.ndarray  # [rows, inputs] bool
    y: np.ndarray  # [rows] bool

    def __len__(self) -> int:
        return len(self.x)

    @functools.cached_property
    def blocks(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Inputs, targets and weights as float32 [blocks, rows, ...]. Padding has no weight."""
        rows = min(len(self), ROWS_IN_A_BLOCK)

        def split(array: np.ndarray) -> np.ndarray:
            padding = [(0, -len(self) % rows)] + [(0, 0)] * (array.ndim - 1)
            return np.pad(array.astype(np.float32), padding).reshape(-1, rows, *array.shape[1:])

        return split(self.x), split(self.y), split(np.ones(len(self)))
