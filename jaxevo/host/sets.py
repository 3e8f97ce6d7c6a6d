"""A set of int64 keys, for use inside kernels."""

import numpy as np

from jaxevo.host.kernels import helper
from jaxevo.host.sizes import round_up
from jaxevo.host.streams import scramble


def empty_set(most: int) -> np.ndarray:
    return np.zeros(round_up(2 * most), np.int64)


@helper
def add_if_new(members: np.ndarray, key: int) -> bool:
    """Returns whether the key was new. It is kept as 63 mixed bits, beside one that marks it."""
    mixed, mask = int(np.int64(scramble(np.uint64(key)))) | 1, len(members) - 1
    place = (mixed >> 1) & mask
    while members[place] and members[place] != mixed:
        place = (place + 1) & mask
    is_new, members[place] = members[place] != mixed, mixed
    return is_new
