"""The search for one output's sum: greedy climbs, from nothing or from part of the best so far."""

import dataclasses
import math
from typing import Any

import numpy as np

from jaxevo.algorithms.sums import proposals
from jaxevo.algorithms.sums.fitting import Goal, Sum, fit, pruned
from jaxevo.algorithms.sums.terms import TermMaker, unlogged
from jaxevo.schema import saved_as
from jaxevo.tables.losses import LOSSES
from jaxevo.trees.expression.algebra import terms_of
from jaxevo.trees.expression.primitives import Primitive
from jaxevo.trees.expression.symbols import Symbols
from jaxevo.trees.genome.forest import Forest, forest_of, sizes_of

FIRST_RESTARTS = 8  # climbs from nothing, before any starts from the best
TRIED_MOVES = 4  # of a batch's most promising, which are fitted in float64
ARCHIVE = 200  # terms of finished climbs, kept as parents
SHORT_ENOUGH = 12  # nodes; an exact fit that is longer may have a shorter form
CLIMBS_TO_SHORTEN = 150
NOISELESS = 1e-4  # below this error a true formula is likely, which fresh climbs find best


@saved_as(
    "sum search",
    "settings",
    "term_maker",
    "goal",
    "log_goal",
    "max_size",
    "best",
    "current",
    "penalty",
    "stalls",
    "climbs",
    "best_climb",
    "archive",
)
@dataclasses.dataclass
class Search:
    """Its methods assign its fields, so a state works on a copy. `settings` is a `SumOfBlocks`."""

    settings: Any
    term_maker: TermMaker
    goal: Goal
    log_goal: Goal | None  # the logarithm of the target's size, where products are worth seeking
    max_size: int

    best: Sum
    current: Sum
    penalty: float  # of this climb, for each node
    stalls: int = 0  # batches in a row that gained little
    climbs: int = 0
    best_climb: int = 0  # the one that found the best
    archive: dict[bytes, np.ndarray] = dataclasses.field(default_factory=dict)

    @property
    def in_logs(self) -> bool:
        return self.current.goal is not self.goal

    @property
    def exact(self) -> bool:
        return self.best.error <= self.goal.floor

    @property
    def finished(self) -> bool:
        patient = self.climbs - self.best_climb < CLIMBS_TO_SHORTEN
        return self.exact and (self.best.size <= SHORT_ENOUGH or not patient)

    def adopt(self, formula: Symbols) -> None:
        """Climbs on from a formula's terms, if they fit better than the best so far."""
        blocks, language = terms_of(formula), self.term_maker.language
        for block in blocks:
            if unknown := [
                s for s in block if isinstance(s, Primitive) and s not in language.primitives
            ]:
                raise ValueError(f"an initial tree uses {unknown[0].name}; start from it with GP")
            if len(block) > proposals.LONGEST or not self.term_maker.is_tame(block):
                raise ValueError(
                    "a term of an initial tree is too long, may be undefined between the rows,"
                    " or uses a primitive that is left out; start from it with GP"
                )
        terms = (self.term_maker.term(self.goal, block) for block in blocks)
        total = pruned(fit(self.goal, tuple(filter(None, terms))), self.penalty, self.max_size)
        self.best = self.current = min(self.best, total, key=lambda each: each.score(self.penalty))

    def propose(self, rng: np.random.Generator, count: int) -> Forest:
        own = self._own_blocks()
        parents = forest_of([*own, *self.archive.values()])
        return proposals.propose(
            rng, count, parents, len(own), self.term_maker.habitat, self.in_logs
        )

    def after_moves(self, blocks: Forest, growths: np.ndarray) -> tuple[Sum, int]:
        """The present sum with the batch's best moves made, and the new count of stalls.

        `growths` is [blocks, 1 + terms], as `Moves` gives it.
        """
        before = total = self.current
        growths = np.nan_to_num(growths[:, : 1 + len(total.terms)], nan=1e9, posinf=1e9)
        growths = growths.astype(np.float64)
        sizes = total.size + 3 + sizes_of(blocks)[:, None] - np.append(0, total.sizes)
        # Nodes past the limit must be won back by dropping the term that earns least.
        rent = (total.losses_without / total.sizes).min(initial=1e9) - self.penalty
        scores = total.misfit_after(growths) + self.penalty * sizes
        scores += max(rent, 0) * (sizes - self.max_size).clip(0)
        moves, scores = scores.argmin(1), scores.min(1)

        for index in np.argsort(scores, kind="stable")[:TRIED_MOVES]:
            if not scores[index] < before.score(self.penalty) - 0.01:
                break
            term = self.term_maker.from_nodes(total.goal, blocks.nodes[blocks.roots[index] :])
            if term is not None:
                gone = before.terms[moves[index] - 1] if moves[index] else None
                terms = (*(old for old in total.terms if old is not gone), term)
                trial = pruned(fit(total.goal, terms, total.outputs), self.penalty, self.max_size)
                total = min(total, trial, key=lambda each: each.score(self.penalty))

        gain = before.score(self.penalty) - total.score(self.penalty)
        stalls = 0 if gain >= max(1, self.penalty / 2) else self.stalls + 1
        if stalls >= self.settings.patience:
            total = pruned(self.term_maker.tuned(total), self.penalty, self.max_size)
        return total, stalls

    def go_on(self, rng: np.random.Generator, total: Sum, stalls: int) -> None:
        """Takes a batch's outcome, and starts the next climb if this one has stalled."""
        self.current, self.stalls, penalty = total, stalls, self.settings.penalty
        if not self.in_logs and total.score(penalty) < self.best.score(penalty) - 1e-6:
            self.best, self.best_climb = total, self.climbs
        if stalls < self.settings.patience:
            return
        self.stalls = 0
        archive = self.archive | {nodes.tobytes(): nodes for nodes in self._own_blocks()}
        self.archive = dict(list(archive.items())[-ARCHIVE:])

        if self.in_logs:
            product = self.term_maker.exponential(self.current, self.goal)
            start = fit(self.goal, () if product is None else (product,))
            self.current = pruned(self.term_maker.tuned(start), self.penalty, self.max_size)
        else:
            self._start_climb(rng)

    def _own_blocks(self) -> list[np.ndarray]:
        """The nodes of the present terms, without the logarithm that a climb in logs adds."""
        return [term.nodes[-len(unlogged(term.symbols)) :] for term in self.current.terms]

    def _start_climb(self, rng: np.random.Generator) -> None:
        self.climbs += 1
        restart_rate = 0.7 if self.best.error < NOISELESS else self.settings.restart_rate
        if self.climbs < FIRST_RESTARTS or rng.random() < restart_rate:
            # A heavy penalty keeps a fresh climb to a few terms, which it must then get right.
            self.penalty = max(
                self.settings.penalty, 0.02 * self.goal.evidence * math.exp(0.7 * rng.normal())
            )
            self.current = fit(self.goal, ())
            if self.log_goal is not None and rng.random() < 0.5:
                self.current = fit(self.log_goal, self.term_maker.logs_of_inputs(self.log_goal, 12))
        else:
            terms, self.penalty = self.best.terms, self.settings.penalty
            kept = rng.random(len(terms)) > self.settings.drop_rate
            kept[rng.integers(len(terms)) if terms else slice(None)] = False
            self.current = fit(
                self.goal, tuple(t for t, keep in zip(terms, kept, strict=True) if keep)
            )


def log_goal(goal: Goal, y: np.ndarray) -> Goal | None:
    """`y` is in the user's units, as centring rounds small targets away. None if any is zero."""
    sizes = np.abs(y)
    if not goal.loss.degree or sizes.min() == 0:
        return None
    logs = np.log(sizes)
    floor = 1e-11 * logs.var() + 1e-30
    return dataclasses.replace(goal, y=logs, loss=LOSSES["squared"], floor=floor)
