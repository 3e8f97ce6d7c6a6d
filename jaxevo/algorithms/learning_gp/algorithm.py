"""Learning GP (Araseki): a tree learns which of its subtrees is best, and hands that on whole."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Annotated, Any, Self, cast

import numpy as np

from jaxevo.algorithms.learning_gp import library
from jaxevo.algorithms.learning_gp.breeding import BlockRules, Brood, breed, replace_blocks
from jaxevo.algorithms.learning_gp.library import Library
from jaxevo.algorithms.learning_gp.subtree_scores import LearningTrees, SubtreeScores
from jaxevo.algorithms.learning_gp.traits import Traits, admit, judge
from jaxevo.algorithms.selection import mgg
from jaxevo.algorithms.tree_settings import TreeSettings
from jaxevo.core.algorithm import Algorithm, check_scores
from jaxevo.core.model import Model
from jaxevo.core.population import Models
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.host.streams import generator
from jaxevo.settings import Between, Count, PopulationSize, Share
from jaxevo.trees.genome import growth
from jaxevo.trees.genome.forest import Forest, select, sizes_of, span_of
from jaxevo.trees.genome.language import Grammar
from jaxevo.trees.population import Trees

_NEEDS_A_TABLE = "LearningGP must score subtrees, so it needs a table problem; use GP"


@dataclasses.dataclass(frozen=True)
class LearningState(mgg.WithResidents):
    seed: int
    trees: LearningTrees  # awaiting their scores
    library: Library | None
    cost_variance: float  # σ²
    least_error: float = math.inf
    last_change: int = 0  # the evaluations when that error fell or σ² grew
    evaluations: int = 0
    # Once the first population has been scored:
    residents: mgg.Residents = None  # type: ignore[assignment]
    traits: Traits = None  # type: ignore[assignment]
    parents: tuple[np.ndarray, np.ndarray] = None  # type: ignore[assignment]
    brood: Brood = None  # type: ignore[assignment]


@dataclasses.dataclass(frozen=True, kw_only=True)
class LearningGP(TreeSettings, Algorithm[LearningState]):
    """The defaults are the best general setting that we know; `paper()` is the published one.

    docs/methods.md explains each setting.
    """

    population: PopulationSize = 256
    batch: Count | None = None
    mutation_rate: Share = 1.0

    learners: Share = 1.0
    root_blocks: bool = True
    protection: Share | None = None  # 0.25 on truth tables, and 0 on real values
    join_blocks: bool = True
    keep_introns: bool = False

    cost_variance: Annotated[float, Between(1e-6)] | None = 2000.0
    cost_patience: Count | None = 8

    reject_duplicates: bool = True
    entry_draws: Annotated[int, Between(1, 100)] = 16
    library_size: Annotated[int, Between(0, 2**28)] = 500_000

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The published method, as far as its text and its results pin it down."""
        published: dict[str, Any] = {
            "population": 4000,
            "batch": 250,
            "max_size": 2048,
            "mutation_rate": 0.1,
            "learners": 0.5,
            "root_blocks": False,
            "protection": 1.0,
            "join_blocks": False,
            "keep_introns": True,
            "cost_variance": 50_000.0,
            "cost_patience": None,
            "reject_duplicates": False,
            "library_size": 0,
        }
        return cls(**published | changes)

    def start(self, task: Task, seed: int, champions: Sequence[Model] = ()) -> LearningState:
        if not task.has_rows:
            raise ValueError(_NEEDS_A_TABLE)
        if task.outputs > 1:
            raise ValueError(
                f"LearningGP scores subtrees as one output, not {task.outputs}; use GP"
            )
        forest, language = self.first_trees(task, seed, champions, boolean_max_size=16_384)
        remembers = language.boolean and self.library_size > 0
        learns = np.arange(self.population) < round(self.learners * self.population)
        fingerprints = self.reject_duplicates or remembers
        trees = LearningTrees(forest, language, task, learns, fingerprints)
        known = library.empty_library(self.library_size, language.grammar) if remembers else None
        return LearningState(seed, trees, known, self.cost_variance or math.inf)

    def ask(self, state: LearningState) -> LearningTrees:
        return state.trees

    def members(self, state: LearningState, scored: Models) -> Trees:
        return cast(Trees, scored).with_forest(state.residents.forest)

    def details(self, state: LearningState) -> dict[str, Any]:
        return {
            "learners": float(state.traits.learner.mean()),
            "cost_variance": state.cost_variance,
        }

    def advance(self, state: LearningState, scores: Scores) -> LearningState:
        if not isinstance(scores, SubtreeScores):
            raise ValueError(_NEEDS_A_TABLE)
        check_scores(scores, len(state.trees))
        if state.residents:
            state.residents.take_turn(state.evaluations)
        evaluations = state.evaluations + len(state.trees)
        rng = generator(state.seed, evaluations)

        forest, traits = self._learn(state, scores)
        if state.evaluations == 0:
            residents, standing = mgg.Residents.of(forest, self.population), traits
        else:
            residents, standing = state.residents, state.traits
            rules = state.brood.discarded, state.cost_variance, bool(self.reject_duplicates)
            winners, places = admit(traits, standing, state.parents, *rules)
            residents.replace(places, select(forest, winners))

        recipients, donors = parents = residents.draw_pairs(rng, self.batch, evaluations)
        brood = self._breed(rng, state, residents, standing.blocks, parents)
        learns = standing.learner[recipients] | standing.learner[donors]
        variance, least_error, last_change = self._eased(state, traits.errors.min(), evaluations)
        return LearningState(
            seed=state.seed,
            trees=dataclasses.replace(
                state.trees, forest=brood.forest, learns=learns, trusted=True
            ),
            library=state.library,
            cost_variance=variance,
            least_error=float(least_error),
            last_change=last_change,
            evaluations=evaluations,
            residents=residents,
            traits=standing,
            parents=parents,
            brood=brood,
        )

    def _eased(self, state: LearningState, error: float, now: int) -> tuple[float, float, int]:
        """σ², which doubles when progress stalls; the least error; and when either last changed."""
        if error < state.least_error:
            return state.cost_variance, error, now
        if self.cost_patience and now - state.last_change >= self.cost_patience * self.population:
            return 2 * state.cost_variance, state.least_error, now
        return state.cost_variance, state.least_error, state.last_change

    def _learn(self, state: LearningState, scores: SubtreeScores) -> tuple[Forest, Traits]:
        """Each scored tree as it would join the population, and its traits."""
        forest, carried = state.trees.forest, state.brood.carried if state.evaluations else None
        traits = judge(forest, state.trees.learns, scores, carried, self.root_blocks)
        learner, blocks = traits.learner, traits.blocks

        if state.library is not None and scores.fingerprints is not None:
            grammar = state.trees.language.grammar
            library.feed(state.library, forest, scores.fingerprints, grammar)
            entries = library.look_up(state.library, traits.fingerprints)
            no_longer = span_of(state.library.nodes[entries]) <= traits.charged
            known = np.flatnonzero(learner & (entries != library.UNKNOWN) & no_longer)
            shorter = library.expand(state.library, entries[known], grammar)
            forest = replace_blocks(forest, known, blocks, shorter)
            traits.charged[known] = sizes_of(shorter)
        if not self.keep_introns:
            forest = Forest(forest.nodes, forest.roots + blocks * learner)
            blocks[learner] = 0
        return forest, traits

    def _breed(
        self,
        rng: np.random.Generator,
        state: LearningState,
        residents: mgg.Residents,
        blocks: np.ndarray,
        parents: tuple[np.ndarray, np.ndarray],
    ) -> Brood:
        language = state.trees.language
        new_subtrees = self._sprouts(rng, len(parents[0]), state.library, language.grammar)
        protection = 0.25 * language.boolean if self.protection is None else float(self.protection)
        rules = BlockRules(protection, self.join_blocks and language.arity > 1)
        return breed(rng, residents, blocks, parents, new_subtrees, language.grammar, rules)

    def _sprouts(
        self, rng: np.random.Generator, count: int, known: Library | None, grammar: Grammar
    ) -> Forest:
        """What mutation will graft: the shortest of some entries of the library, or a new tree."""
        mutating = rng.random(count) < self.mutation_rate
        if known is None:
            return growth.new_subtrees(rng, mutating, grammar, self.mutation_depth)
        entries = library.draw(rng, known, int(mutating.sum()), self.entry_draws)
        return growth.spread(library.expand(known, entries, grammar), mutating)
