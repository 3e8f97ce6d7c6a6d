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
    if loss.is_class_likelihood:
        return Caution(picking=2, long=0, wide=4, fitness=0)
    return Caution(picking=6, long=1, wide=9, fitness=0.002)


def for_columns(used: int, offered: int, observations: int, loss: Loss) -> float:
    """About what the luckiest pick of so many columns gains on noise."""
    if not used:
        return 0
    least = caution(loss)
    if used == offered:
        width = offered / (offered + observations)  # near 0 for a long table, and 1 for a wide one
        return least.long + (least.wide - least.long) * width**2
    log_picks = math.lgamma(offered + 1) - math.lgamma(used + 1) - math.lgamma(offered - used + 1)
    # With few rows to spare, each lucky column makes the next one's luck count for more.
    spare = max(observations - 2 * used, 1)
    return least.picking + 2 * log_picks * observations / spare
