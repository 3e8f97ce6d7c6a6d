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
    DELAYED,
    NOT_FOUND,
    NodePool,
    find,
    link_id,
    source_of,
    target_of,
)
from jaxevo.schema import saved_as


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
    ids, weights = memory.empty(starts[-1], np.int64), memory.empty(starts[-1], np.float32)
    counts, hidden = np.zeros((2, len(room)), np.int64)
    anatomy = int(like.inputs), int(like.outputs), like.kinds, bool(like.recurrent)
    return Genomes(ids, weights, starts, counts, hidden, *anatomy)


def first_genomes(
    rng: np.random.Generator, hidden: np.ndarray, anatomy: Anatomy, weight: float, bias: float
) -> Genomes:
    """Every input linked to every output, directly and through each of `hidden[i]` nodes.

    A recurrent output also reads its own memory. Weights and biases are uniform within ± limits.
    """
    inputs, outputs, kinds, recurrent = anatomy
    sources, ends = np.arange(1 + inputs), 1 + inputs + np.arange(outputs)[:, None]
    numbers = np.arange(hidden.max())
    nodes = 1 + inputs + outputs + numbers * kinds + numbers % kinds
    into_outputs = link_id(np.append(sources, nodes), ends)
    if recurrent:
        into_outputs = np.hstack([into_outputs, link_id(ends, ends) | DELAYED])
    ids = np.append(into_outputs, link_id(sources, nodes[:, None]))
    last_nodes = inputs + outputs + kinds * hidden[:, None]
    present = np.maximum(source_of(ids), target_of(ids)) <= last_nodes
    counts = (1 + inputs + recurrent) * outputs + hidden * (1 + inputs + outputs)
    genomes = empty_genomes(counts, anatomy)
    genomes.ids[:] = np.broadcast_to(ids, present.shape)[present]
    limits = np.where(source_of(genomes.ids) == BIAS, np.float32(bias), np.float32(weight))
    genomes.weights[:] = limits * (2 * rng.random(len(limits), np.float32) - 1)
    genomes.counts[:], genomes.hidden[:] = counts, hidden
    return genomes


def with_first(genomes: Genomes, genes: list[tuple[np.ndarray, np.ndarray]]) -> Genomes:
    """A copy in which the first genomes have these ids and weights instead."""
    first = [_one_genome(ids, weights, like=genomes) for ids, weights in genes]
    rest = copy_genomes(genomes, np.arange(len(genes), len(genomes.counts)))
    return join_genomes([*first, rest])


def _one_genome(ids: np.ndarray, weights: np.ndarray, like: Genomes) -> Genomes:
    genome = empty_genomes(np.array([len(ids)]), like)
    genome.ids[:] = ids
    genome.weights[:] = weights
    genome.counts[0] = len(ids)
    genome.hidden[0] = np.count_nonzero(source_of(ids) == BIAS) - like.outputs
    return genome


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


def gene_places(genomes: Genomes, members: np.ndarray) -> np.ndarray:
    """The positions of these members' genes, one genome after another."""
    counts = genomes.counts[members]
    ends = counts.cumsum()
    return np.repeat(genomes.starts[members] - ends + counts, counts) + np.arange(counts.sum())


def copy_genomes(genomes: Genomes, members: np.ndarray) -> Genomes:
    """Without room to grow."""
    copy = empty_genomes(genomes.counts[members], genomes)
    copy.counts[:], copy.hidden[:] = genomes.counts[members], genomes.hidden[members]
    _copy_genes(genomes, members, copy)
    return copy


@kernel
def _copy_genes(genomes: Genomes, members: np.ndarray, copy: Genomes) -> None:
    for n in range(len(members)):
        copy_genes(genes_of(genomes, members[n]), room_of(copy, n))


@helper
def copy_genes(genes: tuple[np.ndarray, np.ndarray], room: tuple[np.ndarray, np.ndarray]) -> int:
    for position in range(len(genes[0])):
        room[0][position], room[1][position] = genes[0][position], genes[1][position]
    return len(genes[0])


def living_splits(pool: NodePool, genomes: Genomes) -> NodePool:
    """The pool without the nodes that no genome has, so that it stays bounded in a long run."""
    by_node, living = np.argsort(pool.nodes), np.zeros(len(pool.nodes), bool)
    _mark_living(genomes, link_id(pool.nodes[by_node], 0), living)  # as ids, which `find` reads
    kept = np.sort(by_node[living])
    return pool._replace(links=pool.links[kept], nodes=pool.nodes[kept])


@kernel
def _mark_living(genomes: Genomes, nodes: np.ndarray, living: np.ndarray) -> None:
    for index in range(len(genomes.counts)):
        for gene in genes_of(genomes, index)[0]:
            node = target_of(gene)
            if source_of(gene) == BIAS and node >= first_hidden(genomes):
                place = find(nodes, link_id(node - kind_of(genomes, node), 0))
                if place != NOT_FOUND:
                    living[place] = True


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


@helper
def kind_of(genomes: Genomes, node: int) -> int:
    """The index of a hidden node's activation."""
    return (node - first_hidden(genomes)) % genomes.kinds


def scratch_for(genomes: Genomes, rows: int) -> np.ndarray:
    """Work space for kernels: [rows, the most genes that any of the genomes has room for]."""
    rooms = genomes.starts[1:] - genomes.starts[:-1]
    return np.empty((rows, int(rooms.max(initial=0)) + 16), np.int64)
