"""Making a sum's terms: from blocks, from a sum of logarithms, and by tuning constants."""

import dataclasses
import functools

import numpy as np

from jaxevo.algorithms.sums import intervals
from jaxevo.algorithms.sums.edits import Habitat
from jaxevo.algorithms.sums.fitting import Goal, Sum, Term, fit
from jaxevo.algorithms.sums.proposals import LONGEST
from jaxevo.schema import saved_as
from jaxevo.tables.real import RealTable
from jaxevo.trees import formulas
from jaxevo.trees.expression.algebra import ADD, DIV, EXP, LOG, MUL, SQRT, SQUARE, power, product
from jaxevo.trees.expression.symbols import Input, Symbols
from jaxevo.trees.genome.encoding import decode, encode
from jaxevo.trees.genome.language import Language

_TUNING_STEPS = 6
_SNAP = 0.1  # a power this near to a half is taken to be that


@saved_as("term maker", "table", "language", "allowed", "rows")
@dataclasses.dataclass(frozen=True, eq=False)
class TermMaker:
    table: RealTable
    language: Language
    allowed: np.ndarray  # [primitives] bool
    rows: int  # the table's first, by which new constants are sized

    @functools.cached_property
    def habitat(self) -> Habitat:
        x, scaling = self.table.x, self.table.formula_scaling
        ranges = intervals.widened_ranges(scaling.apply(x.min(0)), scaling.apply(x.max(0)))
        rows = np.ascontiguousarray(scaling.apply(x[: self.rows]))
        return Habitat(self.language.grammar, rows, ranges, self.allowed)

    def term(self, goal: Goal, symbols: Symbols) -> Term | None:
        return make_term(goal, symbols, encode(symbols, self.language), self._size(symbols))

    def from_nodes(self, goal: Goal, nodes: np.ndarray) -> Term | None:
        return self.term(goal, decode(nodes, self.language))

    def is_tame(self, symbols: Symbols) -> bool:
        nodes = encode(symbols, self.language)
        return intervals.is_tame(nodes, self.habitat.ranges, self.allowed)

    def _size(self, symbols: Symbols) -> int:
        """Scaling an input can cost a constant, so the size is taken in the user's units."""
        if not any(isinstance(s, Input) and s.column in self._rescaled for s in symbols):
            return len(symbols) + 3
        weighted = (MUL, np.pi, *formulas.unscale_inputs(symbols, self.table.formula_scaling))
        return 1 + len(formulas.simplified(weighted, self.table))

    @functools.cached_property
    def _rescaled(self) -> frozenset[int]:
        shifts, scales = self.table.formula_scaling
        return frozenset(np.flatnonzero((shifts != 0) | (scales != 1)).tolist())

    def logs_of_inputs(self, goal: Goal, most: int) -> tuple[Term, ...]:
        positive = np.flatnonzero(self.habitat.ranges[0] > 0)[:most].tolist()
        terms = (self.term(goal, (LOG, SQUARE, Input(column))) for column in positive)
        return tuple(term for term in terms if term is not None)

    def exponential(self, logs: Sum, goal: Goal) -> Term | None:
        """One term, Π block^power × exp(the rest), from a sum that fits the logarithm."""
        above: list[Symbols] = []
        below: list[Symbols] = []
        rest: list[Symbols] = []
        for term, coefficient in zip(logs.terms, logs.coefficients[1:].tolist(), strict=True):
            slope, base = coefficient / term.spread, unlogged(term.symbols)
            halves = round(4 * slope)  # the term is log(base²)
            if base == term.symbols:
                rest.append((MUL, slope, *base))
            elif abs(4 * slope - halves) > 2 * _SNAP or abs(halves) > 12:
                positive = self.is_tame((LOG, *base))
                rest.append(
                    (MUL, 2 * slope, LOG, *base) if positive else (MUL, slope, *term.symbols)
                )
            elif halves:
                if halves % 2 and not self.is_tame((SQRT, *base)):
                    base = (MUL, -1.0, *base)
                factor = (
                    power((SQRT, *base), abs(halves))
                    if halves % 2
                    else power(base, abs(halves) // 2)
                )
                (above if halves > 0 else below).append(factor)
        if rest:
            above.append((EXP, *(ADD,) * (len(rest) - 1), *sum(rest, ())))
        symbols = product(above or [(1.0,)])
        if below:
            symbols = (DIV, *symbols, *product(below))
        return (
            self.term(goal, symbols) if len(symbols) <= LONGEST and self.is_tame(symbols) else None
        )

    def tuned(self, total: Sum) -> Sum:
        """Levenberg-Marquardt steps on the constants inside the terms."""
        damping = 1e-4
        for _ in range(_TUNING_STEPS):
            places = [
                (n, place)
                for n, term in enumerate(total.terms)
                for place, symbol in enumerate(term.symbols)
                if isinstance(symbol, float)
            ]
            if not places or total.error <= 1e-3 * total.goal.floor:
                break
            normal, pull = self._normal_equations(total, places)
            for _ in range(3):
                damped = normal + np.diag(damping * np.diag(normal) + 1e-30)
                trial = self._moved(total, places, np.linalg.solve(damped, pull))
                if trial is not None and trial.error < total.error:
                    break
                damping *= 100
            else:
                break
            total, gain, damping = trial, 1 - trial.error / total.error, damping / 10
            if gain * total.goal.evidence < 0.5:
                break
        return total

    def _normal_equations(self, total: Sum, places: list[tuple[int, int]]) -> tuple:
        """For relative changes of the constants, given that the weights will be fitted again."""
        slopes = []
        for n, place in places:
            term = total.terms[n]
            nudged = total.goal.values(_scale_constant(term.symbols, place, 1 + 1e-7))
            change = (nudged - term.mean) / term.spread - term.column
            slopes.append(total.coefficients[1 + n] * change / 1e-7)
        design = np.array([np.ones(len(total.residual)), *(term.column for term in total.terms)])
        jacobian = np.nan_to_num(slopes, posinf=0, neginf=0)
        jacobian -= (jacobian * total.row_weights) @ design.T @ total.inverse @ design
        weighted = jacobian * total.row_weights
        return weighted @ jacobian.T, weighted @ total.residual

    def _moved(self, total: Sum, places: list[tuple[int, int]], steps: np.ndarray) -> Sum | None:
        changed: dict[int, Symbols] = {}
        for (n, place), step in zip(places, steps.tolist(), strict=True):
            changed[n] = _scale_constant(changed.get(n, total.terms[n].symbols), place, 1 + step)
        terms = list(total.terms)
        for n, symbols in changed.items():
            term = self.term(total.goal, symbols) if self.is_tame(unlogged(symbols)) else None
            if term is None:
                return None
            terms[n] = term
        return fit(total.goal, tuple(terms), total.outputs)


def make_term(goal: Goal, symbols: Symbols, nodes: np.ndarray, size: int) -> Term | None:
    """None if the block is constant or undefined on the goal's rows."""
    values = goal.values(symbols)
    mean = np.sum(goal.weights * values)
    spread = np.sqrt(np.sum(goal.weights * (values - mean) ** 2))
    if not 1e-9 * abs(mean) < spread < np.inf:
        return None
    return Term(symbols, nodes, (values - mean) / spread, float(mean), float(spread), size)


def unlogged(symbols: Symbols) -> Symbols:
    """b, for log(b²); anything else as it is."""
    return symbols[2:] if symbols[:2] == (LOG, SQUARE) else symbols


def _scale_constant(symbols: Symbols, place: int, factor: float) -> Symbols:
    return (*symbols[:place], factor * symbols[place], *symbols[place + 1 :])  # type: ignore[operator]
