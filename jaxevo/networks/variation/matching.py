"""The genes that a child shares with a second parent, and NEAT's crossover, which mixes those."""

import numpy as np

from jaxevo.host import memory, threads
from jaxevo.host.kernels import inlined, kernel
from jaxevo.host.streams import Stream, draw_key, new_stream, seek, uniform
from jaxevo.networks.genome.gene_pools import DISABLED, is_disabled, walk_to
from jaxevo.networks.genome.genomes import Genes, Genomes, genes_of
from jaxevo.networks.variation.crossover import NO_PARENT


def matching_genes(genomes: Genomes, others: Genomes, whose: np.ndarray) -> np.ndarray:
    """[2, matches] the positions of the genes that genome i shares with `whose[i]` of the others.

    The first row indexes the genomes' arrays, and the second the others'. NO_PARENT shares none.
    """
    places = memory.empty((2, int(genomes.counts.sum())), np.int64)
    found = _match(genomes, others, whose, places)
    return places[:, :found]


@kernel
def _match(genomes: Genomes, others: Genomes, whose: np.ndarray, places: np.ndarray) -> int:
    found = 0
    for index in range(len(whose)):
        if whose[index] == NO_PARENT:
            continue
        ids = genes_of(genomes, index)[0]
        their_ids = genes_of(others, whose[index])[0]
        theirs = 0
        for position in range(len(ids)):
            theirs, shared = walk_to(their_ids, theirs, ids[position])
            # To save a branch, every pair is written, and one that is no match is written over.
            places[0, found] = genomes.starts[index] + position
            places[1, found] = others.starts[whose[index]] + theirs
            found += shared
    return found


def blend(
    rng: np.random.Generator,
    children: Genomes,
    parents: Genomes,
    fathers: np.ndarray,
    averaging_rate: float,
    disable_rate: float,
) -> None:
    """Changes the children in place, which are copies of their mothers, on their matching genes.

    With chance `averaging_rate` a child averages each such weight with its father's, and otherwise
    it takes either one. A gene that is disabled in either stays so with chance `disable_rate`.
    """
    threads.run_kernel(
        _blend,
        children,
        parents,
        fathers,
        float(averaging_rate),
        float(disable_rate),
        draw_key(rng),
        count=len(fathers),
        scratch=lambda: (new_stream(),),
    )


@kernel
def _blend(
    children: Genomes,
    parents: Genomes,
    fathers: np.ndarray,
    averaging_rate: float,
    disable_rate: float,
    key: int,
    start: int,
    stop: int,
    stream: Stream,
) -> None:
    for index in range(start, stop):
        if fathers[index] != NO_PARENT:
            seek(stream, key, index)
            averaged = uniform(stream) < averaging_rate
            father = genes_of(parents, fathers[index])
            _inherit(genes_of(children, index), father, averaged, disable_rate, stream)


@inlined
def _inherit(
    child: Genes, father: Genes, averaged: bool, disable_rate: float, stream: Stream
) -> None:
    ids, weights = child
    his_ids, his_weights = father
    his = 0
    for position in range(len(ids)):
        gene = ids[position]
        his, shared = walk_to(his_ids, his, gene)
        if not shared:
            continue
        his_share = 0.5 if averaged else _zero_or_one(stream)
        weights[position] += his_share * (his_weights[his] - weights[position])
        if is_disabled(gene) or is_disabled(his_ids[his]):
            stays_disabled = uniform(stream) < disable_rate
            ids[position] = gene | DISABLED if stays_disabled else gene & ~DISABLED


@inlined
def _zero_or_one(stream: Stream) -> float:
    """A toss as a number, since a branch on it would be mispredicted half the time."""
    return 1.0 if uniform(stream) < 0.5 else 0.0
