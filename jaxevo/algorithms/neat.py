"""NEAT (Stanley and Miikkulainen, 2002): networks grow from nothing, sheltered in species.

A gene's id serves as its innovation number: it is the same wherever the same link arises.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from jaxevo.algorithms.network_settings import NetworkSettings
from jaxevo.algorithms.selection.mating import MatingRules, Matings, mate
from jaxevo.algorithms.selection.species import Species, SpeciesHistory
from jaxevo.core.algorithm import check_scores
from jaxevo.core.method import Method
from jaxevo.core.model import Model
from jaxevo.core.ranking import apportion, best_first, merit
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.core.variation import NO_PARENT
from jaxevo.host.streams import generator
from jaxevo.networks.operator import Blend, NetworkVariation
from jaxevo.networks.population import Networks
from jaxevo.networks.speciation import Distance, speciate
from jaxevo.networks.variation import topology
from jaxevo.networks.variation.weights import Noise
from jaxevo.schema import saved_as
from jaxevo.settings import Between, Count, Share, Size, with_inherited_args

_REFOCUS_ON = 2  # species


@saved_as("neat", "seed", "generation", "networks", "species", "history", "record", "stall")
@dataclasses.dataclass(frozen=True)
class NEATState:
    """A generation of P networks that awaits its scores."""

    seed: int
    generation: int  # counted from 0
    networks: Networks
    species: np.ndarray  # [P] int64, the label of each one's species
    history: SpeciesHistory
    record: float = -np.inf  # the best fitness so far
    stall: int = 0  # generations since then


@with_inherited_args
@dataclasses.dataclass(frozen=True, kw_only=True)
class NEAT(NetworkSettings, Method[NEATState]):
    """NeuroEvolution of Augmenting Topologies. The defaults are the paper's where it gives them.

    Args:
        species_threshold: δₜ. A network joins the first species whose representative is this near.
        gene_distance: c₁ and c₂, which weigh excess and disjoint genes.
        weight_distance: c₃, which weighs the mean difference of matching weights.
        normalise_from: the genes from which unshared ones are divided by N; None for never.
        max_species: once there are this many, a network joins the nearest.
        stagnation: a species that has not improved for this long has no children, unless it leads.
        refocus_after: if the whole population has not, only the two best species have children.
        elite_from: a species of at least this size keeps its champion.
        parent_share: parents are drawn from this best part of a species.
        crossover_rate: the share of children that come from crossover.
        interspecies_rate: the share of those whose father is the champion of any species.
        averaging_rate: the share of crossovers that average matching weights, rather than pick one.
        disable_rate: the chance that a gene stays disabled if it is in either parent.
        node_rate, link_rate: the chances that a child gains a node, or else a link.
        weight_rate: the chance that a child's weights change.
        replace_rate: the chance that each of those is then drawn anew, rather than moved.
        weight_step: moves and new weights are uniform within ± this.
        bias_step: the size of a bias's move, relative to a link's.
    """

    activations: Any = ("steep_sigmoid",)
    initial_weight: Size = 1.0
    initial_bias: Size = 0.5
    # Speciation
    max_species: Annotated[int, Between(1, 1024)] = 32
    species_threshold: Size = 3.0
    gene_distance: Size = 1.0
    weight_distance: Size = 0.4
    normalise_from: Count | None = None
    # Selection
    stagnation: Count = 15
    refocus_after: Count = 20
    elite_from: Count = 6
    parent_share: Share = 0.2
    # Crossover
    crossover_rate: Share = 0.75
    interspecies_rate: Share = 0.001
    averaging_rate: Share = 0.4
    disable_rate: Share = 0.75
    # Mutation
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

    def first_population(self, task: Task, seed: int, champions: Sequence[Model] = ()) -> Networks:
        """The paper starts minimally, with no hidden nodes."""
        no_hidden = np.zeros(self.population, int)
        genomes, _ = self.first_networks(generator(seed, 0), task, no_hidden, champions)
        return self.to_score(genomes, task, generation=0)

    def start(self, task: Task, seed: int, champions: Sequence[Model] = ()) -> NEATState:
        networks = self.first_population(task, seed, champions)
        return NEATState(
            seed=seed,
            generation=0,
            networks=networks,
            species=self._speciate(networks, networks, representatives=np.zeros(1, np.int64)),
            history=SpeciesHistory.blank(self.max_species),
        )

    def ask(self, state: NEATState) -> Networks:
        return state.networks

    def advance(self, state: NEATState, scores: Scores) -> NEATState:
        check_scores(scores, len(state.networks))
        parents: Networks = self.inheritance(state.networks, scores)
        fitness = scores.fitness
        generation = state.generation + 1
        rng = generator(state.seed, generation)

        # Stagnation, of each species and of the whole population.
        species = Species.of(fitness, state.species)
        history = state.history.after(species, fitness[species.champions])
        best = float(fitness.max())
        stall = 0 if best > state.record else state.stall + 1
        refocus = stall >= self.refocus_after

        # Explicit fitness sharing, and reproduction.
        shares = self.offspring_shares(fitness, species, history.stalls, refocus)
        matings = mate(rng, species, shares, self._mating_rules)
        self._arrange_crossovers(rng, matings, fitness, species.champions)
        children = self.variation(rng, parents, matings.plan(generation))

        # Speciation. A random member of the last generation represents each species.
        representatives = species.ranked[species.firsts + rng.integers(species.sizes)]
        return NEATState(
            seed=state.seed,
            generation=generation,
            networks=children,
            species=self._speciate(children, parents, representatives),
            history=history,
            record=max(state.record, best),
            stall=0 if refocus else stall,
        )

    def details(self, state: NEATState) -> dict[str, Any]:
        return state.history.details()

    def offspring_shares(
        self, fitness: np.ndarray, species: Species, stalls: np.ndarray, refocus: bool
    ) -> np.ndarray:
        """Fitness sharing: members divide theirs by their species' size, so it earns its mean."""
        means = np.add.reduceat(merit(fitness)[species.ranked], species.firsts) / species.sizes
        leaders = best_first(fitness[species.champions])
        breeds = stalls[: len(means)] < self.stagnation
        if refocus:
            breeds = np.isin(np.arange(len(means)), leaders[:_REFOCUS_ON])
        breeds[leaders[0]] = True
        shares = np.zeros(len(means), np.int64)
        shares[breeds] = apportion(means[breeds], self.population)
        return shares

    @functools.cached_property
    def variation(self) -> NetworkVariation:
        moves = 1 - self.replace_rate
        return NetworkVariation(
            blend=Blend(self.averaging_rate, self.disable_rate),
            mutations=((topology.ADD_NODE, self.node_rate), (topology.ADD_LINK, self.link_rate)),
            rules=topology.TopologyRules(new_weight=self.weight_step, split=topology.DISABLE),
            only_clones_mutate=False,
            remembers_splits=False,  # equal splits share an innovation within a generation only
            activation_rate=self.activation_rate,
            weight_rate=self.weight_rate,
            weight_step=self.weight_step,
            noise=Noise(
                link_rate=moves,
                bias_rate=moves,
                bias_step=self.bias_step,
                fresh_weight=self.weight_step,
            ),
            training=self.training(),
        )

    @functools.cached_property
    def _mating_rules(self) -> MatingRules:
        return MatingRules(
            parent_share=float(self.parent_share),
            crossover_rate=float(self.crossover_rate),
            twins=False,
            elite_from=int(self.elite_from),
        )

    def _arrange_crossovers(
        self, rng: np.random.Generator, matings: Matings, fitness: np.ndarray, champions: np.ndarray
    ) -> None:
        """In place: a few fathers come from any species, and the fitter parent gives the genes."""
        mothers = matings.mothers
        fathers = matings.fathers
        (crossed,) = (fathers != NO_PARENT).nonzero()
        interspecies = crossed[rng.random(len(crossed)) < self.interspecies_rate]
        fathers[interspecies] = rng.choice(champions, len(interspecies))
        swapped = crossed[fitness[fathers[crossed]] > fitness[mothers[crossed]]]
        mothers[swapped], fathers[swapped] = fathers[swapped], mothers[swapped]

    def _speciate(
        self, networks: Networks, parents: Networks, representatives: np.ndarray
    ) -> np.ndarray:
        distance = Distance(
            genes=self.gene_distance,
            weights=self.weight_distance,
            nodes=0,
            biases=0,
            small=self.normalise_from or np.inf,
            near_enough=self.species_threshold,
        )
        limits = self.species_threshold, self.max_species
        return speciate(networks.genomes, parents.genomes, representatives, distance, *limits)
