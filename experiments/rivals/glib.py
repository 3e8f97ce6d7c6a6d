"""GLiB (Angeline and Pollack, 1992): random parts of trees are compressed into frozen modules.

A call computes what its body would in its place, and uses each argument once. So a module is kept
in place here, as nodes sealed with its number: crossover can cut at its root and at its arguments,
and nowhere between. The library is then the set of modules in use.

Ours: both rates and the depths of a cut, for which no source was found; expansion opens a tree's
newest module; and the limit on size counts the nodes inside modules too.
"""

import dataclasses

import numpy as np

from experiments.rivals.koza import Koza
from jaxevo import parts


@dataclasses.dataclass(frozen=True, kw_only=True)
class GLiB(Koza):
    compression_rate: parts.Share = 0.1
    expansion_rate: parts.Share = 0.1

    def advance(self, state: parts.GPState, scores: parts.Scores) -> parts.GPState:
        state = super().advance(state, scores)
        rng = np.random.default_rng([state.seed, state.evaluations, 1])
        for index in np.flatnonzero(rng.random(self.population) < self.expansion_rate):
            expand(state.trees.nodes_of(index))
        for index in np.flatnonzero(rng.random(self.population) < self.compression_rate):
            tree = state.trees.nodes_of(index)
            roots = np.flatnonzero((parts.seal_of(tree) == 0) & (parts.span_of(tree) > 1))
            if len(roots):
                root, module = rng.choice(roots), state.evaluations + index
                compress(tree[root : root + parts.span_of(tree[root])], rng.integers(2, 6), module)
        return state


def compress(subtree: np.ndarray, levels: int, module: int) -> None:
    """Seals the top levels, in which an older call counts as one node. The root stays open."""
    visible = np.flatnonzero(parts.seal_of(subtree) == 0)
    ends = np.sort(visible + parts.span_of(subtree[visible]))
    depths = np.arange(len(visible)) - np.searchsorted(ends, visible, "right")
    subtree[visible[(depths > 0) & (depths < levels)]] += module * parts.ONE_SEAL


def expand(tree: np.ndarray) -> None:
    seals = parts.seal_of(tree)
    tree[seals == seals.max()] -= seals.max() * parts.ONE_SEAL
