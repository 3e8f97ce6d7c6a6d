"""A population of trees whose every subtree is scored."""

import dataclasses

import numpy as np

from jaxevo.core.scores import Scores
from jaxevo.device.backend import Backend
from jaxevo.host import threads
from jaxevo.host.kernels import kernel
from jaxevo.schema import saved_as
from jaxevo.tables.table import Table
from jaxevo.trees.genome.forest import Forest, span_of, tree_of
from jaxevo.trees.population import Trees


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
        errors, *prints = self._measure(forest, table, backend, 0, True, self.fingerprints)
        best = np.empty(len(self), np.int64)
        threads.in_blocks(len(best), lambda start, stop: _best(forest, errors, best, start, stop))
        judged = forest.roots + best * self.learns
        return SubtreeScores(
            *table.fitness(errors[judged]),
            models=self._fitted(Forest(forest.nodes, judged), table),
            best=best,
            errors=errors,
            fingerprints=prints[0].view(np.int64)[:, 0] if prints else None,
        )


@kernel
def _best(forest: Forest, errors: np.ndarray, best: np.ndarray, start: int, stop: int) -> None:
    bits = errors.view(np.int32)  # errors are not negative, so their bits sort as they do
    for index in range(start, stop):
        tree, own = tree_of(forest, index), bits[forest.roots[index] :]
        least = 2**63 - 1
        for position in range(len(tree)):
            key = (np.int64(own[position]) << 32) | (span_of(tree[position]) << 16) | position
            least = min(least, key)
        best[index] = least & 0xFFFF
