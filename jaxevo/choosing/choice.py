"""The choice itself: the best straight line stands until a model of the front clearly beats it."""

import dataclasses
import functools
import operator
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from jaxevo.choosing import probes
from jaxevo.choosing.families import Family
from jaxevo.choosing.jury import Jury, Verdict
from jaxevo.choosing.leverage import linearised
from jaxevo.choosing.lines import Line, lines_for
from jaxevo.core.archives import Champion
from jaxevo.core.model import Model
from jaxevo.tables import charges
from jaxevo.tables.real import RealTable
from jaxevo.tables.sampling import SAMPLE_ROWS

_WORTH_A_LONG_LINE = 0.05  # of fitness, for which a line may pass a size limit that was not asked
_UNDERSTATED = 12.0  # about how far one step errs, where the rows are memorised
_MARGIN = 0.5  # of the targets' range, by which fresh ones may well pass it


class Candidate(NamedTuple):
    model: Model
    verdict: Verdict


class Lines(NamedTuple):
    constant: Candidate
    short: Candidate  # the best within the size limit
    long: Candidate  # the best of any size


@dataclasses.dataclass(frozen=True)
class Choice:
    """Judges models on one table. Unless `is_strict`, a line may be larger than `max_size`."""

    table: RealTable
    family: Family
    max_size: int
    is_strict: bool
    jury: Jury
    lines: Lines

    @classmethod
    def on(cls, table: RealTable, family: Family, max_size: int, is_strict: bool) -> Self:
        """Fits the lines, which need no search."""
        jury = Jury.of(table, SAMPLE_ROWS)
        z = np.ascontiguousarray(table.network_scaling.apply(jury.x).T)
        level, sizes = family.sizes_in_a_line(table)
        room = max_size // jury.y.shape[1] - level

        def candidate(lines: Sequence[Line]) -> Candidate:
            losses = np.sum([line.losses for line in lines], 0)
            verdict = Verdict(losses, sum(line.charge for line in lines))
            return Candidate(family.line(lines, table), verdict)

        each_output = [lines_for(jury, z, y, sizes, room) for y in jury.y.T]
        constant, short, long = zip(*each_output, strict=True)
        lines = [candidate(constant), candidate(short)]
        lines.append(lines[1] if all(map(operator.is_, short, long)) else candidate(long))
        if lines[1].model.size > max_size:
            raise ValueError(
                f"max_size is {max_size}, and the smallest model has {lines[1].model.size} nodes"
            )
        return cls(table, family, max_size, is_strict, jury, Lines(*lines))

    def best(self, front: Sequence[Champion]) -> Model:
        """Of the front's models and the lines, the likeliest to do well on fresh rows."""
        if not self.table.baseline:
            return self.lines.constant.model
        small = sorted((c for c in front if c.size <= self.max_size), key=lambda c: c.size)
        for champion in small:
            if champion.solved and self.jury.loss.degree:  # which no luck could have done
                return champion.model
        holder = self.lines.short
        with np.errstate(all="ignore"):
            for champion in small:
                holder = self._challenge(champion.model, holder) or holder
        return self.lines.long.model if self._needs_the_long_line(holder) else holder.model

    def _needs_the_long_line(self, holder: Candidate) -> bool:
        """Whether it is far better, or has over a quarter of its gain to itself."""
        jury, (constant, _, long) = self.jury, self.lines
        if self.is_strict or long.model.size <= self.max_size:
            return False
        worse = self._line_error + _WORTH_A_LONG_LINE * (jury.votes @ constant.verdict.losses)
        much = jury.misfit(worse) - jury.misfit(self._line_error)
        lead = jury.score(holder.verdict) - jury.score(long.verdict)
        gain = jury.score(constant.verdict) - jury.score(long.verdict)
        return bool(lead > min(much, gain / 4))

    def _challenge(self, model: Model, holder: Candidate) -> Candidate | None:
        """The model as the new holder, if it wins. The cheapest checks come first."""
        jury, used = self.jury, len(model.used_inputs())
        outputs = self._outputs(model, jury.x)
        losses = jury.losses(outputs)
        lead = jury.misfit(self._line_error) - jury.misfit(jury.votes @ losses)
        charge = charges.for_columns(used, model.inputs, jury.evidence, jury.loss)
        charge += self.family.charge(model, lead / jury.evidence)
        if not (used and jury.score(Verdict(losses, charge)) < jury.score(holder.verdict)):
            return None

        losses = self.left_out(model, outputs)
        changes = outputs - self._outputs(holder.model, jury.x)
        surcharge = jury.surcharge(Verdict(losses, charge), holder.verdict, changes)
        if not jury.prefers(Verdict(losses, charge + surcharge), holder.verdict):
            return None

        charge += self._charge_for_running_off(model, jury.votes @ losses)
        wins = jury.prefers(Verdict(losses, charge + surcharge), holder.verdict)
        return Candidate(model, Verdict(losses, charge)) if wins else None

    def _outputs(self, model: Model, x: np.ndarray) -> np.ndarray:
        return self.table.y_scaling.apply(model(x))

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
            # The derivatives are held fixed, though they too were shaped by the row. That matters
            # where rows are memorised, unless the model is far ahead of the line even so.
            memorised = np.mean(own * fit.leverages * jury.shares) ** 4
            doubt = min(1, _UNDERSTATED * (jury.votes @ (losses + rise)) / self._line_error)
            losses += rise * (1 + _UNDERSTATED * memorised * doubt)
        return losses

    def _charge_for_running_off(self, model: Model, error: float) -> float:
        """For outputs on the probes that pass both the targets' range and the line's output."""
        rows, low, high = self._probes
        loss, outputs = self.jury.loss, self._outputs(model, rows)
        if not np.isfinite(outputs).all():
            return np.inf
        if not loss.degree:  # a probability cannot run off
            return 0
        excess = loss.of(np, outputs, outputs.clip(low, high)).sum(1).mean()
        observations = min(self.jury.evidence, probes.ROWS_TO_IMITATE)
        # The closer a model is to exact, the likelier it is that the truth runs off with it.
        doubt = np.sqrt(np.clip(error / self._line_error, 0, 1))
        return float(loss.misfit(observations, 1 + doubt * excess / self._line_error))

    @property
    def _line_error(self) -> float:
        return max(self.jury.votes @ self.lines.long.verdict.losses, self.jury.floor)

    @functools.cached_property
    def _probes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Their inputs, and the least and the most that is plausible for each output."""
        table = self.table
        rows = probes.like(table.x[: probes.ROWS_TO_IMITATE])
        line = self._outputs(self.lines.long.model, rows)
        low, high = table.scaled_y.min(0), table.scaled_y.max(0)
        margin = _MARGIN * (high - low)
        return rows, np.minimum(line, low - margin), np.maximum(line, high + margin)
