"""What a model pays for having been picked from many, in units of misfit."""

import math
from typing import NamedTuple

from jaxevo.tables.losses import Loss


class Caution(NamedTuple):
    """What a model must gain to be preferred to a constant."""

    picking: float  # if it picks among the columns
    long: float  # if it uses all, of a table with many more rows
    wide: float  # the same, with many more columns
    fitness: float  # a gain that is not worth a long line, however sure it is


def caution(loss: Loss) -> Caution:
    """A faint signal still ranks classes usefully, where it would hardly change a number."""
    return Caution(6, 1, 9, 0.002) if loss.degree else Caution(2, 0, 4, 0)


def for_columns(used: int, offered: int, observations: int, loss: Loss) -> float:
    """About what the luckiest pick of so many columns gains on noise."""
    picking, long, wide, _ = caution(loss)
    if not used:
        return 0
    if used == offered:
        return long + (wide - long) * (offered / (offered + observations)) ** 2
    ways = math.lgamma(offered + 1) - math.lgamma(used + 1) - math.lgamma(offered - used + 1)
    # With few rows to spare, each lucky column makes the next one's luck count for more.
    spare = max(observations - 2 * used, 1)
    return picking + 2 * ways * observations / spare
