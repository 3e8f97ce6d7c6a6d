"""Hash tables for kernels, with open addressing and linear probing.

A table is an array of integers whose length is a power of two. Each is VACANT, or else an item: a
key itself, or the number of a record that is kept elsewhere. Nothing is ever removed.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from jaxevo.host.kernels import helper, inlined
from jaxevo.host.sizes import round_up
from jaxevo.host.streams import scramble

VACANT = 0


def empty_table(most: int, dtype: Any) -> np.ndarray:
    """For at most this many items. Half of it stays vacant, so that searches are short and end."""
    return np.zeros(round_up(2 * most), dtype)


@helper
def hash_of(key: int) -> int:
    """Checkpoints hold tables that were filled by this, so it must not change."""
    return int(np.int64(scramble(np.uint64(key))))


@inlined
def find_place(table: np.ndarray, hashed: int, matches: Callable, wanted: Any) -> int:
    """The place of the item for which `matches(item, wanted)`, or the vacant one where it would go.

    `matches` is a helper, and is compiled in.
    """
    mask = len(table) - 1
    place = hashed & mask
    while table[place] != VACANT and not matches(table[place], wanted):
        place = (place + 1) & mask
    return place


@helper
def is_equal(item: int, wanted: int) -> bool:
    """The `matches` of a table whose items are the keys themselves."""
    return item == wanted
