"""Rows that look like mistakes: a few, far from what the others predict, and with nothing in common."""

import dataclasses

import numpy as np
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
    return _without_patterns(table, residuals, _far_rows(table, residuals, needs_gap=False))


def by_a_model(table: RealTable, model: Model, earlier: np.ndarray) -> np.ndarray:
    """The same for a model that was fitted without the `earlier` ones, and may explain them."""
    if not _can_have_mistakes(table):
        return _NONE
    with np.errstate(all="ignore"):
        residuals = table.scaled_y[:, 0] - table.y_scaling.apply(model(table.x))[:, 0]
    residuals = np.nan_to_num(residuals, nan=1e100).clip(-1e100, 1e100)
    still = earlier[_oddness(table, residuals)[earlier] > _FAR / _GAP]
    apart = _far_rows(table, residuals, needs_gap=True)
    return np.union1d(still, _without_patterns(table, residuals, apart))


def _can_have_mistakes(table: RealTable) -> bool:
    """In a tally, or among classes, a rare answer is information."""
    is_plain = table.labels.classes is None and table.copies.max() == 1
    return is_plain and len(table) >= _FEWEST_ROWS and _spread(table.scaled_y[:, 0]) > 0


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
    """The most rows that are all far, that matter, and that are not the tail of a skewed noise."""
    oddness = _oddness(table, residuals)
    most = max(2, int(_MOST_SHARE * len(oddness)))
    ranked = np.argsort(-oddness, kind="stable")[: most + 1]
    far, counts = oddness[ranked[:-1]], np.arange(1, most + 1)
    matter = (far > _FAR) & (far**2 * counts > _LEAST_EFFECT * len(oddness))
    stand_apart = far > _GAP * oddness[ranked[1:]]
    # Leaving out a tail is harmless if the mean would not shift by more than chance.
    tail = residuals[ranked[:-1]]
    are_balanced = np.abs(np.sign(tail).cumsum()) < 2.5 * np.sqrt(counts)
    allowed = matter & (stand_apart | (are_balanced & (not needs_gap)))
    return np.sort(ranked[: counts[allowed].max(initial=0)])


def _without_patterns(table: RealTable, residuals: np.ndarray, far: np.ndarray) -> np.ndarray:
    """Rows that miss in the same way, in a corner of the inputs of their own, are a finding."""
    if len(far) < _FEWEST_IN_A_PATTERN:
        return far
    others = np.setdiff1d(np.arange(min(len(table), _ROWS_TO_FIT)), far)
    tame = far[~_are_wild(table.x[far], table.x[:_ROWS_TO_FIT])]
    if len(tame) < _FEWEST_IN_A_PATTERN:
        return far
    rows, signs = np.append(tame, others), np.sign(residuals[tame])
    x = table.network_scaling.apply(table.x[rows])
    tree = DecisionTreeRegressor(max_depth=3, min_samples_leaf=_FEWEST_IN_A_PATTERN, random_state=0)
    tree.fit(x, np.append(signs, np.zeros(len(others))))
    return np.setdiff1d(far, tame[tree.predict(x[: len(tame)]) * signs > 0.9])
