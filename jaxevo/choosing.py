"""Choosing from a front the model that is likely to do best on fresh rows."""

import numpy as np

from jaxevo.front import Champion
from jaxevo.model import Model
from jaxevo.result import Result
from jaxevo.tables.real import RealTable

_ROWS_TO_CHECK = 1_000_000  # in all, over the models of a front
_FEWEST_MODELS = 4
_PROBES = 4000
_WILD = 3.0  # times a model's range on the data, beyond that range


def affordable_front(result: Result, table: RealTable) -> list[Champion]:
    """Each model is checked on every row, so a long table gets only some of the sizes."""
    return result.some_of_front(max(_FEWEST_MODELS, _ROWS_TO_CHECK // len(table)))


def seconds_needed(table: RealTable) -> float:
    """A rough allowance for building the front and choosing from it."""
    rows = max(_FEWEST_MODELS * len(table), min(50 * len(table), _ROWS_TO_CHECK))
    return 0.4 + 5e-7 * rows * (1 + table.loss.steps / 3)


def model(front: list[Champion], table: RealTable, max_size: int, penalty: float) -> Model:
    """The best trade of fit against size, among models that stay tame between the rows."""

    def score(champion: Champion) -> float:
        return table.criterion(champion.fitness, champion.model.size, penalty)

    small = [champion for champion in front if champion.model.size <= max_size]
    if not small:
        raise ValueError(
            f"max_size is {max_size}, and the smallest model has {front[0].model.size} nodes"
        )
    rng = np.random.default_rng(0)
    ones, others = table.x[rng.integers(len(table), size=(2, _PROBES))]
    between = ones + rng.random((_PROBES, 1)) * (others - ones)
    for champion in sorted(small, key=score):
        if champion.solved or _is_tame(champion.model(table.x[:_PROBES]), champion.model(between)):
            return champion.model
    return small[0].model


def _is_tame(on_rows: np.ndarray, between: np.ndarray) -> bool:
    low, high = on_rows.min(0), on_rows.max(0)
    reach = _WILD * (high - low)
    return bool(((low - reach <= between) & (between <= high + reach)).all())
