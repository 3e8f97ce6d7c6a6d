"""Rows that look like mistakes: few, far from what the others predict, with nothing in common."""

import dataclasses

import numpy as np
from scipy import stats
from sklearn.tree import DecisionTreeRegressor

from jaxevo.choosing.jury import Jury
from jaxevo.choosing.lines import Ridge, useful_columns
from jaxevo.model import Model
from jaxevo.tables.real import RealTable

_FEWEST_ROWS = 8
_MOST_SHARE = 0.05  # of the rows
_FAR = 7.0  # robust standard deviations of the residuals
_GAP = 2.0  # times the next residual, by which a group of rows stands apart
_LEAST_EFFECT = 0.01  # the share of the others' squared error that the rows must add together
_ROWS_TO_FIT = 2000
_FEWEST_IN_A_PATTERN = 3
_NONE = np.arange(0)


def by_a_line(table: RealTable) -> np.ndarray:
    """The table's rows that a robust straight line finds odd."""
    if not _can_have_mistakes(table):
        return _NONE
    residuals = _robust_residuals(table)
    far = _without_patterns(table, residuals, _far_rows(table, residuals, needs_gap=False))
    return _without_steep_ends(table, residuals, far)


def by_a_model(table: RealTable, model: Model, earlier: np.ndarray) -> np.ndarray:
    """The same for a model that was fitted without the `earlier` ones, and may explain them."""
    if not _can_have_mistakes(table):
        return _NONE
    with np.errstate(all="ignore"):
        residuals = table.scaled_y[:, 0] - table.y_scaling.apply(model(table.x))[:, 0]
    residuals = np.nan_to_num(residuals, nan=1e100).clip(-1e100, 1e100)
    residuals -= np.median(residuals)
    still = earlier[_oddness(table, residuals)[earlier] > _FAR / _GAP]
    apart = _far_rows(table, residuals, needs_gap=True)
    return np.union1d(still, _without_patterns(table, residuals, apart))


def _can_have_mistakes(table: RealTable) -> bool:
    """In a tally, or among classes, a rare answer is information."""
    is_plain = table.labels.classes is None and table.copies.max() == 1
    return bool(is_plain and len(table) >= _FEWEST_ROWS and _spread(table.scaled_y[:, 0]))


def _spread(values: np.ndarray) -> np.ndarray:
    """The standard deviation of a normal bulk, along the first axis."""
    return 1.4826 * np.median(np.abs(values - np.median(values, axis=0)), axis=0)


def _are_wild(x: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """[rows] whether a cell is far outside its column, even if that is taken to be skewed."""

    def distance(values: np.ndarray, among: np.ndarray) -> np.ndarray:
        return np.abs(values - np.median(among)) / (_spread(among) or np.inf)

    wild = np.zeros(len(x), bool)
    for column, among in zip(x.T, typical.T, strict=True):
        far = np.flatnonzero(distance(column, among) > _FAR - 1)
        if len(far) and np.mean(among <= 0) < _MOST_SHARE:
            in_logs = distance(np.log(column[far].clip(1e-300)), np.log(among[among > 0]))
            far = far[in_logs > _FAR / 2]
        wild[far] = True
    return wild


def _robust_residuals(table: RealTable) -> np.ndarray:
    """[rows] from a line that was fitted without the row, and without those that it misses."""
    jury, rows = Jury.of(table, _ROWS_TO_FIT), table.sample(_ROWS_TO_FIT).rows
    y, typical = table.scaled_y[:, 0], np.s_[:_ROWS_TO_FIT]
    cells, ordinary = np.c_[jury.x, jury.y], np.c_[table.x[typical], y[typical]]
    kept = ~_are_wild(cells, ordinary)
    residuals = y - np.median(y)
    for _ in range(3):
        if kept.sum() < len(kept) / 2:
            break
        x, own_y, weights = jury.x[kept], jury.y[kept], jury.weights[kept]
        weights = weights / weights.sum()
        centres = weights @ x
        scales = np.where(np.ptp(x, axis=0), np.sqrt(weights @ (x - centres) ** 2), 1)
        z = ((x - centres) / scales).T
        columns = useful_columns(z, own_y[:, 0], weights)
        own = dataclasses.replace(jury, x=x, y=own_y, weights=weights, shares=jury.shares[kept])
        coefficients, left_out = Ridge(own, own_y[:, 0]).fit(z[columns])
        slopes = np.zeros(len(z))
        slopes[columns] = coefficients[1:] / scales[columns]
        residuals = y - (table.x @ slopes - centres @ slopes + coefficients[0])
        residuals[rows[kept]] = own_y[:, 0] - left_out
        residuals -= np.median(residuals[typical])
        before, kept = kept, np.abs(residuals[rows]) <= 4 * _spread(residuals[typical])
        if (before == kept).all():
            break
    return residuals


def _oddness(table: RealTable, residuals: np.ndarray) -> np.ndarray:
    """[rows] in robust standard deviations; 0 where most of an extreme target is explained."""
    y = table.scaled_y[:, 0]
    scale = max(_spread(residuals), 1e-4 * _spread(y))
    scale *= 1 + 10 / len(y)  # a few rows can seem closer than they are
    return np.abs(residuals) / scale * (np.abs(residuals) > np.abs(y - np.median(y)) / 2)


def _far_rows(table: RealTable, residuals: np.ndarray, needs_gap: bool) -> np.ndarray:
    """The most rows that are all far, that matter, and that the noise does not account for."""
    oddness = _oddness(table, residuals)
    order = np.argsort(-oddness, kind="stable")
    most = max(2, int(_MOST_SHARE * len(oddness)))
    far, counts = oddness[order[:most]], np.arange(1, most + 1)
    matter = (far > _FAR) & (far**2 * counts > _LEAST_EFFECT * len(oddness))
    # In the tail of any noise that has a mean, halving the distance at least doubles the count.
    nearer = np.searchsorted(-oddness[order], -far / _GAP, "right")
    count = counts[matter & (nearer < 1.3 * counts)].max(initial=0)
    tail = order[: counts[matter].max(initial=0)]
    if len(tail) > count and not needs_gap and _are_random(table, residuals[order[:most]], tail):
        return np.sort(tail)
    return np.sort(order[:count])


def _are_random(table: RealTable, largest: np.ndarray, tail: np.ndarray) -> bool:
    """Whether a heavy tail can go without bias: it has both signs alike, and favours no inputs."""
    if abs(np.sign(largest).sum()) > 2.5 * np.sqrt(len(largest)):
        return False
    cells = np.vstack([table.x[tail[:_ROWS_TO_FIT]], table.x[:_ROWS_TO_FIT]])
    ranks = stats.rankdata(cells, axis=0) - (len(cells) + 1) / 2
    traits, own = np.hstack([ranks, np.abs(ranks)]), min(len(tail), _ROWS_TO_FIT)
    shifts = np.abs(traits[:own].mean(0) - traits.mean(0)) * np.sqrt(own)
    return bool((shifts <= np.sqrt(5 + 2 * np.log(len(shifts))) * traits.std(0)).all())


def _without_patterns(table: RealTable, residuals: np.ndarray, far: np.ndarray) -> np.ndarray:
    """A row whose neighbours have much the same target is a finding, such as a step or a peak.

    Neighbours share a leaf of a shallow decision tree. A wild input would be a leaf by itself.
    """
    far = far[~_have_their_own_level(table.x, far)]
    tame = far[~_are_wild(table.x[far], table.x[:_ROWS_TO_FIT])]
    if not len(tame):
        return far
    y, rows = table.scaled_y[:, 0], np.union1d(table.sample(_ROWS_TO_FIT).rows, tame[:_ROWS_TO_FIT])
    x = table.network_scaling.apply(table.x).astype(np.float32)
    tree = DecisionTreeRegressor(max_depth=4, min_samples_leaf=_FEWEST_IN_A_PATTERN, random_state=0)
    leaves = tree.fit(x[rows], y[rows]).apply(x)
    for leaf in np.unique(leaves[tame]):
        own = tame[leaves[tame] == leaf]
        # Both quartiles, so that two mistakes in a small leaf do not vouch for each other.
        quartiles = np.quantile(y[leaves == leaf], [0.25, 0.75])
        is_usual = np.abs(y[own, None] - quartiles).max(1) < np.abs(residuals[own]) / 3
        far = np.setdiff1d(far, own[is_usual])
    return far


def _without_steep_ends(table: RealTable, residuals: np.ndarray, far: np.ndarray) -> np.ndarray:
    """If most of them overshoot where the line itself is most extreme, the law is just steep."""
    tame = far[~_are_wild(table.x[far], table.x[:_ROWS_TO_FIT])]
    line, rows = table.scaled_y[:, 0] - residuals, len(table)
    end = min(np.clip(8 / rows, 0.03, 0.15) + 2 * len(tame) / rows, 0.25)
    low, high = np.quantile(line, [end, 1 - end])
    at_an_end = np.where(residuals[tame] > 0, line[tame] >= high, line[tame] <= low)
    return np.setdiff1d(far, tame[at_an_end]) if 2 * at_an_end.sum() > len(tame) else far


def _have_their_own_level(x: np.ndarray, far: np.ndarray) -> np.ndarray:
    """[far] whether a row has the rare one of a column's two values, as mostly far rows do."""
    found = np.zeros(len(far), bool)
    for column in x.T if len(far) else ():
        is_rare = column != np.median(column[:_ROWS_TO_FIT])
        if 0 < is_rare.sum() <= 2 * is_rare[far].sum():
            found |= is_rare[far]
    return found
