"""Rows that look like mistakes: few, far from what the others predict, with nothing in common."""

import numpy as np

from jaxevo.choosing import explanations, robust
from jaxevo.core.model import Model
from jaxevo.tables.real import RealTable

_FEWEST_ROWS = 8
# The most that may be set aside, as shares of the rows:
_MOST_IN_A_TAIL = 0.05  # of heavy-tailed noise
_MOST_APART = 0.1  # beyond a gap
_MOST_WITH_ONE_CODE = 0.25  # for a missing target
_MOST_STRAY = 0.02  # in one input
# How far away they must be:
_FAR = 7.0  # robust standard deviations of the residuals
_STRAY = 15.0  # the same, of an input
_GAP = 2.0  # times the next residual, by which a group of rows stands apart
# In the tail of any noise that has a mean, halving the distance at least doubles the count.
_THINNING = 1.3
_LEAST_EFFECT = 0.01  # the share of the others' squared error that the rows must add together
_FEWEST_OF_A_CLASS = 10  # below which none of its rows can be spared
_NONE = np.arange(0)


def before_a_search(table: RealTable) -> np.ndarray:
    """The table's rows that a robust line finds odd or, for classes, with a stray input."""
    if table.labels.classes is not None:
        return _with_stray_inputs(table)
    if not _can_have_mistakes(table):
        return _NONE
    residuals = robust.line_residuals(table)
    far = _far_rows(table, residuals, needs_gap=False)
    far = explanations.without_patterns(table, residuals, far)
    return explanations.without_steep_ends(table, residuals, far)


def by_a_model(table: RealTable, model: Model, earlier: np.ndarray) -> np.ndarray:
    """The same for a model that was fitted without the `earlier` ones, and may explain them."""
    if table.labels.classes is not None or not _can_have_mistakes(table):
        return earlier
    predicted = robust.as_targets(table, model(table.x))
    residuals = robust.targets(table) - predicted
    residuals -= np.median(residuals)
    still = earlier[_oddness(table, residuals)[earlier] > _FAR / _GAP]
    apart = _far_rows(table, residuals, needs_gap=True)
    return np.union1d(still, explanations.without_patterns(table, residuals, apart))


def _can_have_mistakes(table: RealTable) -> bool:
    """In a tally, or where most targets are equal, a rare answer is information."""
    is_plain = len(table) >= _FEWEST_ROWS and table.copies.max() == 1
    return bool(is_plain and robust.spread(table.y[: robust.TYPICAL_ROWS, 0]))


def _with_stray_inputs(table: RealTable) -> np.ndarray:
    """A few cells far beyond all others would flatten their column's part in any model."""
    found = _NONE
    most = max(2, int(_MOST_STRAY * len(table)))
    for column in table.x.T:
        distances = robust.wildness(column, column[: robust.TYPICAL_ROWS])
        wild = np.flatnonzero(distances)
        ranked = wild[np.argsort(-distances[wild], kind="stable")]
        far = distances[ranked]
        counts = np.arange(1, len(ranked) + 1)  # of the cells that are at least so far
        are_alone = _beyond(far, 5 * _GAP) == counts
        are_a_group = _beyond(far, _GAP) + 2 < _THINNING * counts
        are_stray = (far > _STRAY) & (counts <= most) & (are_alone | are_a_group)
        found = np.union1d(found, ranked[: counts[are_stray].max(initial=0)])
    if not len(found):
        return found
    _, classes, counts = np.unique(table.y, axis=0, return_inverse=True, return_counts=True)
    own = classes.ravel()[found]
    # Where they are much of their class, they may be what marks it.
    return found[counts[own] >= _FEWEST_OF_A_CLASS * np.bincount(own)[own]]


def _beyond(falling: np.ndarray, factor: float) -> np.ndarray:
    """For each of these distances, how many are within this factor of it, or further."""
    return np.searchsorted(-falling, -falling / factor, "right")


def _oddness(table: RealTable, residuals: np.ndarray) -> np.ndarray:
    """[rows] in robust standard deviations; 0 where most of an extreme target is explained."""
    scale = max(robust.spread(residuals), 1e-4)
    scale *= 1 + 10 / len(table)  # a few rows can seem closer than they are
    misses = np.abs(residuals)
    is_unexplained = misses > np.abs(robust.targets(table)) / 2
    return misses / scale * is_unexplained  # a NaN stays one


def _far_rows(table: RealTable, residuals: np.ndarray, needs_gap: bool) -> np.ndarray:
    """The most rows that are all far, that matter, and that the noise does not account for."""
    rows = len(table)
    oddness = _oddness(table, residuals)
    order = np.argsort(-oddness, kind="stable")
    far = oddness[order]
    counts = np.arange(1, rows + 1)  # of the rows that are at least so far
    matter = (far > _FAR) & (far**2 * counts > _LEAST_EFFECT * rows)
    # One value again and again, such as -999, is a code for a missing one. But 0 may be real.
    code = table.y[order[0], 0]
    is_a_code = np.logical_and.accumulate(table.y[order, 0] == code) & (code != 0)
    most = np.where(is_a_code, _MOST_WITH_ONE_CODE, _MOST_APART) * rows
    nearer = _beyond(far, _GAP)
    are_apart = (nearer < _THINNING * counts) & (nearer <= most.clip(2))
    count = counts[matter & are_apart].max(initial=0)

    largest = order[: max(2, int(_MOST_IN_A_TAIL * rows))]
    in_the_tail = counts[matter & (counts <= len(largest))].max(initial=0)
    tail = order[:in_the_tail]
    tail_may_go = len(tail) > count and not needs_gap
    if tail_may_go and explanations.are_random(table, residuals[largest], tail):
        return np.sort(tail)
    return np.sort(order[:count])
