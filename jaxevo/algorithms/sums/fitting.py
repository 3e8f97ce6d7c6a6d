"""On the host, in float64: fitting the weights of a sum, pruning it and tuning its constants."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxevo.algorithms.sums.moves import SPIKE, Geometry
from jaxevo.schema import saved_as
from jaxevo.tables.losses import Loss
from jaxevo.tables.newton import fit_linear
from jaxevo.tables.real import RealTable, padded_rows, tree_inputs
from jaxevo.tables.sampling import Sample
from jaxevo.trees.expression.algebra import ADD, MUL
from jaxevo.trees.expression.symbols import Symbols, fold

MAX_TERMS = 32


def prior_for(loss: Loss) -> float:
    """The precision of a prior on standardised weights, which keeps a separating sum finite."""
    return 0 if loss.degree else 0.1


@saved_as("term", "symbols", "nodes", "column", "mean", "spread", "size")
class Term(NamedTuple):
    symbols: Symbols
    nodes: np.ndarray  # the same, as breeding reads it
    column: np.ndarray  # [rows] its values, less `mean`, over `spread`
    mean: float
    spread: float
    size: int  # the nodes that it adds to the printed formula, with its weight and its sign


@saved_as("goal", "columns", "y", "weights", "loss", "evidence", "floor")
@dataclasses.dataclass(frozen=True, eq=False)
class Goal:
    """One column to fit."""

    columns: np.ndarray  # [inputs, rows]
    y: np.ndarray  # [rows]
    weights: np.ndarray  # [rows], which sum to 1
    loss: Loss
    evidence: int  # the observations that the rows stand for
    floor: float  # an error that counts as none

    @functools.cached_property
    def on_device(self) -> jax.Array:
        """Its inputs, as the interpreters read them."""
        return jax.device_put(tree_inputs(self.columns, self.columns.T.shape))

    def values(self, symbols: Symbols) -> np.ndarray:
        return fold(symbols, lambda column: self.columns[column], np.asarray, _apply)[0]

    def misfit(self, error: Any) -> Any:
        return self.loss.misfit(self.evidence, np.maximum(error, self.floor))


def goals_for(table: RealTable, sample: Sample) -> list[Goal]:
    """One for each output."""
    rows, weights, evidence = sample
    columns = np.ascontiguousarray(table.formula_scaling.apply(table.x[rows]).T)
    floor = 0.01 * table.loss.exact * (table.baseline or 1) / table.y.shape[1]
    return [Goal(columns, y[rows], weights, table.loss, evidence, floor) for y in table.scaled_y.T]


def _apply(primitive: Any, arguments: list[np.ndarray]) -> np.ndarray:
    return primitive.apply(np, *arguments)


@saved_as(
    "sum", "goal", "terms", "coefficients", "error", "outputs", "row_weights", "residual", "inverse"
)
@dataclasses.dataclass(frozen=True, eq=False)
class Sum:
    """coefficients[0] + Σ coefficient × term.column"""

    goal: Goal
    terms: tuple[Term, ...]
    coefficients: np.ndarray  # [1 + terms]
    error: float
    outputs: np.ndarray  # [rows]
    # The last weighted least-squares problem of the fit:
    row_weights: np.ndarray  # [rows]
    residual: np.ndarray  # [rows]
    inverse: np.ndarray  # [1 + terms, 1 + terms], of its normal matrix

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        return np.array([term.size for term in self.terms], np.int64)

    @functools.cached_property
    def size(self) -> int:
        return 1 + int(self.sizes.sum())

    @functools.cached_property
    def squared_residual(self) -> float:
        return max(float(self.row_weights @ self.residual**2), 1e-30)

    @functools.cached_property
    def misfit(self) -> float:
        return float(self.goal.misfit(self.error))

    def score(self, penalty: float) -> float:
        """Lower is better."""
        return self.misfit + penalty * self.size

    def misfit_after(self, growth: np.ndarray) -> np.ndarray:
        """An estimate, for a change that multiplies the squared residual by `growth`."""
        if not self.goal.loss.steps:  # least squares
            return self.goal.misfit(self.error * growth)
        change = self.squared_residual * (growth - 1) / 2
        return self.goal.misfit(np.maximum(self.error + change, 0.1 * self.error))

    @functools.cached_property
    def losses_without(self) -> np.ndarray:
        """[terms] the rise in misfit if each were dropped."""
        rise = self.coefficients[1:] ** 2 / np.diag(self.inverse)[1:]
        return self.misfit_after(1 + rise / self.squared_residual) - self.misfit

    @functools.cached_property
    def geometry(self) -> Geometry:
        count, used, rows = len(self.terms), len(self.residual), padded_rows(len(self.residual))
        total, length = self.row_weights.sum(), np.sqrt(self.squared_residual)
        roots = np.sqrt(self.row_weights)
        shapes = rows, (MAX_TERMS, rows), rows, (MAX_TERMS, MAX_TERMS), MAX_TERMS, rows
        geometry = Geometry(*(np.zeros(shape, np.float32) for shape in shapes))
        geometry.root_weights[:used] = roots / np.sqrt(total)
        geometry.residual[:used] = roots * self.residual / length
        # With few or heavy rows, even a plain variable has much of its variance in one of them.
        geometry.most_in_a_row[:used] = np.maximum(SPIKE, 10 * self.row_weights / total)
        if count:
            columns = np.array([term.column for term in self.terms])
            centred = (columns - (columns @ self.row_weights / total)[:, None]) * roots
            # The inverse of the centred terms' normal matrix is factor × factor.T.
            strengths, axes = np.linalg.eigh(self.inverse[1:, 1:])
            factor = axes * np.sqrt(strengths.clip(1e-30))
            norms = np.linalg.norm(factor, axis=1)
            geometry.basis[:count, :used] = factor.T @ centred
            geometry.own[:count, :count] = factor / norms[:, None]
            geometry.worth[:count] = (self.coefficients[1:] / norms / length).clip(-1e15, 1e15)
        return geometry

    def symbols(self) -> Symbols:
        slopes = self.coefficients[1:] / [term.spread for term in self.terms]
        total: Symbols = (
            float(self.coefficients[0] - slopes @ [term.mean for term in self.terms]),
        )
        for slope, term in zip(slopes.tolist(), self.terms, strict=True):
            total = (ADD, *total, MUL, slope, *term.symbols)
        return total


def fit(goal: Goal, terms: tuple[Term, ...], near: np.ndarray | None = None) -> Sum:
    """Least squares or, for another loss, Newton's method from the outputs of a nearby sum."""
    design = np.array([np.ones(len(goal.y)), *(term.column for term in terms)])
    found = fit_linear(
        goal.loss,
        design,
        goal.y,
        goal.weights,
        ridge=prior_for(goal.loss) / goal.evidence,
        observations=goal.evidence,
        near=near,
    )
    return Sum(goal, terms, *found)


def pruned(total: Sum, penalty: float, max_size: int) -> Sum:
    """Drops the term that earns least for its size, while that pays or the sum is too large."""
    while total.terms:
        earnings = total.losses_without / total.sizes
        weakest = int(earnings.argmin())
        fits = total.size <= max_size and len(total.terms) <= MAX_TERMS
        if fits and earnings[weakest] > penalty:
            break
        smaller = fit(total.goal, total.terms[:weakest] + total.terms[weakest + 1 :], total.outputs)
        if fits and smaller.score(penalty) > total.score(penalty):
            break
        total = smaller
    return total
