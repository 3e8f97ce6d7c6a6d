"""Checks of genomes that a user's code has handled, since kernels take their form on trust."""

from typing import Any

import numpy as np

from jaxevo.host.indices import check_kind, whole_numbers
from jaxevo.host.kernels import helper, kernel
from jaxevo.networks.genome import graph
from jaxevo.networks.genome.gene_pools import (
    BIAS,
    DELAYED,
    DISABLED,
    NOT_FOUND,
    UNNAMED,
    NodePool,
    is_delayed,
    source_of,
    target_of,
)
from jaxevo.networks.genome.genomes import Genomes, first_hidden, genes_of, scratch_for

_SOUND, _UNSORTED, _WRONG_NODES, _LOOSE_LINK, _CYCLE = range(5)
_FAULTS = {
    _UNSORTED: "has genes that are out of order or repeated",
    _WRONG_NODES: "lacks a bias for each output, or for each of its `hidden` nodes",
    _LOOSE_LINK: "has a link from or to a node that cannot have it",
    _CYCLE: "has a cycle",
}
_ARRAYS = {
    "ids": np.int64,
    "weights": np.float32,
    "starts": np.int64,
    "counts": np.int64,
    "hidden": np.int64,
}


def check_genomes(name: str, genomes: Any) -> None:
    if not isinstance(genomes, Genomes):
        kind = type(genomes).__name__
        raise TypeError(f"{name} must be genomes, such as `networks.genomes`, not {kind}")
    _check_layout(name, genomes)
    index, fault = _first_fault(genomes, scratch_for(genomes, rows=1)[0])
    if fault != _SOUND:
        raise ValueError(f"in {name}, genome {index:,} {_FAULTS[fault]}")


def checked_pool(pool: Any, genomes: Genomes) -> NodePool:
    """A pool that is older than the genomes would give two nodes one id."""
    check_kind("pool", pool, NodePool)
    lasts = genomes.ids[genomes.starts[:-1] + genomes.counts - 1]
    highest = int(target_of(lasts).max(initial=first_hidden(genomes) - 1))
    if not highest < pool.next_node < UNNAMED:
        raise ValueError("pool must be the last that first_networks or mutate_topology returned")
    links = whole_numbers("pool.links", pool.links, 0)
    limits = first_hidden(genomes), pool.next_node - genomes.kinds
    return NodePool(
        links, whole_numbers("pool.nodes", pool.nodes, *limits, len(links)), int(pool.next_node)
    )


def _check_layout(name: str, genomes: Genomes) -> None:
    for field, dtype in _ARRAYS.items():
        array = getattr(genomes, field)
        is_plain = type(array) is np.ndarray and array.ndim == 1 and array.flags.writeable
        if not is_plain or array.dtype != dtype:
            raise ValueError(f"{name}.{field} must be a flat NumPy array of {np.dtype(dtype)}")
    ids, weights, starts, counts, hidden = genomes[:5]
    agree = len(ids) == len(weights) and len(starts) - 1 == len(counts) == len(hidden)
    if not agree or starts.min() < 0 or starts.max() > len(ids):
        raise ValueError(f"the arrays of {name} do not have lengths that agree")
    if ((counts < 1) | (counts > np.diff(starts))).any():
        raise ValueError(f"in {name}, a genome's count of genes does not fit its room")
    if min(genomes.inputs, genomes.outputs, genomes.kinds) < 1:
        raise ValueError(f"{name} must have inputs, outputs and an activation")


@kernel
def _first_fault(genomes: Genomes, scratch: np.ndarray) -> tuple[int, int]:
    for index in range(len(genomes.counts)):
        ids = genes_of(genomes, index)[0]
        for position in range(1, len(ids)):
            if ids[position - 1] | DISABLED >= ids[position] | DISABLED:
                return index, _UNSORTED
        if not _has_its_nodes(genomes, ids, genomes.hidden[index]):
            return index, _WRONG_NODES
        if not _links_hold(genomes, ids):
            return index, _LOOSE_LINK
        if _has_cycle(ids, first_hidden(genomes), scratch):
            return index, _CYCLE
    return 0, _SOUND


@helper
def _has_its_nodes(genomes: Genomes, ids: np.ndarray, hidden: int) -> bool:
    nodes = 0
    for gene in ids:
        if graph.is_bias(gene):
            is_misplaced = nodes < genomes.outputs and target_of(gene) != 1 + genomes.inputs + nodes
            if is_misplaced or gene & (DELAYED | DISABLED) or target_of(gene) >= UNNAMED:
                return False
            nodes += 1
    return hidden >= 0 and nodes == genomes.outputs + hidden


@helper
def _links_hold(genomes: Genomes, ids: np.ndarray) -> bool:
    if not graph.is_bias(ids[0]):
        return False
    node = BIAS
    for gene in ids:
        source = source_of(gene)
        if graph.is_bias(gene):
            node = target_of(gene)
            continue
        is_present = source > genomes.inputs and graph.find_node(ids, source) != NOT_FOUND
        if is_delayed(gene):
            can_send = genomes.recurrent and is_present
        else:
            can_send = source <= genomes.inputs or (source >= first_hidden(genomes) and is_present)
        if target_of(gene) != node or not can_send:
            return False
    return True


@helper
def _has_cycle(ids: np.ndarray, hidden_from: int, scratch: np.ndarray) -> bool:
    """A cycle cannot climb all the way round, so it has a link to a node of no higher id."""
    for gene in ids:
        descends = source_of(gene) >= target_of(gene)
        if descends and graph.closes_cycle(ids, gene, hidden_from, scratch):
            return True
    return False
