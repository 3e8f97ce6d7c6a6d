"""Questions about one genome, and edits of it, for use inside kernels.

An edit takes the genome's whole room and its count of genes, and returns the new count.
"""

import numpy as np

from jaxevo.host.kernels import helper, inlined
from jaxevo.networks.genome.gene_pools import (
    BIAS,
    NOT_FOUND,
    find,
    is_delayed,
    link_id,
    renamed,
    source_of,
    target_of,
)


@helper
def is_bias(gene: int) -> bool:
    return source_of(gene) == BIAS


@helper
def find_node(ids: np.ndarray, node: int) -> int:
    """The position of a node's bias, which its incoming links follow, or NOT_FOUND."""
    return find(ids, link_id(BIAS, node))


@helper
def has_node(ids: np.ndarray, node: int) -> bool:
    """Of outputs and hidden nodes. An input has no genes."""
    return find_node(ids, node) != NOT_FOUND


@helper
def count_nodes(ids: np.ndarray) -> int:
    """Outputs and hidden nodes."""
    nodes = 0
    for gene in ids:
        nodes += is_bias(gene)
    return nodes


@helper
def nth_node(ids: np.ndarray, n: int) -> int:
    """Counts from 0 through the outputs, then through the hidden nodes."""
    position = 0
    while n > 0:
        position += 1
        n -= is_bias(ids[position])
    return target_of(ids[position])


@helper
def closes_cycle(ids: np.ndarray, link: int, first_hidden: int, seen: np.ndarray) -> bool:
    """Whether the link's source is its target, or depends on it within one step.

    The search goes breadth first, against the links. `seen` is scratch for its queue.
    """
    source = source_of(link)
    target = target_of(link)
    if source < first_hidden or target < first_hidden or is_delayed(link):
        return False  # no link enters an input, and only a delayed one leaves an output
    seen[0] = source
    found = 1
    visited = 0
    while visited < found:
        if seen[visited] == target:
            return True
        position = find_node(ids, seen[visited]) + 1  # its first incoming link
        while position < len(ids) and not is_bias(ids[position]):
            earlier = source_of(ids[position])
            leads_on = earlier >= first_hidden and not is_delayed(ids[position])
            if leads_on and not _holds(seen[:found], earlier):
                seen[found] = earlier
                found += 1
            position += 1
        visited += 1
    return False


@inlined
def _holds(nodes: np.ndarray, wanted: int) -> bool:
    matches = 0
    for node in nodes:
        matches += node == wanted  # no early exit, so that it vectorises
    return matches > 0


@helper
def insert_gene(ids: np.ndarray, weights: np.ndarray, count: int, gene: int, weight: float) -> int:
    position = count
    while position > 0 and ids[position - 1] > gene:
        ids[position] = ids[position - 1]
        weights[position] = weights[position - 1]
        position -= 1
    ids[position] = gene
    weights[position] = weight
    return count + 1


@helper
def remove_gene(ids: np.ndarray, weights: np.ndarray, count: int, position: int) -> int:
    for later in range(position + 1, count):
        ids[later - 1] = ids[later]
        weights[later - 1] = weights[later]
    return count - 1


@helper
def remove_node(ids: np.ndarray, weights: np.ndarray, count: int, node: int) -> int:
    """Removes the node's bias and all its links."""
    kept = 0
    for position in range(count):
        gene = ids[position]
        stays = (source_of(gene) != node) & (target_of(gene) != node)
        # To save a branch, every gene is written, and one that goes is then written over.
        ids[kept] = gene
        weights[kept] = weights[position]
        kept += stays
    return kept


@helper
def rename_node(ids: np.ndarray, weights: np.ndarray, old: int, new: int) -> None:
    """An insertion sort of the renamed genes, which are all those in `ids`."""
    for position in range(len(ids)):
        insert_gene(ids, weights, position, renamed(ids[position], old, new), weights[position])


@helper
def prune(ids: np.ndarray, weights: np.ndarray, count: int, first_hidden: int) -> int:
    """Removes hidden nodes without an incoming or an outgoing link, until there are none."""
    position = count - 1
    while target_of(ids[position]) >= first_hidden:
        if is_bias(ids[position]) and _is_orphan(ids[:count], position):
            count = remove_node(ids, weights, count, target_of(ids[position]))
            position = count  # start again, since its neighbours may be orphans now
        position -= 1
    return count


@inlined
def _is_orphan(ids: np.ndarray, position: int) -> bool:
    """A link from the node to itself does not count."""
    node = target_of(ids[position])
    incoming = -1  # its bias is no link
    outgoing = 0
    for gene in ids:
        leaves = source_of(gene) == node
        enters = target_of(gene) == node
        incoming += enters & (not leaves)
        outgoing += leaves & (not enters)
    return incoming == 0 or outgoing == 0
