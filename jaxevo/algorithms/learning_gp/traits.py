"""What Learning GP makes of a scored tree: whether it learns, its block, and what it costs."""

import math
from typing import NamedTuple

import numpy as np

from jaxevo.algorithms.learning_gp.breeding import NO_BLOCK
from jaxevo.algorithms.learning_gp.subtree_scores import SubtreeScores
from jaxevo.algorithms.selection.mgg import contest
from jaxevo.host.kernels import helper, kernel
from jaxevo.host.sets import add_if_new, empty_set
from jaxevo.schema import saved_as
from jaxevo.trees.genome.forest import Forest, span_of


@saved_as("traits", "learner", "blocks", "errors", "charged", "fingerprints")
class Traits(NamedTuple):
    """What is known of each of P trees."""

    learner: np.ndarray  # [P] bool
    blocks: np.ndarray  # [P] int64, where its building block begins, or NO_BLOCK
    errors: np.ndarray  # [P] float32: a learner's block's, and otherwise the whole tree's
    charged: np.ndarray  # [P] int64, the size that it pays for: a learner's block's, or 0
    fingerprints: np.ndarray  # [P] int64, of the outputs that gave the error


def judge(
    forest: Forest,
    learns: np.ndarray,
    scores: SubtreeScores,
    carried: np.ndarray | None,
    root_blocks: bool,
) -> Traits:
    """`carried` is [P, 2], the blocks that children inherited; None for the first population."""
    count = len(learns)
    blocks, charged, prints = np.empty((3, count), np.int64)
    traits = Traits(np.empty(count, bool), blocks, np.empty(count, np.float32), charged, prints)
    if carried is None:
        carried, root_blocks = np.full((count, 2), NO_BLOCK), True
    # Real-valued subtrees with the very same error are taken to have the same outputs.
    outputs = scores.errors.view(np.int32) if scores.fingerprints is None else scores.fingerprints
    _judge(forest, learns, scores.best, scores.errors, outputs, carried, root_blocks, traits)
    return traits


@kernel
def _judge(
    forest: Forest,
    learns: np.ndarray,
    best: np.ndarray,
    errors: np.ndarray,
    fingerprints: np.ndarray,
    carried: np.ndarray,
    root_blocks: bool,
    traits: Traits,
) -> None:
    for n, root in enumerate(forest.roots):
        # A tree whose best subtree is all of it has nothing to learn: it was born with that.
        learner = learns[n] and (root_blocks or best[n] > 0)
        block, other = carried[n, 0], carried[n, 1]
        if learner:
            block = best[n]
        elif block == NO_BLOCK or (
            other != NO_BLOCK and errors[root + other] < errors[root + block]
        ):
            block = other
        judged = root + block * learner
        traits.learner[n], traits.blocks[n] = learner, block
        traits.errors[n], traits.fingerprints[n] = errors[judged], fingerprints[judged]
        traits.charged[n] = span_of(forest.nodes[judged]) * learner


def admit(
    children: Traits,
    standing: Traits,
    parents: tuple[np.ndarray, np.ndarray],
    discarded: np.ndarray,
    variance: float,
    distinct: bool,
) -> np.ndarray:
    """[2, winners] the children that replace a parent, and those parents, who get their traits.

    If `distinct`, no winner has the outputs of a standing tree, or of an earlier winner.
    """
    seen = empty_set(len(standing.errors) + len(discarded) if distinct else 0)
    moves = np.empty((2, len(discarded)), np.int64)
    count = _admit(children, standing, parents, discarded, float(variance), distinct, seen, moves)
    return moves[:, :count]


@kernel
def _admit(
    children: Traits,
    standing: Traits,
    parents: tuple[np.ndarray, np.ndarray],
    discarded: np.ndarray,
    variance: float,
    distinct: bool,
    seen: np.ndarray,
    moves: np.ndarray,
) -> int:
    if distinct:
        for fingerprint in standing.fingerprints:
            add_if_new(seen, fingerprint)
    count = 0
    for n in range(len(discarded)):
        recipient, donor = parents[0][n], parents[1][n]
        wins, donor_loses = contest(
            log_score(children.errors[n], children.charged[n], variance),
            log_score(standing.errors[recipient], standing.charged[recipient], variance),
            log_score(standing.errors[donor], standing.charged[donor], variance),
        )
        if not wins or discarded[n]:
            continue
        if distinct and not add_if_new(seen, children.fingerprints[n]):
            continue
        place = donor if donor_loses else recipient
        moves[0, count], moves[1, count], count = n, place, count + 1
        standing.learner[place], standing.blocks[place] = children.learner[n], children.blocks[n]
        standing.errors[place], standing.charged[place] = children.errors[n], children.charged[n]
        standing.fingerprints[place] = children.fingerprints[n]
    return count


@helper
def log_score(error: float, size: int, variance: float) -> float:
    """The logarithm of error × exp(size² / σ²), which itself would overflow. Lower is better."""
    return math.log(np.float64(error)) + size * size / variance if error > 0 else -math.inf
