"""NNDT (Wu and Wang, 2007): topology and weights evolve together, sheltered in species."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxevo.algorithms.network_settings import BYTES_A_GENE
from jaxevo.algorithms.nndt.restarts import Restarts
from jaxevo.algorithms.nndt.settings import NNDTSettings
from jaxevo.algorithms.selection.mating import NO_ELITES, MatingRules, mate
from jaxevo.algorithms.selection.species import Species, SpeciesHistory
from jaxevo.core.algorithm import check_scores
from jaxevo.core.method import Method
from jaxevo.core.model import Model
from jaxevo.core.ranking import apportion, merit
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.host.streams import generator
from jaxevo.networks.operator import NetworkVariation
from jaxevo.networks.population import Networks
from jaxevo.networks.speciation import Distance, speciate
from jaxevo.networks.variation import topology
from jaxevo.networks.variation.weights import Noise
from jaxevo.schema import saved_as
from jaxevo.settings import with_inherited_args


@saved_as("nndt", "seed", "generation", "networks", "species", "history", "restarts")
@dataclasses.dataclass(frozen=True)
class NNDTState:
    """A generation of P networks that awaits its scores."""

    seed: int
    generation: int  # counted from 0
    networks: Networks
    species: np.ndarray  # [P] int64, the label of each one's species
    history: SpeciesHistory  # of each species' merit, which is its fitness mapped to [0, 1]
    restarts: Restarts


@with_inherited_args
@dataclasses.dataclass(frozen=True, kw_only=True)
class NNDT(NNDTSettings, Method[NNDTState]):
    """Evolves the topology and the weights of networks together, sheltered in species.

    It follows Wu and Wang (2007), where networks can shrink as well as grow. The defaults are the
    best general setting that we know. `NNDT.paper()` is the published method, and
    `NNDT.for_tables()` suits regression and classification.
    """

    def start(self, task: Task, seed: int, champions: Sequence[Model] = ()) -> NNDTState:
        if self.size_penalty and task.table is None:
            raise ValueError("size_penalty needs a Regression or a Classification; set it to 0")
        networks = self.first_population(task, seed, champions)
        return NNDTState(
            seed=seed,
            generation=0,
            networks=networks,
            species=self._first_species(networks),
            history=SpeciesHistory.blank(self.max_species),
            restarts=Restarts.first(self.restart_after, task),
        )

    def ask(self, state: NNDTState) -> Networks:
        return state.networks

    def advance(self, state: NNDTState, scores: Scores) -> NNDTState:
        check_scores(scores, len(state.networks))
        parents: Networks = self.inheritance(state.networks, scores)
        fitness = self._penalised(scores.fitness, state.networks)
        generation = state.generation + 1
        rng = generator(state.seed, generation)

        # Equation 9: a species is as fit as its champion.
        species = Species.of(fitness, state.species)
        champions = species.champions
        merits = merit(fitness, parents.task.fitness_range)
        history = state.history.after(species, merits[champions], gain=self.stall_gain)

        restarts = state.restarts.after(fitness)
        if restarts.is_due:
            return self._restart(state, history)

        # Selection, by equation 10.
        shares = self.offspring_shares(fitness[champions], merits[champions])
        matings = mate(rng, species, shares, self._mating_rules)
        # Our restarts change one mating, to keep the network that progress is judged by.
        restarts = restarts.keep_benchmark(matings, shares, champions, fitness)

        # Crossover, topology mutation by equations 1 to 7, and weight mutation.
        topology_rates = None
        if self.topology_schedule:
            stalls = history.stalls[: len(shares)].repeat(shares)
            topology_rates = self.topology_chance(merits[matings.mothers], stalls, state.generation)
        children = self.variation(rng, parents, matings.plan(generation, topology_rates))

        # Equation 8: each child joins the species of the nearest champion.
        labels = self._speciate(children, parents, representatives=champions)
        return dataclasses.replace(
            state,
            generation=generation,
            networks=children,
            species=labels,
            history=history,
            restarts=restarts,
        )

    def details(self, state: NNDTState) -> dict[str, Any]:
        return state.history.details() | {"restarts": state.restarts.done}

    def first_population(self, task: Task, seed: int, champions: Sequence[Model] = ()) -> Networks:
        return self._random_networks(task, seed, generation=0, champions=champions)

    def bytes_each(self, task: Task) -> int:
        hidden_genes = self.initial_hidden * (task.inputs + task.outputs)
        return super().bytes_each(task) + BYTES_A_GENE * hidden_genes

    # The paper

    def offspring_shares(self, fitness: np.ndarray, merits: np.ndarray) -> np.ndarray:
        """Equation 10, or its form by rank, from the fitness and merit of each species."""
        if self.shares == "fitness":
            return apportion(merits, self.population)
        ranks = 1 + (-fitness).argsort(kind="stable").argsort()
        return apportion(1 / ranks**2, self.population)

    def topology_chance(
        self, merits: np.ndarray, stalls: np.ndarray, generation: int
    ) -> np.ndarray:
        """Equation 1, from the merit of each child's parent and the stall of its species."""
        ceiling = self.topology_rate * self.topology_decay**generation
        return ceiling * (1 - merits) * np.minimum(1, stalls / self.stall_limit)

    @functools.cached_property
    def variation(self) -> NetworkVariation:
        return NetworkVariation(
            mutations=((topology.BY_SATURATION, self.topology_rate),),
            rules=topology.TopologyRules(
                new_weight=self.new_weight,
                split=topology.REWIRE if self.rewire_splits else topology.COPY,
                link_saturation=self.link_saturation,
                node_saturation=self.node_saturation,
                minimal_saturation=self.minimal_saturation,
            ),
            only_clones_mutate=True,  # a child comes from crossover or from topology mutation
            remembers_splits=True,  # the paper's gene pool of nodes
            activation_rate=self.activation_rate,
            weight_step=self.weight_step,
            noise=Noise(self.link_rate, self.bias_rate, self.bias_step),
            own_step_rate=self.own_step_rate,
            difference_scale=self.difference_scale,
            training=self.training(),
        )

    @functools.cached_property
    def _mating_rules(self) -> MatingRules:
        return MatingRules(
            parent_share=float(self.parent_share),
            crossover_rate=float(self.crossover_rate),
            twins=True,
            elite_from=1 if self.elitism else NO_ELITES,
            difference_rate=float(self.difference_rate),
        )

    def _speciate(
        self, networks: Networks, parents: Networks, representatives: np.ndarray
    ) -> np.ndarray:
        distance = Distance(
            genes=self.gene_distance, weights=self.weight_distance, nodes=self.node_distance
        )
        limits = self.species_threshold, self.max_species
        return speciate(networks.genomes, parents.genomes, representatives, distance, *limits)

    def _first_species(self, networks: Networks) -> np.ndarray:
        return self._speciate(networks, networks, representatives=np.zeros(1, np.int64))

    # Our additions

    def _random_networks(
        self, task: Task, seed: int, generation: int, champions: Sequence[Model] = ()
    ) -> Networks:
        # From none to `initial_hidden` nodes, with more of the small sizes, which differ the most.
        hidden = np.rint(self.initial_hidden * np.linspace(0, 1, self.population) ** 1.5)
        rng = generator(seed, generation)
        genomes, pool = self.first_networks(rng, task, hidden.astype(int), champions)
        return self.to_score(genomes, task, generation, pool)

    def _penalised(self, fitness: np.ndarray, networks: Networks) -> np.ndarray:
        table = networks.task.table
        if not self.size_penalty or table is None:
            return fitness
        return -table.criterion(fitness, networks.sizes, self.size_penalty)

    def _restart(self, state: NNDTState, history: SpeciesHistory) -> NNDTState:
        generation = state.generation + 1
        networks = self._random_networks(state.networks.task, state.seed, generation)
        return NNDTState(
            seed=state.seed,
            generation=generation,
            networks=networks,
            species=self._first_species(networks),
            history=history.restarted(),
            restarts=state.restarts.restarted(),
        )
