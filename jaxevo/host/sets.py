"""A set of int64 keys, for use inside kernels."""

import numpy as np

from jaxevo.host.hash_tables import VACANT, empty_table, find_place, hash_of, is_equal
from jaxevo.host.kernels import helper


def empty_set(most: int) -> np.ndarray:
    return empty_table(most, np.int64)


@helper
def add_if_new(members: np.ndarray, key: int) -> bool:
    """Returns whether the key was new."""
    item = hash_of(key) | 1  # 63 bits stand for the key, and the lowest tells it from VACANT
    place = find_place(members, item >> 1, is_equal, item)
    is_new = members[place] == VACANT
    members[place] = item
    return is_new
