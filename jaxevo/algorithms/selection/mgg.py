"""Minimal generation gap selection: two parents have one child, which may replace the worse.

Pairs are drawn in disjoint batches, so that a whole batch can be scored at once.
"""

import dataclasses
from typing import Any, Self

import numpy as np

from jaxevo.core.algorithm import SpentStateError
from jaxevo.host import memory
from jaxevo.host.kernels import helper, kernel
from jaxevo.host.streams import Stream, below, draw_key, new_stream, seek
from jaxevo.trees.genome.forest import MAX_SIZE, Forest, copy_trees, sizes_of, span_of

# A tree lives in a slot of the next of these sizes, which another such tree takes when it dies.
_SLOT_SIZES = np.unique(np.ceil(2 ** np.arange(0, 16.1, 0.5))).astype(np.int64)
_KIND_OF_SLOT = _SLOT_SIZES.searchsorted(np.arange(1 + MAX_SIZE)).astype(np.int8)
_NO_VACANCY = _END = _CHANGING = -1
_LEAST_ROOM = 2**20  # nodes to grow into, so that a small population seldom moves


@dataclasses.dataclass
class Residents:
    """The standing population. It changes in place: a batch must not cost a copy of all of it."""

    forest: Forest
    sizes: np.ndarray  # [trees] int64
    seats: np.ndarray  # [P] a permutation, which each batch shuffles further
    evaluations: int = 0  # when the last pairs were drawn, or _CHANGING
    # Once the trees are in slots: the latest vacant one of each size, whose first node says where
    # the one before is. At _END is where the nodes that were never used begin.
    _vacancies: np.ndarray | None = None

    @classmethod
    def of(cls, forest: Forest, population: int) -> "Residents":
        """The forest is copied before its first change."""
        return cls(forest, sizes_of(forest), np.arange(population))

    def compacted(self) -> "Residents":
        return dataclasses.replace(self, _vacancies=None)  # as a saved forest has no slots

    def check_turn(self, evaluations: int) -> None:
        if evaluations != self.evaluations:
            raise SpentStateError(
                "under MGG a state can be told only once; use the one that tell gave"
            )

    def take_turn(self, evaluations: int) -> None:
        """From now until the next pairs are drawn, no state that holds these can be saved."""
        self.check_turn(evaluations)
        self.evaluations = _CHANGING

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
        if self._vacancies is None or self._vacancies[_END] + most > len(self.forest.nodes):
            self._vacancies = self._compact(most)
        # The old trees stay whole until the last step, so Ctrl-C leaves a population to return.
        housed = Forest(self.forest.nodes, np.empty_like(sizes))
        _take_slots(housed, sizes, self._vacancies, _KIND_OF_SLOT)
        copy_trees(newcomers, housed)
        _hand_over(self.forest, self.sizes, places, housed, self._vacancies, _KIND_OF_SLOT)

    def _compact(self, spare: int) -> np.ndarray:
        """Leaves the vacant slots behind. Nodes that are never used take no memory."""
        slots = _SLOT_SIZES[_KIND_OF_SLOT[self.sizes]]
        ends = slots.cumsum()
        room = ends[-1] + spare + max(ends[-1] // 4, _LEAST_ROOM)
        moved = Forest(memory.empty(room, np.int64), ends - slots)
        copy_trees(self.forest, moved)
        self.forest = moved
        return np.append(np.full(len(_SLOT_SIZES), _NO_VACANCY), ends[-1])


class WithResidents:
    """A state that may hold residents."""

    residents: Residents | None
    evaluations: int

    def compacted(self) -> Self:
        """For a checkpoint, which must not take a state whose residents have moved on."""
        if self.residents:
            self.residents.check_turn(self.evaluations)
        return self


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
    housed: Forest, sizes: np.ndarray, vacancies: np.ndarray, kind_of_slot: np.ndarray
) -> None:
    for n, size in enumerate(sizes):
        kind = kind_of_slot[size]
        if vacancies[kind] == _NO_VACANCY:
            housed.roots[n] = vacancies[_END]
            vacancies[_END] += _SLOT_SIZES[kind]
        else:
            housed.roots[n] = vacancies[kind]
            vacancies[kind] = housed.nodes[housed.roots[n]]


@kernel
def _hand_over(
    forest: Forest,
    sizes: np.ndarray,
    places: np.ndarray,
    housed: Forest,
    vacancies: np.ndarray,
    kind_of_slot: np.ndarray,
) -> None:
    for n, place in enumerate(places):
        kind, old, new = kind_of_slot[sizes[place]], forest.roots[place], housed.roots[n]
        forest.nodes[old], vacancies[kind] = vacancies[kind], old
        forest.roots[place], sizes[place] = new, span_of(forest.nodes[new])
