"""The choice itself: the best straight line stands until a model of the front clearly beats it."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from jaxevo.choosing import probes
from jaxevo.choosing.families import Family
from jaxevo.choosing.jury import Jury, Verdict
from jaxevo.choosing.leverage import linearised
from jaxevo.choosing.lines import Line, lines_for
from jaxevo.front import Champion
from jaxevo.model import Model
from jaxevo.tables import charges
from jaxevo.tables.real import RealTable
from jaxevo.tables.sampling import SAMPLE_ROWS

_WORTH_A_LONG_LINE = 0.05  # of fitness, for which a line may pass a size limit that was not asked
_ROWS_FOR_EACH_IGNORED = 40  # of the rows on which a challenger gains most
_MOST_IGNORED = 3
_FEAR = 1.0  # how much running off on the probes counts, beside the same miss by the line


@dataclasses.dataclass(frozen=True)
class Choice:
    """Judges models on one table. `max_size` is a hard limit if `is_strict`."""

    table: RealTable
    family: Family
    max_size: int
    is_strict: bool

    @functools.cached_property
    def jury(self) -> Jury:
        return Jury.of(self.table, SAMPLE_ROWS)

    @functools.cached_property
    def lines(self) -> list[tuple[Model, Verdict]]:
        """The constant, the best line within the size limit, and the best line of any size."""
        jury, table = self.jury, self.table
        z = np.ascontiguousarray(table.network_scaling.apply(jury.x).T)
        level, sizes = self.family.sizes_in_a_line(table)
        room = self.max_size // jury.y.shape[1] - level
        each_output = [lines_for(jury, z, y, sizes, room) for y in jury.y.T]
        found: list[tuple[Model, Verdict]] = []
        last: Sequence[Line] = ()
        for lines in zip(*each_output, strict=True):
            is_new = list(map(id, lines)) != list(map(id, last))
            losses = np.sum([line.losses for line in lines], 0)
            verdict = Verdict(losses, sum(line.charge for line in lines))
            found.append((self.family.line(lines, table), verdict) if is_new else found[-1])
            last = lines
        return found

    def best(self, front: Sequence[Champion]) -> Model:
        """Of the front's models and the lines, the likeliest to do well on fresh rows."""
        (_, constant), (best, verdict), (long_line, its_verdict) = self.lines
        if best.size > self.max_size:
            raise ValueError(
                f"max_size is {self.max_size}, and the smallest model has {best.size} nodes"
            )
        small = sorted((c for c in front if c.size <= self.max_size), key=lambda c: c.size)
        for champion in small:
            if champion.solved and self.jury.loss.degree:  # which no luck could have done
                return champion.model
        for champion in small:
            if (challenge := self._challenge(champion.model, verdict)) is not None:
                best, verdict = champion.model, challenge
        if self.is_strict or long_line.size <= self.max_size:
            return best
        jury, error = self.jury, self._line_error
        much = jury.misfit(error + _WORTH_A_LONG_LINE * self.table.baseline) - jury.misfit(error)
        lead, gain = (jury.score(each) - jury.score(its_verdict) for each in (verdict, constant))
        return long_line if lead > min(much, gain / 4) else best

    def _challenge(self, model: Model, holder: Verdict) -> Verdict | None:
        """The model's verdict, if it beats the holder's. The cheapest checks come first."""
        jury, used = self.jury, len(model.used_inputs())
        with np.errstate(all="ignore"):
            outputs = self.table.y_scaling.apply(model(jury.x))
            losses = jury.losses(outputs)
            lead = (
                jury.misfit(self._line_error) - jury.misfit(jury.weights @ losses)
            ) / jury.evidence
            charge = charges.for_columns(used, model.inputs, jury.evidence, jury.loss)
            charge += self.family.charge(model, lead)
            if not (used and self._beats(Verdict(losses, charge), holder)):
                return None
            verdict = Verdict(self.left_out(model, outputs), charge)
            if not self._beats(verdict, holder):
                return None
            verdict = Verdict(verdict.losses, charge + self._charge_for_running_off(model))
            return verdict if self._beats(verdict, holder) else None

    def _beats(self, challenger: Verdict, holder: Verdict) -> bool:
        """Also without the few rows on which it gains most, so that they cannot decide."""
        jury = self.jury
        ignored = 1  # between models that have both shown more than a line can
        if holder is self.lines[1][1]:
            ignored = min(_MOST_IGNORED, 1 + len(jury.x) // _ROWS_FOR_EACH_IGNORED)
        gains = (holder.losses - challenger.losses) * jury.weights * jury.shares
        luckiest = np.argsort(-gains)[:ignored]
        kept = np.ones(len(gains))
        kept[luckiest] -= jury.shares[luckiest]

        def without_them(verdict: Verdict) -> float:
            return jury.score(Verdict(verdict.losses * kept, verdict.charge))

        is_better = jury.score(challenger) < jury.score(holder)
        return is_better and without_them(challenger) < without_them(holder)

    def left_out(self, model: Model, outputs: np.ndarray) -> np.ndarray:
        """[rows] the model's losses, each raised by what leaving its row out would cost."""
        jury, losses = self.jury, self.jury.losses(outputs)
        noise = jury.loss.dispersion(jury.weights @ losses) / self.table.evidence
        # The model was fitted to all rows, of which one in a sample stands for several.
        own = self.table.weights[self.table.sample(SAMPLE_ROWS).rows] / jury.weights
        for sensitivity in self.family.sensitivities(model, self.table, jury.x):
            part, y = outputs.T[sensitivity.outputs], jury.y.T[sensitivity.outputs]
            residuals, weights = jury.steps(part, y)
            fit = linearised(sensitivity, residuals, weights, noise)
            settled = part + residuals - fit.residuals
            without = jury.left_out(settled, fit.residuals, own * fit.leverages)
            losses += (jury.loss.of(np, without, y) - jury.loss.of(np, settled, y)).sum(0)
        return losses

    def _charge_for_running_off(self, model: Model) -> float:
        """For outputs on the probes that pass both the targets' range and the line's output."""
        rows, low, high = self._probes
        loss, outputs = self.jury.loss, self.table.y_scaling.apply(model(rows))
        if not np.isfinite(outputs).all():
            return np.inf
        if not loss.degree:  # a probability cannot run off
            return 0
        excess = loss.of(np, outputs, outputs.clip(low, high)).sum(1).mean()
        observations = min(self.jury.evidence, probes.ROWS_TO_IMITATE)
        return float(loss.misfit(observations, 1 + _FEAR * excess / self._line_error))

    @property
    def _line_error(self) -> float:
        return max(self.jury.weights @ self.lines[-1][1].losses, self.jury.floor)

    @functools.cached_property
    def _probes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Their inputs, and the least and the most that is plausible for each output."""
        table = self.table
        rows = probes.like(table.x[: probes.ROWS_TO_IMITATE])
        line = table.y_scaling.apply(self.lines[-1][0](rows))
        y = table.scaled_y
        return rows, np.minimum(line, y.min(0)), np.maximum(line, y.max(0))
