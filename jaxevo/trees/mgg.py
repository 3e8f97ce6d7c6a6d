"""Minimal generation gap selection: two parents have one child, which may replace the worse.

Pairs are drawn in disjoint batches, so that a whole batch can be scored at once.
"""

import dataclasses
from typing import Any

import numpy as np

from jaxevo.engine import memory
from jaxevo.engine.host import helper, kernel
from jaxevo.engine.streams import Stream, below, draw_key, new_stream, seek
from jaxevo.trees.forest import MAX_SIZE, Forest, compact, copy_trees, select, sizes_of

# A tree lives in a slot of the next of these sizes, which another such tree takes when it dies.
_SLOT_SIZES = np.unique(np.ceil(2 ** np.arange(0, 16.1, 0.5))).astype(np.int64)
_KIND_OF_SLOT = _SLOT_SIZES.searchsorted(np.arange(1 + MAX_SIZE)).astype(np.int8)
_NO_VACANCY = -1


@dataclasses.dataclass
class Residents:
    """The standing population. It changes in place: a batch must not cost a copy of all of it."""

    forest: Forest
    sizes: np.ndarray  # [trees] int64
    seats: np.ndarray  # [P] a permutation, which each batch shuffles further
    evaluations: int = 0  # when the last pairs were drawn
    # Once the trees are in slots: the latest vacant one of each size, which holds the one before;
    # and last, where the unused nodes begin.
    _vacancies: np.ndarray | None = None

    @classmethod
    def of(cls, forest: Forest, population: int) -> "Residents":
        return cls(compact(forest), sizes_of(forest), np.arange(population))

    def compacted(self) -> "Residents":
        return Residents(compact(self.forest), self.sizes, self.seats, self.evaluations)

    def draw_pairs(
        self, rng: np.random.Generator, batch: int | None, evaluations: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Recipients and donors for the next batch, which never runs into the next generation."""
        population, self.evaluations = len(self.seats), evaluations
        pairs = min(batch or population, population // 2, population - evaluations % population)
        _shuffle_front(self.seats, 2 * pairs, draw_key(rng), new_stream())
        return self.seats[:pairs].copy(), self.seats[pairs : 2 * pairs].copy()

    def replace(self, places: np.ndarray, newcomers: Forest) -> None:
        sizes = sizes_of(newcomers)
        most = 2 * int(sizes.sum())
        if self._vacancies is None or self._vacancies[-1] + most > len(self.forest.nodes):
            self._vacancies = self._move_house(most)
        _take_slots(self.forest, self.sizes, self._vacancies, places, sizes, _KIND_OF_SLOT)
        copy_trees(newcomers, select(self.forest, places))

    def _move_house(self, spare: int) -> np.ndarray:
        """Leaves the vacant slots behind. Nodes that are never used take no memory."""
        slots = _SLOT_SIZES[_KIND_OF_SLOT[self.sizes]]
        ends = slots.cumsum()
        moved = Forest(memory.empty(3 * ends[-1] + spare, np.int64), ends - slots)
        copy_trees(self.forest, moved)
        self.forest = moved
        return np.append(np.full(len(_SLOT_SIZES), _NO_VACANCY), ends[-1])


@helper
def contest(costs: Any, recipient_costs: Any, donor_costs: Any) -> tuple[Any, Any]:
    """Whether each child is no worse than its worse parent, and whether that is the donor."""
    return costs <= np.maximum(recipient_costs, donor_costs), donor_costs > recipient_costs


@kernel
def _shuffle_front(seats: np.ndarray, count: int, key: int, stream: Stream) -> None:
    seek(stream, key, 0)
    for front in range(count):
        other = front + below(stream, len(seats) - front)
        seats[front], seats[other] = seats[other], seats[front]


@kernel
def _take_slots(
    forest: Forest,
    sizes: np.ndarray,
    vacancies: np.ndarray,
    places: np.ndarray,
    new_sizes: np.ndarray,
    kind_of_slot: np.ndarray,
) -> None:
    for n, place in enumerate(places):
        kind, root = kind_of_slot[sizes[place]], forest.roots[place]
        forest.nodes[root], vacancies[kind] = vacancies[kind], root
        kind = kind_of_slot[new_sizes[n]]
        root = vacancies[kind]
        if root == _NO_VACANCY:
            root, vacancies[-1] = vacancies[-1], vacancies[-1] + _SLOT_SIZES[kind]
        else:
            vacancies[kind] = forest.nodes[root]
        forest.roots[place], sizes[place] = root, new_sizes[n]
