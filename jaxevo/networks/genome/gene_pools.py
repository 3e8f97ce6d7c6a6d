"""The two gene pools, which give equal structures equal ids.

A link is keyed by its two ends, and by whether it is delayed. That pool needs no table: the id is
those in one integer. From the lowest bit it holds DISABLED, the source, DELAYED and the target.

A node is keyed by the link whose split made it, and `NodePool` records those splits. Each split
has a run of ids, one for each activation, so nodes that compute differently are different genes.
"""

from typing import Any, NamedTuple

import numpy as np

from jaxevo.host.kernels import helper
from jaxevo.schema import saved_as

BIAS = 0  # the node whose value is always 1
UNNAMED = 2**30 - 1  # a node from a split that is not in the pool yet; it sorts after all others
NOT_FOUND = -1
DISABLED = 1  # NEAT's flag. It plays no part in a gene's identity, nor in the order of genes.
DELAYED = 2**31  # the link reads its source's memory of the step before


@helper
def link_id(source: Any, target: Any) -> Any:
    return (target << 32) | (source << 1)


@helper
def source_of(link: Any) -> Any:
    return (link >> 1) & UNNAMED


@helper
def target_of(link: Any) -> Any:
    return link >> 32


@helper
def is_delayed(link: Any) -> Any:
    return link & DELAYED != 0


@helper
def renamed(link: int, old: int, new: int) -> int:
    """The same link, with `new` at each end that was `old`."""
    source, target = source_of(link), target_of(link)
    ends = link_id(new if source == old else source, new if target == old else target)
    return ends | (link & (DELAYED | DISABLED))


@helper
def find(ids: np.ndarray, wanted: int) -> int:
    """The position of an id among sorted ids, or NOT_FOUND."""
    low, span, wanted = 0, len(ids), wanted | DISABLED
    while span > 1:
        half = span // 2
        low += half * (ids[low + half] <= wanted)  # no branch for the processor to mispredict
        span -= half
    return low if span and ids[low] | DISABLED == wanted else NOT_FOUND


@saved_as("node pool", "links", "nodes", "next_node")
class NodePool(NamedTuple):
    """The node that each split link has made."""

    links: np.ndarray  # [splits] int64, sorted
    nodes: np.ndarray  # [splits] int64, with the first activation
    next_node: int


def empty_pool(next_node: int) -> NodePool:
    return NodePool(np.empty(0, np.int64), np.empty(0, np.int64), next_node)


@helper
def node_from_split(pool: NodePool, link: int) -> int:
    position = find(pool.links, link)
    return UNNAMED if position == NOT_FOUND else pool.nodes[position]


def register_splits(pool: NodePool, links: np.ndarray, kinds: int) -> tuple[NodePool, np.ndarray]:
    """Adds splits that are new to the pool. Returns the larger pool and each split's node."""
    new, which = np.unique(links, return_inverse=True)
    if pool.next_node + kinds * len(new) >= UNNAMED:
        raise OverflowError(f"a run can make at most {UNNAMED:,} different nodes")
    nodes = pool.next_node + kinds * np.arange(len(new))
    places = np.searchsorted(pool.links, new)
    larger = NodePool(
        np.insert(pool.links, places, new),
        np.insert(pool.nodes, places, nodes),
        pool.next_node + kinds * len(new),
    )
    return larger, nodes[which]
