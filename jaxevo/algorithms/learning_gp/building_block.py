"""Which subtree of a champion does best alone, as Learning GP would judge it."""

import itertools
from typing import Any

import numpy as np

from jaxevo.device.summing import plain_sums
from jaxevo.tables.newton import fit_line
from jaxevo.tables.real import RealTable
from jaxevo.tables.table import Table
from jaxevo.trees.tree import Tree

_ROWS = 4096  # a table's first, which judge


def building_block(tree: Tree, table: Table) -> slice:
    """The symbols of the subtree with the least error, and of those the smallest and first."""
    x, y, positions = table.x[:_ROWS], table.y[:_ROWS], itertools.count(tree.size - 1, -1)
    verdicts, sizes = [], list[int]()

    def judge(outputs: Any) -> None:
        position, outputs = next(positions), np.broadcast_to(outputs, len(x))
        arity = getattr(tree.symbols[position], "arity", 0)
        sizes.append(1 + sum(sizes.pop() for _ in range(arity)))
        error = np.sum(outputs != y) if tree.boolean else np.inf
        if isinstance(table, RealTable):
            weights = table.weights[:_ROWS] / table.weights[:_ROWS].sum()
            error = fit_line(
                np, plain_sums, table.loss, outputs, table.scaled_y[:_ROWS, 0], weights
            )[2]
        # A scale or a shift changes nothing but the rounding.
        verdicts.append((round(float(error), 9) if error >= 0 else np.inf, sizes[-1], position))

    tree.compute(list(x.T.astype(float)), judge)
    _, size, position = min(verdicts)
    return slice(position, position + size)
