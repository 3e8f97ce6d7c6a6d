"""Ridge regression under any loss, shrunken as far as left-out rows ask."""

import dataclasses
from typing import NamedTuple

import numpy as np

from jaxevo.choosing.validation import Validation
from jaxevo.tables.newton import fit_linear

MOST_COLUMNS = 500  # of a wider table, a line uses those that correlate most with the target
_PRIORS = np.logspace(-4, 6, 21)  # precisions of a normal prior on standardised slopes
_STRIDE = 4  # between the priors that are tried, where each takes a fit of its own
_WEAKEST_START = 0.1  # of the priors from which those fits start
_LEAST_GAIN = 0.1  # of misfit, for which they go on to the next prior
_JITTER = 1e-9  # of a column's variance, which keeps a repeated column solvable


class _Trial(NamedTuple):
    error: float  # on left-out rows
    prior: float
    coefficients: np.ndarray
    left_out: np.ndarray


@dataclasses.dataclass(frozen=True)
class Ridge:
    """Ridge regression of one output, for which each row's left-out output costs no refit."""

    validation: Validation
    y: np.ndarray  # [rows]

    def fit(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients for columns z [terms, rows], and each row's output if left out."""
        validation = self.validation
        design = np.vstack([np.ones(len(self.y)), z])

        def under(prior: float, near: np.ndarray) -> np.ndarray:
            fit = fit_linear(
                validation.loss,
                design,
                self.y,
                validation.weights,
                ridge=prior / validation.evidence,
                observations=validation.evidence,
                near=near,
            )
            return fit.coefficients

        def tried(prior: float, near: np.ndarray) -> _Trial:
            coefficients = under(prior, near)
            _, left_out = self._best_step(z, coefficients @ design, np.array([prior]))
            error = validation.error(validation.loss.of(np, left_out, self.y))
            return _Trial(error, prior, coefficients, left_out)

        level = np.full(len(self.y), validation.loss.constant(self.y, validation.weights))
        prior, left_out = self._best_step(z, level, _PRIORS)
        if validation.loss.is_least_squares:  # that step was the whole fit
            return under(prior, near=level), left_out
        first = max(prior, _WEAKEST_START)
        best = tried(first, near=level)
        # Weaker priors for as long as they gain or, if none does, stronger ones.
        for factor in (1 / _STRIDE, _STRIDE):
            while len(z) and _PRIORS[0] < best.prior * factor < _PRIORS[-1]:
                trial = tried(best.prior * factor, near=best.coefficients @ design)
                if not validation.misfit(trial.error) < validation.misfit(best.error) - _LEAST_GAIN:
                    break
                best = trial
            if best.prior != first:
                break
        return best.coefficients, best.left_out

    def order(self, z: np.ndarray, outputs: np.ndarray, count: int) -> list[int]:
        """Forward selection: each next column is the one that explains most of what is left."""
        centred, wanted, weights = self._near(z, outputs)
        weighted = centred * weights
        gram = weighted @ centred.T
        pulls = weighted @ wanted
        gram += np.diag(_JITTER * np.diag(gram) + 1e-30)
        # A Cholesky factorisation of the Gram matrix, whose pivots are the chosen columns.
        left = np.diag(gram).copy()  # each column's variance that those do not explain
        basis = np.zeros((count, len(z)))
        order: list[int] = []
        for n in range(count):
            gains = pulls**2 / np.maximum(left, _JITTER * np.diag(gram))
            gains[order] = -1
            best = int(gains.argmax())
            order.append(best)
            length = np.sqrt(max(left[best], _JITTER * gram[best, best]))
            basis[n] = (gram[best] - basis[:n, best] @ basis[:n]) / length
            pulls = pulls - basis[n] * pulls[best] / length
            left -= basis[n] ** 2
        return order

    def _near(self, z: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, ...]:
        """Least squares near these outputs: centred columns, targets and the rows' weights."""
        residuals, weights = self.validation.least_squares_near(outputs, self.y)
        means = z @ weights / weights.sum()
        return z - means[:, None], outputs + residuals, weights

    def _best_step(
        self, z: np.ndarray, outputs: np.ndarray, priors: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The prior under which one Newton step does best on left-out rows, and their outputs."""
        centred, wanted, weights = self._near(z, outputs)
        strengths, axes = np.linalg.eigh((centred * weights) @ centred.T)
        turned = axes.T @ centred  # [axes, rows]
        inverses = 1 / (strengths.clip(0) + priors[:, None] / self.validation.evidence)
        slopes = inverses * (turned @ (weights * wanted))  # [priors, axes]
        fitted = wanted @ weights / weights.sum() + slopes @ turned
        leverages = weights * (1 / weights.sum() + inverses @ turned**2)
        left_out = self.validation.left_out(fitted, wanted - fitted, leverages)  # [priors, rows]
        best = np.argmin(self.validation.loss.of(np, left_out, self.y) @ self.validation.votes)
        return priors[best], left_out[best]


def useful_columns(z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Those of z [inputs, rows] that vary, up to the limit."""
    varied = np.flatnonzero(np.ptp(z, axis=1))
    pulls = np.abs(z @ (weights * (y - weights @ y)))[varied]
    return np.sort(varied[np.argsort(-pulls, kind="stable")[:MOST_COLUMNS]])
