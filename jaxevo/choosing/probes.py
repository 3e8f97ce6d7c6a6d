"""Made-up rows that are like fresh ones, on which a pole or a runaway term shows itself."""

import numpy as np
from scipy import special, stats

ROWS_TO_IMITATE = 2000
_PROBES = 4000
_TAIL_ROWS = 4  # the outermost values, whose spacing tells how much further a column may reach
_FURTHEST = 3.0  # times that spacing
_FEW_VALUES = 12  # a column with more is continuous
_MIXED = 3  # rows, from which a probe takes its direction


def like(x: np.ndarray) -> np.ndarray:
    """[probes, inputs]. Each is a row of x that has moved a little in the ranks of each column.

    Columns move together as they vary together. Those of a few values stay as they are or, in half
    of the probes, all come from another row, so that a rare category meets other inputs.
    """
    rng = np.random.default_rng(0)
    rows = len(x)
    origins, strangers = rng.integers(rows, size=(2, _PROBES))
    probes = x[np.where(np.arange(_PROBES) % 2, origins, strangers)]
    ordered = np.sort(x, axis=0)
    distinct = 1 + np.count_nonzero(np.diff(ordered, axis=0), axis=0)
    smooth = np.flatnonzero(distinct > max(2, min(rows // 3, _FEW_VALUES)))
    scores = special.ndtri(stats.rankdata(x[:, smooth], axis=0) / (rows + 1))
    # A mix of other rows is close to normal, and has the columns' correlations.
    others = scores[rng.integers(rows, size=(_MIXED, _PROBES))]
    mix = rng.normal(size=(_MIXED, _PROBES, 1))
    step = rows**-0.2  # the usual bandwidth of a kernel density estimate
    moved = np.sqrt(1 - step**2) * scores[origins] + step * (mix * others).sum(0) / np.sqrt(_MIXED)
    ranks = special.ndtr(moved.clip(-4, 4)) * (rows + 1)
    for column, own in zip(smooth, ranks.T, strict=True):
        probes[:, column] = _at_ranks(ordered[:, column], own)
    return probes


def _at_ranks(ordered: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Ranks count from 1. Beyond the ends the tails are exponential, and keep a column's sign."""
    rows = len(ordered)
    within = np.interp(ranks, np.arange(1, rows + 1), ordered)
    below = _beyond(ordered, rarity=np.minimum(ranks, 1))
    above = -_beyond(-ordered[::-1], rarity=np.minimum(rows + 1 - ranks, 1))  # mirrored
    return np.where(ranks < 1, below, np.where(ranks > rows, above, within))


def _beyond(ordered: np.ndarray, rarity: np.ndarray) -> np.ndarray:
    """Values below the lowest, which this share of all such values would pass."""
    lowest = ordered[:_TAIL_ROWS]
    reach = np.minimum(-np.log(rarity), _FURTHEST) * (lowest[-1] - lowest[:-1].mean())
    if lowest[0] >= 0:
        return lowest[0] * np.exp(-np.minimum(reach / (lowest.mean() or 1), 30))
    return lowest[0] - reach
