"""On the host, in float64: a sum of terms, fitting its weights and pruning it."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from jaxevo.algorithms.sums.goals import Goal
from jaxevo.algorithms.sums.moves import Geometry
from jaxevo.host import blas
from jaxevo.schema import saved_as
from jaxevo.tables.losses import Loss
from jaxevo.tables.newton import fit_linear
from jaxevo.tables.real import padded_rows
from jaxevo.trees.expression.algebra import ADD, MUL
from jaxevo.trees.expression.symbols import Symbols

MAX_TERMS = 32
NODES_TO_ADD_A_TERM = 3  # the +, the weight and the ×

_LEAST_ERROR_LEFT = 0.1  # the share that an estimate leaves, where a parabola stands for the loss
_LARGEST_WORTH = 1e15  # its square must stay within float32
_SPIKE = 0.3  # a block with more than this share of its variance in one row would fit only that row
# With few or heavy rows even a plain variable would be a spike, so a row may also hold this many
# times its share of the weight.
_SPIKE_BY_WEIGHT = 10


def prior_for(loss: Loss) -> float:
    """The precision of a prior on standardised weights, which keeps a separating sum finite."""
    return 0.1 if loss.is_class_likelihood else 0


@saved_as("term", "symbols", "nodes", "column", "mean", "spread", "size")
class Term(NamedTuple):
    """A block that has been taken into a sum."""

    symbols: Symbols
    nodes: np.ndarray  # the same, as breeding reads it
    column: np.ndarray  # [rows] its values, less `mean`, over `spread`
    mean: float
    spread: float
    size: int  # the nodes that it adds to the printed formula, with its weight and its sign


@saved_as(
    "sum", "goal", "terms", "coefficients", "error", "outputs", "row_weights", "residual", "inverse"
)
@dataclasses.dataclass(frozen=True, eq=False)
class Sum:
    """coefficients[0] + Σ coefficient × term.column"""

    goal: Goal
    terms: tuple[Term, ...]
    coefficients: np.ndarray  # [1 + terms]
    error: float  # the mean loss
    outputs: np.ndarray  # [rows]
    # The last weighted least-squares problem of the fit:
    row_weights: np.ndarray  # [rows]
    residual: np.ndarray  # [rows]
    inverse: np.ndarray  # [1 + terms, 1 + terms], of its normal matrix

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        """[terms]"""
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

    def misfit_after(self, ratio: np.ndarray) -> np.ndarray:
        """An estimate, for a change that multiplies the squared residual by `ratio`."""
        if self.goal.loss.is_least_squares:
            return self.goal.misfit(self.error * ratio)
        change = self.squared_residual * (ratio - 1) / 2
        return self.goal.misfit(np.maximum(self.error + change, _LEAST_ERROR_LEFT * self.error))

    @functools.cached_property
    def earnings(self) -> np.ndarray:
        """[terms] the rise in misfit if each were dropped, for each of its nodes."""
        rise = self.coefficients[1:] ** 2 / np.diag(self.inverse)[1:]
        misfits = self.misfit_after(1 + rise / self.squared_residual)
        return (misfits - self.misfit) / self.sizes

    @functools.cached_property
    @blas.small_linear_algebra()
    def geometry(self) -> Geometry:
        """What `Moves` needs to know of it."""
        count = len(self.terms)
        rows = len(self.residual)
        total_weight = self.row_weights.sum()
        root_weights = np.sqrt(self.row_weights)
        length = np.sqrt(self.squared_residual)

        geometry = _zero_geometry(padded_rows(rows))
        geometry.root_weights[:rows] = root_weights / np.sqrt(total_weight)
        geometry.residual[:rows] = root_weights * self.residual / length
        by_weight = _SPIKE_BY_WEIGHT * self.row_weights / total_weight
        geometry.most_in_a_row[:rows] = np.maximum(_SPIKE, by_weight)
        if not count:
            return geometry

        columns = np.array([term.column for term in self.terms])
        means = columns @ self.row_weights / total_weight
        centred = (columns - means[:, None]) * root_weights
        # The inverse of the centred terms' normal matrix is factor × factor.T.
        eigenvalues, eigenvectors = np.linalg.eigh(self.inverse[1:, 1:])
        factor = eigenvectors * np.sqrt(eigenvalues.clip(1e-30))
        norms = np.linalg.norm(factor, axis=1)
        worth = self.coefficients[1:] / norms / length
        geometry.basis[:count, :rows] = factor.T @ centred
        geometry.own_axes[:count, :count] = factor / norms[:, None]
        geometry.worth[:count] = worth.clip(-_LARGEST_WORTH, _LARGEST_WORTH)
        return geometry

    def symbols(self) -> Symbols:
        """As one expression, with the terms' means and spreads folded into its weights."""
        slopes = self.coefficients[1:] / [term.spread for term in self.terms]
        intercept = self.coefficients[0] - slopes @ [term.mean for term in self.terms]
        total: Symbols = (float(intercept),)
        for slope, term in zip(slopes.tolist(), self.terms, strict=True):
            total = (ADD, *total, MUL, slope, *term.symbols)
        return total


def _zero_geometry(rows: int) -> Geometry:
    return Geometry(
        root_weights=np.zeros(rows, np.float32),
        basis=np.zeros((MAX_TERMS, rows), np.float32),
        residual=np.zeros(rows, np.float32),
        own_axes=np.zeros((MAX_TERMS, MAX_TERMS), np.float32),
        worth=np.zeros(MAX_TERMS, np.float32),
        most_in_a_row=np.zeros(rows, np.float32),
    )


def design_of(goal: Goal, terms: tuple[Term, ...]) -> np.ndarray:
    """[1 + terms, rows], with ones for the constant."""
    return np.array([np.ones(len(goal.y)), *(term.column for term in terms)])


def fit(goal: Goal, terms: tuple[Term, ...], near: np.ndarray | None = None) -> Sum:
    """Least squares or, for another loss, Newton's method from the outputs of a nearby sum."""
    found = fit_linear(
        goal.loss,
        design_of(goal, terms),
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
        weakest = int(total.earnings.argmin())
        fits = total.size <= max_size and len(total.terms) <= MAX_TERMS
        if fits and total.earnings[weakest] > penalty:
            break
        others = total.terms[:weakest] + total.terms[weakest + 1 :]
        smaller = fit(total.goal, others, near=total.outputs)
        if fits and smaller.score(penalty) > total.score(penalty):
            break
        total = smaller
    return total
