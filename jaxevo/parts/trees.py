"""Making forests, with every argument checked."""

from collections.abc import Iterable

import numpy as np

from jaxevo.trees.genome import forest
from jaxevo.trees.genome.checks import as_nodes
from jaxevo.trees.genome.forest import Forest, span_of


def forest_of(trees: Iterable[np.ndarray]) -> Forest:
    """A forest with a copy of each of `trees`: the nodes of one whole tree, in prefix order."""
    arrays = [as_nodes("each tree", tree) for tree in trees]
    for index, nodes in enumerate(arrays):
        if not len(nodes) or span_of(nodes[0]) != len(nodes):
            raise ValueError(f"tree {index:,} has {len(nodes):,} nodes, and its root another span")
    return forest.forest_of(arrays)
