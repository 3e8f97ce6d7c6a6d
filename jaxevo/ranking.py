"""Ordering by fitness, and dividing places in proportion."""

import numpy as np

_BITS = 24  # holds any index or rank, since populations stay below 2**24


def best_first(fitness: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Indices by group, then by falling fitness; the later of two equals goes first.

    NumPy's unstable sorts are vectorised, and several times faster than `lexsort`.
    """
    rising = np.argsort(fitness)
    ordered = fitness[rising]
    keys = np.zeros(len(fitness), np.int64)
    np.cumsum(ordered[1:] != ordered[:-1], out=keys[1:])  # equals share a rank
    keys <<= _BITS
    keys |= rising
    if groups is not None:
        keys -= groups[rising].astype(np.int64) << 2 * _BITS
    keys.sort()
    return keys[::-1] & (2**_BITS - 1)


def apportion(weights: np.ndarray, total: int) -> np.ndarray:
    """Whole shares that sum to `total`, by largest remainder. All-zero weights share equally."""
    if not weights.any():
        weights = np.ones(len(weights))
    exact = total * weights / weights.sum()
    shares = exact.astype(np.int64)
    shares[np.argsort(shares - exact, kind="stable")[: total - shares.sum()]] += 1
    return shares
