"""How far each row has pulled a model towards itself."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

_MOST_PRODUCTS = 1e9  # for exact leverages
_MOST_DILUTED = 30  # cases for each one that is affordable, beyond which those few tell nothing
_STIFFEST = 1e9  # the most that the rows may outweigh the prior by, as derivatives are rounded
_MEMORISED = 0.75  # a mean leverage above which residuals tell nothing about fresh rows


class Sensitivity(NamedTuple):
    """How some of a model's outputs change with its constants, which come in groups.

    The derivative by a constant of group g is gains[g] × values[source], for each of sources[g].
    """

    outputs: slice
    gains: np.ndarray  # [groups, outputs, rows]
    sources: list[list[int]]
    values: np.ndarray  # [sources, rows]
    prior: float  # the precision of a normal prior on each constant
    # [outputs, rows] Σ constant × derivative, if training may have stopped short of the best fit
    reach: np.ndarray | None = None


class LinearisedFit(NamedTuple):
    """The best fit of a model's linear approximation. Both arrays are [outputs, rows]."""

    residuals: np.ndarray
    leverages: np.ndarray  # the diagonal of the hat matrix


def linearised(
    sensitivity: Sensitivity, residuals: np.ndarray, row_weights: np.ndarray, noise: float
) -> LinearisedFit:
    """From the model's own residuals. `noise` is the variance of the mean of the rows."""
    _, gains, sources, values, prior, reach = sensitivity
    roots = np.sqrt(row_weights)
    squares = values**2
    groups = list(zip(gains * roots, sources, strict=True))
    # [outputs, rows] the squared length of each case's derivatives by all the constants
    lengths = np.sum([gain**2 * squares[own].sum(0) for gain, own in groups], 0)
    ridge = max(prior * noise, lengths.sum() / _STIFFEST, 1e-300)
    constants = sum(map(len, sources))
    cases = residuals.size  # a case is one output on one row

    def jacobian_at(chosen: np.ndarray) -> np.ndarray:
        """[constants, chosen cases], in units in which the prior's precision is 1."""
        outputs, rows = np.unravel_index(chosen, residuals.shape)
        sampled = values[:, rows] / np.sqrt(ridge)
        return np.concatenate([gain[outputs, rows] * sampled[own] for gain, own in groups])

    if constants * cases * min(constants, cases) > _MOST_PRODUCTS:
        leverages = _if_unrelated(lengths / ridge, constants)
        # The cases that pull hardest, taken alone, give another estimate from above.
        count = int(np.sqrt(_MOST_PRODUCTS / constants))
        if count < cases < _MOST_DILUTED * count:
            heaviest = np.argsort(-lengths.ravel())[:count]
            alone = 1 - (_root(jacobian_at(heaviest).T, np.eye(count)) ** 2).sum(0)
            leverages.flat[heaviest] = np.minimum(leverages.flat[heaviest], alone)
        is_memorised = leverages.mean() > _MEMORISED
        return LinearisedFit(residuals + (np.inf if is_memorised else 0), leverages)

    jacobian = jacobian_at(np.arange(cases))
    # The hat matrix is root.T × root, or else the identity less that.
    is_long = constants <= cases
    root = _root(jacobian, jacobian) if is_long else _root(jacobian.T, np.eye(cases))
    diagonal = (root**2).sum(0).reshape(residuals.shape)
    if reach is not None:
        wanted = (residuals + reach) * roots
        product = (root.T @ (root @ wanted.ravel())).reshape(residuals.shape)
        residuals = (wanted - product if is_long else product) / roots
    return LinearisedFit(residuals, diagonal if is_long else 1 - diagonal)


def _root(matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Its square is vectors.T (matrix × matrix.T + 1)⁻¹ vectors."""
    factor = np.linalg.cholesky(matrix @ matrix.T + np.eye(len(matrix)))
    return linalg.solve_triangular(factor, vectors, lower=True, check_finite=False)


def _if_unrelated(lengths: np.ndarray, constants: int) -> np.ndarray:
    """An estimate from above: the leverages if each row pulled in a random direction.

    They add up to the constants that the rows, rather than the prior, have settled.
    """

    def given(unsettled: float) -> np.ndarray:
        return lengths * unsettled / (1 + lengths * unsettled)

    def surplus(log_unsettled: float) -> float:
        unsettled = np.exp(log_unsettled)
        return given(unsettled).sum() - constants * (1 - unsettled)

    return given(np.exp(optimize.brentq(surplus, -60, 0, xtol=1e-3)))
