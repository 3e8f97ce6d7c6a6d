"""Standard genetic programming (Koza, 1992), with tournament, lexicase or MGG selection."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Annotated, Literal, cast

import numpy as np

from jaxevo.algorithms.selection import mgg, pairing
from jaxevo.algorithms.selection.lexicase import lexicase
from jaxevo.algorithms.tree_settings import TreeSettings
from jaxevo.core.algorithm import check_scores
from jaxevo.core.learning import LearningSettings
from jaxevo.core.method import Method
from jaxevo.core.model import Model
from jaxevo.core.population import Models
from jaxevo.core.ranking import best_first, tournaments
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.core.variation import NO_PARENT, Plan
from jaxevo.host.streams import generator
from jaxevo.schema import saved_as
from jaxevo.settings import Between, Count, PopulationSize, Share, is_built_in, with_inherited_args
from jaxevo.trees.genome.forest import select
from jaxevo.trees.operator import TreeVariation
from jaxevo.trees.population import Trees

_BOOLEAN_MAX_SIZE = 2048
_BYTES_A_CASE = 12  # for each model: its error, and the copies made on the way


def _unless_told(state: "GPState") -> "GPState":
    """Residents change in place, so a state that has been told no longer describes them."""
    if state.residents is not None:
        state.residents.check_turn(state.evaluations)
    return state


@saved_as(
    "gp",
    "seed",
    "evaluations",
    "trees",
    "residents",
    "fitness",
    "parents",
    before_saving=_unless_told,
)
@dataclasses.dataclass(frozen=True)
class GPState:
    """A generation, or under MGG a batch of children, that awaits its scores."""

    seed: int
    evaluations: int
    trees: Trees
    # Under MGG only, once the first population has been scored:
    residents: mgg.Residents | None = None
    fitness: np.ndarray | None = None  # [P] of the residents
    parents: mgg.Pairs | None = None  # of the trees


@with_inherited_args
@dataclasses.dataclass(frozen=True, kw_only=True)
class GP(TreeSettings, LearningSettings, Method[GPState]):
    """Genetic programming: evolves expression trees by subtree crossover and mutation.

    Args:
        selection: under "tournament" and "lexicase", each generation replaces the last, apart from
            its best tree. Lexicase goes by single rows or episodes, and so favours specialists.
            Under "mgg", two random parents have one child, which may replace the worse of them.
        tournament: the trees in a tournament.
        cases: the most rows or episodes that lexicase reads. Each generation draws new ones.
        parsimony: the chance that a parent is the smaller of two that were selected.
        batch: the pairs that MGG scores at once; by default, half the population.
        crossover_rate: the chance of subtree crossover.
        inner_bias: the chance that a cut avoids the leaves.
        subtree_rate: the chance that a random tree then replaces a subtree.
        point_rate: the chance that one node changes instead.
        hoist_rate: the chance that a subtree is instead replaced by a part of itself.
    """

    population: PopulationSize = 1000
    # Selection
    selection: Literal["tournament", "lexicase", "mgg"] = "tournament"
    tournament: Annotated[int, Between(1, 100)] = 7
    cases: Annotated[int, Between(1, 65_536)] = 128
    parsimony: Share = 0.1
    batch: Count | None = None
    # Variation
    crossover_rate: Share = 0.8
    inner_bias: Share = 0.8
    subtree_rate: Share = 0.15
    point_rate: Share = 0.15
    hoist_rate: Share = 0.03

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.subtree_rate + self.point_rate + self.hoist_rate > 1 + 1e-9:
            raise ValueError("subtree_rate, point_rate and hoist_rate must sum to at most 1")

    def first_population(self, task: Task, seed: int, champions: Sequence[Model] = ()) -> Trees:
        forest, language = self.first_trees(task, seed, champions, _BOOLEAN_MAX_SIZE)
        training = self.training_for(task, generation=0)
        return Trees(forest, language, task, training=training, trusted=is_built_in(self))

    def start(self, task: Task, seed: int, champions: Sequence[Model] = ()) -> GPState:
        return GPState(seed, evaluations=0, trees=self.first_population(task, seed, champions))

    def ask(self, state: GPState) -> Trees:
        return state.trees

    def advance(self, state: GPState, scores: Scores) -> GPState:
        check_scores(scores, len(state.trees))
        scored: Trees = self.inheritance(state.trees, scores)
        evaluations = state.evaluations + len(scored)
        rng = generator(state.seed, evaluations)
        if self.selection == "mgg":
            return self._next_batch(rng, state, scored, scores.fitness)
        plan = self._select(rng, scores, state.trees.sizes, evaluations // self.population)
        children = self.variation(rng, scored, plan)
        return dataclasses.replace(state, evaluations=evaluations, trees=children)

    @functools.cached_property
    def variation(self) -> TreeVariation:
        return TreeVariation(
            subtree_rate=self.subtree_rate,
            point_rate=self.point_rate,
            hoist_rate=self.hoist_rate,
            mutation_depth=self.mutation_depth,
            inner_bias=self.inner_bias,
            training=self.training(),
        )

    def cases_needed(self) -> int:
        return self.cases if self.selection == "lexicase" else 0

    def bytes_each(self, task: Task) -> int:
        return super().bytes_each(task) + _BYTES_A_CASE * self.cases_needed()

    def members(self, state: GPState, scored: Models) -> Models:
        if state.residents is None:
            return scored
        return cast(Trees, scored).with_forest(state.residents.forest)

    def _select(
        self, rng: np.random.Generator, scores: Scores, sizes: np.ndarray, generation: int
    ) -> Plan:
        """The parents of a whole generation, whose first child is the best tree, unchanged."""
        ranked = best_first(scores.fitness)
        if self.selection == "tournament":
            choose = functools.partial(tournaments, rng, ranked, self.tournament)
        elif scores.case_errors is not None:
            choose = functools.partial(lexicase, rng, scores.case_errors)
        else:
            raise ValueError("lexicase selection needs scores with case_errors")
        mothers, fathers = pairing.couples(rng, choose, sizes, self.population, self.parsimony)
        fathers = pairing.at_rate(rng, fathers, self.crossover_rate)
        elites = np.zeros(self.population, bool)
        mothers[0] = ranked[0]
        fathers[0] = NO_PARENT
        elites[0] = True
        return Plan(mothers, fathers, elites, generation=generation)

    def _next_batch(
        self, rng: np.random.Generator, state: GPState, scored: Trees, fitness: np.ndarray
    ) -> GPState:
        """Under MGG: the children take the places that they win, and new pairs breed."""
        residents = state.residents
        standing = state.fitness
        if residents is None or standing is None or state.parents is None:
            residents = mgg.Residents.of(scored.forest, len(scored))
            standing = fitness.copy()
        else:
            residents.take_turn(state.evaluations)
            places = mgg.places_won(fitness, standing, state.parents)
            (winners,) = (places != mgg.NO_PLACE).nonzero()
            places = places[winners]
            newcomers = select(scored.forest, scored.trees_of(winners))
            residents.replace(scored.trees_of(places), newcomers)
            standing[places] = fitness[winners]

        evaluations = state.evaluations + len(scored)
        mothers, fathers = pairs = residents.draw_pairs(rng, self.batch, evaluations)
        plan = Plan(
            mothers,
            fathers=pairing.at_rate(rng, fathers, self.crossover_rate),
            elites=np.zeros(len(mothers), bool),
            generation=evaluations // self.population,
        )
        return dataclasses.replace(
            state,
            evaluations=evaluations,
            trees=self.variation(rng, scored.with_forest(residents.forest), plan),
            residents=residents,
            fitness=standing,
            parents=pairs,
        )
