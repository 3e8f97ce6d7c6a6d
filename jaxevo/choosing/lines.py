"""The best straight lines in some or all of the columns. A search's model has to beat them."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxevo.choosing.ridge import Ridge, useful_columns
from jaxevo.choosing.validation import Assessment, Validation
from jaxevo.tables import charges

_SUBSETS = 1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64, 96, 128
_PATIENCE = 3  # larger subsets that gain nothing, after which only the whole is tried
# A short line is easier to read, which is worth a charge for each term, but never much fitness:
_FOR_A_TERM = 3.5
_MOST_FOR_BREVITY = 0.02  # nor more than a tenth of the line's own


class Line(NamedTuple):
    """For one output, between standardised inputs and the search's units."""

    columns: np.ndarray  # [terms]
    coefficients: np.ndarray  # [1 + terms], the intercept first
    losses: np.ndarray  # [rows] each row's, had it been left out
    charge: float


class Lines(NamedTuple):
    constant: Line
    short: Line  # the best within the size limit
    long: Line  # the best of any size


def lines_for(
    validation: Validation, z: np.ndarray, y: np.ndarray, sizes: np.ndarray, room: int
) -> Lines:
    """For one output y: its constant, its best line within `room`, and its best of any size.

    z [inputs, rows] is standardised, and `sizes` [inputs] is the room that each would take.
    """
    validation = dataclasses.replace(validation, y=y[:, None])
    ridge = Ridge(validation, y)
    offered = int(np.count_nonzero(np.ptp(z, axis=1)))
    loss = validation.loss
    baseline = validation.error(loss.of(np, loss.constant(y, validation.weights), y))

    def line(columns: np.ndarray) -> Line:
        coefficients, left_out = ridge.fit(z[columns])
        losses = loss.of(np, left_out, y)
        charge = charges.for_columns(len(columns), offered, validation.evidence, loss)
        charge += _for_length(validation, len(columns), validation.error(losses), baseline)
        return Line(columns, coefficients, losses, charge)

    def score(line: Line) -> float:
        return validation.score(Assessment(line.losses, line.charge))

    def subsets(whole: Line) -> Iterator[Line]:
        """Ever longer lines of its best columns, among them the longest that has room."""
        count = max(0, min(len(whole.columns) - 1, validation.evidence // 2, _SUBSETS[-1]))
        own = z[whole.columns]
        outputs = whole.coefficients[0] + whole.coefficients[1:] @ own
        order = whole.columns[ridge.order(own, outputs, count)]
        fitting = int(np.searchsorted(sizes[order].cumsum(), room, "right"))
        lengths = {min(terms, count) for terms in (*_SUBSETS, fitting)} - {0}
        best = np.inf
        failures = 0
        for terms in sorted(lengths):
            found = line(np.sort(order[:terms]))
            yield found
            failures = failures + 1 if score(found) >= best else 0
            best = min(best, score(found))
            if failures == _PATIENCE:
                break

    constant = line(np.arange(0))
    whole = line(useful_columns(z, y, validation.weights))
    ranked = sorted([constant, *subsets(whole), whole], key=score)
    small = (each for each in ranked if sizes[each.columns].sum() <= room)
    return Lines(constant, short=next(small, constant), long=ranked[0])


def _for_length(validation: Validation, terms: int, error: float, baseline: float) -> float:
    """A line's charge for being harder to read. `baseline` is the error of a constant."""
    least = charges.caution(validation.loss).fitness
    # The error that a shorter line may add, which bounds what this one pays for its terms.
    spare = np.clip((baseline - error) / 10, least * baseline, _MOST_FOR_BREVITY * baseline)
    worth = validation.misfit(error + spare) - validation.misfit(error)
    return min(_FOR_A_TERM * terms, worth * np.log2(1 + terms) / 4)
