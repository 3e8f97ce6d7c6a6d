"""What a model pays for having been picked from many, in units of misfit."""

import math

from jaxevo.tables.losses import Loss

_FOR_PICKING = 4.0
_FOR_ALL_COLUMNS = 1.0, 7.0  # of a long table, and of a wide one


def for_columns(used: int, offered: int, observations: int, loss: Loss) -> float:
    """About what the luckiest pick of so many columns gains on noise."""
    if not used:
        return 0
    # A faint signal still ranks classes usefully, where it would hardly change a number.
    caution = 1 if loss.degree else 0.5
    if used == offered:
        long, wide = _FOR_ALL_COLUMNS
        return caution * (long + (wide - long) * offered / (offered + observations))
    ways = math.lgamma(offered + 1) - math.lgamma(used + 1) - math.lgamma(offered - used + 1)
    # With few rows to spare, each lucky column makes the next one's luck count for more.
    spare = max(observations - 2 * used, 1)
    return caution * _FOR_PICKING + 2 * ways * observations / spare
