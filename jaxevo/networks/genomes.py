"""A population of networks as flat arrays of genes.

Nodes are numbered: the bias, which is a constant 1, then inputs, outputs and hidden nodes. A gene
is a link's id and its weight; a node's bias is its link from the bias node. A genome is sorted by
id, so it lists one node after another: first the node's bias, then its incoming links.
"""

from typing import NamedTuple

import numpy as np

from jaxevo import memory
from jaxevo.host import helper
from jaxevo.networks.gene_pools import BIAS, link_id, source_of, target_of


class Genomes(NamedTuple):
    """P genomes. Each is followed by room to grow, so that mutation works in place."""

    ids: np.ndarray  # [genes] int64
    weights: np.ndarray  # [genes] float32
    starts: np.ndarray  # [P + 1] int64, where each genome's room begins
    counts: np.ndarray  # [P] int64, its genes
    hidden: np.ndarray  # [P] int64, its hidden nodes
    inputs: int
    outputs: int


def empty_genomes(room: np.ndarray, inputs: int, outputs: int) -> Genomes:
    """Genomes without genes, with room for `room[i]` in the i-th."""
    starts = np.zeros(len(room) + 1, np.int64)
    np.cumsum(room, out=starts[1:])
    ids, weights = memory.empty(starts[-1], np.int64), memory.empty(starts[-1], np.float32)
    counts, hidden = np.zeros((2, len(room)), np.int64)
    return Genomes(ids, weights, starts, counts, hidden, inputs, outputs)


def first_genomes(
    rng: np.random.Generator,
    hidden: np.ndarray,
    inputs: int,
    outputs: int,
    weight: float,
    bias: float,
) -> Genomes:
    """Every input linked to every output, directly and through each of `hidden[i]` nodes.

    Weights and biases are uniform within ± their limits.
    """
    sources, nodes = np.arange(1 + inputs), 1 + inputs + outputs + np.arange(hidden.max())
    into_outputs = link_id(np.append(sources, nodes), 1 + inputs + np.arange(outputs)[:, None])
    ids = np.append(into_outputs, link_id(sources, nodes[:, None]))
    present = np.maximum(source_of(ids), target_of(ids)) <= inputs + outputs + hidden[:, None]
    counts = (1 + inputs) * outputs + hidden * (1 + inputs + outputs)
    genomes = empty_genomes(counts, inputs, outputs)
    genomes.ids[:] = np.broadcast_to(ids, present.shape)[present]
    limits = np.where(source_of(genomes.ids) == BIAS, np.float32(bias), np.float32(weight))
    genomes.weights[:] = limits * (2 * rng.random(len(limits), np.float32) - 1)
    genomes.counts[:], genomes.hidden[:] = counts, hidden
    return genomes


def gene_places(genomes: Genomes, members: np.ndarray) -> np.ndarray:
    """The positions of these members' genes, one genome after another."""
    counts = genomes.counts[members]
    ends = counts.cumsum()
    return np.repeat(genomes.starts[members] - ends + counts, counts) + np.arange(counts.sum())


def copy_genomes(genomes: Genomes, members: np.ndarray) -> Genomes:
    counts, genes = genomes.counts[members], gene_places(genomes, members)
    starts = np.concatenate([[0], np.cumsum(counts)])
    return genomes._replace(
        ids=genomes.ids[genes],
        weights=genomes.weights[genes],
        starts=starts,
        counts=counts,
        hidden=genomes.hidden[members],
    )


@helper
def genes_of(genomes: Genomes, index: int) -> tuple[np.ndarray, np.ndarray]:
    """Views of one genome's ids and weights."""
    start = genomes.starts[index]
    stop = start + genomes.counts[index]
    return genomes.ids[start:stop], genomes.weights[start:stop]


@helper
def room_of(genomes: Genomes, index: int) -> tuple[np.ndarray, np.ndarray]:
    """The same views, extended over the genome's room to grow."""
    start, stop = genomes.starts[index], genomes.starts[index + 1]
    return genomes.ids[start:stop], genomes.weights[start:stop]


@helper
def first_hidden(genomes: Genomes) -> int:
    """The lowest id that a hidden node can have."""
    return 1 + genomes.inputs + genomes.outputs


def scratch_for(genomes: Genomes, rows: int) -> np.ndarray:
    """Work space for kernels: [rows, the most genes that any of the genomes has room for]."""
    return np.empty((rows, int(np.diff(genomes.starts).max()) + 16), np.int64)
