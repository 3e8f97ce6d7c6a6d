"""The choice itself: the best straight line stands until a model of the front clearly beats it."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from jaxevo.choosing import probes
from jaxevo.choosing.families import Family
from jaxevo.choosing.leverage import linearised
from jaxevo.choosing.lines import Line, lines_for
from jaxevo.choosing.predictions import Predictions, outputs_of, predict
from jaxevo.choosing.validation import Assessment, Validation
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
    assessment: Assessment


class Baselines(NamedTuple):
    """The straight lines, as models for all outputs."""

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
    validation: Validation
    lines: Baselines

    @classmethod
    def on(cls, table: RealTable, family: Family, max_size: int, is_strict: bool) -> Self:
        """Fits the lines, which need no search."""
        validation = Validation.of(table, SAMPLE_ROWS)
        z = np.ascontiguousarray(table.network_scaling.apply(validation.x).T)
        constant_size, term_sizes = family.sizes_in_a_line(table)
        room = max_size // validation.y.shape[1] - constant_size  # for the terms of each output

        def candidate(lines: Sequence[Line]) -> Candidate:
            losses = np.sum([line.losses for line in lines], 0)
            assessment = Assessment(losses, sum(line.charge for line in lines))
            return Candidate(family.line(lines, table), assessment)

        each_output = [lines_for(validation, z, y, term_sizes, room) for y in validation.y.T]
        constant = candidate([own.constant for own in each_output])
        short = long = candidate([own.short for own in each_output])
        if any(own.long is not own.short for own in each_output):
            long = candidate([own.long for own in each_output])
        if short.model.size > max_size:
            raise ValueError(
                f"max_size is {max_size}, and the smallest model has {short.model.size} nodes"
            )
        return cls(table, family, max_size, is_strict, validation, Baselines(constant, short, long))

    def best(self, front: Sequence[Champion]) -> Model:
        """Of the front's models and the lines, the likeliest to do well on fresh rows."""
        if not self.table.baseline:
            return self.lines.constant.model
        small = sorted((c for c in front if c.size <= self.max_size), key=lambda c: c.size)
        for champion in small:
            # Luck can separate classes, but cannot meet numbers exactly.
            if champion.solved and not self.validation.loss.is_class_likelihood:
                return champion.model
        incumbent = self.lines.short
        with np.errstate(all="ignore"):
            for champion in small:
                incumbent = self._challenge(champion.model, incumbent) or incumbent
        return self.lines.long.model if self._needs_the_long_line(incumbent) else incumbent.model

    def _needs_the_long_line(self, incumbent: Candidate) -> bool:
        """Whether it is far better, or has over a quarter of its gain to itself."""
        validation = self.validation
        constant, _, long = self.lines
        if self.is_strict or long.model.size <= self.max_size:
            return False
        constant_error = validation.error(constant.assessment.losses)
        worse = self._line_error + _WORTH_A_LONG_LINE * constant_error
        much = validation.misfit(worse) - validation.misfit(self._line_error)
        lead = validation.score(incumbent.assessment) - validation.score(long.assessment)
        gain = validation.score(constant.assessment) - validation.score(long.assessment)
        return bool(lead > min(much, gain / 4))

    def _challenge(self, model: Model, incumbent: Candidate) -> Candidate | None:
        """The model as the new incumbent, if it wins. The cheapest checks come first."""
        validation = self.validation
        used = len(model.used_inputs())
        if not used:  # the lines have the best constant already
            return None
        predictions = predict(model, self.table, validation.x, validation.y)
        outputs, losses = predictions
        lead = validation.misfit(self._line_error) - validation.misfit(validation.error(losses))
        charge = charges.for_columns(used, model.inputs, validation.evidence, validation.loss)
        charge += self.family.charge(model, lead / validation.evidence)
        as_fitted = Assessment(losses, charge)
        if not validation.score(as_fitted) < validation.score(incumbent.assessment):
            return None

        losses = self.left_out(model, predictions)
        changes = outputs - outputs_of(incumbent.model, self.table, validation.x)
        surcharge = validation.surcharge(Assessment(losses, charge), incumbent.assessment, changes)
        if not validation.prefers(Assessment(losses, charge + surcharge), incumbent.assessment):
            return None

        charge += self._charge_for_running_off(model, validation.error(losses))
        wins = validation.prefers(Assessment(losses, charge + surcharge), incumbent.assessment)
        return Candidate(model, Assessment(losses, charge)) if wins else None

    def left_out(self, model: Model, predictions: Predictions) -> np.ndarray:
        """[rows] the model's losses, each raised by what leaving its row out would cost."""
        validation = self.validation
        losses = predictions.losses
        noise = validation.loss.dispersion(validation.weights @ losses) / self.table.evidence
        # The model was fitted to all rows, of which one in a sample stands for several.
        own = self.table.weights[self.table.sample(SAMPLE_ROWS).rows] / validation.weights
        for sensitivity in self.family.sensitivities(model, self.table, validation.x):
            part = predictions.outputs.T[sensitivity.outputs]
            y = validation.y.T[sensitivity.outputs]
            residuals, weights = validation.least_squares_near(part, y)
            fit = linearised(sensitivity, residuals, weights, noise)
            settled = part + residuals - fit.residuals
            without = validation.left_out(settled, fit.residuals, own * fit.leverages)
            rise = (validation.loss.of(np, without, y) - validation.loss.of(np, settled, y)).sum(0)
            # The derivatives are held fixed, though they too were shaped by the row. That matters
            # where rows are memorised, unless the model is far ahead of the line even so.
            memorised = np.mean(own * fit.leverages * validation.shares) ** 4
            doubt = min(1, _UNDERSTATED * validation.error(losses + rise) / self._line_error)
            losses = losses + rise * (1 + _UNDERSTATED * memorised * doubt)
        return losses

    def _charge_for_running_off(self, model: Model, error: float) -> float:
        """For outputs on the probes that pass both the targets' range and the line's output."""
        rows, low, high = self._probes
        loss = self.validation.loss
        outputs = outputs_of(model, self.table, rows)
        if not np.isfinite(outputs).all():
            return np.inf
        if loss.is_class_likelihood:  # a probability cannot run off
            return 0
        excess = loss.of_rows(outputs, outputs.clip(low, high)).mean()
        observations = min(self.validation.evidence, probes.ROWS_TO_IMITATE)
        # The closer a model is to exact, the likelier it is that the truth runs off with it.
        doubt = np.sqrt(np.clip(error / self._line_error, 0, 1))
        return float(loss.misfit(observations, 1 + doubt * excess / self._line_error))

    @property
    def _line_error(self) -> float:
        error = self.validation.error(self.lines.long.assessment.losses)
        return max(error, self.validation.floor)

    @functools.cached_property
    def _probes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Their inputs, and the least and the most that is plausible for each output."""
        table = self.table
        rows = probes.like(table.x[: probes.ROWS_TO_IMITATE])
        line = outputs_of(self.lines.long.model, table, rows)
        low = table.scaled_y.min(0)
        high = table.scaled_y.max(0)
        margin = _MARGIN * (high - low)
        return rows, np.minimum(line, low - margin), np.maximum(line, high + margin)
