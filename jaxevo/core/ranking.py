"""Ordering by fitness, and dividing places in proportion."""

import numpy as np

_BITS = 24  # holds any index or rank, since populations stay below 2**24
LAST_GROUP = 2 ** (63 - 2 * _BITS) - 1


def best_first(fitness: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Indices by group, then by falling fitness; the later of two equals goes first.

    NumPy's unstable sorts are vectorised, and several times faster than `lexsort`.
    """
    rising = fitness.argsort()
    ordered = fitness[rising]
    keys = np.zeros(len(fitness), np.int64)
    (ordered[1:] != ordered[:-1]).cumsum(out=keys[1:])  # equals share a rank
    # One sort of these integers orders by group, then by rank, and then by index.
    keys <<= _BITS
    keys |= rising
    if groups is not None:
        keys -= groups[rising].astype(np.int64) << 2 * _BITS
    keys.sort()
    return keys[::-1] & (2**_BITS - 1)


def tournaments(rng: np.random.Generator, ranked: np.ndarray, size: int, count: int) -> np.ndarray:
    """The winners of `count` tournaments of `size`, among indices that are ranked best first."""
    # The best of k uniform ranks, by inverting its distribution rather than by k draws.
    from_the_worst = rng.random(count) ** (1 / size) * len(ranked)
    return ranked[::-1].take(from_the_worst.astype(np.int64), mode="clip")


def merit(fitness: np.ndarray, known_range: tuple[float, float] | None = None) -> np.ndarray:
    """Fitness from 0 to 1, within the problem's range or else the generation's."""
    worst, best = known_range or (fitness[fitness > -np.inf].min(), fitness.max())
    span = best / 2 - worst / 2  # halved, so that it cannot overflow
    return ((fitness / 2 - worst / 2) / span).clip(0, 1) if span else np.zeros(len(fitness))


def apportion(weights: np.ndarray, total: int) -> np.ndarray:
    """Whole shares that sum to `total`, by largest remainder. All-zero weights share equally."""
    if not weights.any():
        weights = np.ones(len(weights))
    exact = total * weights / weights.sum()
    shares = exact.astype(np.int64)
    shares[(shares - exact).argsort(kind="stable")[: total - shares.sum()]] += 1
    return shares
