"""A population of trees, as problems and users see it."""

import dataclasses
import functools
from typing import Any

import numpy as np

from jaxevo import host
from jaxevo.devices import Backend
from jaxevo.host import kernel
from jaxevo.models import Models
from jaxevo.table import BooleanTable
from jaxevo.task import Scores, Task
from jaxevo.trees import truth
from jaxevo.trees.forest import (
    CONSTANT,
    FIRST_INPUT,
    Forest,
    code_of,
    compact,
    constant_of,
    select,
    sizes_of,
    span_of,
    tree_of,
)
from jaxevo.trees.language import Language
from jaxevo.trees.tree import Input, Symbol, Tree


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Trees(Models):
    """A tree's size is its number of nodes."""

    forest: Forest
    language: Language
    task: Task

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        return sizes_of(self.forest)

    def model(self, index: int) -> Tree:
        def symbol(node: int) -> Symbol:
            code = code_of(node)
            if code == CONSTANT:
                return constant_of(node)
            return self.language.primitives[code] if code < CONSTANT else Input(code - FIRST_INPUT)

        nodes = self.forest.nodes[self.forest.roots[index] :][: self.sizes[index]]
        symbols = tuple(map(symbol, nodes.tolist()))
        return Tree(self.task.inputs, symbols, self.language.boolean)

    def take(self, members: np.ndarray) -> "Trees":
        return Trees(compact(select(self.forest, members)), self.language, self.task)

    def slots(self) -> np.ndarray:
        return self.sizes

    def padded_bytes(self, slots: int) -> int:
        return 12 * slots

    def pad(self, members: np.ndarray, slots: int, tiles: int, width: int) -> Any:
        raise ValueError("trees solve table problems; for this problem use NNDT")

    def score_table(self, table: BooleanTable, backend: Backend) -> Scores:
        errors = truth.root_errors(self.forest, self.language.primitives, table, backend)
        return Scores(len(table) - errors, solved=errors == 0)


@dataclasses.dataclass(frozen=True)
class SubtreeScores(Scores):
    """Scores of P trees with N nodes in all, whose every subtree was scored."""

    best: np.ndarray  # [P] the position in its tree of the least (error, size, position)
    errors: np.ndarray  # [N] float32, where each node lies in the forest
    fingerprints: np.ndarray | None  # [N] int64, equal for subtrees with equal outputs


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class LearningTrees(Trees):
    """Trees of which some are judged by their best subtree."""

    learns: np.ndarray  # [P] bool
    fingerprints: bool  # whether the scores are to have them

    def score_table(self, table: BooleanTable, backend: Backend) -> SubtreeScores:
        forest, primitives = self.forest, self.language.primitives
        errors, prints = truth.subtree_errors(forest, primitives, table, backend, self.fingerprints)
        best = np.empty(len(self), np.int64)
        host.in_blocks(len(best), lambda start, stop: _best(forest, errors, best, start, stop))
        judged = forest.roots + best * self.learns
        return SubtreeScores(
            len(table) - errors[judged],
            solved=errors[judged] == 0,
            models=Trees(Forest(forest.nodes, judged), self.language, self.task),
            best=best,
            errors=errors,
            fingerprints=prints,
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
