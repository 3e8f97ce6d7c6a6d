"""On the host: ranks a batch's moves by the device's estimates, and makes those that pay."""

import numpy as np

from jaxevo.algorithms.sums.fitting import NODES_TO_ADD_A_TERM, Sum, fit, pruned
from jaxevo.algorithms.sums.terms import TermMaker
from jaxevo.trees.genome.forest import Forest, sizes_of

_TRIED_MOVES = 4  # of a batch's most promising, which are fitted in float64
_LEAST_PROMISE = 0.01  # the estimated gain in score for which a move is tried
_HUGE = 1e9  # in place of infinity, which would make NaN of an estimate


def after_best_moves(
    before: Sum,
    blocks: Forest,
    ratios: np.ndarray,
    maker: TermMaker,
    *,
    penalty: float,
    max_size: int,
) -> Sum:
    """A sum that scores at least as well. `ratios` is [blocks, 1 + terms], as `Moves` gives it."""
    estimates = _estimated_scores(before, blocks, ratios, penalty, max_size)
    moves = estimates.argmin(1)  # each block's best: 0 adds it, and n swaps it for the nth term
    scores = estimates.min(1)

    total = before
    for index in np.argsort(scores, kind="stable")[:_TRIED_MOVES]:
        if not scores[index] < before.score(penalty) - _LEAST_PROMISE:
            break
        term = maker.from_nodes(total.goal, blocks.nodes[blocks.roots[index] :])
        if term is None:
            continue
        dropped = before.terms[moves[index] - 1] if moves[index] else None
        kept = (old for old in total.terms if old is not dropped)
        trial = pruned(fit(total.goal, (*kept, term), near=total.outputs), penalty, max_size)
        if trial.score(penalty) < total.score(penalty):
            total = trial
    return total


def _estimated_scores(
    total: Sum, blocks: Forest, ratios: np.ndarray, penalty: float, max_size: int
) -> np.ndarray:
    """[blocks, 1 + terms], the sum's score after each move."""
    ratios = ratios[:, : 1 + len(total.terms)]  # the device pads the terms
    ratios = np.nan_to_num(ratios, nan=_HUGE, posinf=_HUGE).astype(np.float64)
    sizes_with_block = total.size + NODES_TO_ADD_A_TERM + sizes_of(blocks)
    sizes = sizes_with_block[:, None] - np.append(0, total.sizes)
    scores = total.misfit_after(ratios) + penalty * sizes

    # Nodes past the limit must be won back by dropping the term that earns least for its size.
    cost_of_a_node = max(total.earnings.min(initial=_HUGE) - penalty, 0)
    scores += cost_of_a_node * (sizes - max_size).clip(0)
    return scores
