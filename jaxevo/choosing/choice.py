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
_UNDERSTATED = 3.0  # about how far one step errs, where the rows are memorised
_USUAL_NOISINESS = 2.0  # which the charges allow for as they are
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
            with np.errstate(all="ignore"):
                challenge = self._challenge(champion.model, best, verdict)
            if challenge is not None:
                best, verdict = champion.model, challenge
        if self.is_strict or long_line.size <= self.max_size:
            return best
        jury, error = self.jury, self._line_error
        much = jury.misfit(error + _WORTH_A_LONG_LINE * self.table.baseline) - jury.misfit(error)
        lead, gain = (jury.score(each) - jury.score(its_verdict) for each in (verdict, constant))
        return long_line if lead > min(much, gain / 4) else best

    def _challenge(self, model: Model, holder: Model, to_beat: Verdict) -> Verdict | None:
        """The model's verdict, if it beats the holder's. The cheapest checks come first."""
        jury, used = self.jury, len(model.used_inputs())
        outputs = self.table.y_scaling.apply(model(jury.x))
        losses = jury.losses(outputs)
        lead = jury.misfit(self._line_error) - jury.misfit(jury.weights @ losses)
        charge = charges.for_columns(used, model.inputs, jury.evidence, jury.loss)
        charge += self.family.charge(model, lead / jury.evidence)
        if not (used and jury.score(Verdict(losses, charge)) < jury.score(to_beat)):
            return None
        losses = self.left_out(model, outputs)
        # Where the noise is greater than elsewhere, the same luck gains more.
        noisiness = jury.noisiness(outputs, self.table.y_scaling.apply(holder(jury.x)), losses)
        surcharge = max(charge - to_beat.charge, 0) * max(noisiness / _USUAL_NOISINESS - 1, 0)
        if not jury.prefers(Verdict(losses, charge + surcharge), to_beat):
            return None
        charge += self._charge_for_running_off(model)
        wins = jury.prefers(Verdict(losses, charge + surcharge), to_beat)
        return Verdict(losses, charge) if wins else None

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
            rise = (jury.loss.of(np, without, y) - jury.loss.of(np, settled, y)).sum(0)
            # The derivatives are held fixed, though they too were shaped by the row.
            losses += rise * (1 + _UNDERSTATED * np.mean(own * fit.leverages * jury.shares) ** 2)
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
