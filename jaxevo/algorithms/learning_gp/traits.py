"""What Learning GP makes of a scored tree: whether it learns, its block, and what it costs."""

from typing import NamedTuple

import numpy as np

from jaxevo.algorithms.learning_gp.breeding import NO_BLOCK
from jaxevo.algorithms.learning_gp.cost import log_score
from jaxevo.algorithms.learning_gp.subtree_scores import SubtreeScores
from jaxevo.algorithms.selection.mgg import NO_PLACE, Pairs, place_won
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


def learn(
    forest: Forest,
    learns: np.ndarray,
    scores: SubtreeScores,
    carried: np.ndarray | None,
    root_blocks: bool,
) -> Traits:
    """Each tree that `learns` takes its best subtree as its building block.

    `carried` is [P, 2], the blocks that children inherited; None for the first population.
    """
    count = len(learns)
    blocks, charged, fingerprints = np.empty((3, count), np.int64)
    traits = Traits(
        learner=np.empty(count, bool),
        blocks=blocks,
        errors=np.empty(count, np.float32),
        charged=charged,
        fingerprints=fingerprints,
    )
    if carried is None:
        carried = np.full((count, 2), NO_BLOCK)
        root_blocks = True  # the first learners have had no chance to be born with a block
    # Real-valued subtrees with the very same error are taken to have the same outputs.
    outputs = scores.errors.view(np.int32) if scores.fingerprints is None else scores.fingerprints
    _learn(forest, learns, scores.best, scores.errors, outputs, carried, root_blocks, traits)
    return traits


@kernel
def _learn(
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
        block = best[n] if learner else _better_block(carried[n], errors[root:])
        judged = root + block if learner else root
        traits.learner[n] = learner
        traits.blocks[n] = block
        traits.errors[n] = errors[judged]
        traits.fingerprints[n] = fingerprints[judged]
        traits.charged[n] = span_of(forest.nodes[judged]) if learner else 0


@helper
def _better_block(inherited: np.ndarray, errors: np.ndarray) -> int:
    """Of the recipient's and the donor's, either of which may be NO_BLOCK."""
    if inherited[0] == NO_BLOCK:
        return inherited[1]
    if inherited[1] != NO_BLOCK and errors[inherited[1]] < errors[inherited[0]]:
        return inherited[1]
    return inherited[0]


def admit(
    children: Traits,
    standing: Traits,
    parents: Pairs,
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
    parents: Pairs,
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
    for child in range(len(discarded)):
        recipient = parents[0][child]
        donor = parents[1][child]
        place = place_won(
            _score(children, child, variance),
            recipient,
            _score(standing, recipient, variance),
            donor,
            _score(standing, donor, variance),
        )
        if place == NO_PLACE or discarded[child]:
            continue
        if distinct and not add_if_new(seen, children.fingerprints[child]):
            continue
        moves[0, count] = child
        moves[1, count] = place
        count += 1
        standing.learner[place] = children.learner[child]
        standing.blocks[place] = children.blocks[child]
        standing.errors[place] = children.errors[child]
        standing.charged[place] = children.charged[child]
        standing.fingerprints[place] = children.fingerprints[child]
    return count


@helper
def _score(traits: Traits, index: int, variance: float) -> float:
    return log_score(traits.errors[index], traits.charged[index], variance)
