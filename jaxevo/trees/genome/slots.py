"""A forest whose trees are replaced in place. A newcomer takes the slot of a dead tree of its size.

So replacing a few trees costs nothing for the others, and touches no fresh memory.
"""

import numpy as np

from jaxevo.host import memory
from jaxevo.host.kernels import kernel
from jaxevo.trees.genome.forest import MAX_SIZE, Forest, copy_trees, span_of

# A tree lives in a slot of the next of these sizes.
_SLOT_SIZES = np.unique(np.ceil(2 ** np.arange(0, 16.1, 0.5))).astype(np.int64)
_KIND_OF_SLOT = _SLOT_SIZES.searchsorted(np.arange(1 + MAX_SIZE)).astype(np.int8)
_MOST_PADDING = 2  # a slot is less than this many times the size of its tree
_LEAST_ROOM = 2**20  # nodes to grow into, so that a small population is seldom compacted

# [kinds + 1] the latest vacant slot of each size, whose first node says where the one before is.
# The last item is where the nodes that were never used begin.
Vacancies = np.ndarray
_NO_VACANCY = -1
_UNUSED = -1  # the index of that last item


def with_room(
    forest: Forest, sizes: np.ndarray, vacancies: Vacancies | None, newcomers: np.ndarray
) -> tuple[Forest, Vacancies]:
    """The forest in slots, with room for trees of the sizes `newcomers`. It may be a copy."""
    spare = _MOST_PADDING * int(newcomers.sum())
    if vacancies is not None and vacancies[_UNUSED] + spare <= len(forest.nodes):
        return forest, vacancies
    slots = _SLOT_SIZES[_KIND_OF_SLOT[sizes]]
    ends = slots.cumsum()
    room = ends[-1] + spare + max(ends[-1] // 4, _LEAST_ROOM)  # unused nodes take no memory
    compacted = Forest(memory.empty(room, np.int64), ends - slots)
    copy_trees(forest, compacted)
    return compacted, np.append(np.full(len(_SLOT_SIZES), _NO_VACANCY), ends[-1])


def replace_trees(
    forest: Forest,
    sizes: np.ndarray,
    vacancies: Vacancies,
    places: np.ndarray,
    newcomers: Forest,
    new_sizes: np.ndarray,
) -> None:
    """Changes the first three arguments in place. They must come from `with_room`."""
    # The old trees stay whole until the last step, so Ctrl-C leaves a population to return.
    copies = Forest(forest.nodes, np.empty_like(new_sizes))
    _take_slots(copies, new_sizes, vacancies, _KIND_OF_SLOT)
    copy_trees(newcomers, copies)
    _swap_in(forest, sizes, places, copies, vacancies, _KIND_OF_SLOT)


@kernel
def _take_slots(
    copies: Forest, sizes: np.ndarray, vacancies: Vacancies, kind_of_slot: np.ndarray
) -> None:
    for n, size in enumerate(sizes):
        kind = kind_of_slot[size]
        if vacancies[kind] == _NO_VACANCY:
            copies.roots[n] = vacancies[_UNUSED]
            vacancies[_UNUSED] += _SLOT_SIZES[kind]
        else:
            copies.roots[n] = vacancies[kind]
            vacancies[kind] = copies.nodes[copies.roots[n]]


@kernel
def _swap_in(
    forest: Forest,
    sizes: np.ndarray,
    places: np.ndarray,
    copies: Forest,
    vacancies: Vacancies,
    kind_of_slot: np.ndarray,
) -> None:
    for n, place in enumerate(places):
        kind = kind_of_slot[sizes[place]]
        vacated = forest.roots[place]
        forest.nodes[vacated] = vacancies[kind]
        vacancies[kind] = vacated
        forest.roots[place] = copies.roots[n]
        sizes[place] = span_of(forest.nodes[copies.roots[n]])
