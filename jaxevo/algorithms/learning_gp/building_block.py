"""Which subtree of a champion does best alone, as Learning GP would judge it."""

from typing import Any

import numpy as np

from jaxevo.device.summing import plain_sums
from jaxevo.tables.newton import fit_line
from jaxevo.tables.real import RealTable
from jaxevo.tables.table import Table
from jaxevo.trees.expression.primitives import Primitive
from jaxevo.trees.tree import Tree

_ROWS = 4096  # a table's first, which judge
_DECIMALS = 9  # of an error; a scale or a shift of a subtree changes nothing but the rounding


def building_block(tree: Tree, table: Table) -> slice:
    """The symbols of the subtree with the least error, and of those the smallest and first."""
    errors: list[float] = []
    columns = list(table.x[:_ROWS].T.astype(float))
    tree.compute(columns, lambda outputs: errors.append(_error(outputs, table, tree.boolean)))
    errors.reverse()  # subtrees are computed from the last to the first
    _, size, start = min(zip(errors, _subtree_sizes(tree), range(tree.size), strict=True))
    return slice(start, start + size)


def _error(outputs: Any, table: Table, boolean: bool) -> float:
    """The loss after the best line, or the count of wrong rows. An undefined one is infinite."""
    outputs = np.broadcast_to(outputs, min(len(table), _ROWS))
    if isinstance(table, RealTable):
        weights = table.weights[:_ROWS] / table.weights[:_ROWS].sum()
        targets = table.scaled_y[:_ROWS, 0]
        _, _, error = fit_line(np, plain_sums, table.loss, outputs, targets, weights)
    else:
        error = np.sum(outputs != table.y[:_ROWS]) if boolean else np.inf
    return round(float(error), _DECIMALS) if error >= 0 else np.inf


def _subtree_sizes(tree: Tree) -> list[int]:
    """Of the subtree at each symbol."""
    sizes = [1] * tree.size
    for position in reversed(range(tree.size)):
        symbol = tree.symbols[position]
        if isinstance(symbol, Primitive):
            for _ in range(symbol.arity):
                next_argument = position + sizes[position]
                sizes[position] += sizes[next_argument]
    return sizes
