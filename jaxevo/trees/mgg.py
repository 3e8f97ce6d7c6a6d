"""Minimal generation gap selection: two parents have one child, which may replace the worse.

Pairs are drawn in disjoint batches, so that a whole batch can be scored at once.
"""

import dataclasses

import numpy as np

from jaxevo.host import kernel
from jaxevo.streams import Stream, below, draw_key, new_stream, seek
from jaxevo.trees.forest import Forest, compact, copy_nodes, sizes_of, tree_of


@dataclasses.dataclass
class Residents:
    """The standing population. It changes in place: a batch must not cost a copy of all of it."""

    forest: Forest  # newcomers are appended, and the dead are cleared out when it is full
    end: int  # of the nodes in use
    seats: np.ndarray  # [P] a permutation, which each batch shuffles further

    @classmethod
    def of(cls, forest: Forest) -> "Residents":
        total = int(sizes_of(forest).sum())
        return cls(compact(forest, spare=total), total, np.arange(len(forest.roots)))

    def draw_pairs(
        self, rng: np.random.Generator, batch: int | None, evaluations: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Recipients and donors for the next batch, which never runs into the next generation."""
        population = len(self.seats)
        pairs = min(batch or population, population // 2, population - evaluations % population)
        _shuffle_front(self.seats, 2 * pairs, draw_key(rng), new_stream())
        return self.seats[:pairs].copy(), self.seats[pairs : 2 * pairs].copy()

    def replace(self, places: np.ndarray, newcomers: Forest) -> None:
        needed = int(sizes_of(newcomers).sum())
        if self.end + needed > len(self.forest.nodes):
            self.end = int(sizes_of(self.forest).sum())
            self.forest = compact(self.forest, spare=self.end + needed)
        self.end = _append(self.forest, self.end, places, newcomers)


def contest(
    costs: np.ndarray, recipient_costs: np.ndarray, donor_costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each child is no worse than its worse parent, and whether that is the donor."""
    return costs <= np.maximum(recipient_costs, donor_costs), donor_costs > recipient_costs


@kernel
def _shuffle_front(seats: np.ndarray, count: int, key: int, stream: Stream) -> None:
    seek(stream, key, 0)
    for front in range(count):
        other = front + below(stream, len(seats) - front)
        seats[front], seats[other] = seats[other], seats[front]


@kernel
def _append(forest: Forest, end: int, places: np.ndarray, newcomers: Forest) -> int:
    for n in range(len(places)):
        forest.roots[places[n]] = end
        end += copy_nodes(tree_of(newcomers, n), forest.nodes[end:])
    return end
