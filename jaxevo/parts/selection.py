"""Choosing parents, with every argument checked."""

from typing import Annotated

import numpy as np

from jaxevo.algorithms.selection.lexicase import lexicase as unchecked_lexicase
from jaxevo.core import ranking
from jaxevo.host.indices import check_generator, one_each, real_numbers, whole_numbers
from jaxevo.settings import MAX_POPULATION, Between, Finite, check

_Total = Annotated[int, Between(0, 2**40)]


def best_first(fitness: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Indices by falling `fitness`, with NaN last. The later of two equals goes first.

    With `groups`, a small whole number for each, they are in order of group before that.
    """
    fitness = real_numbers("fitness", fitness)
    check("the number of scores", len(fitness), Annotated[int, Between(0, MAX_POPULATION)])
    if groups is not None:
        groups = whole_numbers("groups", groups, 0, ranking.LAST_GROUP, len(fitness))
    return ranking.best_first(np.where(np.isnan(fitness), -np.inf, fitness), groups)


def tournaments(rng: np.random.Generator, ranked: np.ndarray, size: int, count: int) -> np.ndarray:
    """The winners of `count` tournaments of `size`, among indices that are `ranked` best first."""
    check_generator(rng)
    check("size", size, Annotated[float, Between(1)])
    check("count", count, _Total)
    if not len(ranked := one_each("ranked", ranked)):
        raise ValueError("a tournament needs at least one model in ranked")
    return ranking.tournaments(rng, ranked, size, count)


def merit(fitness: np.ndarray, known_range: tuple[float, float] | None = None) -> np.ndarray:
    """`fitness` from 0 to 1, within the worst and best of `known_range`, or else of its own.

    Whatever is not finite gets 0.
    """
    fitness = real_numbers("fitness", fitness)
    if known_range is not None:
        worst, best = known_range = tuple(real_numbers("known_range", known_range, 2).tolist())
        check("the worst of known_range", worst, Finite)
        check("the best of known_range", best, Finite)
        if worst > best:
            raise ValueError(f"known_range must be (worst, best), not {known_range}")
    if not (finite := np.isfinite(fitness)).any():
        return np.zeros(len(fitness))
    return ranking.merit(np.where(finite, fitness, -np.inf), known_range)


def apportion(weights: np.ndarray, total: int) -> np.ndarray:
    """Whole shares in proportion to `weights`, that sum to `total`. All zeros share equally."""
    weights = real_numbers("weights", weights)
    check("total", total, _Total)
    if not len(weights) or not ((weights >= 0) & (weights < np.inf)).all():
        raise ValueError("weights must hold at least one number, and none negative or not finite")
    scaled = np.ldexp(weights, -np.frexp(weights.max())[1])  # exactly, so the sum cannot overflow
    return ranking.apportion(scaled, total)


def lexicase(rng: np.random.Generator, case_errors: np.ndarray, count: int) -> np.ndarray:
    """`count` parents by lexicase selection, from `case_errors` of shape [models, cases].

    Unless all errors are whole numbers, those within ε of the best on a case count as ties. ε is
    that case's median absolute deviation. What is not finite counts as the worst.
    """
    check_generator(rng)
    check("count", count, _Total)
    errors = np.asarray(case_errors)
    if errors.ndim != 2 or not errors.size or errors.dtype.kind not in "fiub":
        raise ValueError(
            "case_errors must be numbers of shape [models, cases]; scores have them only if"
            f" cases_needed() is above 0. These are {errors.dtype}{list(errors.shape)}"
        )
    return unchecked_lexicase(rng, np.where(np.isfinite(errors), errors, np.inf), count)
