"""Lexicase selection (Spector, 2012), with the ε of La Cava and others (2016) for real values.

To choose one parent, the cases are taken in a random order, and each keeps only those who do best
on it among those that are left. So a model that alone solves a hard case breeds, whatever its mean.
It reads only errors, and so serves any kind of model.
"""

import numpy as np

from jaxevo.host import threads
from jaxevo.host.kernels import helper, kernel
from jaxevo.host.streams import Stream, below, draw_key, new_stream, seek

# A choice costs as much as it has contenders, so a larger population is dealt into random pools.
POOL = 2048
_TO_ESTIMATE_FROM = 1024  # models, for ε


def lexicase(rng: np.random.Generator, errors: np.ndarray, count: int) -> np.ndarray:
    """[count] parents, by `errors` [P, cases], in which inf stands for undefined."""
    shuffled = rng.permutation(len(errors))
    epsilons = _epsilons(errors[shuffled[:_TO_ESTIMATE_FROM]])
    pools = np.array_split(shuffled, -(-len(errors) // POOL))
    parents = np.empty(count, np.int64)
    turns = np.array_split(rng.permutation(count), len(pools))  # the choices that each pool makes
    key = draw_key(rng)

    def choose_in(n: int) -> None:
        # Models with the same errors would stay together through every case, so they go as one.
        pool = np.ascontiguousarray(errors[pools[n]], np.float64)
        rows = pool.view(f"V{pool[0].nbytes}").ravel()
        _, firsts, kinds, sizes = np.unique(
            rows, return_index=True, return_inverse=True, return_counts=True
        )
        by_case = np.ascontiguousarray(pool[firsts].T)
        members = pools[n][kinds.argsort(kind="stable")]  # those of each kind lie together
        scratch = np.empty(len(firsts), np.int64), np.empty(len(epsilons), np.int64), new_stream()
        _choose(by_case, epsilons, members, sizes.cumsum(), turns[n], parents, key, *scratch)

    threads.in_threads(choose_in, range(len(pools)))
    return parents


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
    by_case: np.ndarray,
    epsilons: np.ndarray,
    members: np.ndarray,
    ends: np.ndarray,
    turns: np.ndarray,
    parents: np.ndarray,
    key: int,
    left: np.ndarray,
    cases: np.ndarray,
    stream: Stream,
) -> None:
    """`by_case` is [cases, kinds], and `ends` is where each kind ends in `members`."""
    for case in range(len(cases)):
        cases[case] = case
    for turn in turns:
        seek(stream, key, turn)
        count = len(left)
        for kind in range(count):
            left[kind] = kind
        for done in range(len(cases)):
            if count == 1:
                break
            drawn = done + below(stream, len(cases) - done)
            cases[done], cases[drawn] = cases[drawn], cases[done]
            count = _keep_the_best(by_case[cases[done]], epsilons[cases[done]], left[:count])
        parents[turn] = members[_any_member(left[:count], ends, stream)]


@helper
def _keep_the_best(errors: np.ndarray, epsilon: float, left: np.ndarray) -> int:
    """Moves those within ε of the least error to the front, and returns how many they are."""
    least = np.inf
    for kind in left:
        least = min(least, errors[kind])
    kept = 0
    for kind in left:
        left[kept] = kind
        kept += errors[kind] <= least + epsilon
    return kept


@helper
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
