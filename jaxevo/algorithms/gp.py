"""Standard genetic programming (Koza, 1992), with tournament or MGG selection."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Annotated, Literal, cast

import numpy as np

from jaxevo.algorithms.selection import mgg
from jaxevo.algorithms.tree_settings import TreeSettings
from jaxevo.core.algorithm import Algorithm, check_scores
from jaxevo.core.learning import LearningSettings
from jaxevo.core.model import Model
from jaxevo.core.population import Models
from jaxevo.core.ranking import best_first, tournaments
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.host.streams import generator
from jaxevo.settings import Between, Count, PopulationSize, Share, is_built_in
from jaxevo.trees.genome.forest import select
from jaxevo.trees.population import Trees
from jaxevo.trees.variation.subtrees import HOIST, NO_DONOR, POINT, SUBTREE, UNCHANGED, Recipe, vary

_MUTATIONS = np.array([SUBTREE, POINT, HOIST, UNCHANGED])


@dataclasses.dataclass(frozen=True)
class GPState(mgg.WithResidents):
    seed: int
    evaluations: int
    trees: Trees  # awaiting their scores
    # Under MGG only:
    residents: mgg.Residents | None = None
    fitness: np.ndarray | None = None  # [P] of the residents
    parents: tuple[np.ndarray, np.ndarray] | None = None  # each tree's recipient and donor


@dataclasses.dataclass(frozen=True, kw_only=True)
class GP(TreeSettings, LearningSettings, Algorithm[GPState]):
    """docs/methods.md explains each setting."""

    population: PopulationSize = 1000

    selection: Literal["tournament", "mgg"] = "tournament"
    tournament: Annotated[int, Between(1, 100)] = 7
    parsimony: Share = 0.1
    batch: Count | None = None

    crossover_rate: Share = 0.8
    inner_bias: Share = 0.8
    subtree_rate: Share = 0.15
    point_rate: Share = 0.15
    hoist_rate: Share = 0.03

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.subtree_rate + self.point_rate + self.hoist_rate > 1 + 1e-9:
            raise ValueError("subtree_rate, point_rate and hoist_rate must sum to at most 1")

    def start(self, task: Task, seed: int, champions: Sequence[Model] = ()) -> GPState:
        forest, language = self.first_trees(task, seed, champions, boolean_max_size=2048)
        return GPState(seed, 0, Trees(forest, language, task, training=self.training(task, 0)))

    def ask(self, state: GPState) -> Trees:
        return state.trees

    def members(self, state: GPState, scored: Models) -> Models:
        if state.residents is None:
            return scored
        return cast(Trees, scored).with_forest(state.residents.forest)

    def advance(self, state: GPState, scores: Scores) -> GPState:
        trees, count = state.trees, len(state.trees)
        check_scores(scores, count)
        if self.lamarckian and scores.models is not None:
            trees = scores.models
        if not is_built_in(self):
            trees.check()  # a subclass may have edited them in place
        if state.residents:
            state.residents.take_turn(state.evaluations)
        evaluations = state.evaluations + count
        training = self.training(trees.task, evaluations // self.population)
        trees = Trees(trees.forest, trees.language, trees.task, training=training, trusted=True)
        rng = generator(state.seed, evaluations)
        if self.selection == "mgg":
            return self._next_batch(rng, state, trees, scores.fitness)
        recipe = self._by_tournaments(rng, scores.fitness, state.trees.sizes)
        children = self._children(rng, trees, recipe)
        return dataclasses.replace(state, evaluations=evaluations, trees=children)

    def _by_tournaments(
        self, rng: np.random.Generator, fitness: np.ndarray, sizes: np.ndarray
    ) -> Recipe:
        """With chance `parsimony`, a parent is the smaller of two winners. The best survives."""
        ranked, count = best_first(fitness), 2 * self.population
        (challenged,) = (rng.random(count, np.float32) < self.parsimony).nonzero()
        winners = tournaments(rng, ranked, self.tournament, count + len(challenged))
        chosen, rivals = winners[challenged], winners[count:]
        winners[challenged] = np.where(sizes[rivals] < sizes[chosen], rivals, chosen)
        recipients, donors = winners[:count].reshape(2, -1)
        recipients.sort()  # relatives then lie together, where the evaluator finds what they share
        recipe = self._recipe(rng, recipients, donors)
        recipe.recipients[0], recipe.donors[0], recipe.mutations[0] = ranked[0], NO_DONOR, UNCHANGED
        return recipe

    def _next_batch(
        self, rng: np.random.Generator, state: GPState, scored: Trees, fitness: np.ndarray
    ) -> GPState:
        residents, standing = state.residents, state.fitness
        if residents is None or standing is None or state.parents is None:
            residents, standing = mgg.Residents.of(scored.forest, len(fitness)), fitness.copy()
        else:
            recipients, donors = state.parents
            wins, donor_loses = mgg.contest(-fitness, -standing[recipients], -standing[donors])
            places = np.where(donor_loses, donors, recipients)[wins]
            newcomers = select(scored.forest, scored.trees_of(wins.nonzero()[0]))
            residents.replace(scored.trees_of(places), newcomers)
            standing[places] = fitness[wins]
        evaluations = state.evaluations + len(fitness)
        parents = residents.draw_pairs(rng, self.batch, evaluations)
        recipe = self._recipe(rng, *parents)
        return dataclasses.replace(
            state,
            evaluations=evaluations,
            trees=self._children(rng, scored.with_forest(residents.forest), recipe),
            residents=residents,
            fitness=standing,
            parents=parents,
        )

    def _recipe(
        self, rng: np.random.Generator, recipients: np.ndarray, donors: np.ndarray
    ) -> Recipe:
        crossing, mutating = rng.random((2, len(donors)), np.float32)
        bounds = itertools.accumulate([self.subtree_rate, self.point_rate, self.hoist_rate])
        mutations = _MUTATIONS[sum((mutating >= bound).view(np.int8) for bound in bounds)]
        crossed = crossing < self.crossover_rate
        return Recipe(recipients, np.where(crossed, donors, NO_DONOR), mutations)

    def _children(self, rng: np.random.Generator, parents: Trees, recipe: Recipe) -> Trees:
        outputs = parents.task.outputs
        if outputs > 1:  # one output's tree varies, crossing with the donor's for the same output
            varied = np.arange(len(recipe.donors)) * outputs
            varied += rng.integers(outputs, size=len(varied))
            donors, mutations = np.full((2, outputs * len(varied)), [[NO_DONOR], [UNCHANGED]])
            crossed = recipe.donors != NO_DONOR
            donors[varied[crossed]] = parents.trees_of(recipe.donors)[varied[crossed]]
            mutations[varied] = recipe.mutations
            recipe = Recipe(parents.trees_of(recipe.recipients), donors, mutations)
        grammar = parents.language.grammar
        forest = vary(rng, parents.forest, recipe, grammar, self.mutation_depth, self.inner_bias)
        return parents.with_forest(forest)
