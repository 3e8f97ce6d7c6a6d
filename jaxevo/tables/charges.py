"""What a model pays for having been picked from many, in units of misfit."""

import math

_FOR_ANY_COLUMN = 3.0
FOR_AN_OPERATOR = 0.7  # times the search's penalty for a node


def for_columns(used: int, offered: int) -> float:
    """Twice the logarithm of the ways to pick them: about what the luckiest pick gains on noise."""
    if not used:
        return 0
    ways = math.lgamma(offered + 1) - math.lgamma(used + 1) - math.lgamma(offered - used + 1)
    return _FOR_ANY_COLUMN + math.log(offered) + 2 * ways
