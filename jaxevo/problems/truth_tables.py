"""Boolean functions to learn."""

from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike

from jaxevo.core.problem import TableProblem
from jaxevo.core.task import Task
from jaxevo.settings import Between, check
from jaxevo.tables.boolean import BooleanTable

MAX_BITS = 20


class TruthTable(TableProblem):
    """A Boolean function, given by its rows. Some may be left out.

    Fitness is the number of rows less the summed squared error, which for a tree is the number of
    rows that it gets right. It is solved when every output is on the right side of 0.5.

    Args:
        x: [rows, inputs] of 0 and 1, with at most 2**20 rows.
        y: [rows] the answer to each, 0 or 1.
    """

    def __init__(self, x: ArrayLike, y: ArrayLike) -> None:
        x = _as_bits("x", x)
        y = _as_bits("y", y)
        if x.ndim != 2 or y.shape not in ((len(x),), (len(x), 1)) or not x.size:
            raise ValueError(
                "a truth table needs x of shape [rows, inputs] and y of shape [rows],"
                f" not {list(x.shape)} and {list(y.shape)}"
            )
        check("the number of rows", len(x), Annotated[int, Between(1, 2**MAX_BITS)])
        self.table = BooleanTable(x, y.ravel())

    @property
    def task(self) -> Task:
        rows, inputs = self.table.x.shape
        return Task(inputs, outputs=1, kind="boolean", fitness_range=(0, rows))


class XOR(TruthTable):
    """1 where exactly one of two inputs is 1. Fitness is as for `TruthTable`, so 4 is perfect."""

    def __init__(self) -> None:
        x = every_row(2)
        super().__init__(x, x[:, 0] ^ x[:, 1])


class Parity(TruthTable):
    """Even parity: 1 where an even number of the inputs is 1. Fitness is as for `TruthTable`.

    Args:
        bits: the number of inputs, from 1 to 20. The table has all 2**bits rows.
    """

    def __init__(self, bits: int) -> None:
        check("bits", bits, Annotated[int, Between(1, MAX_BITS)])
        x = every_row(bits)
        super().__init__(x, x.sum(axis=1) % 2 == 0)


class Multiplexer(TruthTable):
    """The first inputs are a binary address, and the answer is the later input that it names.

    Fitness is as for `TruthTable`.

    Args:
        bits: the number of inputs, address included: 3, 6, 11 or 20. The table has all 2**bits
            rows.
    """

    def __init__(self, bits: int) -> None:
        check("bits", bits, Literal[3, 6, 11, 20])
        x = every_row(bits)
        address_bits = int(np.log2(bits))
        data_bits = bits - address_bits
        rows = np.arange(len(x))
        addresses = rows // 2**data_bits  # as the rows count upwards
        super().__init__(x, x[rows, address_bits + addresses])


def _as_bits(name: str, values: ArrayLike) -> np.ndarray:
    array = np.asarray(values)
    others = array[(array != 0) & (array != 1)]
    if others.size:
        raise ValueError(f"{name} may hold only 0 and 1, not {others.tolist()[0]!r}")
    return array.astype(bool)


def every_row(bits: int) -> np.ndarray:
    """[2**bits, bits] bool, counting upwards with the first input as the highest bit."""
    return np.indices((2,) * bits, np.uint8).reshape(bits, -1).T.astype(bool)
