"""How far each row has pulled a model towards itself."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

_MOST_PRODUCTS = 1e9  # for exact leverages
_STIFFEST = 1e11  # the most that the rows may outweigh the prior by, within float64's reach


class Sensitivity(NamedTuple):
    """How some of a model's outputs change with its constants, which come in groups.

    The derivative by a constant of group g is gains[g] × values[source], for each of sources[g].
    """

    outputs: slice
    gains: np.ndarray  # [groups, outputs, rows]
    sources: list[list[int]]
    values: np.ndarray  # [sources, rows]
    prior: float  # the precision of a normal prior on each constant


def leverages(sensitivity: Sensitivity, row_weights: np.ndarray, noise: float) -> np.ndarray:
    """[outputs, rows] the diagonal of the hat matrix, for the model's linear approximation.

    `noise` is the variance of the mean of the rows, whose weights are [outputs, rows].
    """
    _, gains, sources, values, prior = sensitivity
    gains, squares = gains * np.sqrt(row_weights), values**2
    reaches = sum(gain**2 * squares[own].sum(0) for gain, own in zip(gains, sources, strict=True))
    ridge = max(prior * noise, np.sum(reaches) / _STIFFEST, 1e-300)
    constants, cases = sum(map(len, sources)), row_weights.size
    if constants * cases * min(constants, cases) > _MOST_PRODUCTS:
        return _if_unrelated(np.asarray(reaches) / ridge, constants)

    groups = (gain * values[own, None] for gain, own in zip(gains, sources, strict=True))
    jacobian = np.concatenate(list(groups)).reshape(constants, cases) / np.sqrt(ridge)
    if constants <= cases:
        found = _squared_lengths(jacobian @ jacobian.T, jacobian)
    else:
        found = 1 - _squared_lengths(jacobian.T @ jacobian, np.eye(cases))
    return found.reshape(row_weights.shape)


def _squared_lengths(gram: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The diagonal of vectors.T (gram + 1)⁻¹ vectors."""
    factor = np.linalg.cholesky(gram + np.eye(len(gram)))
    return (linalg.solve_triangular(factor, vectors, lower=True, check_finite=False) ** 2).sum(0)


def _if_unrelated(reaches: np.ndarray, constants: int) -> np.ndarray:
    """An estimate from above: the leverages if each row pulled in a random direction.

    They add up to the constants that the rows, rather than the prior, have settled.
    """

    def given(unsettled: float) -> np.ndarray:
        return reaches * unsettled / (1 + reaches * unsettled)

    def surplus(log_unsettled: float) -> float:
        unsettled = np.exp(log_unsettled)
        return given(unsettled).sum() - constants * (1 - unsettled)

    return given(np.exp(optimize.brentq(surplus, -60, 0, xtol=1e-3)))
