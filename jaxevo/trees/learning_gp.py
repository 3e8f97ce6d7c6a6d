"""Learning GP (Araseki): a tree learns which of its subtrees is best, and hands that on whole."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Annotated, Any, Self, cast

import numpy as np

from jaxevo.algorithm import Algorithm
from jaxevo.model import Model
from jaxevo.models import Models
from jaxevo.settings import Between, Count, PopulationSize, Share
from jaxevo.task import Scores, Task
from jaxevo.trees import growth, library, mgg
from jaxevo.trees.blocks import BlockRules, Brood, breed, replace_blocks
from jaxevo.trees.forest import Forest, select, sizes_of, span_of
from jaxevo.trees.language import Grammar
from jaxevo.trees.library import Library
from jaxevo.trees.population import LearningTrees, SubtreeScores, Trees
from jaxevo.trees.traits import NO_PLACE, Traits, contested_places, judge
from jaxevo.trees.tree_settings import TreeSettings

_NEEDS_A_TABLE = "LearningGP must score subtrees, so it needs a table problem; use GP"


@dataclasses.dataclass(frozen=True)
class LearningState:
    seed: int
    trees: LearningTrees  # awaiting their scores
    cost_variance: float  # σ²
    library: Library | None
    evaluations: int = 0
    least_error: float = math.inf
    last_change: int = 0  # the evaluations when that error fell or σ² grew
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
        if task.table is None and task.kind != "boolean":
            raise ValueError(_NEEDS_A_TABLE)
        if task.outputs > 1:
            raise ValueError(
                f"LearningGP scores subtrees as one output, not {task.outputs}; use GP"
            )
        forest, language = self.first_trees(task, seed, champions, boolean_max_size=16_384)
        remembers = language.boolean and self.library_size > 0
        learns = np.arange(self.population) < round(self.learners * self.population)
        fingerprints = self.reject_duplicates or remembers
        return LearningState(
            seed=seed,
            trees=LearningTrees(forest, language, task, learns, fingerprints),
            cost_variance=self.cost_variance or math.inf,
            library=library.empty_library(self.library_size, language.grammar)
            if remembers
            else None,
        )

    def ask(self, state: LearningState) -> LearningTrees:
        return state.trees

    def members(self, state: LearningState, scored: Models) -> Trees:
        return dataclasses.replace(cast(Trees, scored), forest=state.residents.forest)

    def details(self, state: LearningState) -> dict[str, Any]:
        return {
            "learners": float(state.traits.learner.mean()),
            "cost_variance": state.cost_variance,
        }

    def advance(self, state: LearningState, scores: Scores) -> LearningState:
        if not isinstance(scores, SubtreeScores):
            raise ValueError(_NEEDS_A_TABLE)
        evaluations = state.evaluations + len(state.trees)
        rng = np.random.default_rng([state.seed, evaluations])

        forest, traits = self._learn(state, scores)
        if state.evaluations == 0:
            residents, standing = mgg.Residents.of(forest, self.population), traits
        else:
            residents, standing = state.residents, state.traits
            self._replace_parents(state, forest, traits)

        least_error, last_change, variance = (
            state.least_error,
            state.last_change,
            state.cost_variance,
        )
        if traits.errors.min() < least_error:
            least_error, last_change = float(traits.errors.min()), evaluations
        elif (
            self.cost_patience and evaluations - last_change >= self.cost_patience * self.population
        ):
            variance, last_change = 2 * variance, evaluations

        grammar = state.trees.language.grammar
        recipients, donors = parents = residents.draw_pairs(rng, self.batch, evaluations)
        sprouts = self._sprouts(rng, len(recipients), state.library, grammar)
        protection = 0.25 * grammar.boolean if self.protection is None else float(self.protection)
        rules = BlockRules(protection, self.join_blocks and state.trees.language.arity > 1)
        brood = breed(rng, residents, standing.blocks, parents, sprouts, grammar, rules)
        learns = standing.learner[recipients] | standing.learner[donors]
        return LearningState(
            seed=state.seed,
            trees=dataclasses.replace(state.trees, forest=brood.forest, learns=learns),
            cost_variance=variance,
            library=state.library,
            evaluations=evaluations,
            least_error=least_error,
            last_change=last_change,
            residents=residents,
            traits=standing,
            parents=parents,
            brood=brood,
        )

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

    def _replace_parents(self, state: LearningState, children: Forest, traits: Traits) -> None:
        standing = state.traits
        places = contested_places(traits, standing, state.parents, state.cost_variance)
        (winners,) = ((places != NO_PLACE) & ~state.brood.discarded).nonzero()
        if self.reject_duplicates:
            everyone = np.concatenate([standing.fingerprints, traits.fingerprints[winners]])
            firsts = np.unique(everyone, return_index=True)[1] - self.population
            winners = winners[firsts[firsts >= 0]]
        places = places[winners]
        state.residents.replace(places, select(children, winners))
        for old, new in zip(standing, traits, strict=True):
            old[places] = new[winners]

    def _sprouts(
        self, rng: np.random.Generator, count: int, known: Library | None, grammar: Grammar
    ) -> Forest:
        """What mutation will graft: the shortest of some entries of the library, or a new tree."""
        mutating = rng.random(count) < self.mutation_rate
        if known is None:
            return growth.sprouts(rng, mutating, grammar, self.mutation_depth)
        drawn = 1 + rng.integers(known.used[0], size=(self.entry_draws, np.count_nonzero(mutating)))
        entries = drawn[span_of(known.nodes[drawn]).argmin(0), np.arange(drawn.shape[1])]
        return growth.spread(library.expand(known, entries, grammar), mutating)
