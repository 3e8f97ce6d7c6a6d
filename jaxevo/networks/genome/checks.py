"""Checks of genomes that a user's code has handled, since kernels take their form on trust."""

from typing import Any

import numpy as np

from jaxevo.host.indices import NO_FAULT, check_kind, check_no_fault, whole_numbers
from jaxevo.host.kernels import inlined, kernel
from jaxevo.networks.genome import graph
from jaxevo.networks.genome.gene_pools import (
    BIAS,
    DELAYED,
    DISABLED,
    UNNAMED,
    NodePool,
    identity,
    is_delayed,
    source_of,
    target_of,
)
from jaxevo.networks.genome.genomes import (
    Genomes,
    first_hidden,
    genes_of,
    highest_node,
    scratch_length,
)

_UNSORTED, _WRONG_NODES, _LOOSE_LINK, _CYCLE = range(1, 5)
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
    scratch = np.empty(scratch_length(genomes), np.int64)
    check_no_fault(_first_fault(genomes, scratch), _FAULTS, subject=f"in {name}, genome {{}}")


def checked_pool(pool: Any, genomes: Genomes) -> NodePool:
    """A pool that is older than the genomes would give two nodes one id."""
    check_kind("pool", pool, NodePool)
    if not highest_node(genomes) < pool.next_node < UNNAMED:
        raise ValueError("pool must be the last that first_networks or mutate_topology returned")
    links = whole_numbers("pool.links", pool.links, least=0)
    nodes = whole_numbers(
        "pool.nodes",
        pool.nodes,
        least=first_hidden(genomes),
        most=pool.next_node - genomes.kinds,
        count=len(links),
    )
    return NodePool(links, nodes, int(pool.next_node))


def _check_layout(name: str, genomes: Genomes) -> None:
    for field, dtype in _ARRAYS.items():
        array = getattr(genomes, field)
        is_plain = type(array) is np.ndarray and array.ndim == 1 and array.flags.writeable
        if not is_plain or array.dtype != dtype:
            raise ValueError(f"{name}.{field} must be a flat NumPy array of {np.dtype(dtype)}")
    starts = genomes.starts
    counts = genomes.counts
    genes_agree = len(genomes.ids) == len(genomes.weights)
    genomes_agree = len(starts) - 1 == len(counts) == len(genomes.hidden)
    if not (genes_agree and genomes_agree) or starts.min() < 0 or starts.max() > len(genomes.ids):
        raise ValueError(f"the arrays of {name} do not have lengths that agree")
    if ((counts < 1) | (counts > np.diff(starts))).any():
        raise ValueError(f"in {name}, a genome's count of genes does not fit its room")
    if min(genomes.inputs, genomes.outputs, genomes.kinds) < 1:
        raise ValueError(f"{name} must have inputs, outputs and an activation")


@kernel
def _first_fault(genomes: Genomes, scratch: np.ndarray) -> tuple[int, int]:
    for index in range(len(genomes.counts)):
        ids = genes_of(genomes, index)[0]
        if not _is_sorted(ids):
            return index, _UNSORTED
        if not _has_its_nodes(genomes, ids, genomes.hidden[index]):
            return index, _WRONG_NODES
        if not _links_hold(genomes, ids):
            return index, _LOOSE_LINK
        if _has_cycle(ids, first_hidden(genomes), scratch):
            return index, _CYCLE
    return 0, NO_FAULT


@inlined
def _is_sorted(ids: np.ndarray) -> bool:
    for position in range(1, len(ids)):
        if identity(ids[position - 1]) >= identity(ids[position]):
            return False
    return True


@inlined
def _has_its_nodes(genomes: Genomes, ids: np.ndarray, hidden: int) -> bool:
    """Whether the biases are those of every output in turn, and then of `hidden` named nodes."""
    nodes = 0
    for gene in ids:
        if graph.is_bias(gene):
            node = target_of(gene)
            skips_an_output = nodes < genomes.outputs and node != 1 + genomes.inputs + nodes
            has_flags = gene & (DELAYED | DISABLED) != 0
            if skips_an_output or has_flags or node >= UNNAMED:
                return False
            nodes += 1
    return hidden >= 0 and nodes == genomes.outputs + hidden


@inlined
def _links_hold(genomes: Genomes, ids: np.ndarray) -> bool:
    """Whether each link follows its target's bias, and has a source that can send to it."""
    if not graph.is_bias(ids[0]):
        return False
    node = BIAS
    for gene in ids:
        source = source_of(gene)
        if graph.is_bias(gene):
            node = target_of(gene)
            continue
        is_input = source <= genomes.inputs
        is_present = not is_input and graph.has_node(ids, source)
        if is_delayed(gene):
            can_send = genomes.recurrent and is_present
        else:
            can_send = is_input or (source >= first_hidden(genomes) and is_present)
        if target_of(gene) != node or not can_send:
            return False
    return True


@inlined
def _has_cycle(ids: np.ndarray, hidden_from: int, scratch: np.ndarray) -> bool:
    """A cycle cannot climb all the way round, so it has a link to a node of no higher id."""
    for gene in ids:
        descends = source_of(gene) >= target_of(gene)
        if descends and graph.closes_cycle(ids, gene, hidden_from, scratch):
            return True
    return False
