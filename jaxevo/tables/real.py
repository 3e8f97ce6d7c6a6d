"""Tables of real numbers: shifted and scaled in float64 here, searched in float32 on the device."""

import functools
import math
import zlib
from typing import Any, NamedTuple

import numpy as np

from jaxevo.engine.devices import round_to_eighth, round_up
from jaxevo.engine.summing import plain_sums
from jaxevo.labels import Labels
from jaxevo.tables.losses import Loss, fit_line, misfit
from jaxevo.tables.table import Table, row_blocks
from jaxevo.units import Scaling

ROWS_IN_A_BLOCK = 512
BATCH = 64  # rows in a gradient step
EXACT = 1e-11  # a share of the target's variance; float32 leaves about 1e-13 of a true formula
NATURAL_SIZES = 0.1, 20.0  # inputs of such a root mean square go into formulas as they are
DWARFS = 100  # an offset this many times an input's spread is taken out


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
        rows, merged = _distinct_rows([*x.T, *y.T], weights)
        super().__init__(x[rows], y[rows])
        self.weights, self.loss, self.labels = merged / merged.sum(), loss, labels
        counted = (merged == np.round(merged)).all() and merged.sum() < 2**53
        # The observations that the rows stand for, when size is weighed against fit.
        self.evidence = (
            int(merged.sum() // np.gcd.reduce(merged.astype(int))) if counted else len(rows)
        )

        means, spreads = self._moments(self.y)
        if loss.name == "logistic":
            means, spreads = np.zeros_like(means), np.ones_like(spreads)
        self.y_scaling = Scaling(means, np.where(spreads > 0, spreads, 1))
        self.scaled_y = self.y_scaling.apply(self.y)
        constant = np.zeros(len(self))
        self.baseline = sum(
            fit_line(np, plain_sums, loss, constant, y, self.weights)[2] for y in self.scaled_y.T
        )

    def fitness(self, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The share of the best constant's loss that is removed; for squared loss, R²."""
        left = errors.astype(np.float64) / (self.baseline or 1)
        return 1 - left, left <= self.exact

    def digest(self) -> str:
        return f"{super().digest()}{zlib.crc32(self.weights.data):08x}, {self.loss.name} loss"

    def criterion(self, fitness: Any, size: Any, penalty: float) -> Any:
        """Weighs fit against size, as Akaike's criterion does. Lower is better."""
        error = np.maximum(1 - fitness, self.exact) * (self.baseline or 1)
        return misfit(self.loss, self.evidence, error) + penalty * size

    @property
    def exact(self) -> float:
        """The share of the loss that a solution may leave."""
        return {"squared": EXACT, "absolute": 10 * EXACT**0.5, "logistic": 1e-3}[self.loss.name]

    def error_of(self, model: Any, most_rows: int | None = None) -> float:
        """A champion's error, computed from its own predictions. NaN if one is undefined."""
        rows = slice(most_rows)
        with np.errstate(all="ignore"):
            outputs = self.y_scaling.apply(model(self.x[rows]))
            losses = self.loss.of(np, outputs, self.scaled_y[rows]).sum(1)
            error = np.average(losses, weights=self.weights[rows])
        return float(error) if np.isfinite(error) else np.nan

    @functools.cached_property
    def formula_scaling(self) -> Scaling:
        """Changes only the inputs that need it, so that sin(angle) and a + b stay natural."""
        means, spreads = self._moments(self.x)
        shifts = np.zeros_like(means)
        for column in np.flatnonzero(np.abs(means) > DWARFS * spreads):
            places = 1 - math.floor(math.log10(spreads[column])) if spreads[column] else 400
            shifts[column] = round(float(means[column]), places)  # it will be printed
        sizes = np.hypot(means - shifts, spreads)
        natural = (NATURAL_SIZES[0] <= sizes) & (sizes <= NATURAL_SIZES[1])
        return Scaling(shifts, np.where(natural | (sizes == 0), 1, sizes))

    @functools.cached_property
    def for_trees(self) -> tuple[np.ndarray, list[Targets]]:
        """Inputs as [blocks, inputs, rows in a block], and each output's targets."""
        rows = padded_rows(len(self))
        weights = np.pad(self.weights, (0, rows - len(self))).astype(np.float32)
        return self.tree_inputs(len(self)), [
            Targets(_pad(y, rows), weights) for y in self.scaled_y.T
        ]

    @functools.cached_property
    def network_scaling(self) -> Scaling:
        means, spreads = self._moments(self.x)
        return Scaling(means, np.where(spreads > 0, spreads, 1))

    def for_networks(self, block: int) -> tuple[np.ndarray, ...]:
        parts = row_blocks(self.network_scaling.apply(self.x), self.scaled_y, self.weights, block)
        spare = round_to_eighth(len(parts[0])) - len(parts[0])  # empty blocks
        return tuple(np.pad(part, [(0, spare)] + [(0, 0)] * (part.ndim - 1)) for part in parts)

    @functools.cached_property
    def network_batches(self) -> tuple[np.ndarray, ...]:
        return self._batches(self.network_scaling, len(self))

    @functools.cached_property
    def formula_batches(self) -> tuple[np.ndarray, ...]:
        return self._batches(self.formula_scaling, min(len(self), 2**14))

    def _batches(self, scaling: Scaling, first_rows: int) -> tuple[np.ndarray, ...]:
        """Inputs, targets and weights as [batches, ..., rows in a batch], for gradient steps.

        Padding is spread evenly, so that each batch is as good a sample as the next.
        """
        rows = round_to_eighth(first_rows, BATCH)
        weights = np.pad(self.weights[:first_rows], (0, rows - first_rows))
        parts = scaling.apply(self.x[:first_rows]), self.scaled_y[:first_rows], weights
        dealt = (_pad(part, rows).reshape(BATCH, -1, *part.shape[1:]) for part in parts)
        return tuple(np.ascontiguousarray(np.moveaxis(part, 0, -1)) for part in dealt)

    def tree_inputs(self, first_rows: int) -> np.ndarray:
        rows = padded_rows(first_rows)
        block = min(rows, ROWS_IN_A_BLOCK)
        x = np.empty((rows // block, self.x.shape[1], block), np.float32)
        for column, (shift, scale) in enumerate(zip(*self.formula_scaling, strict=True)):
            scaled = (self.x[:first_rows, column] - shift) / scale
            x[:, column] = _pad(scaled, rows).reshape(-1, block)
        return x

    def _moments(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each column's mean and standard deviation, without overflow at any scale."""

        def of(column: np.ndarray) -> tuple[float, float]:
            low, high = column.min(), column.max()
            if low == high:
                return low, 0
            middle, half = low / 2 + high / 2, high / 2 - low / 2
            unit = (column - middle) / half
            mean = np.sum(self.weights * unit)
            return middle + half * mean, half * np.sqrt(np.sum(self.weights * (unit - mean) ** 2))

        means, spreads = np.array([of(column) for column in columns.T], np.float64).T
        return means, spreads


def padded_rows(rows: int) -> int:
    return round_to_eighth(rows, min(round_up(rows, 32), ROWS_IN_A_BLOCK))


def _pad(values: np.ndarray, rows: int) -> np.ndarray:
    """Repeats a real row, where a formula is defined if it is defined at all."""
    padding = [(0, rows - len(values))] + [(0, 0)] * (values.ndim - 1)
    return np.pad(values.astype(np.float32), padding, "edge")


def _distinct_rows(columns: list[np.ndarray], weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the distinct rows that have weight, in order of a hash, and their weights."""
    kept = np.flatnonzero(weights)
    hashes = np.zeros(len(kept), np.uint64)
    for column in columns:
        halves = column[kept] / 2
        unit = (halves - halves.min()) / (np.ptp(halves) or 1)  # the same in any units
        hashes = (hashes ^ unit.astype(np.float32).view(np.uint32)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    order = np.argsort(hashes, kind="stable")
    rows, hashes = kept[order], hashes[order]

    repeats = 1 + np.flatnonzero(hashes[1:] == hashes[:-1])
    for column in columns:
        repeats = repeats[column[rows[repeats]] == column[rows[repeats - 1]]]
    firsts = np.delete(np.arange(len(rows)), repeats)
    return rows[firsts], np.add.reduceat(weights[rows], firsts)
