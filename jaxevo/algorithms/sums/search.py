"""The search for one output's sum, which is a series of climbs.

A climb makes the best moves of each batch of blocks, until it stalls. Then the search restarts,
from nothing or from part of the best sum so far.
"""

import dataclasses
import itertools
import math

import numpy as np

from jaxevo.algorithms.sums import logarithms, proposals
from jaxevo.algorithms.sums.fitting import Sum, fit, pruned
from jaxevo.algorithms.sums.goals import Goal
from jaxevo.algorithms.sums.greedy import after_best_moves
from jaxevo.algorithms.sums.settings import SumSettings
from jaxevo.algorithms.sums.terms import TermMaker
from jaxevo.algorithms.sums.tuning import tuned
from jaxevo.schema import saved_as
from jaxevo.trees.expression.algebra import terms_of
from jaxevo.trees.expression.primitives import Primitive
from jaxevo.trees.expression.symbols import Symbols
from jaxevo.trees.genome.forest import Forest, forest_of

_LEAST_GAIN = 1  # in score; a batch that gains less, or less than half a node's penalty, stalls
_TIE = 1e-6  # in score; a new best must gain more
_PAST_TERMS = 200  # the most that are kept

_FIRST_CLIMBS = 8  # all start from nothing
_NOISELESS = 1e-4  # below this error a true formula is likely, which fresh climbs find best
_NOISELESS_RESTART_RATE = 0.7
_LOG_CLIMB_RATE = 0.5  # the chance that a climb from nothing is in logs, where it can be
_FRESH_PENALTY = 0.02  # such a climb's median, for each node and observation
_FRESH_PENALTY_SPREAD = 0.7  # the standard deviation of its logarithm

_SHORT_ENOUGH = 12  # nodes; an exact fit that is longer may have a shorter form
_CLIMBS_TO_SHORTEN = 150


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
    archive="past_terms",
)
@dataclasses.dataclass
class Search:
    """Its methods assign its fields, so a state works on a copy."""

    settings: SumSettings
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
    # The nodes of the terms that past climbs ended with, as parents. Each is keyed by its bytes.
    past_terms: dict[bytes, np.ndarray] = dataclasses.field(default_factory=dict)

    @property
    def in_logs(self) -> bool:
        return self.current.goal is not self.goal

    @property
    def finished(self) -> bool:
        """Whether the best sum is exact, and a shorter one is no longer worth seeking."""
        is_exact = self.best.error <= self.goal.floor
        is_short = self.best.size <= _SHORT_ENOUGH
        return is_exact and (is_short or self.climbs - self.best_climb >= _CLIMBS_TO_SHORTEN)

    def propose(self, rng: np.random.Generator, count: int) -> Forest:
        """A batch of blocks for the next step."""
        present = self._present_terms()
        parents = forest_of([*present, *self.past_terms.values()])
        domain = self.term_maker.domain
        return proposals.propose(rng, count, parents, len(present), domain, self.in_logs)

    def climb(self, rng: np.random.Generator, blocks: Forest, ratios: np.ndarray) -> Sum:
        """One step, by a batch and its ratios from `Moves`. Returns the sum that it reached."""
        gain = self._move(blocks, ratios)
        self.stalls = 0 if gain >= max(_LEAST_GAIN, self.penalty / 2) else self.stalls + 1
        has_stalled = self.stalls >= self.settings.patience
        if has_stalled:
            self.current = self._polished(self.current)
        reached = self.current
        self._keep_if_best()
        if has_stalled:
            self._restart(rng)
        return reached

    def adopt(self, formula: Symbols) -> None:
        """Climbs on from a formula's terms, if they fit better than the best so far."""
        blocks = terms_of(formula)
        for block in blocks:
            _check_initial(block, self.term_maker)
        terms = (self.term_maker.term(self.goal, block) for block in blocks)
        total = pruned(fit(self.goal, tuple(filter(None, terms))), self.penalty, self.max_size)
        if total.score(self.penalty) < self.best.score(self.penalty):
            self.best = total
        self.current = self.best

    def _move(self, blocks: Forest, ratios: np.ndarray) -> float:
        """Returns the gain in score."""
        before = self.current
        self.current = after_best_moves(
            before, blocks, ratios, self.term_maker, penalty=self.penalty, max_size=self.max_size
        )
        return before.score(self.penalty) - self.current.score(self.penalty)

    def _polished(self, total: Sum) -> Sum:
        return pruned(tuned(total, self.term_maker), self.penalty, self.max_size)

    def _keep_if_best(self) -> None:
        penalty = self.settings.penalty  # and not this climb's own
        if not self.in_logs and self.current.score(penalty) < self.best.score(penalty) - _TIE:
            self.best = self.current
            self.best_climb = self.climbs

    def _restart(self, rng: np.random.Generator) -> None:
        self.stalls = 0
        past_terms = self.past_terms | {nodes.tobytes(): nodes for nodes in self._present_terms()}
        self.past_terms = dict(list(past_terms.items())[-_PAST_TERMS:])
        if self.in_logs:
            self._start_from_product()
            return
        self.climbs += 1
        is_noiseless = self.best.error < _NOISELESS
        restart_rate = _NOISELESS_RESTART_RATE if is_noiseless else self.settings.restart_rate
        if self.climbs < _FIRST_CLIMBS or rng.random() < restart_rate:
            self._start_from_nothing(rng)
        else:
            self._start_from_best(rng)

    def _start_from_nothing(self, rng: np.random.Generator) -> None:
        # A heavy penalty keeps a fresh climb to a few terms, which it must then get right.
        heavy = _FRESH_PENALTY * self.goal.evidence * math.exp(_FRESH_PENALTY_SPREAD * rng.normal())
        self.penalty = max(self.settings.penalty, heavy)
        if self.log_goal is not None and rng.random() < _LOG_CLIMB_RATE:
            power_law = logarithms.logs_of_inputs(self.log_goal, self.term_maker)
            self.current = fit(self.log_goal, power_law)
        else:
            self.current = fit(self.goal, terms=())

    def _start_from_best(self, rng: np.random.Generator) -> None:
        terms = self.best.terms
        kept = rng.random(len(terms)) > self.settings.drop_rate
        if terms:
            kept[rng.integers(len(terms))] = False  # at least one goes
        self.penalty = self.settings.penalty
        self.current = fit(self.goal, tuple(itertools.compress(terms, kept)))

    def _start_from_product(self) -> None:
        """A climb in logs goes on to the target itself, from the one term that it stands for."""
        product = logarithms.exponential(self.current, self.goal, self.term_maker)
        terms = () if product is None else (product,)
        self.current = self._polished(fit(self.goal, terms))

    def _present_terms(self) -> list[np.ndarray]:
        """Their nodes, without the logarithm that a climb in logs adds."""
        terms = self.current.terms
        return [term.nodes[-len(logarithms.unlogged(term.symbols)) :] for term in terms]


def _check_initial(block: Symbols, maker: TermMaker) -> None:
    for symbol in block:
        if isinstance(symbol, Primitive) and symbol not in maker.language.primitives:
            raise ValueError(f"an initial tree uses {symbol.name}; start from it with GP")
    if len(block) > proposals.LONGEST_BLOCK or not maker.admits(block):
        raise ValueError(
            "a term of an initial tree is too long, may be undefined between the rows,"
            " or uses a primitive that is left out; start from it with GP"
        )
