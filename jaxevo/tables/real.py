"""Tables of real numbers: shifted and scaled in float64 here, searched in float32 on the device."""

import functools
import math
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from jaxevo.data.labels import Labels
from jaxevo.data.units import Scaling
from jaxevo.host.sizes import round_to_eighth, round_up
from jaxevo.tables import repeats, sampling
from jaxevo.tables.losses import Loss
from jaxevo.tables.table import Table, pad_rows, row_blocks

ROWS_IN_A_BLOCK = 512
BATCH = 64  # rows in a gradient step
NATURAL_SIZES = 0.1, 20.0  # inputs of such a root mean square go into formulas as they are
DWARFS = 100  # an offset this many times an input's spread is taken out
_ALL_PLACES = 400  # more decimal places than any float has
_MOST_NETWORK_DRAWS = 2**18  # rows of a long table that gradient steps go through
_MOST_FORMULA_DRAWS = 2**14


class Targets(NamedTuple):
    """Float32, with R rows including padding."""

    y: Any  # [R]
    weights: Any  # [R], which sum to 1 and are 0 in padding


class RealTable(Table):
    """x is [rows, inputs] and y [rows, outputs], in the user's units.

    An error is a loss in the search's units, summed over the outputs. Rows are merged where they
    repeat, and put in an order that looks random but depends only on their values. So the order in
    which they came changes nothing, and a weight of 2 is the same as a repeated row.
    """

    def __init__(
        self, x: np.ndarray, y: np.ndarray, weights: np.ndarray, loss: Loss, labels: Labels
    ) -> None:
        rows, merged, self.places = repeats.merge(x, y, weights)
        super().__init__(x[rows], y[rows])
        self.loss = loss
        self.labels = labels
        self.weights = merged / merged.sum()
        self._merged_weights = merged
        # Each row's independent observations, its say in judging, and what they all amount to.
        self.copies = repeats.copies(self.x, self.y, merged)
        self.votes = repeats.votes(self.weights, self.copies)
        self.evidence = round(1 / np.sum(self.votes**2 / self.copies))

        means, spreads = self._moments(self.y)
        if loss.is_class_likelihood:  # its targets have no units
            means = np.zeros_like(means)
            spreads = np.ones_like(spreads)
        self.y_scaling = Scaling(means, np.where(spreads > 0, spreads, 1))
        self.scaled_y = self.y_scaling.apply(self.y)
        self.constants = np.array([loss.constant(y, self.weights) for y in self.scaled_y.T])
        self.baseline = float(self.weights @ loss.of(np, self.constants, self.scaled_y).sum(1))
        self._samples: dict[int, sampling.Sample] = {}

    def without(self, rows: np.ndarray) -> "RealTable":
        """The table of all its rows but these."""
        weights = self._merged_weights.copy()
        weights[rows] = 0
        return RealTable(self.x, self.y, weights, self.loss, self.labels)

    def sample(self, most: int = sampling.SAMPLE_ROWS) -> sampling.Sample:
        """All the rows or, of a longer table, at most this many that stand for it."""
        if len(self) <= most:
            return sampling.Sample(np.arange(len(self)), self.weights, self.evidence)
        if most not in self._samples:
            self._samples[most] = self._importance.sample(most, self.evidence)
        return self._samples[most]

    def draw_cases(self, rng: np.random.Generator, most: int) -> np.ndarray:
        """Where weights differ, a row is drawn in proportion to its own, and may come twice."""
        if self._ends_of_weights is None:
            return super().draw_cases(rng, most)
        return self._ends_of_weights.searchsorted(rng.random(most) * self._ends_of_weights[-1])

    @functools.cached_property
    def _ends_of_weights(self) -> np.ndarray | None:
        return self.weights.cumsum() if np.ptp(self.weights) else None

    @functools.cached_property
    def _importance(self) -> sampling.Importance:
        misses = self.scaled_y - self.loss.to_target(np, self.constants)
        return sampling.Importance.of(self.x, self.network_scaling, misses, self.weights)

    def fitness(self, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The share of the best constant's loss that is removed; for squared loss, R²."""
        left = errors.astype(np.float64) / (self.baseline or 1)
        return 1 - left, left <= self.loss.exact

    def digest(self) -> str:
        return f"{super().digest()}{zlib.crc32(self.weights.data):08x}, {self.loss.name} loss"

    def criterion(self, fitness: Any, size: Any, penalty: float) -> Any:
        """Weighs fit against size, as Akaike's criterion does. Lower is better."""
        error = np.maximum(1 - fitness, self.loss.exact) * (self.baseline or 1)
        return self.loss.misfit(self.evidence, error) + penalty * size

    def error_of(self, model: Any, most_rows: int | None = None) -> float:
        """A champion's error, computed from its own predictions. NaN if one is undefined."""
        rows: Any = np.s_[:]
        weights = self.weights
        if most_rows:
            rows, weights, _ = self.sample(most_rows)
        with np.errstate(all="ignore"):
            outputs = self.y_scaling.apply(model(self.x[rows]))
            losses = self.loss.of(np, outputs, self.scaled_y[rows]).sum(1)
            error = np.sum(losses * weights)
        return float(error) if np.isfinite(error) else np.nan

    @functools.cached_property
    def formula_scaling(self) -> Scaling:
        """Changes only the inputs that need it, so that sin(angle) and a + b stay natural."""
        means, spreads = self._moments(self.x)
        shifts = np.zeros_like(means)
        for column in np.flatnonzero(np.abs(means) > DWARFS * spreads):
            spread = spreads[column]
            places = 1 - math.floor(math.log10(spread)) if spread else _ALL_PLACES
            shifts[column] = round(float(means[column]), places)  # it will be printed
        sizes = np.hypot(means - shifts, spreads)
        natural = (NATURAL_SIZES[0] <= sizes) & (sizes <= NATURAL_SIZES[1])
        return Scaling(shifts, np.where(natural | (sizes == 0), 1, sizes))

    def for_trees(self) -> tuple[np.ndarray, list[Targets]]:
        """Inputs as [blocks, inputs, rows in a block], and each output's targets."""
        rows = padded_rows(len(self))
        weights = pad_rows(self.weights, rows).astype(np.float32)
        columns = zip(self.x.T, *self.formula_scaling, strict=True)
        scaled = ((column - shift) / scale for column, shift, scale in columns)
        targets = [Targets(_pad(y, rows), weights) for y in self.scaled_y.T]
        return tree_inputs(scaled, self.x.shape), targets

    @functools.cached_property
    def network_scaling(self) -> Scaling:
        means, spreads = self._moments(self.x)
        return Scaling(means, np.where(spreads > 0, spreads, 1))

    @functools.cached_property
    def constant_inputs(self) -> frozenset[int]:
        """Nothing can be learned about these, so a model must not act on them when they do vary."""
        return frozenset(np.flatnonzero(self.x.min(0) == self.x.max(0)).tolist())

    def for_networks(self, block: int) -> tuple[np.ndarray, ...]:
        parts = row_blocks(self.network_scaling.apply(self.x), self.scaled_y, self.weights, block)
        blocks = round_to_eighth(len(parts[0]))  # the spare ones have no weight
        return tuple(pad_rows(part, blocks) for part in parts)

    def network_rows(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x = self.network_scaling.apply(self.x[rows])
        return x.astype(np.float32), self.scaled_y[rows].astype(np.float32)

    def network_batches(self) -> tuple[np.ndarray, ...]:
        """Every row once."""
        return self._batches(self.network_scaling, np.arange(len(self)), self.weights)

    def network_training_batches(self) -> tuple[np.ndarray, ...]:
        return self._training_batches(self.network_scaling, _MOST_NETWORK_DRAWS)

    def formula_training_batches(self) -> tuple[np.ndarray, ...]:
        return self._training_batches(self.formula_scaling, _MOST_FORMULA_DRAWS)

    def _training_batches(self, scaling: Scaling, most: int) -> tuple[np.ndarray, ...]:
        """Batches for gradient steps. In a long table, rare rows recur, so that each has some."""
        if len(self) <= sampling.SAMPLE_ROWS:
            return self._batches(scaling, np.arange(len(self)), self.weights)
        rows, weights = self._importance.draws(min(2 * len(self), most))
        return self._batches(scaling, rows, weights)

    def _batches(self, scaling: Scaling, rows: np.ndarray, weights: np.ndarray) -> tuple:
        """Inputs, targets and weights as [batches, ..., rows in a batch].

        Padding is spread evenly, so that each batch is as good a sample as the next.
        """
        room = round_to_eighth(len(rows), BATCH)
        parts = (scaling.apply(self.x[rows]), self.scaled_y[rows], pad_rows(weights, room))
        dealt = (_pad(part, room).reshape(BATCH, -1, *part.shape[1:]) for part in parts)
        return tuple(np.ascontiguousarray(np.moveaxis(part, 0, -1)) for part in dealt)

    def _moments(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each column's mean and standard deviation, without overflow at any scale."""

        def of(column: np.ndarray) -> tuple[float, float]:
            low = column.min()
            high = column.max()
            if low == high:
                return low, 0
            middle = low / 2 + high / 2
            half = high / 2 - low / 2
            unit = (column - middle) / half
            mean = np.sum(self.weights * unit)
            variance = np.sum(self.weights * (unit - mean) ** 2)
            return middle + half * mean, half * np.sqrt(variance)

        means, spreads = np.array([of(column) for column in columns.T], np.float64).T
        return means, spreads


def tree_inputs(columns: Iterable[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """The columns of a table of this shape, as float32 [blocks, inputs, rows in a block]."""
    rows = padded_rows(shape[0])
    block = min(rows, ROWS_IN_A_BLOCK)
    x = np.empty((rows // block, shape[1], block), np.float32)
    for n, column in enumerate(columns):
        x[:, n] = _pad(column, rows).reshape(-1, block)
    return x


def padded_rows(rows: int) -> int:
    """The rows that trees are run on: a power of two, or else whole blocks."""
    block = min(round_up(rows, least=32), ROWS_IN_A_BLOCK)
    return round_to_eighth(rows, least_step=block)


def _pad(values: np.ndarray, rows: int) -> np.ndarray:
    """Repeats a real row, where a formula is defined if it is defined at all."""
    return pad_rows(values.astype(np.float32), rows, mode="edge")
