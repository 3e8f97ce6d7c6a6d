"""Minimal generation gap selection: two parents have one child, which may replace the worse.

Pairs are drawn in disjoint batches, so that a whole batch can be scored at once.
"""

import dataclasses
from typing import Any

import numpy as np

from jaxevo import memory
from jaxevo.host import helper, kernel
from jaxevo.streams import Stream, below, draw_key, new_stream, seek
from jaxevo.trees.forest import Forest, compact, copy_nodes, copy_trees, sizes_of, subtree


@dataclasses.dataclass
class Residents:
    """The standing population. It changes in place: a batch must not cost a copy of all of it."""

    forest: Forest  # newcomers are appended, and the dead are cleared out from time to time
    sizes: np.ndarray  # [trees] int64
    end: int  # of the nodes in use
    seats: np.ndarray  # [P] a permutation, which each batch shuffles further
    evaluations: int = 0  # when the last pairs were drawn
    _crowded: int = 0  # the end at which to clear out again

    @classmethod
    def of(cls, forest: Forest, population: int) -> "Residents":
        sizes = sizes_of(forest)
        return cls(compact(forest), sizes, int(sizes.sum()), np.arange(population))

    def compacted(self) -> "Residents":
        return Residents(
            compact(self.forest), self.sizes, int(self.sizes.sum()), self.seats, self.evaluations
        )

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
        needed = int(sizes.sum())
        self.sizes[places] = 0
        if self.end + needed > self._crowded:
            self._clear_out(needed)
        roots = self.end + sizes.cumsum() - sizes
        copy_trees(newcomers, Forest(self.forest.nodes, roots))
        self.forest.roots[places], self.sizes[places] = roots, sizes
        self.end += needed

    def _clear_out(self, needed: int) -> None:
        """Slides the living together, in the same memory unless they have outgrown it."""
        (nodes, roots), living = self.forest, np.flatnonzero(self.sizes)
        living = living[np.argsort(roots[living])]
        self.end = int(self.sizes.sum())
        self._crowded = 3 * self.end // 2 + needed + 2**16
        if self._crowded > len(nodes):
            self.forest = Forest(memory.empty(4 * self._crowded, np.int64), roots)
        _slide(nodes, self.forest, living)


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
def _slide(nodes: np.ndarray, forest: Forest, living: np.ndarray) -> None:
    end = 0
    for index in living:
        tree, forest.roots[index] = subtree(nodes, forest.roots[index]), end
        end += copy_nodes(tree, forest.nodes[end:])
