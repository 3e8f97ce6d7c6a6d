"""Made-up rows that are like fresh ones, on which a pole or a runaway term shows itself."""

import numpy as np
from scipy import special, stats

ROWS_TO_IMITATE = 2000
_PROBES = 4000
_TAIL_ROWS = 4  # the outermost values, whose spacing tells how much further a column may reach
_FURTHEST = 3.0  # times that spacing


def like(x: np.ndarray) -> np.ndarray:
    """[probes, inputs]. Each is a row of x that has moved a little in the ranks of each column.

    Columns move together as they vary together. Those of a few values stay as they are or, in half
    of the probes, all come from another row, so that a rare category meets other inputs.
    """
    rng, rows = np.random.default_rng(0), len(x)
    origins, strangers = rng.integers(rows, size=(2, _PROBES))
    probes = x[np.where(np.arange(_PROBES) % 2, origins, strangers)]
    ordered = np.sort(x, axis=0)
    distinct = 1 + np.count_nonzero(np.diff(ordered, axis=0), axis=0)
    smooth = np.flatnonzero(distinct > max(2, min(rows // 3, 12)))
    scores = special.ndtri(stats.rankdata(x[:, smooth], axis=0) / (rows + 1))
    # A mix of other rows is close to normal, and has the columns' correlations.
    others = scores[rng.integers(rows, size=(3, _PROBES))]
    mix = rng.normal(size=(3, _PROBES, 1))
    step = rows**-0.2
    moved = np.sqrt(1 - step**2) * scores[origins] + step * (mix * others).sum(0) / np.sqrt(3)
    ranks = special.ndtr(moved.clip(-4, 4)) * (rows + 1)
    for column, own in zip(smooth, ranks.T, strict=True):
        probes[:, column] = _at_ranks(ordered[:, column], own)
    return probes


def _at_ranks(ordered: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Ranks count from 1. Beyond the ends the tails are exponential, and keep a column's sign."""
    rows = len(ordered)
    within = np.interp(ranks, np.arange(1, rows + 1), ordered)
    below = _beyond(ordered[:_TAIL_ROWS], ordered[0] >= 0, np.minimum(ranks, 1))
    above = -_beyond(-ordered[::-1][:_TAIL_ROWS], ordered[-1] <= 0, np.minimum(rows + 1 - ranks, 1))
    return np.where(ranks < 1, below, np.where(ranks > rows, above, within))


def _beyond(lowest: np.ndarray, is_positive: bool, rarity: np.ndarray) -> np.ndarray:
    """Values below the lowest, which this share of all such values would pass."""
    reach = np.minimum(-np.log(rarity), _FURTHEST) * (lowest[-1] - lowest[:-1].mean())
    if is_positive:
        return lowest[0] * np.exp(-np.minimum(reach / (lowest.mean() or 1), 30))
    return lowest[0] - reach
