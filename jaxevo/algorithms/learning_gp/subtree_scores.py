"""A population of trees whose every subtree is scored."""

import dataclasses

import numpy as np

from jaxevo.core.scores import Scores
from jaxevo.device.backend import Backend
from jaxevo.host import threads
from jaxevo.host.kernels import helper, kernel
from jaxevo.schema import saved_as
from jaxevo.tables.table import Table
from jaxevo.trees.genome.forest import Forest, span_of, tree_of
from jaxevo.trees.population import Trees

_BITS = 16  # of a size, and of a position in a tree
_POSITION_MASK = 2**_BITS - 1
_WORST_RANK = 2**63 - 1


@saved_as("subtree scores", "fitness", "solved", "models", "best", "errors", "fingerprints")
@dataclasses.dataclass(frozen=True)
class SubtreeScores(Scores):
    """Scores of P trees with N nodes in all, whose every subtree was scored."""

    best: np.ndarray  # [P] the position in its tree of the least (error, size, position)
    errors: np.ndarray  # [N] float32, where each node lies in the forest
    fingerprints: np.ndarray | None  # [N] int64, equal for Boolean subtrees with equal outputs


@saved_as("learning trees", "forest", "language", "task", "learns", "fingerprints")
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class LearningTrees(Trees):
    """Trees with one output, of which some are judged by their best subtree."""

    learns: np.ndarray  # [P] bool
    fingerprints: bool  # whether the scores are to have them

    def score_table(self, table: Table, backend: Backend) -> SubtreeScores:
        self.check_table(table)
        forest = self.forest
        errors, *prints = self._measure(
            forest, table, backend, subtrees=True, fingerprints=self.fingerprints
        )
        best = np.empty(len(self), np.int64)
        threads.run_kernel(_find_best, forest, errors, best, count=len(best))
        judged = forest.roots + best * self.learns  # a learner's best subtree, or else the root
        return SubtreeScores(
            *table.fitness(errors[judged]),
            models=self._fitted(Forest(forest.nodes, judged), table),
            best=best,
            errors=errors,
            fingerprints=prints[0].view(np.int64)[:, 0] if prints else None,
        )


@kernel
def _find_best(forest: Forest, errors: np.ndarray, best: np.ndarray, start: int, stop: int) -> None:
    error_bits = errors.view(np.int32)  # errors are not negative, so their bits sort as they do
    for index in range(start, stop):
        tree = tree_of(forest, index)
        own_bits = error_bits[forest.roots[index] :]
        least = _WORST_RANK
        for position in range(len(tree)):
            least = min(least, _rank(own_bits[position], span_of(tree[position]), position))
        best[index] = least & _POSITION_MASK


@helper
def _rank(error_bits: int, size: int, position: int) -> int:
    """One number that sorts as the three do, so that the search for the least vectorises."""
    return (int(np.int64(error_bits)) << 2 * _BITS) | (size << _BITS) | position
