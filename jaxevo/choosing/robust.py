"""Measures of a table that a few wild cells cannot move."""

import numpy as np

from jaxevo.choosing.jury import Jury
from jaxevo.choosing.lines import Ridge, useful_columns
from jaxevo.tables.real import RealTable

TYPICAL_ROWS = 2000  # a table's first, which are as good as a random sample
_WILD, _WILD_IN_LOGS = 6.0, 3.5  # robust standard deviations
_LARGEST = 1e100  # so that squares stay finite


def spread(values: np.ndarray) -> float:
    """The standard deviation of a normal bulk."""
    return float(1.4826 * np.median(np.abs(values - np.median(values))))


def standardised(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """By the median and the spread of the others; 0 if most of those are equal."""
    with np.errstate(all="ignore"):
        scores = (values - np.median(among)) / (spread(among) or np.inf)
    return np.nan_to_num(scores, nan=_LARGEST).clip(-_LARGEST, _LARGEST)


def targets(table: RealTable) -> np.ndarray:
    """[rows]. The search's own units would lose the bulk beside a cell such as 1e20."""
    return standardised(table.y[:, 0], table.y[:TYPICAL_ROWS, 0])


def wildness(column: np.ndarray, among: np.ndarray) -> np.ndarray:
    """[rows] how far a cell is outside its column, or 0 if a skewed column could reach it."""
    distances = np.abs(standardised(column, among))
    far = np.flatnonzero(distances > _WILD)
    if len(far) and np.mean(among <= 0) < 0.05:
        in_logs = standardised(np.log(column[far].clip(1e-300)), np.log(among[among > 0]))
        far = far[np.abs(in_logs) > _WILD_IN_LOGS]
    found = np.zeros(len(column))
    found[far] = distances[far]
    return found


def are_wild(x: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """[rows] whether any cell is."""
    return np.any([wildness(*columns) for columns in zip(x.T, typical.T, strict=True)], 0)


def line_residuals(table: RealTable) -> np.ndarray:
    """[rows] from a line that was fitted without the row, and without those that it misses."""
    jury, rows = Jury.of(table, TYPICAL_ROWS), table.sample(TYPICAL_ROWS).rows
    y, typical = targets(table), np.s_[:TYPICAL_ROWS]
    cells, ordinary = np.c_[jury.x, y[rows]], np.c_[table.x[typical], y[typical]]
    kept = ~are_wild(cells, ordinary)
    residuals = y - np.median(y)
    for _ in range(3):
        if kept.sum() < len(kept) / 2:
            break
        x, own_y, weights = jury.x[kept], y[rows[kept], None], jury.votes[kept]
        weights = weights / weights.sum()
        centres = weights @ x
        scales = np.where(np.ptp(x, axis=0), np.sqrt(weights @ (x - centres) ** 2), 1)
        z = ((x - centres) / scales).T
        columns = useful_columns(z, own_y[:, 0], weights)
        own = Jury(x, own_y, weights, weights, jury.shares[kept], jury.evidence, jury.loss, 1e-11)
        coefficients, left_out = Ridge(own, own_y[:, 0]).fit(z[columns])
        slopes = np.zeros(len(z))
        slopes[columns] = coefficients[1:] / scales[columns]
        residuals = y - (table.x @ slopes - centres @ slopes + coefficients[0])
        residuals[rows[kept]] = own_y[:, 0] - left_out
        residuals -= np.median(residuals[typical])
        before, kept = kept, np.abs(residuals[rows]) <= 4 * spread(residuals[typical])
        if (before == kept).all():
            break
    return residuals
