"""Straight lines, shrunken as far as left-out rows ask. A search's model has to beat them."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxevo.choosing.jury import Jury, Verdict
from jaxevo.tables import charges
from jaxevo.tables.newton import fit_linear

MOST_COLUMNS = 500  # of a wider table, a line uses those that correlate most with the target
_SUBSETS = 1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64, 96, 128
_PATIENCE = 3  # larger subsets that gain nothing, after which only the whole is tried
_PRIORS = np.logspace(-4, 6, 21)  # precisions of a normal prior on standardised slopes
_STRIDE = 4  # between the priors that are tried, where each takes a fit of its own
# A short line is easier to read, which is worth a charge for each term, but never much fitness:
_FOR_A_TERM = 3.5
_MOST_FOR_BREVITY = 0.02  # nor more than a tenth of the line's own


class Line(NamedTuple):
    """For one output, between standardised inputs and the search's units."""

    columns: np.ndarray  # [terms]
    coefficients: np.ndarray  # [1 + terms], the intercept first
    losses: np.ndarray  # [rows] each row's, had it been left out
    charge: float


class _Trial(NamedTuple):
    error: float  # on left-out rows
    prior: float
    coefficients: np.ndarray
    left_out: np.ndarray


@dataclasses.dataclass(frozen=True)
class Ridge:
    """Ridge regression of one output, under the jury's loss."""

    jury: Jury
    y: np.ndarray  # [rows]

    def fit(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients for columns z [terms, rows], and each row's output if left out."""
        jury, design = self.jury, np.vstack([np.ones(len(self.y)), z])

        def under(prior: float, near: np.ndarray) -> np.ndarray:
            settings = {"ridge": prior / jury.evidence, "observations": jury.evidence}
            fit = fit_linear(jury.loss, design, self.y, jury.weights, near=near, **settings)
            return fit.coefficients

        def tried(prior: float, near: np.ndarray) -> _Trial:
            coefficients = under(prior, near)
            _, left_out = self._best_step(z, coefficients @ design, np.array([prior]))
            error = jury.votes @ jury.loss.of(np, left_out, self.y)
            return _Trial(error, prior, coefficients, left_out)

        level = np.full(len(self.y), jury.loss.constant(self.y, jury.weights))
        prior, left_out = self._best_step(z, level, _PRIORS)
        if not jury.loss.steps:  # that step was the whole fit
            return under(prior, level), left_out
        best = tried(first := max(prior, 0.1), level)
        for factor in (1 / _STRIDE, _STRIDE):
            while len(z) and _PRIORS[0] < best.prior * factor < _PRIORS[-1]:
                trial = tried(best.prior * factor, best.coefficients @ design)
                if not jury.misfit(trial.error) < jury.misfit(best.error) - 0.1:
                    break
                best = trial
            if best.prior != first:
                break
        return best.coefficients, best.left_out

    def order(self, z: np.ndarray, outputs: np.ndarray, count: int) -> list[int]:
        """Forward selection: each next column is the one that explains most of what is left."""
        centred, wanted, weights = self._near(z, outputs)
        weighted = centred * weights
        gram, pulls = weighted @ centred.T, weighted @ wanted
        gram += np.diag(1e-9 * np.diag(gram) + 1e-30)
        left, basis, order = np.diag(gram).copy(), np.zeros((count, len(z))), list[int]()
        for n in range(count):
            gains = pulls**2 / np.maximum(left, 1e-9 * np.diag(gram))
            gains[order] = -1
            order.append(best := int(gains.argmax()))
            length = np.sqrt(max(left[best], 1e-9 * gram[best, best]))
            basis[n] = (gram[best] - basis[:n, best] @ basis[:n]) / length
            pulls = pulls - basis[n] * pulls[best] / length
            left -= basis[n] ** 2
        return order

    def _near(self, z: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, ...]:
        """Least squares near these outputs: centred columns, targets and the rows' weights."""
        residuals, weights = self.jury.steps(outputs, self.y)
        return z - (z @ weights / weights.sum())[:, None], outputs + residuals, weights

    def _best_step(
        self, z: np.ndarray, outputs: np.ndarray, priors: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The prior under which one Newton step does best on left-out rows, and their outputs."""
        centred, wanted, weights = self._near(z, outputs)
        strengths, axes = np.linalg.eigh((centred * weights) @ centred.T)
        turned = axes.T @ centred  # [axes, rows]
        inverses = 1 / (strengths.clip(0) + priors[:, None] / self.jury.evidence)
        slopes = inverses * (turned @ (weights * wanted))  # [priors, axes]
        fitted = wanted @ weights / weights.sum() + slopes @ turned
        leverages = weights * (1 / weights.sum() + inverses @ turned**2)
        left_out = self.jury.left_out(fitted, wanted - fitted, leverages)  # [priors, rows]
        best = np.argmin(self.jury.loss.of(np, left_out, self.y) @ self.jury.votes)
        return priors[best], left_out[best]


def useful_columns(z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Those of z [inputs, rows] that vary, up to the limit."""
    varied = np.flatnonzero(np.ptp(z, axis=1))
    pulls = np.abs(z @ (weights * (y - weights @ y)))[varied]
    return np.sort(varied[np.argsort(-pulls, kind="stable")[:MOST_COLUMNS]])


def lines_for(jury: Jury, z: np.ndarray, y: np.ndarray, sizes: np.ndarray, room: int) -> list[Line]:
    """For one output y: its constant, its best line within `room`, and its best of any size.

    z [inputs, rows] is standardised, and `sizes` [inputs] is the room that each would take.
    """
    jury = dataclasses.replace(jury, y=y[:, None])
    ridge, offered = Ridge(jury, y), int(np.count_nonzero(np.ptp(z, axis=1)))
    baseline = jury.votes @ jury.loss.of(np, jury.loss.constant(y, jury.weights), y)
    least = charges.caution(jury.loss).fitness

    def line(columns: np.ndarray) -> Line:
        coefficients, left_out = ridge.fit(z[columns])
        losses = jury.loss.of(np, left_out, y)
        error = jury.votes @ losses
        spare = np.clip((baseline - error) / 10, least * baseline, _MOST_FOR_BREVITY * baseline)
        most = (jury.misfit(error + spare) - jury.misfit(error)) * np.log2(1 + len(columns)) / 4
        charge = charges.for_columns(len(columns), offered, jury.evidence, jury.loss)
        return Line(columns, coefficients, losses, charge + min(_FOR_A_TERM * len(columns), most))

    def score(line: Line) -> float:
        return jury.score(Verdict(line.losses, line.charge))

    def subsets(whole: Line) -> Iterator[Line]:
        count = max(0, min(len(whole.columns) - 1, jury.evidence // 2, _SUBSETS[-1]))
        own = z[whole.columns]
        outputs = whole.coefficients[0] + whole.coefficients[1:] @ own
        order = whole.columns[ridge.order(own, outputs, count)]
        fitting = int(np.searchsorted(sizes[order].cumsum(), room, "right"))
        best, failures = np.inf, 0
        for terms in sorted({min(terms, count) for terms in (*_SUBSETS, fitting)} - {0}):
            yield (found := line(np.sort(order[:terms])))
            best, failures = min(best, score(found)), (failures + 1) * (score(found) >= best)
            if failures == _PATIENCE:
                break

    constant, whole = line(np.arange(0)), line(useful_columns(z, y, jury.weights))
    ranked = sorted([constant, *subsets(whole), whole], key=score)
    small = (each for each in ranked if sizes[each.columns].sum() <= room)
    return [constant, next(small, constant), ranked[0]]
