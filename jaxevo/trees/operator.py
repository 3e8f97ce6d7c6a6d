"""The variation operator of trees: subtree crossover, and then one of three mutations."""

import dataclasses

import numpy as np

from jaxevo.core.learning import Training, training_for
from jaxevo.core.variation import NO_PARENT, Plan, Variation
from jaxevo.trees.population import Trees
from jaxevo.trees.variation.subtrees import HOIST, NO_DONOR, POINT, SUBTREE, UNCHANGED, Recipe, vary

_MUTATIONS = np.array([SUBTREE, POINT, HOIST, UNCHANGED])


@dataclasses.dataclass(frozen=True, kw_only=True)
class TreeVariation(Variation[Trees]):
    """A mother receives a subtree that the father donates. `GP` explains each setting."""

    kind = Trees

    subtree_rate: float
    point_rate: float
    hoist_rate: float
    mutation_depth: int
    inner_bias: float
    training: Training | None = None

    def __call__(self, rng: np.random.Generator, parents: Trees, plan: Plan) -> Trees:
        assert plan.fathers is not None
        recipe = Recipe(plan.mothers, plan.fathers, self._draw_mutations(rng, plan))
        if parents.task.outputs > 1:
            recipe = _for_one_output(rng, parents, recipe)
        grammar = parents.language.grammar
        forest = vary(rng, parents.forest, recipe, grammar, self.mutation_depth, self.inner_bias)
        training = training_for(self.training, parents.task, plan.generation)
        return Trees(forest, parents.language, parents.task, training=training, trusted=True)

    def _draw_mutations(self, rng: np.random.Generator, plan: Plan) -> np.ndarray:
        draws = rng.random(len(plan.mothers), np.float32)
        past_subtree = (draws >= self.subtree_rate).view(np.int8)
        past_point = draws >= self.subtree_rate + self.point_rate
        past_hoist = draws >= self.subtree_rate + self.point_rate + self.hoist_rate
        mutations = _MUTATIONS.take(past_subtree + past_point + past_hoist)
        mutations[plan.elites] = UNCHANGED
        return mutations


def _for_one_output(rng: np.random.Generator, parents: Trees, recipe: Recipe) -> Recipe:
    """From a recipe for models to one for trees, in which one random output of each model varies.

    That tree crosses with the donor's for the same output.
    """
    outputs = parents.task.outputs
    count = len(recipe.recipients)
    varied = np.arange(count) * outputs + rng.integers(outputs, size=count)
    crossed = varied[recipe.donors != NO_PARENT]
    donors = np.full(count * outputs, NO_DONOR)
    donors[crossed] = parents.trees_of(recipe.donors)[crossed]
    mutations = np.full(count * outputs, UNCHANGED)
    mutations[varied] = recipe.mutations
    return Recipe(parents.trees_of(recipe.recipients), donors, mutations)
