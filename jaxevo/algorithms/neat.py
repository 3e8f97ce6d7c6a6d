"""NEAT (Stanley and Miikkulainen, 2002): networks grow from nothing, sheltered in species.

A gene's id serves as its innovation number: it is the same wherever the same link arises.
"""

import dataclasses
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from jaxevo.algorithms.network_settings import NetworkSettings
from jaxevo.algorithms.selection.mating import MatingRules, Plan, plan_children
from jaxevo.algorithms.selection.species import Census, Lineages
from jaxevo.core.algorithm import Algorithm, check_scores
from jaxevo.core.model import Model
from jaxevo.core.ranking import apportion, best_first, merit
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.host.streams import generator
from jaxevo.networks.genome.gene_pools import empty_pool
from jaxevo.networks.genome.genomes import Genomes
from jaxevo.networks.population import Networks
from jaxevo.networks.speciation import Distance, speciate
from jaxevo.networks.variation import topology, weights
from jaxevo.networks.variation.crossover import NO_PARENT, reproduce
from jaxevo.networks.variation.matching import blend
from jaxevo.settings import Between, Count, Share, Size


@dataclasses.dataclass(frozen=True)
class NEATState:
    """A generation of P networks that awaits its scores."""

    seed: int
    generation: int  # counted from 0
    networks: Networks
    species: np.ndarray  # [P] int64
    lineages: Lineages
    next_node: int
    record: float = -np.inf  # the best fitness so far
    stall: int = 0  # generations since then


@dataclasses.dataclass(frozen=True, kw_only=True)
class NEAT(NetworkSettings, Algorithm[NEATState]):
    """The defaults are the paper's where it gives them. docs/methods.md explains each setting."""

    activations: Any = ("steep_sigmoid",)
    initial_weight: Size = 1.0
    initial_bias: Size = 0.5

    max_species: Annotated[int, Between(1, 1024)] = 32
    species_threshold: Size = 3.0
    gene_distance: Size = 1.0
    weight_distance: Size = 0.4
    normalise_from: Count | None = None

    stagnation: Count = 15
    refocus_after: Count = 20
    elite_from: Count = 6
    parent_share: Share = 0.2

    crossover_rate: Share = 0.75
    interspecies_rate: Share = 0.001
    averaging_rate: Share = 0.4
    disable_rate: Share = 0.75

    node_rate: Share = 0.03
    link_rate: Share = 0.05
    weight_rate: Share = 0.8
    replace_rate: Share = 0.1
    weight_step: Size = 1.8
    bias_step: Size = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.node_rate + self.link_rate > 1:
            raise ValueError("node_rate and link_rate must sum to at most 1")

    def start(self, task: Task, seed: int, champions: Sequence[Model] = ()) -> NEATState:
        rng, no_hidden = generator(seed, 0), np.zeros(self.population, int)
        genomes, pool = self.first_networks(rng, task, no_hidden, champions)
        species = self._speciate(genomes, genomes, np.zeros(1, np.int64))
        networks, lineages = self.to_score(genomes, task, 0), Lineages.blank(self.max_species)
        return NEATState(seed, 0, networks, species, lineages, pool.next_node)

    def ask(self, state: NEATState) -> Networks:
        return state.networks

    def details(self, state: NEATState) -> dict[str, Any]:
        return state.lineages.details()

    def advance(self, state: NEATState, scores: Scores) -> NEATState:
        check_scores(scores, len(state.networks))
        parents, fitness = self.parents(state.networks, scores), scores.fitness
        rng = generator(state.seed, state.generation + 1)
        census = Census.of(fitness, state.species)
        lineages = state.lineages.after(census, fitness[census.champions])
        stall = 0 if fitness.max() > state.record else state.stall + 1

        refocus = stall >= self.refocus_after
        shares = self.offspring_shares(fitness, census, lineages.stalls, refocus)
        rules = MatingRules(self.parent_share, self.crossover_rate, False, self.elite_from)
        plan = plan_children(rng, census, shares, rules)
        children = self._cross(rng, parents, fitness, plan, census.champions)
        next_node = self._mutate(rng, children, plan.elites, state.next_node)

        representatives = census.ranked[census.firsts + rng.integers(census.sizes)]
        return NEATState(
            seed=state.seed,
            generation=state.generation + 1,
            networks=self.to_score(children, state.networks.task, state.generation + 1),
            species=self._speciate(children, parents, representatives),
            lineages=lineages,
            next_node=next_node,
            record=max(state.record, float(fitness.max())),
            stall=0 if refocus else stall,
        )

    def offspring_shares(
        self, fitness: np.ndarray, census: Census, stalls: np.ndarray, refocus: bool
    ) -> np.ndarray:
        """Fitness sharing: members divide theirs by their species' size, so it earns its mean."""
        means = np.add.reduceat(merit(fitness)[census.ranked], census.firsts) / census.sizes
        leaders = best_first(fitness[census.champions])
        breeds = stalls[: len(means)] < self.stagnation
        if refocus:
            breeds = np.isin(np.arange(len(means)), leaders[:2])
        breeds[leaders[0]] = True
        shares = np.zeros(len(means), np.int64)
        shares[breeds] = apportion(means[breeds], self.population)
        return shares

    def _cross(
        self,
        rng: np.random.Generator,
        parents: Genomes,
        fitness: np.ndarray,
        plan: Plan,
        champions: np.ndarray,
    ) -> Genomes:
        """A child has the genes of its fitter parent. Those that match may come from the other."""
        mothers, fathers = plan.mothers.copy(), plan.fathers.copy()
        crossed = np.flatnonzero(fathers != NO_PARENT)
        strangers = crossed[rng.random(len(crossed)) < self.interspecies_rate]
        fathers[strangers] = rng.choice(champions, len(strangers))
        swapped = crossed[fitness[fathers[crossed]] > fitness[mothers[crossed]]]
        mothers[swapped], fathers[swapped] = fathers[swapped], mothers[swapped]

        children = reproduce(rng, parents, mothers)
        blend(rng, children, parents, fathers, self.averaging_rate, self.disable_rate)
        return children

    def _mutate(
        self, rng: np.random.Generator, children: Genomes, elites: np.ndarray, next_node: int
    ) -> int:
        """Equal splits get one node within a generation only, so each has a new pool."""
        growing, moving = rng.random((2, len(elites)), np.float32) + elites
        mutations = np.where(growing < self.node_rate, topology.ADD_NODE, topology.ADD_LINK)
        mutations[growing >= self.node_rate + self.link_rate] = topology.NO_CHANGE
        rules = topology.TopologyRules(self.weight_step, topology.DISABLE)
        pool = topology.mutate_topology(rng, children, mutations, empty_pool(next_node), rules)
        self.vary_activations(rng, children, elites)

        moves = 1 - self.replace_rate
        noise = weights.Noise(moves, moves, self.bias_step, fresh_weight=self.weight_step)
        weights.perturb(rng, children, self.weight_step * (moving < self.weight_rate), noise)
        return pool.next_node

    def _speciate(self, genomes: Genomes, elders: Genomes, chosen: np.ndarray) -> np.ndarray:
        threshold = self.species_threshold
        distance = Distance(
            self.gene_distance, self.weight_distance, 0, 0, self.normalise_from or np.inf, threshold
        )
        return speciate(genomes, elders, chosen, distance, threshold, self.max_species)
