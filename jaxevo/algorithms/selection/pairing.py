"""Pairing parents, however they were chosen, and of whatever kind of model."""

from collections.abc import Callable

import numpy as np

from jaxevo.core.variation import NO_PARENT


def couples(
    rng: np.random.Generator,
    choose: Callable[[int], np.ndarray],
    sizes: np.ndarray,
    count: int,
    parsimony: float,
) -> tuple[np.ndarray, np.ndarray]:
    """[count] mothers and fathers. With chance `parsimony`, one is the smaller of two choices.

    `choose(n)` gives n parents, and `sizes` are those of the population.
    """
    (challenged,) = (rng.random(2 * count, np.float32) < parsimony).nonzero()
    parents = choose(2 * count + len(challenged))
    chosen = parents[challenged]
    rivals = parents[2 * count :]
    parents[challenged] = np.where(sizes[rivals] < sizes[chosen], rivals, chosen)
    mothers = parents[:count]
    mothers.sort()  # relatives then lie together, where an evaluator finds what they share
    return mothers, parents[count : 2 * count]


def at_rate(rng: np.random.Generator, fathers: np.ndarray, crossover_rate: float) -> np.ndarray:
    """Each father with this chance, and otherwise NO_PARENT."""
    return np.where(rng.random(len(fathers), np.float32) < crossover_rate, fathers, NO_PARENT)
