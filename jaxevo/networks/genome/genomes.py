"""A population of networks as flat arrays of genes.

Nodes are numbered: the bias, which is a constant 1, then inputs, outputs and hidden nodes. A gene
is a link's id and its weight; a node's bias is its link from the bias node. A genome is sorted by
id, so it lists one node after another: first the node's bias, then its incoming links.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxevo.host import memory
from jaxevo.host.kernels import helper, kernel
from jaxevo.networks.genome.gene_pools import (
    BIAS,
    NOT_FOUND,
    NodePool,
    find,
    link_id,
    source_of,
    target_of,
)
from jaxevo.schema import saved_as

Genes = tuple[np.ndarray, np.ndarray]  # one genome's ids and weights

_SCRATCH_PADDING = 16  # so that two threads never share a cache line


@saved_as(
    "genomes",
    "ids",
    "weights",
    "starts",
    "counts",
    "hidden",
    "inputs",
    "outputs",
    "kinds",
    "recurrent",
    before_saving=lambda genomes: genomes.compacted(),
)
class Genomes(NamedTuple):
    """P genomes. Each is followed by room to grow, so that mutation works in place."""

    ids: np.ndarray  # [genes] int64
    weights: np.ndarray  # [genes] float32
    starts: np.ndarray  # [P + 1] int64, where each genome's room begins
    counts: np.ndarray  # [P] int64, its genes
    hidden: np.ndarray  # [P] int64, its hidden nodes
    inputs: int
    outputs: int
    kinds: int  # of activation, for hidden nodes
    recurrent: bool  # whether links may be delayed

    @property
    def anatomy(self) -> "Anatomy":
        return Anatomy(self.inputs, self.outputs, self.kinds, self.recurrent)

    def compacted(self) -> "Genomes":
        return copy_genomes(self, np.arange(len(self.counts)))


class Anatomy(NamedTuple):
    """What all genomes of a run have in common."""

    inputs: int
    outputs: int
    kinds: int = 1
    recurrent: bool = False


def empty_genomes(room: np.ndarray, like: Anatomy | Genomes) -> Genomes:
    """Genomes without genes, with room for `room[i]` in the i-th."""
    starts = np.zeros(len(room) + 1, np.int64)
    np.cumsum(room, out=starts[1:])
    ids = memory.empty(starts[-1], np.int64)
    weights = memory.empty(starts[-1], np.float32)
    counts = np.zeros(len(room), np.int64)
    hidden = np.zeros(len(room), np.int64)
    # Plain Python types, since kernels would compile again for each of NumPy's.
    anatomy = int(like.inputs), int(like.outputs), like.kinds, bool(like.recurrent)
    return Genomes(ids, weights, starts, counts, hidden, *anatomy)


def join_genomes(parts: Sequence[Genomes]) -> Genomes:
    """A copy of the genomes of one or more parts, in order and without room to grow."""
    for part in parts:
        if part.anatomy != parts[0].anatomy:
            raise ValueError(f"genomes of {parts[0].anatomy} and {part.anatomy} cannot be joined")
    counts = np.concatenate([part.counts for part in parts])
    joined = empty_genomes(counts, like=parts[0])
    joined.counts[:] = counts
    joined.hidden[:] = np.concatenate([part.hidden for part in parts])
    done = 0
    for part in parts:
        unfilled = joined._replace(starts=joined.starts[done:])
        _copy_genes(part, np.arange(len(part.counts)), unfilled)
        done += len(part.counts)
    return joined


def highest_node(genomes: Genomes) -> int:
    """The highest id of any node. That is an output's, if no genome has a hidden one."""
    last_genes = genomes.ids[genomes.starts[:-1] + genomes.counts - 1]
    return int(target_of(last_genes).max(initial=first_hidden(genomes) - 1))


def gene_places(genomes: Genomes, members: np.ndarray) -> np.ndarray:
    """The positions of these members' genes, one genome after another."""
    counts = genomes.counts[members]
    packed_starts = counts.cumsum() - counts
    shifts = genomes.starts[members] - packed_starts
    return np.repeat(shifts, counts) + np.arange(counts.sum())


def copy_genomes(genomes: Genomes, members: np.ndarray) -> Genomes:
    """Without room to grow."""
    counts = genomes.counts[members]
    copy = empty_genomes(counts, like=genomes)
    copy.counts[:] = counts
    copy.hidden[:] = genomes.hidden[members]
    _copy_genes(genomes, members, copy)
    return copy


@kernel
def _copy_genes(genomes: Genomes, members: np.ndarray, copy: Genomes) -> None:
    for n in range(len(members)):
        copy_genes(genes_of(genomes, members[n]), room_of(copy, n))


@helper
def copy_genes(genes: Genes, room: Genes) -> int:
    """Writes the genes at the start of the room, and returns their count."""
    ids, weights = genes
    new_ids, new_weights = room
    for position in range(len(ids)):
        new_ids[position] = ids[position]
        new_weights[position] = weights[position]
    return len(ids)


def living_splits(pool: NodePool, genomes: Genomes) -> NodePool:
    """The pool without the nodes that no genome has, so that it stays bounded in a long run."""
    by_node = np.argsort(pool.nodes)
    living = np.zeros(len(pool.nodes), bool)
    _mark_living(genomes, link_id(pool.nodes[by_node], 0), living)  # as ids, which `find` reads
    kept = np.sort(by_node[living])
    return pool._replace(links=pool.links[kept], nodes=pool.nodes[kept])


@kernel
def _mark_living(genomes: Genomes, nodes: np.ndarray, living: np.ndarray) -> None:
    for index in range(len(genomes.counts)):
        for gene in genes_of(genomes, index)[0]:
            node = target_of(gene)
            if source_of(gene) == BIAS and node >= first_hidden(genomes):
                as_pooled = node - kind_of(genomes, node)  # with the first activation
                place = find(nodes, link_id(as_pooled, 0))
                if place != NOT_FOUND:
                    living[place] = True


@helper
def genes_of(genomes: Genomes, index: int) -> Genes:
    """Views of one genome's ids and weights."""
    start = genomes.starts[index]
    stop = start + genomes.counts[index]
    return genomes.ids[start:stop], genomes.weights[start:stop]


@helper
def room_of(genomes: Genomes, index: int) -> Genes:
    """The same views, extended over the genome's room to grow."""
    start = genomes.starts[index]
    stop = genomes.starts[index + 1]
    return genomes.ids[start:stop], genomes.weights[start:stop]


@helper
def count_links(genomes: Genomes, index: int) -> int:
    """All of a genome's genes but its nodes' biases."""
    return genomes.counts[index] - genomes.hidden[index] - genomes.outputs


@helper
def first_hidden(genomes: Genomes) -> int:
    """The lowest id that a hidden node can have."""
    return 1 + genomes.inputs + genomes.outputs


@helper
def kind_of(genomes: Genomes, node: int) -> int:
    """The index of a hidden node's activation."""
    return (node - first_hidden(genomes)) % genomes.kinds


def scratch_length(genomes: Genomes) -> int:
    """Enough for a kernel to note one number for each gene that any genome has room for."""
    rooms = genomes.starts[1:] - genomes.starts[:-1]
    return int(rooms.max(initial=0)) + _SCRATCH_PADDING
