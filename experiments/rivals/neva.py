"""NEvA (Tsoy and Spitsyn, 2005), after the description of its author's later implementation.

From that: the first networks, the chances of the four mutations, the rates of mutation, BLX-0.5 on
shared links, and tournaments with one elite. Ours:

- The population is fixed, since no rule for changing its size could be sourced.
- Networks stay acyclic, nodes have biases, and nodes that lose a side are pruned.
- A new node bypasses a random link, rather than joining two random nodes.
- A child has at most one change of structure in a generation.
- The size of tournaments, the crossover rate and all ranges of weights, tuned on XOR and the pole.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from jaxevo import parts
from jaxevo.parts import topology


class NEvAState(NamedTuple):
    seed: int
    generation: int
    networks: parts.Networks
    pool: parts.NodePool


@dataclasses.dataclass(frozen=True, kw_only=True)
class NEvA(parts.NetworkSettings, parts.Algorithm):
    tournament: parts.Count = 4
    crossover_rate: parts.Share = 0.8
    weight_step: parts.Size = 1.0

    def start(self, task: parts.Task, seed: int) -> NEvAState:
        rng, no_hidden = np.random.default_rng([seed, 0]), np.zeros(self.population, int)
        genomes, pool = self.first_networks(rng, task, no_hidden, champions=())
        return NEvAState(seed, 0, self.to_score(genomes, task, 0), pool)

    def ask(self, state: NEvAState) -> parts.Networks:
        return state.networks

    def advance(self, state: NEvAState, scores: parts.Scores) -> NEvAState:
        generation, task, count = state.generation + 1, state.networks.task, self.population
        rng, ranked = (
            np.random.default_rng([state.seed, generation]),
            parts.best_first(scores.fitness),
        )
        parents = self.parents(state.networks, scores)
        mothers, fathers = (
            parts.tournaments(rng, ranked, self.tournament, count) for _ in range(2)
        )
        fathers[rng.random(count) >= self.crossover_rate] = parts.NO_PARENT
        mothers[0], fathers[0] = ranked[0], parts.NO_PARENT
        children = parts.reproduce(rng, parents, mothers, fathers)

        with_mother, with_father = (
            parts.matching_genes(children, parents, p) for p in (mothers, fathers)
        )
        shared, hers, his = np.intersect1d(with_mother[0], with_father[0], return_indices=True)
        one, other = parents.weights[with_mother[1, hers]], parents.weights[with_father[1, his]]
        children.weights[shared] = one + rng.uniform(-0.5, 1.5, len(shared)) * (other - one)

        # Each of inputs × outputs trials changes the structure with chance 1 / links. Otherwise,
        # half the time, it moves one weight. Biases stand in for one more input.
        trials, genes = (task.inputs + 1) * task.outputs, children.counts
        mutations = structural_mutations(rng, genes, children.hidden, task.inputs + 1, task.outputs)
        mutations[rng.random(count) < (1 - 1 / genes) ** trials] = mutations[0] = topology.NO_CHANGE
        rules = topology.TopologyRules(self.weight_step, topology.BYPASS)
        pool = topology.mutate_topology(rng, children, mutations, state.pool, rules)
        for _ in range(trials):
            moved = 1 + np.flatnonzero(rng.random(count - 1) < 0.5 * (1 - 1 / genes[1:]))
            places = children.starts[moved] + rng.integers(children.counts[moved])
            children.weights[places] += rng.uniform(-self.weight_step, self.weight_step, len(moved))
        return NEvAState(state.seed, generation, self.to_score(children, task, generation), pool)


def structural_mutations(
    rng: np.random.Generator, links: np.ndarray, hidden: np.ndarray, inputs: int, outputs: int
) -> np.ndarray:
    """One for each network, by how saturated it is with links (c) and how few its nodes are (n)."""
    nodes = inputs + outputs + hidden
    most = (nodes * (nodes - 1) - inputs * (inputs - 1) - outputs * (outputs - 1)) / 2
    c = np.minimum(1, links / most) ** 2
    n = c * ((inputs + outputs) / nodes) ** 2
    add_link = np.where(hidden > 0, (1 - c) ** 2, 1 - c)
    delete_link = np.where(hidden > 0, c * c, c) * (1 - n)
    bounds = np.cumsum([add_link, c * n, delete_link], 0)
    kinds = [topology.ADD_LINK, topology.ADD_NODE, topology.DELETE_LINK, topology.DELETE_NODE]
    return np.array(kinds)[(rng.random(len(links)) >= bounds).sum(0)]
