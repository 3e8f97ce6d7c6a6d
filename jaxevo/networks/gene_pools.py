"""The two gene pools, which give equal structures equal ids.

A link is keyed by its two ends. That pool needs no table: the id is the pair, in one integer.
A node is keyed by the link whose split made it, and `NodePool` records those splits.
"""

from typing import Any, NamedTuple

import numpy as np

from jaxevo.host import helper

BIAS = 0  # the node whose value is always 1
UNNAMED = 2**31 - 1  # a node from a split that is not in the pool yet; it sorts after all others
NOT_FOUND = -1


@helper
def link_id(source: Any, target: Any) -> Any:
    return (target << 32) | source


@helper
def source_of(link: Any) -> Any:
    return link & 0xFFFFFFFF


@helper
def target_of(link: Any) -> Any:
    return link >> 32


@helper
def find(ids: np.ndarray, wanted: int) -> int:
    """The position of an id among sorted ids, or NOT_FOUND."""
    low, span = 0, len(ids)
    while span > 1:
        half = span // 2
        low += half * (ids[low + half] <= wanted)  # no branch for the processor to mispredict
        span -= half
    return low if span and ids[low] == wanted else NOT_FOUND


class NodePool(NamedTuple):
    """The node that each split link has made."""

    links: np.ndarray  # [splits] int64, sorted
    nodes: np.ndarray  # [splits] int64
    next_node: int


def empty_pool(first_hidden: int) -> NodePool:
    return NodePool(np.empty(0, np.int64), np.empty(0, np.int64), first_hidden)


@helper
def node_from_split(pool: NodePool, link: int) -> int:
    position = find(pool.links, link)
    return UNNAMED if position == NOT_FOUND else pool.nodes[position]


def register_splits(pool: NodePool, links: np.ndarray) -> tuple[NodePool, np.ndarray]:
    """Adds splits that are new to the pool. Returns the larger pool and each split's node."""
    new, which = np.unique(links, return_inverse=True)
    if pool.next_node + len(new) >= UNNAMED:
        raise OverflowError(f"a run can make at most {UNNAMED:,} different nodes")
    nodes = pool.next_node + np.arange(len(new))
    places = np.searchsorted(pool.links, new)
    larger = NodePool(
        np.insert(pool.links, places, new),
        np.insert(pool.nodes, places, nodes),
        pool.next_node + len(new),
    )
    return larger, nodes[which]
