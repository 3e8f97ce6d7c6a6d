"""Samples of a long table that keep the rows that matter, with weights that undo the favour."""

import dataclasses
from typing import NamedTuple, Self

import numpy as np

from jaxevo.data.units import Scaling

SAMPLE_ROWS = 8192
_CELLS_AT_ONCE = 2**18
_MOST_COLUMNS = 500  # in the straight line that tells which rows are hard to fit
_RARE = 3  # standard deviations, beyond which an input claims more draws


class Sample(NamedTuple):
    rows: np.ndarray  # [rows] indices in the table
    weights: np.ndarray  # [rows], which sum to 1
    evidence: int  # the rows of a plain table that would pin a constant down as well


@dataclasses.dataclass(frozen=True)
class Importance:
    """Each array has an item for each row of a table, whose order is as good as random."""

    weights: np.ndarray
    chances: np.ndarray  # of being drawn; they sum to 1
    misses: np.ndarray  # the squared residuals of a straight line

    @classmethod
    def of(cls, x: np.ndarray, standard: Scaling, y: np.ndarray, weights: np.ndarray) -> Self:
        """Half of the draws go by weight, and the rest to rare targets, rare inputs and misses.

        `standard` standardises the inputs, and y [rows, outputs] is less its best constant.
        """
        misses, remoteness = _misses_and_remoteness(x, standard, y, weights)

        def shares(claims: np.ndarray) -> np.ndarray:
            return weights * claims / (weights @ claims) if claims.any() else weights

        surprise = sum(shares(column**2) for column in y.T) / y.shape[1]
        rarity = shares(np.maximum(remoteness, _RARE) ** 2 - _RARE**2)
        chances = weights / 2 + (surprise + shares(misses) + rarity) / 6
        return cls(weights, chances, misses)

    def draws(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows, some more than once, in a mixed order; and a weight for each draw."""
        rows = np.random.default_rng(0).permutation(_evenly(self.chances, count))
        weights = self.weights[rows] / self.chances[rows]
        return rows, weights / weights.sum()

    def sample(self, count: int, evidence: int) -> Sample:
        """At most this many distinct rows, from a table with this much evidence."""
        certainties = self.chances  # each row's chance of being in the sample
        for _ in range(8):  # the draws that a certain row has no need of go to the others
            certainties = np.minimum(1, certainties * count / certainties.sum())
        rows = np.unique(_evenly(certainties, count))
        weights = self.weights[rows] / certainties[rows]
        variances = self.weights**2 * (self.misses + 1e-30)
        precision = variances.sum() / np.sum(variances / certainties)
        return Sample(rows, weights / weights.sum(), max(1, round(evidence * precision)))


def _misses_and_remoteness(
    x: np.ndarray, standard: Scaling, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """[rows] the squared residuals of a straight line, and the largest standardised input.

    The table is taken in parts, so that it is never copied whole.
    """
    step = max(1, _CELLS_AT_ONCE // x.shape[1])
    parts = [slice(start, start + step) for start in range(0, len(x), step)]
    used = min(x.shape[1], _MOST_COLUMNS)
    normal = 1e-9 * np.eye(used)
    pull = np.zeros((used, y.shape[1]))
    remoteness = np.empty(len(x))
    for part in parts:
        z = standard.apply(x[part])
        remoteness[part] = np.abs(z).max(1)
        weighted = z[:, :used].T * weights[part]
        normal += weighted @ z[:, :used]
        pull += weighted @ y[part]
    slopes = np.linalg.solve(normal, pull)
    line = np.concatenate([standard.apply(x[part])[:, :used] @ slopes for part in parts])
    return ((y - line) ** 2).sum(1), remoteness


def _evenly(chances: np.ndarray, count: int) -> np.ndarray:
    """Systematic sampling, which cannot miss a row that is due a whole draw."""
    ends = chances.cumsum()
    return ends.searchsorted((np.arange(count) + 0.5) * ends[-1] / count)
