"""Why rows that a model misses by far may be real. `far` holds their places in the table."""

import numpy as np
from scipy import stats
from sklearn.tree import DecisionTreeRegressor

from jaxevo.choosing.robust import TYPICAL_ROWS, are_wild, targets
from jaxevo.tables.real import RealTable

_FEWEST_IN_A_PATTERN = 3
_MOST_IMBALANCE = 2.5  # of the signs in a tail, in standard deviations of a fair coin's


def without_patterns(table: RealTable, residuals: np.ndarray, far: np.ndarray) -> np.ndarray:
    """A row whose neighbours have much the same target is a finding, such as a step or a peak.

    Neighbours share a leaf of a shallow decision tree. A wild input would be a leaf by itself.
    """
    far = far[~_have_their_own_level(table.x, far)]
    tame = _with_ordinary_inputs(table, far)
    if not len(tame):
        return far
    y = targets(table)
    rows = np.union1d(table.sample(TYPICAL_ROWS).rows, tame[:TYPICAL_ROWS])
    x = table.network_scaling.apply(table.x).astype(np.float32)
    tree = DecisionTreeRegressor(
        max_depth=4,
        min_samples_leaf=_FEWEST_IN_A_PATTERN,
        min_impurity_decrease=0.003 * y[rows].var(),  # so that a pattern is not cut up further
        random_state=0,
    )
    leaves = tree.fit(x[rows], y[rows]).apply(x)
    explained = tame[:0]
    # A few cuts can fence in any few rows, so each cut has to be paid for by two.
    cuts = tree.tree_.compute_node_depths() - 1
    is_telling = np.bincount(leaves, minlength=len(cuts)) > 2 * cuts
    for leaf in np.intersect1d(leaves[tame], np.flatnonzero(is_telling)):
        own = tame[leaves[tame] == leaf]
        # Both quartiles, so that two mistakes in a small leaf do not vouch for each other.
        quartiles = np.quantile(y[leaves == leaf], [0.25, 0.75])
        is_usual = np.abs(y[own, None] - quartiles).max(1) < np.abs(residuals[own]) / 3
        explained = np.append(explained, own[is_usual])
    # Among many scattered mistakes, a few are neighbours by chance.
    return np.setdiff1d(far, explained) if 2 * len(explained) >= len(tame) else far


def without_steep_ends(table: RealTable, residuals: np.ndarray, far: np.ndarray) -> np.ndarray:
    """If most of them overshoot where the line itself is most extreme, the law is just steep."""
    tame = _with_ordinary_inputs(table, far)
    line = targets(table) - residuals
    rows = len(table)
    # The share of the rows that counts as an end: about eight, and room for these twice over.
    end = min(np.clip(8 / rows, 0.03, 0.15) + 2 * len(tame) / rows, 0.25)
    low, high = np.quantile(line, [end, 1 - end])
    at_an_end = np.where(residuals[tame] > 0, line[tame] >= high, line[tame] <= low)
    return np.setdiff1d(far, tame[at_an_end]) if 2 * at_an_end.sum() > len(tame) else far


def _with_ordinary_inputs(table: RealTable, rows: np.ndarray) -> np.ndarray:
    return rows[~are_wild(table.x[rows], table.x[:TYPICAL_ROWS])]


def _have_their_own_level(x: np.ndarray, far: np.ndarray) -> np.ndarray:
    """[far] whether a row has the rare one of a column's two values, as mostly far rows do."""
    found = np.zeros(len(far), bool)
    if not len(far):
        return found
    for column in x.T:
        is_rare = column != np.median(column[:TYPICAL_ROWS])
        if 0 < is_rare.sum() <= 2 * is_rare[far].sum():
            found |= is_rare[far]
    return found


def are_random(table: RealTable, largest: np.ndarray, tail: np.ndarray) -> bool:
    """Whether a heavy tail can go without bias: it has both signs alike, and favours no inputs.

    `largest` holds the largest residuals, and `tail` the places of the rows in question.
    """
    if abs(np.sign(largest).sum()) > _MOST_IMBALANCE * np.sqrt(len(largest)):
        return False
    cells = np.vstack([table.x[tail[:TYPICAL_ROWS]], table.x[:TYPICAL_ROWS]])
    ranks = stats.rankdata(cells, axis=0) - (len(cells) + 1) / 2
    traits = np.hstack([ranks, np.abs(ranks)])  # how high each cell is, and how far from the middle
    own = min(len(tail), TYPICAL_ROWS)
    shifts = np.abs(traits[:own].mean(0) - traits.mean(0)) * np.sqrt(own)
    by_chance = np.sqrt(5 + 2 * np.log(len(shifts)))  # a bound on the largest of so many normals
    return bool((shifts <= by_chance * traits.std(0)).all())
