"""The rows that judge models, each as if it had been left out of the fit."""

import dataclasses
from typing import Any, NamedTuple, Self

import numpy as np

from jaxevo.tables.losses import Loss
from jaxevo.tables.real import RealTable

_FEW = 3
_USUAL_NOISINESS = 2.0  # the ratio of local to mean loss that the charges allow for as they are
_MOST_LEVERAGE = 1 - 1e-9


class Verdict(NamedTuple):
    """What speaks for and against one model."""

    losses: np.ndarray  # [rows] each row's, had it been left out
    charge: float  # for the choices that made the model, in units of misfit


@dataclasses.dataclass(frozen=True)
class Jury:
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
        x, y = table.x[rows], table.scaled_y[rows]
        votes = weights * table.votes[rows] / table.weights[rows]
        is_lone = _are_lone(x) | (_are_lone(y) if y.shape[1] > 1 else False)
        shares = np.where(is_lone, 0, 1 / table.copies[rows])
        floor = table.loss.exact * (table.baseline or 1)
        return cls(x, y, weights, votes / votes.sum(), shares, evidence, table.loss, floor)

    def losses(self, outputs: np.ndarray) -> np.ndarray:
        """[rows] summed over the outputs."""
        return self.loss.of(np, outputs, self.y).sum(1)

    def misfit(self, error: Any) -> Any:
        """`error` is summed over the outputs, each of which is an observation."""
        outputs = self.y.shape[1]
        return self.loss.misfit(self.evidence * outputs, np.maximum(error, self.floor) / outputs)

    def score(self, verdict: Verdict) -> float:
        """Lower is better."""
        return float(self.misfit(self.votes @ verdict.losses)) + verdict.charge

    def surcharge(self, challenger: Verdict, holder: Verdict, changes: np.ndarray) -> float:
        """For changing the outputs where the noise is greatest, since luck gains more there."""
        places = self.votes * (changes**2).sum(1)
        own, other = (self.votes @ verdict.losses for verdict in (challenger, holder))
        if not (self.loss.degree and places.sum() * own * other > 0):
            return 0
        # Its own losses understate noise that it has memorised, and the holder's overstate any.
        there = max(places @ challenger.losses, 0) * (places @ holder.losses)
        noisiness = np.sqrt(max(there, 0) / (own * other)) / places.sum()
        excess = max(noisiness / _USUAL_NOISINESS - 1, 0)
        # Luck cannot remove most of an error, however it is spread.
        return float(max(challenger.charge - holder.charge, 0) * excess * own / other)

    def prefers(self, challenger: Verdict, holder: Verdict) -> bool:
        """On all rows, and again without the few on which it gains most and loses most."""
        rows = len(self.votes)
        count = min(_FEW, 1 + rows // 40)
        order = np.argsort((holder.losses - challenger.losses) * self.votes * self.shares)
        extreme, kept = np.append(order[:count], order[-count:]), np.ones(rows)
        kept[extreme] -= self.shares[extreme]
        return all(
            self.score(Verdict(challenger.losses * share, challenger.charge))
            < self.score(Verdict(holder.losses * share, holder.charge))
            for share in (1, kept)
        )

    def steps(self, outputs: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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
    differs = x != np.median(x[:3], axis=0)
    return differs[:, differs.sum(0) == 1].any(1)
