"""The variation operator of networks: crossover, then mutations of topology and of weights."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from jaxevo.core.learning import Training, training_for
from jaxevo.core.variation import NO_PARENT, Plan, Variation
from jaxevo.networks.genome.gene_pools import NodePool, empty_pool
from jaxevo.networks.genome.genomes import Genomes, first_hidden, highest_node, living_splits
from jaxevo.networks.population import Networks
from jaxevo.networks.variation import topology, weights
from jaxevo.networks.variation.crossover import reproduce
from jaxevo.networks.variation.matching import blend

POOL_SWEEP = 32  # generations between two sweeps of extinct nodes from the pool
# An inherited step changes by exp(drift + spread × a normal draw). The upward drift keeps
# selection, which favours timid children, from freezing the search.
_STEP_DRIFT = 0.1
_STEP_SPREAD = 0.5
_LEAST_STEP = 0.01


class Blend(NamedTuple):
    """NEAT's crossover: a child has its mother's genes, and mixes those that its father has too."""

    averaging_rate: float
    disable_rate: float


@dataclasses.dataclass(frozen=True, kw_only=True)
class NetworkVariation(Variation[Networks]):
    """NNDT and NEAT are two settings of it."""

    kind = Networks

    blend: Blend | None = None  # None for NNDT's crossover, which deals out both parents' genes
    # Topology
    mutations: tuple[tuple[int, float], ...]  # each with its chance; a child has at most one
    rules: topology.TopologyRules
    only_clones_mutate: bool  # so that a child of crossover keeps its topology
    remembers_splits: bool  # so that a split gives the same node in every generation
    activation_rate: float
    # Weights
    weight_step: float
    noise: weights.Noise
    weight_rate: float | None = None  # the share of children whose weights move; None for all
    own_step_rate: float | None = None  # the share that moves by its inherited step
    difference_scale: float = 0.0
    training: Training | None = None

    def __call__(self, rng: np.random.Generator, parents: Networks, plan: Plan) -> Networks:
        assert plan.elites is not None
        may_change = ~plan.elites
        genomes = self._cross(rng, parents.genomes, plan)
        mutations = self._draw_mutations(rng, plan, may_change)
        may_move = may_change
        if self.weight_rate is not None:
            may_move = may_change & _chosen(rng, len(may_change), self.weight_rate)

        pool = self._mutate_topology(rng, genomes, mutations, parents, plan.generation)
        if genomes.kinds > 1:
            redrawn = may_change & _chosen(rng, len(may_change), self.activation_rate)
            topology.mutate_activations(rng, genomes, np.flatnonzero(redrawn))
        steps = self._mutate_weights(rng, genomes, parents, plan, may_move)
        return Networks(
            genomes,
            parents.task,
            parents.activations,
            training=training_for(self.training, parents.task, plan.generation),
            steps=steps,
            pool=pool,
            trusted=True,
        )

    def _cross(self, rng: np.random.Generator, parents: Genomes, plan: Plan) -> Genomes:
        if self.blend is None:
            return reproduce(rng, parents, plan.mothers, plan.fathers, plan.twins)
        assert plan.fathers is not None
        children = reproduce(rng, parents, plan.mothers)
        blend(rng, children, parents, plan.fathers, *self.blend)
        return children

    def _draw_mutations(
        self, rng: np.random.Generator, plan: Plan, may_change: np.ndarray
    ) -> np.ndarray:
        """[children] the topology mutation of each."""
        if self.only_clones_mutate:
            may_change = may_change & (plan.fathers == NO_PARENT)
        draws = rng.random(len(may_change), np.float32)
        mutations = np.full(len(draws), topology.NO_CHANGE, np.int8)
        bound: Any = 0.0
        for mutation, chance in self._chances(plan):
            bound = bound + chance
            is_drawn = may_change & (draws < bound)
            np.putmask(mutations, is_drawn, mutation)
            may_change = may_change ^ is_drawn
        return mutations

    def _chances(self, plan: Plan) -> Any:
        """A plan's own rates are shared among the mutations in their usual proportions."""
        total = sum(chance for _, chance in self.mutations)
        if plan.topology_rates is None or not total:
            return self.mutations
        return [
            (mutation, chance / total * plan.topology_rates) for mutation, chance in self.mutations
        ]

    def _mutate_topology(
        self,
        rng: np.random.Generator,
        children: Genomes,
        mutations: np.ndarray,
        parents: Networks,
        generation: int,
    ) -> NodePool | None:
        """Changes the children in place, and returns their pool."""
        pool = parents.pool if self.remembers_splits else None
        if pool is None:
            pool = empty_pool(_first_unused_node(parents.genomes))
        pool = topology.mutate_topology(rng, children, mutations, pool, self.rules)
        if not self.remembers_splits:
            return None
        return living_splits(pool, children) if generation % POOL_SWEEP == 0 else pool

    def _mutate_weights(
        self,
        rng: np.random.Generator,
        children: Genomes,
        parents: Networks,
        plan: Plan,
        may_move: np.ndarray,
    ) -> np.ndarray | None:
        """Changes the children in place, and returns the step that each hands on."""
        is_noisy = may_move if plan.better is None else may_move & (plan.better == NO_PARENT)
        shares: np.ndarray = is_noisy  # of the full step
        steps = None
        if self.own_step_rate is not None:
            inherited = parents.own_steps()[plan.mothers]
            uses_own = is_noisy & _chosen(rng, len(is_noisy), self.own_step_rate)
            normal = rng.standard_normal(len(is_noisy), np.float32)
            changed = inherited * np.exp(_STEP_SPREAD * normal + _STEP_DRIFT)
            steps = np.where(uses_own, changed.clip(_LEAST_STEP, 1), inherited)
            shares = np.where(uses_own, steps, is_noisy)
        weights.perturb(rng, children, np.float32(self.weight_step) * shares, self.noise)

        if plan.better is not None and plan.worse is not None:
            (guided,) = (may_move ^ is_noisy).nonzero()
            ends = plan.better[guided], plan.worse[guided]
            weights.add_differences(children, guided, parents.genomes, *ends, self.difference_scale)
        return steps


def _chosen(rng: np.random.Generator, count: int, chance: float) -> np.ndarray:
    return rng.random(count, np.float32) < chance


def _first_unused_node(genomes: Genomes) -> int:
    """Each split takes a run of ids, one for each activation, so this begins a whole run."""
    used = highest_node(genomes) + 1 - first_hidden(genomes)
    return first_hidden(genomes) + used + -used % genomes.kinds
