"""Choosing the parents of each child, species by species."""

from typing import NamedTuple

import numpy as np

from jaxevo.algorithms.selection.species import Census
from jaxevo.host.kernels import kernel
from jaxevo.host.streams import Stream, below, draw_key, new_stream, seek, uniform
from jaxevo.networks.variation.crossover import NO_PARENT


class MatingRules(NamedTuple):
    parent_share: float  # parents come from this best part of a species
    crossover_rate: float
    twins: bool  # whether a crossover has two children
    elite_from: int  # a species of at least this size keeps its champion
    difference_rate: float = 0.0


class Plan(NamedTuple):
    """How each of P children comes about. Indices point into the parents' generation."""

    mothers: np.ndarray  # [P] int64
    fathers: np.ndarray  # [P] int64, NO_PARENT for a clone
    twins: np.ndarray  # [P] bool, the second child of a crossover
    elites: np.ndarray  # [P] bool, to be left unchanged
    better: np.ndarray  # [P] int64, with `worse` the ends of a step; NO_PARENT for random noise
    worse: np.ndarray  # [P] int64

    def keep_unchanged(self, child: int, parent: int) -> None:
        """Makes the child an elite, if it was not one already."""
        self.mothers[child], self.elites[child] = parent, True
        self.fathers[child] = self.better[child] = NO_PARENT


def plan_children(
    rng: np.random.Generator,
    census: Census,
    shares: np.ndarray,
    rules: MatingRules,
) -> Plan:
    """The s-th living species gets `shares[s]` children."""
    rules = MatingRules(float(rules[0]), float(rules[1]), rules[2], int(rules[3]), float(rules[4]))
    total = int(shares.sum())
    mothers, fathers, better, worse = np.full((4, total), NO_PARENT)
    twins, elites = np.zeros((2, total), bool)
    plan = Plan(mothers, fathers, twins, elites, better, worse)
    _plan(plan, census.ranked, census.sizes, shares, rules, draw_key(rng), new_stream())
    return plan


@kernel
def _plan(
    plan: Plan,
    ranked: np.ndarray,
    sizes: np.ndarray,
    shares: np.ndarray,
    rules: MatingRules,
    key: int,
    stream: Stream,
) -> None:
    first_member = child = 0
    for species in range(len(sizes)):
        seek(stream, key, species)
        members = ranked[first_member : first_member + sizes[species]]
        first_member += len(members)
        stop = child + shares[species]
        if len(members) >= rules.elite_from and child < stop:
            plan.mothers[child], plan.elites[child] = members[0], True
            child += 1

        parents = max(1, int(np.ceil(rules.parent_share * len(members))))
        guides = max(3, len(members) // 3)
        crossed, first = int(rules.crossover_rate * (stop - child) + uniform(stream)), child
        while child < stop:
            if rules.twins and child - first < crossed and (child - first) % 2 == 1:
                plan.mothers[child] = plan.mothers[child - 1]
                plan.fathers[child], plan.twins[child] = plan.fathers[child - 1], True
            else:
                plan.mothers[child] = members[below(stream, parents)]
                if child - first < crossed:
                    plan.fathers[child] = members[below(stream, parents)]
            if len(members) >= 3 and uniform(stream) < rules.difference_rate:
                one, other = below(stream, guides), below(stream, guides - 1)
                other += other >= one
                plan.better[child] = members[min(one, other)]
                plan.worse[child] = members[max(one, other)]
            child += 1
