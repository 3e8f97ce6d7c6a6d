"""Measures of a table that a few wild cells cannot move."""

import dataclasses

import numpy as np

from jaxevo.choosing.ridge import Ridge, useful_columns
from jaxevo.choosing.validation import Validation
from jaxevo.tables.losses import EXACT
from jaxevo.tables.real import RealTable

TYPICAL_ROWS = 2000  # a table's first, which are as good as a random sample
_WILD = 6.0  # robust standard deviations
_WILD_IN_LOGS = 3.5  # the same, of the logarithms of a positive column
_MISSED = 4  # the same, of residuals, beyond which a row has no part in the next line
_MOST_FITS = 3
_MAD_TO_SIGMA = 1.4826  # for a normal distribution
_LARGEST = 1e100  # so that squares stay finite


def spread(values: np.ndarray) -> float:
    """The standard deviation of a normal bulk."""
    return float(_MAD_TO_SIGMA * np.median(np.abs(values - np.median(values))))


def standardised(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """By the median and the spread of the others; 0 if most of those are equal."""
    with np.errstate(all="ignore"):
        scores = (values - np.median(among)) / (spread(among) or np.inf)
    return np.nan_to_num(scores, nan=_LARGEST).clip(-_LARGEST, _LARGEST)


def as_targets(table: RealTable, values: np.ndarray) -> np.ndarray:
    """[rows] from [rows, 1] in the user's units, standardised by the bulk of the table's targets.

    The search's own units would lose the bulk beside a cell such as 1e20.
    """
    return standardised(values[:, 0], among=table.y[:TYPICAL_ROWS, 0])


def targets(table: RealTable) -> np.ndarray:
    """[rows] in those units."""
    return as_targets(table, table.y)


def wildness(column: np.ndarray, among: np.ndarray) -> np.ndarray:
    """[rows] how far a cell is outside its column, or 0 if a skewed column could reach it."""
    distances = np.abs(standardised(column, among))
    far = np.flatnonzero(distances > _WILD)
    if len(far) and np.mean(among <= 0) < 0.05:  # it is positive, but for a few slips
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
    validation = Validation.of(table, TYPICAL_ROWS)
    rows = table.sample(TYPICAL_ROWS).rows
    y = targets(table)
    cells = np.c_[validation.x, y[rows]]
    kept = ~are_wild(cells, typical=np.c_[table.x[:TYPICAL_ROWS], y[:TYPICAL_ROWS]])
    residuals = y - np.median(y)
    for _ in range(_MOST_FITS):
        if kept.sum() < len(kept) / 2:
            break
        own_y = y[rows[kept]]
        line, left_out = _line(_of_some_rows(validation, kept, own_y), table.x)
        residuals = y - line
        residuals[rows[kept]] = own_y - left_out
        residuals -= np.median(residuals[:TYPICAL_ROWS])
        are_near = np.abs(residuals[rows]) <= _MISSED * spread(residuals[:TYPICAL_ROWS])
        if (are_near == kept).all():
            break
        kept = are_near
    return residuals


def _of_some_rows(validation: Validation, kept: np.ndarray, y: np.ndarray) -> Validation:
    """The kept rows with these targets, fitted by their votes, so that no heavy row rules."""
    votes = validation.votes[kept] / validation.votes[kept].sum()
    return dataclasses.replace(
        validation,
        x=validation.x[kept],
        y=y[:, None],
        weights=votes,
        votes=votes,
        shares=validation.shares[kept],
        floor=EXACT,
    )


def _line(validation: Validation, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ridge regression's outputs for x, and for each of its own rows had that been left out."""
    y = validation.y[:, 0]
    centres = validation.weights @ validation.x
    spreads = np.sqrt(validation.weights @ (validation.x - centres) ** 2)
    scales = np.where(np.ptp(validation.x, axis=0), spreads, 1)
    z = ((validation.x - centres) / scales).T
    columns = useful_columns(z, y, validation.weights)
    coefficients, left_out = Ridge(validation, y).fit(z[columns])
    slopes = np.zeros(len(z))
    slopes[columns] = coefficients[1:] / scales[columns]
    return x @ slopes - centres @ slopes + coefficients[0], left_out
