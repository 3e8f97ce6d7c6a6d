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

_SOURCE_SHIFT = 1
_SOURCE_MASK = 2**30 - 1
_TARGET_SHIFT = 32


@helper
def link_id(source: Any, target: Any) -> Any:
    return (target << _TARGET_SHIFT) | (source << _SOURCE_SHIFT)


@helper
def source_of(link: Any) -> Any:
    return (link >> _SOURCE_SHIFT) & _SOURCE_MASK


@helper
def target_of(link: Any) -> Any:
    return link >> _TARGET_SHIFT


@helper
def is_delayed(link: Any) -> Any:
    return link & DELAYED != 0


@helper
def is_disabled(link: Any) -> Any:
    return link & DISABLED != 0


@helper
def identity(gene: Any) -> Any:
    """What to compare genes by: it is the same whether or not a gene is disabled."""
    return gene | DISABLED


@helper
def renamed(link: int, old: int, new: int) -> int:
    """The same link, with `new` at each end that was `old`."""
    source = new if source_of(link) == old else source_of(link)
    target = new if target_of(link) == old else target_of(link)
    flags = link & (DELAYED | DISABLED)
    return link_id(source, target) | flags


@helper
def find(ids: np.ndarray, wanted: int) -> int:
    """The position of an id among sorted ids, or NOT_FOUND."""
    wanted = identity(wanted)
    low = 0
    span = len(ids)
    while span > 1:
        half = span // 2
        low += half * (ids[low + half] <= wanted)  # no branch for the processor to mispredict
        span -= half
    return low if span and identity(ids[low]) == wanted else NOT_FOUND


@helper
def walk_to(ids: np.ndarray, place: int, wanted: int) -> tuple[int, bool]:
    """Moves on from `place` to where an id belongs. Returns that place, and whether it is there.

    Genomes are sorted, so one walk along one of them finds all that it shares with another.
    There must be at least one id, and the walk stops at the last.
    """
    enabled = wanted & ~DISABLED  # the lesser of the gene's two forms
    while place < len(ids) - 1 and ids[place] < enabled:
        place += 1
    return place, identity(ids[place]) == identity(wanted)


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
    """The node that a split of this link made before, or UNNAMED."""
    position = find(pool.links, link)
    return UNNAMED if position == NOT_FOUND else pool.nodes[position]


def register_splits(pool: NodePool, links: np.ndarray, kinds: int) -> tuple[NodePool, np.ndarray]:
    """Adds splits that are new to the pool. Returns the larger pool and each split's node."""
    new, which = np.unique(links, return_inverse=True)
    next_node = pool.next_node + kinds * len(new)
    if next_node >= UNNAMED:
        raise OverflowError(f"a run can make at most {UNNAMED:,} different nodes")
    nodes = pool.next_node + kinds * np.arange(len(new))
    places = np.searchsorted(pool.links, new)
    larger = NodePool(
        links=np.insert(pool.links, places, new),
        nodes=np.insert(pool.nodes, places, nodes),
        next_node=next_node,
    )
    return larger, nodes[which]
