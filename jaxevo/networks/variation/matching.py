"""The genes that a child shares with a second parent, and NEAT's crossover, which mixes those."""

import numpy as np

from jaxevo.host import memory, threads
from jaxevo.host.kernels import kernel
from jaxevo.host.streams import Stream, draw_key, new_stream, seek, uniform
from jaxevo.networks.genome.gene_pools import DISABLED, NOT_FOUND, find
from jaxevo.networks.genome.genomes import Genomes, genes_of
from jaxevo.networks.variation.crossover import NO_PARENT


def matching_genes(genomes: Genomes, others: Genomes, whose: np.ndarray) -> np.ndarray:
    """[2, matches] the positions of the genes that genome i shares with `whose[i]` of the others.

    The first row indexes the genomes' arrays, and the second the others'. NO_PARENT shares none.
    """
    places = memory.empty((2, int(genomes.counts.sum())), np.int64)
    return places[:, : _match(genomes, others, whose, places)]


@kernel
def _match(genomes: Genomes, others: Genomes, whose: np.ndarray, places: np.ndarray) -> int:
    found = 0
    for index in range(len(whose)):
        if whose[index] != NO_PARENT:
            ids, theirs = genes_of(genomes, index)[0], genes_of(others, whose[index])[0]
            for position in range(len(ids)):
                match = find(theirs, ids[position])
                places[0, found] = genomes.starts[index] + position
                places[1, found] = others.starts[whose[index]] + match
                found += match != NOT_FOUND
    return found


def blend(
    rng: np.random.Generator,
    children: Genomes,
    parents: Genomes,
    fathers: np.ndarray,
    averaging_rate: float,
    disable_rate: float,
) -> None:
    """In place: a child averages the weights that it shares with its father, or takes half of his.

    A gene that is disabled in either stays so with chance `disable_rate`.
    """
    key, rates = draw_key(rng), (float(averaging_rate), float(disable_rate))

    def block(start: int, stop: int) -> None:
        _blend(children, parents, fathers, *rates, key, start, stop, new_stream())

    threads.in_blocks(len(fathers), block)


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
    for child in range(start, stop):
        if fathers[child] == NO_PARENT:
            continue
        seek(stream, key, child)
        ids, weights = genes_of(children, child)
        his_ids, his_weights = genes_of(parents, fathers[child])
        averaged = uniform(stream) < averaging_rate
        for position in range(len(ids)):
            match = find(his_ids, ids[position])
            if match != NOT_FOUND:
                share = 0.5 if averaged else 1.0 * (uniform(stream) < 0.5)
                weights[position] += share * (his_weights[match] - weights[position])
                if (ids[position] | his_ids[match]) & DISABLED:
                    ids[position] = ids[position] & ~DISABLED | (uniform(stream) < disable_rate)
