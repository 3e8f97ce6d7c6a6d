"""Leave-one-out validation: models are judged on each row as if it had been left out of the fit."""

import dataclasses
from typing import Any, NamedTuple, Self

import numpy as np

from jaxevo.tables.losses import Loss
from jaxevo.tables.real import RealTable

_MOST_TRIMMED = 3  # rows at each extreme, without which a challenger must win too
_ROWS_FOR_A_TRIMMED = 40
_USUAL_NOISINESS = 2.0  # the ratio of local to mean loss that the charges allow for as they are
_MOST_LEVERAGE = 1 - 1e-9


class Assessment(NamedTuple):
    """What speaks for and against one model."""

    losses: np.ndarray  # [rows] each row's, had it been left out
    charge: float  # for the choices that made the model, in units of misfit


@dataclasses.dataclass(frozen=True)
class Validation:
    """A table's rows, or a sample of a long one. Targets and outputs are in the search's units."""

    x: np.ndarray  # [rows, inputs] in the user's units
    y: np.ndarray  # [rows, outputs]
    weights: np.ndarray  # [rows], which sum to 1
    votes: np.ndarray  # the same, for judging rather than fitting
    shares: np.ndarray  # [rows] the part of a row's weight that leaves with one observation
    evidence: int
    loss: Loss
    floor: float  # an error that counts as none

    @classmethod
    def of(cls, table: RealTable, most_rows: int) -> Self:
        rows, weights, evidence = table.sample(most_rows)
        x = table.x[rows]
        y = table.scaled_y[rows]
        votes = weights * table.votes[rows] / table.weights[rows]
        is_lone = _are_lone(x)
        if y.shape[1] > 1:  # the only row of a class
            is_lone |= _are_lone(y)
        return cls(
            x=x,
            y=y,
            weights=weights,
            votes=votes / votes.sum(),
            shares=np.where(is_lone, 0, 1 / table.copies[rows]),
            evidence=evidence,
            loss=table.loss,
            floor=table.loss.exact * (table.baseline or 1),
        )

    def error(self, losses: np.ndarray) -> Any:
        """The mean of [rows] losses, by the rows' votes."""
        return self.votes @ losses

    def misfit(self, error: Any) -> Any:
        """`error` is summed over the outputs, each of which is an observation."""
        outputs = self.y.shape[1]
        return self.loss.misfit(self.evidence * outputs, np.maximum(error, self.floor) / outputs)

    def score(self, assessment: Assessment) -> float:
        """Lower is better."""
        return float(self.misfit(self.error(assessment.losses))) + assessment.charge

    def surcharge(
        self, challenger: Assessment, incumbent: Assessment, changes: np.ndarray
    ) -> float:
        """For changing the outputs where the noise is greatest, since luck gains more there."""
        places = self.votes * (changes**2).sum(1)
        own = self.error(challenger.losses)
        other = self.error(incumbent.losses)
        if self.loss.is_class_likelihood or not places.sum() * own * other > 0:
            return 0
        # Its own losses understate noise that it has memorised, and the incumbent's overstate any.
        there = max(places @ challenger.losses, 0) * (places @ incumbent.losses)
        noisiness = np.sqrt(max(there, 0) / (own * other)) / places.sum()
        excess = max(noisiness / _USUAL_NOISINESS - 1, 0)
        # Luck cannot remove most of an error, however it is spread.
        return float(max(challenger.charge - incumbent.charge, 0) * excess * own / other)

    def prefers(self, challenger: Assessment, incumbent: Assessment) -> bool:
        """On all rows, and again without the few on which it gains most and loses most."""
        rows = len(self.votes)
        count = min(_MOST_TRIMMED, 1 + rows // _ROWS_FOR_A_TRIMMED)
        order = np.argsort((incumbent.losses - challenger.losses) * self.votes * self.shares)
        extreme = np.append(order[:count], order[-count:])
        kept = np.ones(rows)
        kept[extreme] -= self.shares[extreme]
        return all(
            self.score(Assessment(challenger.losses * share, challenger.charge))
            < self.score(Assessment(incumbent.losses * share, incumbent.charge))
            for share in (1, kept)
        )

    def least_squares_near(
        self, outputs: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The least-squares problem that the loss is like near these outputs [..., rows].

        Returns each row's residual and its weight.
        """
        corner = max(np.mean(self.loss.of(np, outputs, y) @ self.weights), self.floor)
        gradient, curvature = self.loss.slopes(np, outputs, y, corner)
        return -gradient / curvature, np.broadcast_to(self.weights * curvature, outputs.shape)

    def left_out(self, outputs: Any, residuals: np.ndarray, leverages: np.ndarray) -> np.ndarray:
        """[..., rows] each output after the Newton step that takes its own row out of the fit.

        For least squares and a model that is linear in its constants, this is exact.
        """
        own = np.minimum(leverages * self.shares, _MOST_LEVERAGE)
        return outputs - residuals * own / (1 - own)


def _are_lone(x: np.ndarray) -> np.ndarray:
    """[rows] whether a row alone differs in some column, as the only one of a category does.

    No model could predict it from the others, so leaving it out would tell nothing.
    """
    differs = x != np.median(x[:3], axis=0)  # of any three rows, two have the usual value
    return differs[:, differs.sum(0) == 1].any(1)
