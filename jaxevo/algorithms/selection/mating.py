"""Selection within species: parents come from the best part of each."""

from typing import NamedTuple

import numpy as np

from jaxevo.algorithms.selection.species import Species
from jaxevo.core.variation import NO_PARENT, Plan
from jaxevo.host.kernels import inlined, kernel
from jaxevo.host.streams import Stream, below, draw_key, new_stream, seek, uniform

NO_ELITES = 2**62  # for `elite_from`: no species is this large
_FEWEST_GUIDES = 3  # a difference is between two of a species' best third, or of this many


class MatingRules(NamedTuple):
    parent_share: float  # parents come from this best part of a species
    crossover_rate: float
    twins: bool  # whether a crossover has two children
    elite_from: int  # a species of at least this size keeps its champion
    difference_rate: float = 0.0  # the share of children that move along a difference


class Matings(NamedTuple):
    """The arrays of a `Plan`, all present, so that they can be filled and changed in place."""

    mothers: np.ndarray
    fathers: np.ndarray
    elites: np.ndarray
    twins: np.ndarray
    better: np.ndarray
    worse: np.ndarray

    def keep_unchanged(self, child: int, parent: int) -> None:
        """Makes the child an elite, if it was not one already."""
        self.mothers[child] = parent
        self.elites[child] = True
        self.fathers[child] = self.better[child] = self.worse[child] = NO_PARENT

    def plan(self, generation: int, topology_rates: np.ndarray | None = None) -> Plan:
        return Plan(*self, topology_rates=topology_rates, generation=generation)


def mate(
    rng: np.random.Generator, species: Species, shares: np.ndarray, rules: MatingRules
) -> Matings:
    """The s-th living species gets `shares[s]` children, which lie together."""
    total = int(shares.sum())
    mothers, fathers, better, worse = np.full((4, total), NO_PARENT)
    elites, twins = np.zeros((2, total), bool)
    matings = Matings(mothers, fathers, elites, twins, better, worse)
    _mate(matings, species.ranked, species.sizes, shares, rules, draw_key(rng), new_stream())
    return matings


@kernel
def _mate(
    matings: Matings,
    ranked: np.ndarray,
    sizes: np.ndarray,
    shares: np.ndarray,
    rules: MatingRules,
    key: int,
    stream: Stream,
) -> None:
    first_member = first_child = 0
    for species in range(len(sizes)):
        seek(stream, key, species)
        members = ranked[first_member : first_member + sizes[species]]
        _mate_within(matings, members, first_child, first_child + shares[species], rules, stream)
        first_member += sizes[species]
        first_child += shares[species]


@inlined
def _mate_within(
    matings: Matings, members: np.ndarray, start: int, stop: int, rules: MatingRules, stream: Stream
) -> None:
    """One species' children: its elite, then those of crossover, and then the clones."""
    if len(members) >= rules.elite_from and start < stop:
        matings.mothers[start] = members[0]
        matings.elites[start] = True
        start += 1
    parents = max(1, int(np.ceil(rules.parent_share * len(members))))
    crossed = int(rules.crossover_rate * (stop - start) + uniform(stream))
    for child in range(start, stop):
        is_crossed = child - start < crossed
        if rules.twins and is_crossed and (child - start) % 2 == 1:
            matings.mothers[child] = matings.mothers[child - 1]
            matings.fathers[child] = matings.fathers[child - 1]
            matings.twins[child] = True
        else:
            matings.mothers[child] = members[below(stream, parents)]
            if is_crossed:
                matings.fathers[child] = members[below(stream, parents)]
        if len(members) >= _FEWEST_GUIDES and uniform(stream) < rules.difference_rate:
            guides = max(_FEWEST_GUIDES, len(members) // 3)
            one = below(stream, guides)
            other = below(stream, guides - 1)
            other += other >= one  # any but that one
            matings.better[child] = members[min(one, other)]
            matings.worse[child] = members[max(one, other)]
