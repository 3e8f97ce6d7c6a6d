"""Lexicase selection (Spector, 2012), with the ε of La Cava and others (2016) for real values.

To choose one parent, the cases are taken in a random order, and each keeps only those who do best
on it among those that are left. So a model that alone solves a hard case breeds, whatever its mean.
It reads only errors, and so serves any kind of model.
"""

from typing import NamedTuple

import numpy as np

from jaxevo.host import threads
from jaxevo.host.kernels import inlined, kernel
from jaxevo.host.sizes import divide_up
from jaxevo.host.streams import Stream, below, draw_key, new_stream, seek

# A choice costs as much as it has contenders, so a larger population is dealt into random pools.
POOL = 2048
_TO_ESTIMATE_FROM = 1024  # models, for ε


class _Pool(NamedTuple):
    """Models with the same errors would stay together through every case, so they are one kind."""

    errors: np.ndarray  # [cases, kinds] float64
    members: np.ndarray  # the models of each kind in turn
    ends: np.ndarray  # [kinds] where each ends in `members`


def lexicase(rng: np.random.Generator, errors: np.ndarray, count: int) -> np.ndarray:
    """[count] parents, by `errors` [P, cases], in which inf stands for undefined."""
    shuffled = rng.permutation(len(errors))
    epsilons = _epsilons(errors[shuffled[:_TO_ESTIMATE_FROM]])
    pools = divide_up(len(errors), POOL)
    parents = np.empty(count, np.int64)

    def scratch() -> tuple:
        return np.empty(POOL, np.int64), np.empty(len(epsilons), np.int64), new_stream()

    for members, chosen in zip(
        np.array_split(shuffled, pools), np.array_split(parents, pools), strict=True
    ):
        arguments = _pool(errors, members), epsilons, chosen, draw_key(rng)
        threads.run_kernel(_choose, *arguments, count=len(chosen), scratch=scratch, least=256)
    return rng.permutation(parents)  # so that mates may come from different pools


def _pool(errors: np.ndarray, members: np.ndarray) -> _Pool:
    own = np.ascontiguousarray(errors[members])
    as_bytes = own.view(f"V{own[0].nbytes}").ravel()
    _, firsts, kinds = np.unique(as_bytes, return_index=True, return_inverse=True)
    by_case = np.ascontiguousarray(own[firsts].T, np.float64)
    return _Pool(by_case, members[kinds.argsort(kind="stable")], np.bincount(kinds).cumsum())


def _epsilons(errors: np.ndarray) -> np.ndarray:
    """[cases] the median absolute deviation of each, among the models that are defined.

    It is 0 for all if every error is a whole number, which gives plain lexicase selection.
    """
    epsilons = np.zeros(errors.shape[1])
    defined = errors[np.isfinite(errors).all(1)].astype(np.float64)
    if (defined != np.round(defined)).any():
        epsilons = np.median(np.abs(defined - np.median(defined, 0)), 0)
    return epsilons


@kernel
def _choose(
    pool: _Pool,
    epsilons: np.ndarray,
    parents: np.ndarray,
    key: int,
    start: int,
    stop: int,
    left: np.ndarray,
    cases: np.ndarray,
    stream: Stream,
) -> None:
    for choice in range(start, stop):
        seek(stream, key, choice)
        for case in range(len(cases)):
            cases[case] = case
        count = len(pool.ends)
        for kind in range(count):
            left[kind] = kind
        for done in range(len(cases)):
            if count == 1:
                break
            drawn = done + below(stream, len(cases) - done)
            case = cases[drawn]
            cases[drawn] = cases[done]
            count = _keep_the_best(pool.errors[case], epsilons[case], left[:count])
        parents[choice] = pool.members[_any_member(left[:count], pool.ends, stream)]


@inlined
def _keep_the_best(errors: np.ndarray, epsilon: float, left: np.ndarray) -> int:
    """Moves those within ε of the least error to the front, and returns how many they are.

    Unsigned indices spare numba its test for negative ones.
    """
    least = np.inf
    for kind in left:
        least = min(least, errors[np.uint64(kind)])
    kept = 0
    for kind in left:
        left[np.uint64(kept)] = kind
        kept += errors[np.uint64(kind)] <= least + epsilon
    return kept


@inlined
def _any_member(kinds: np.ndarray, ends: np.ndarray, stream: Stream) -> int:
    """A place in `members`, uniform over all the models of these kinds."""
    place = seen = 0
    for kind in kinds:
        start = ends[kind - 1] if kind else 0
        seen += ends[kind] - start
        draw = below(stream, seen)
        if draw < ends[kind] - start:
            place = start + draw
    return place
