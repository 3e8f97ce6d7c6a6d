"""Boolean functions to learn."""

from typing import Annotated

import numpy as np

from jaxevo.devices import Backend
from jaxevo.models import Models
from jaxevo.problems.problem import Problem
from jaxevo.settings import Between, check
from jaxevo.table import Table
from jaxevo.task import Scores, Task

MAX_BITS = 20


class TruthTable(Problem):
    """Fitness is the number of rows less the summed squared error.

    It is solved when every output is on the right side of 0.5.
    """

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self.table = Table(x, y)

    @property
    def task(self) -> Task:
        return Task(self.table.x.shape[1], 1, "boolean", fitness_range=(0, len(self.table)))

    def evaluate(self, models: Models, backend: Backend) -> Scores:
        return models.score_table(self.table, backend)


class XOR(TruthTable):
    """1 where exactly one of two inputs is 1."""

    def __init__(self) -> None:
        x = every_row(2)
        super().__init__(x, x[:, 0] ^ x[:, 1])


class Parity(TruthTable):
    """Even parity: 1 where an even number of the inputs is 1."""

    def __init__(self, bits: int) -> None:
        check("bits", bits, Annotated[int, Between(1, MAX_BITS)])
        x = every_row(bits)
        super().__init__(x, x.sum(axis=1) % 2 == 0)


def every_row(bits: int) -> np.ndarray:
    """[2**bits, bits] bool, counting upwards with the first input as the highest bit."""
    return np.indices((2,) * bits, np.uint8).reshape(bits, -1).T.astype(bool)
