"""NNDT (Wu and Wang, 2007): topology and weights evolve together, sheltered in species."""

import dataclasses
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np

from jaxevo.algorithms.network_settings import NetworkSettings
from jaxevo.algorithms.selection.mating import MatingRules, Plan, plan_children
from jaxevo.algorithms.selection.species import Census, Lineages
from jaxevo.core.algorithm import Algorithm, check_scores
from jaxevo.core.model import Model
from jaxevo.core.ranking import apportion, merit
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.host.streams import generator
from jaxevo.networks.genome.gene_pools import NodePool
from jaxevo.networks.genome.genomes import Genomes, living_splits
from jaxevo.networks.population import Networks
from jaxevo.networks.speciation import Distance, speciate
from jaxevo.networks.variation import topology, weights
from jaxevo.networks.variation.crossover import NO_PARENT, reproduce
from jaxevo.settings import Between, Count, Share, Size

POOL_SWEEP = 32  # generations between two sweeps of extinct nodes from the pool
PROGRESS_SHARE = 0.1  # of a population; a gain too small to lift as many is only polishing


@dataclasses.dataclass(frozen=True)
class NNDTState:
    """A generation of P networks that awaits its scores."""

    seed: int
    generation: int  # counted from 0
    networks: Networks
    steps: np.ndarray  # [P] float32, each genome's inherited step, as a share of `weight_step`
    species: np.ndarray  # [P] int64
    lineages: Lineages  # in merit
    pool: NodePool
    patience: int | None  # generations without progress that cause a restart
    stall: int = 0  # generations since the last progress
    benchmark: int = NO_PARENT  # the unchanged copy of the best network at the last progress
    restarts: int = 0


@dataclasses.dataclass(frozen=True, kw_only=True)
class NNDT(NetworkSettings, Algorithm[NNDTState]):
    """The defaults are the best general setting that we know; `NNDT.paper()` is the published one.

    docs/methods.md explains each setting.
    """

    initial_hidden: Annotated[int, Between(0, 1024)] = 0

    # Species: equation 8
    max_species: Annotated[int, Between(1, 1024)] = 16
    species_threshold: Size = 0.8
    gene_distance: Size = 1.0
    weight_distance: Size = 0.05
    node_distance: Size = 1.0

    # Selection: equations 9 and 10
    shares: Literal["rank", "fitness"] = "rank"
    size_penalty: Size = 0.0
    elitism: bool = True
    parent_share: Share = 0.07
    crossover_rate: Share = 0.1

    # How often topology mutates: equation 1
    topology_rate: Share = 0.5
    topology_schedule: bool = False
    topology_decay: Share = 0.995
    stall_limit: Count = 5
    stall_gain: Size = 0.1

    # How it mutates: equations 2 to 7
    link_saturation: Share = 0.35
    node_saturation: Share = 0.5
    minimal_saturation: Share = 0.0
    new_weight: Size = 3.0
    rewire_splits: bool = True

    # Weight mutation
    weight_step: Size = 1.0
    link_rate: Share = 0.8
    bias_rate: Share = 0.2
    bias_step: Size = 1.0
    own_step_rate: Share = 0.8
    difference_rate: Share = 0.35
    difference_scale: Size = 0.75

    restart_after: Count | None = 15

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The published method, with the values that the paper leaves open filled in."""
        published: dict[str, Any] = {
            "initial_weight": 1.0,
            "initial_bias": 0.5,
            "species_threshold": 1.0,
            "shares": "fitness",
            "elitism": False,
            "parent_share": 0.1,
            "crossover_rate": 0.2,
            "topology_rate": 1.0,
            "topology_schedule": True,
            "link_saturation": 0.5,
            "minimal_saturation": 1.0,
            "new_weight": 2.0,
            "rewire_splits": False,
            "bias_rate": 0.8,
            "bias_step": 0.5,
            "own_step_rate": 0.0,
            "difference_rate": 0.0,
            "restart_after": None,
        }
        return cls(**published | changes)

    @classmethod
    def for_tables(cls, **changes: Any) -> Self:
        """A few networks that learn much, inherit it, and are mutated gently."""
        suited: dict[str, Any] = {
            "population": 8,
            "initial_hidden": 28,
            "activations": ["relu"],
            "initial_weight": 0.3,
            "max_species": 4,
            "species_threshold": 0.3,
            "size_penalty": 0.15,
            "weight_decay": 15.0,
            "parent_share": 0.25,
            "crossover_rate": 0.0,
            "topology_rate": 1.0,
            "new_weight": 0.1,
            "weight_step": 0.01,
            "own_step_rate": 1.0,
            "difference_rate": 0.0,
            "restart_after": None,
            "learning_steps": 300,
            "learning_rate": 0.03,
            "learning_share": 1.0,
        }
        return cls(**suited | changes)

    def bytes_each(self, task: Task) -> int:
        return super().bytes_each(task) + 30 * self.initial_hidden * (task.inputs + task.outputs)

    def start(self, task: Task, seed: int, champions: Sequence[Model] = ()) -> NNDTState:
        if self.size_penalty and task.table is None:
            raise ValueError("size_penalty needs a Regression or a Classification; set it to 0")
        # Many weights gain slowly, and so need longer before they count as stalled.
        patience = self.restart_after and self.restart_after * max(
            1, task.inputs * task.outputs // 10
        )
        return self._first_population(task, seed, 0, patience, champions)

    def ask(self, state: NNDTState) -> Networks:
        return state.networks

    def details(self, state: NNDTState) -> dict[str, Any]:
        return state.lineages.details() | {"restarts": state.restarts}

    def advance(self, state: NNDTState, scores: Scores) -> NNDTState:
        check_scores(scores, len(state.networks))
        task, fitness = state.networks.task, scores.fitness
        parents = self.parents(state.networks, scores)
        generation = state.generation + 1
        rng = generator(state.seed, generation)
        if self.size_penalty and task.table:
            fitness = -task.table.criterion(fitness, state.networks.sizes, self.size_penalty)

        # Equation 9: a species is as fit as its champion.
        census, merits = Census.of(fitness, state.species), merit(fitness, task.fitness_range)
        champions = census.champions
        lineages = state.lineages.after(census, merits[champions], self.stall_gain)
        stall = 0 if _is_progress(state.benchmark, fitness) else state.stall + 1
        if state.patience is not None and stall >= state.patience:
            fresh = self._first_population(task, state.seed, generation, 2 * state.patience)
            restarts = state.restarts + 1
            return dataclasses.replace(fresh, lineages=lineages.restarted(), restarts=restarts)

        shares = self.offspring_shares(fitness[champions], merits[champions])
        elite_from = 1 if self.elitism else self.population + 1
        rules = MatingRules(
            self.parent_share, self.crossover_rate, True, elite_from, self.difference_rate
        )
        plan = plan_children(rng, census, shares, rules)
        benchmark = NO_PARENT
        if state.patience is not None:
            # It is the best species' first child, which is its elite, or else its last.
            best = fitness[champions].argmax()
            benchmark = int(shares[: best + 1].sum() - 1 if stall else shares[:best].sum())
            plan.keep_unchanged(benchmark, state.benchmark if stall else champions[best])
        children = reproduce(rng, parents, plan.mothers, plan.fathers, plan.twins)

        chances: Any = self.topology_rate
        if self.topology_schedule:
            stalls = lineages.stalls[: len(shares)].repeat(shares)
            chances = self.topology_chance(merits[plan.mothers], stalls, state.generation)
        pool = self._mutate_topology(rng, children, plan, chances, state.pool)
        if generation % POOL_SWEEP == 0:
            pool = living_splits(pool, children)
        steps = self._mutate_weights(rng, children, parents, plan, state.steps[plan.mothers])

        return dataclasses.replace(
            state,
            generation=generation,
            networks=self.to_score(children, task, generation, steps),
            steps=steps,
            species=self._speciate(children, parents, champions),
            lineages=lineages,
            pool=pool,
            stall=stall,
            benchmark=benchmark,
        )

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

    def _mutate_topology(
        self, rng: np.random.Generator, children: Genomes, plan: Plan, chances: Any, pool: NodePool
    ) -> NodePool:
        clones = ~plan.elites & (plan.fathers == NO_PARENT)
        chosen = clones & (rng.random(len(clones), np.float32) < chances)
        split = topology.REWIRE if self.rewire_splits else topology.COPY
        saturations = self.link_saturation, self.node_saturation, self.minimal_saturation
        rules = topology.TopologyRules(self.new_weight, split, *saturations)
        mutations = chosen * np.int8(topology.BY_SATURATION)
        pool = topology.mutate_topology(rng, children, mutations, pool, rules)
        self.vary_activations(rng, children, plan.elites)
        return pool

    def _mutate_weights(
        self,
        rng: np.random.Generator,
        children: Genomes,
        parents: Genomes,
        plan: Plan,
        inherited: np.ndarray,
    ) -> np.ndarray:
        """Returns the step that each child hands on."""
        guided = plan.better != NO_PARENT
        noisy = ~(guided | plan.elites)
        own = noisy & (rng.random(len(noisy), np.float32) < self.own_step_rate)
        # The upward drift keeps selection, which favours timid children, from freezing the search.
        factors = np.exp(0.5 * rng.standard_normal(len(own), np.float32) + 0.1)
        steps = np.where(own, np.clip(inherited * factors, 0.01, 1), inherited)
        sizes = np.float32(self.weight_step) * np.where(own, steps, noisy)
        weights.perturb(
            rng, children, sizes, weights.Noise(self.link_rate, self.bias_rate, self.bias_step)
        )

        members = np.flatnonzero(guided)
        better, worse = plan.better[members], plan.worse[members]
        weights.add_differences(children, members, parents, better, worse, self.difference_scale)
        return steps

    def _first_population(
        self,
        task: Task,
        seed: int,
        generation: int,
        patience: int | None,
        champions: Sequence[Model] = (),
    ) -> NNDTState:
        rng = generator(seed, generation)
        # From none to `initial_hidden` nodes, with more of the small sizes, which differ the most.
        hidden = np.rint(self.initial_hidden * np.linspace(0, 1, self.population) ** 1.5)
        genomes, pool = self.first_networks(rng, task, hidden.astype(int), champions)
        return NNDTState(
            seed=seed,
            generation=generation,
            networks=self.to_score(genomes, task, generation),
            steps=np.ones(self.population, np.float32),
            species=self._speciate(genomes, genomes, np.zeros(1, np.int64)),
            lineages=Lineages.blank(self.max_species),
            pool=pool,
            patience=patience,
        )

    def _speciate(self, genomes: Genomes, elders: Genomes, champions: np.ndarray) -> np.ndarray:
        distance = Distance(self.gene_distance, self.weight_distance, self.node_distance)
        return speciate(
            genomes, elders, champions, distance, self.species_threshold, self.max_species
        )


def _is_progress(benchmark: int, fitness: np.ndarray) -> bool:
    """Whether enough networks beat the benchmark, which was scored again beside them.

    Only the order of one generation's scores counts, so they may be ranks, or come from self-play.
    """
    if benchmark == NO_PARENT:
        return True
    return int(np.count_nonzero(fitness > fitness[benchmark])) > PROGRESS_SHARE * len(fitness)
