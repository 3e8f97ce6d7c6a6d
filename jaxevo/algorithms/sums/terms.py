"""Makes a block into a term of a sum, by finding its values on the rows and its printed size."""

import dataclasses
import functools

import numpy as np

from jaxevo.algorithms.sums.domain import Domain, widened_ranges
from jaxevo.algorithms.sums.fitting import NODES_TO_ADD_A_TERM, Term
from jaxevo.algorithms.sums.goals import Goal
from jaxevo.schema import saved_as
from jaxevo.tables.real import RealTable
from jaxevo.trees import formulas
from jaxevo.trees.expression.algebra import MUL
from jaxevo.trees.expression.symbols import Input, Symbols
from jaxevo.trees.genome.encoding import decode, encode
from jaxevo.trees.genome.language import Language

_LEAST_SPREAD = 1e-9  # as a share of the mean; a block with less is a constant, but for rounding
_ANY_WEIGHT = np.pi  # one that no simplification removes


@saved_as("term maker", "table", "language", "allowed", "rows")
@dataclasses.dataclass(frozen=True, eq=False)
class TermMaker:
    """What the searches for all of a table's outputs share."""

    table: RealTable
    language: Language
    allowed: np.ndarray  # [primitives] bool
    rows: int  # the table's first, by which new constants are sized

    @functools.cached_property
    def domain(self) -> Domain:
        x = self.table.x
        scaling = self.table.formula_scaling
        ranges = widened_ranges(scaling.apply(x.min(0)), scaling.apply(x.max(0)))
        rows = np.ascontiguousarray(scaling.apply(x[: self.rows]))
        return Domain(self.language.grammar, rows, ranges, self.allowed)

    def admits(self, symbols: Symbols) -> bool:
        """Whether it uses only allowed primitives, is bounded and is no constant."""
        return self.domain.admits(encode(symbols, self.language))

    def term(self, goal: Goal, symbols: Symbols) -> Term | None:
        return make_term(goal, symbols, encode(symbols, self.language), self._size(symbols))

    def from_nodes(self, goal: Goal, nodes: np.ndarray) -> Term | None:
        """For the block at the start of `nodes`."""
        return self.term(goal, decode(nodes, self.language))

    def _size(self, symbols: Symbols) -> int:
        """Scaling an input can cost a constant, so the size is taken in the user's units."""
        if not any(isinstance(s, Input) and s.column in self._rescaled for s in symbols):
            return len(symbols) + NODES_TO_ADD_A_TERM
        unscaled = formulas.unscale_inputs(symbols, self.table.formula_scaling)
        weighted = formulas.simplified((MUL, _ANY_WEIGHT, *unscaled), self.table)
        return 1 + len(weighted)  # with its sign

    @functools.cached_property
    def _rescaled(self) -> frozenset[int]:
        shifts, scales = self.table.formula_scaling
        return frozenset(np.flatnonzero((shifts != 0) | (scales != 1)).tolist())


def make_term(goal: Goal, symbols: Symbols, nodes: np.ndarray, size: int) -> Term | None:
    """None if the block is constant or undefined on the goal's rows."""
    values = goal.values(symbols)
    mean = np.sum(goal.weights * values)
    spread = np.sqrt(np.sum(goal.weights * (values - mean) ** 2))
    if not _LEAST_SPREAD * abs(mean) < spread < np.inf:
        return None
    return Term(symbols, nodes, (values - mean) / spread, float(mean), float(spread), size)
