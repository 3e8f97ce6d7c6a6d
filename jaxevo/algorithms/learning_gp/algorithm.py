"""Learning GP (Araseki): a tree learns which of its subtrees is best, and hands that on whole."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from jaxevo.algorithms.learning_gp.breeding import BlockRules, Children, breed, replace_blocks
from jaxevo.algorithms.learning_gp.cost import LearningCost
from jaxevo.algorithms.learning_gp.library import (
    UNKNOWN,
    Library,
    draw,
    empty_library,
    expand,
    feed,
    look_up,
)
from jaxevo.algorithms.learning_gp.settings import LearningGPSettings
from jaxevo.algorithms.learning_gp.subtree_scores import LearningTrees, SubtreeScores
from jaxevo.algorithms.learning_gp.traits import Traits, admit, learn
from jaxevo.algorithms.selection import mgg
from jaxevo.core.algorithm import Algorithm, check_scores
from jaxevo.core.model import Model
from jaxevo.core.population import Models
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.host.streams import generator
from jaxevo.schema import saved_as
from jaxevo.settings import is_built_in, with_inherited_args
from jaxevo.trees.genome import growth
from jaxevo.trees.genome.forest import Forest, select, sizes_of, span_of
from jaxevo.trees.genome.language import Grammar, Language
from jaxevo.trees.population import Trees

_NEEDS_A_TABLE = "LearningGP must score subtrees, so it needs a table problem; use GP"
_BOOLEAN_MAX_SIZE = 16_384
_BOOLEAN_PROTECTION = 0.25


@saved_as("learning population", "residents", "traits", "parents", "children")
class Population(NamedTuple):
    """The standing population, which changes in place, and the batch that it has bred."""

    residents: mgg.Residents
    traits: Traits  # of the residents
    parents: mgg.Pairs
    children: Children


def _unless_told(state: "LearningState") -> "LearningState":
    """Residents change in place, so a state that has been told no longer describes them."""
    if state.population is not None:
        state.population.residents.check_turn(state.evaluations)
    return state


@saved_as(
    "learning gp", "seed", "evaluations", "trees", "population", "cost", "library",
    before_saving=_unless_told,
)  # fmt: skip
@dataclasses.dataclass(frozen=True)
class LearningState:
    """The first population, or a batch of children, that awaits its scores."""

    seed: int
    evaluations: int
    trees: LearningTrees
    population: Population | None  # None until the first has been scored
    cost: LearningCost
    library: Library | None


@with_inherited_args
@dataclasses.dataclass(frozen=True, kw_only=True)
class LearningGP(LearningGPSettings, Algorithm[LearningState]):
    """Genetic programming in which a tree learns its best subtree, and hands that on whole.

    It follows Araseki, and needs a table with one output. The defaults are the best general
    setting that we know; `LearningGP.paper()` is the published method.
    """

    def start(self, task: Task, seed: int, champions: Sequence[Model] = ()) -> LearningState:
        if not task.has_rows:
            raise ValueError(_NEEDS_A_TABLE)
        if task.outputs > 1:
            raise ValueError(
                f"LearningGP scores subtrees as one output, not {task.outputs}; use GP"
            )
        forest, language = self.first_trees(task, seed, champions, _BOOLEAN_MAX_SIZE)
        library = None
        if language.boolean and self.library_size > 0:
            library = empty_library(self.library_size, language.grammar)
        trees = LearningTrees(
            forest,
            language,
            task,
            learns=np.arange(self.population) < round(self.learners * self.population),
            fingerprints=self.reject_duplicates or library is not None,
            trusted=is_built_in(self),
        )
        cost = LearningCost(variance=self.cost_variance or math.inf)
        return LearningState(seed, 0, trees, population=None, cost=cost, library=library)

    def ask(self, state: LearningState) -> LearningTrees:
        return state.trees

    def advance(self, state: LearningState, scores: Scores) -> LearningState:
        if not isinstance(scores, SubtreeScores):
            raise ValueError(_NEEDS_A_TABLE)
        check_scores(scores, len(state.trees))
        before = state.population
        if before is not None:
            before.residents.take_turn(state.evaluations)  # as they change in place, only once
        evaluations = state.evaluations + len(state.trees)
        rng = generator(state.seed, evaluations)

        # Learning: each learner takes its best subtree as its building block.
        # The others keep the better of the blocks that they inherited.
        inherited = None if before is None else before.children.carried
        learned = learn(state.trees.forest, state.trees.learns, scores, inherited, self.root_blocks)
        forest = self._shortened(state, scores, learned)

        # Selection, by MGG and with the cost of learning.
        residents, traits = self._select(state, forest, learned)
        patience = self.cost_patience and self.cost_patience * self.population
        cost = state.cost.after(float(learned.errors.min()), evaluations, patience)

        # Crossover and mutation, which spare the building blocks. Learning is inherited.
        recipients, donors = parents = residents.draw_pairs(rng, self.batch, evaluations)
        language = state.trees.language
        mutations = self._mutations(rng, len(recipients), state.library, language.grammar)
        rules = self._block_rules(language)
        children = breed(rng, residents, traits.blocks, parents, mutations, language.grammar, rules)
        trees = LearningTrees(
            children.forest,
            language,
            state.trees.task,
            learns=traits.learner[recipients] | traits.learner[donors],
            fingerprints=state.trees.fingerprints,
            trusted=True,
        )
        population = Population(residents, traits, parents, children)
        return LearningState(state.seed, evaluations, trees, population, cost, state.library)

    def members(self, state: LearningState, scored: Models) -> Models:
        if state.population is None:
            return scored
        return cast(Trees, scored).with_forest(state.population.residents.forest)

    def details(self, state: LearningState) -> dict[str, Any]:
        learners = state.population.traits.learner if state.population else state.trees.learns
        share = np.count_nonzero(learners) / len(learners)
        return {"learners": float(share), "cost_variance": state.cost.variance}

    # The paper

    def _select(
        self, state: LearningState, forest: Forest, learned: Traits
    ) -> tuple[mgg.Residents, Traits]:
        """The residents and their traits, once each child has contested a parent's place."""
        if state.population is None:
            return mgg.Residents.of(forest, len(forest.roots)), learned
        residents, traits, parents, children = state.population
        winners, places = admit(
            learned,
            traits,
            parents,
            discarded=children.discarded,
            variance=state.cost.variance,
            distinct=bool(self.reject_duplicates),
        )
        residents.replace(places, select(forest, winners))
        return residents, traits

    def _mutations(
        self, rng: np.random.Generator, count: int, library: Library | None, grammar: Grammar
    ) -> Forest:
        """What mutation will graft into each child: a random tree, or one from our library."""
        mutates = rng.random(count) < self.mutation_rate
        if library is None:
            return growth.new_subtrees(rng, mutates, grammar, self.mutation_depth)
        entries = draw(rng, library, int(np.count_nonzero(mutates)), self.entry_draws)
        return growth.spread(expand(library, entries, grammar), mutates)

    # Our additions

    def _block_rules(self, language: Language) -> BlockRules:
        protection = self.protection
        if protection is None:
            protection = _BOOLEAN_PROTECTION if language.boolean else 0
        return BlockRules(float(protection), join_blocks=self.join_blocks and language.arity > 1)

    def _shortened(self, state: LearningState, scores: SubtreeScores, traits: Traits) -> Forest:
        """The scored trees, with shorter blocks and without introns. `traits` changes to match."""
        forest = state.trees.forest
        if state.library is not None and scores.fingerprints is not None:
            grammar = state.trees.language.grammar
            feed(state.library, forest, scores.fingerprints, grammar)
            forest = _with_shortest_blocks(forest, traits, state.library, grammar)
        if not self.keep_introns:
            block_starts = np.where(traits.learner, traits.blocks, 0)  # a learner becomes its block
            forest = Forest(forest.nodes, forest.roots + block_starts)
            traits.blocks[traits.learner] = 0
        return forest


def _with_shortest_blocks(
    forest: Forest, traits: Traits, library: Library, grammar: Grammar
) -> Forest:
    """Each learner's block gives way to the library's tree for the same outputs."""
    entries = look_up(library, traits.fingerprints)
    is_no_longer = span_of(library.nodes[entries]) <= traits.charged
    (members,) = (traits.learner & (entries != UNKNOWN) & is_no_longer).nonzero()
    shortest = expand(library, entries[members], grammar)
    traits.charged[members] = sizes_of(shortest)
    return replace_blocks(forest, members, traits.blocks, shortest)
