"""Sorting genomes into species by their distance.

The representatives' genes go into one hash table with a column for each species. A genome then
costs one look-up a gene, and is compared with all species at once in vector instructions.
"""

from typing import NamedTuple

import numpy as np

from jaxevo.host import threads
from jaxevo.host.kernels import helper, kernel
from jaxevo.host.sizes import round_up
from jaxevo.networks.genome.gene_pools import DISABLED, target_of
from jaxevo.networks.genome.genomes import Genomes, first_hidden, genes_of
from jaxevo.networks.genome.graph import is_bias

_VACANT = 0  # no gene has this id
_ODD = 0x2545F4914F6CDD1D  # a product with this mixes both ends of a link into its top bits
_LANES = 16  # species compared by one vector instruction


class Distance(NamedTuple):
    """The coefficients of NNDT's equation 8, and the ways in which NEAT differs."""

    genes: float
    weights: float
    nodes: float
    biases: float = 1.0  # how much a hidden node's bias counts among the unshared genes
    small: float = 0.0  # between genomes with fewer genes, unshared ones are not normalised
    near_enough: float = 0.0  # the first species within this is joined, rather than the nearest


class _Representatives(NamedTuple):
    """S is the most species allowed, rounded up to whole vectors."""

    ids: np.ndarray  # [rows] int64, a hash table of genes
    rows: np.ndarray  # [rows] int64, each gene's row in `genes`; row 0 is for unknown genes
    genes: np.ndarray  # [genes + 1, 2, S] float32: 1 where the species has the gene; its weight
    sizes: np.ndarray  # [2, S] float32: each species' genes and hidden nodes


def speciate(
    genomes: Genomes,
    elders: Genomes,
    representatives: np.ndarray,
    distance: Distance,
    threshold: float,
    max_species: int,
) -> np.ndarray:
    """[P] each genome's species: an index into `representatives`, or past it for a new species.

    The representatives are genomes of `elders`. A genome joins the nearest one that is closer than
    the threshold. The others, in order, found new species while there is room, or join the nearest.
    """
    species, distance = len(representatives), Distance(*map(float, distance))
    most_genes = int(elders.counts[representatives].sum())
    most_genes += (max_species - species) * int(genomes.counts.max())
    table = _empty_table(most_genes, max_species)
    known = _enter(table, 1, elders, representatives, 0)

    labels = np.empty(len(genomes.counts), np.int64)
    gaps = np.empty(len(genomes.counts), np.float32)
    outsiders = np.arange(len(genomes.counts))
    while len(outsiders):

        def block(start: int, stop: int, todo: np.ndarray = outsiders, of: int = species) -> None:
            sums = np.empty((4, table.sizes.shape[1]), np.float32)
            _nearest(genomes, todo[start:stop], table, of, distance, labels, gaps, sums)

        threads.in_blocks(len(outsiders), block)
        if species == max_species:
            break
        outsiders = outsiders[gaps[outsiders] >= threshold]
        if len(outsiders):
            known = _enter(table, known, genomes, outsiders[:1], species)
            labels[outsiders[0]] = species
            outsiders, species = outsiders[1:], species + 1
    return labels


def _empty_table(most_genes: int, max_species: int) -> _Representatives:
    columns = -(-max_species // _LANES) * _LANES
    return _Representatives(
        np.zeros(round_up(4 * most_genes), np.int64),
        np.zeros(round_up(4 * most_genes), np.int64),
        np.zeros((most_genes + 1, 2, columns), np.float32),
        np.zeros((2, columns), np.float32),
    )


@helper
def _place(table: _Representatives, gene: int) -> int:
    """Where the gene is in the hash table, or would go."""
    mask, gene = len(table.ids) - 1, gene | DISABLED
    place = ((gene * _ODD) >> 36) & mask
    while table.ids[place] != gene and table.ids[place] != _VACANT:
        place = (place + 1) & mask
    return place


@kernel
def _enter(
    table: _Representatives, known: int, genomes: Genomes, chosen: np.ndarray, first_species: int
) -> int:
    """Makes the chosen genomes representatives. Takes and returns the number of rows in use."""
    for n in range(len(chosen)):
        species = first_species + n
        ids, weights = genes_of(genomes, chosen[n])
        table.sizes[0, species], table.sizes[1, species] = len(ids), genomes.hidden[chosen[n]]
        for position in range(len(ids)):
            place = _place(table, ids[position])
            if table.ids[place] == _VACANT:
                table.ids[place], table.rows[place] = ids[position] | DISABLED, known
                known += 1
            row = table.genes[table.rows[place]]
            row[0, species], row[1, species] = 1, weights[position]
    return known


@kernel
def _nearest(
    genomes: Genomes,
    members: np.ndarray,
    table: _Representatives,
    species: int,
    distance: Distance,
    labels: np.ndarray,
    gaps: np.ndarray,
    sums: np.ndarray,
) -> None:
    shared, shared_nodes, weight_gaps, distances = sums[0], sums[1], sums[2], sums[3]
    ends, one = np.float32(genomes.inputs + genomes.outputs), np.float32(1)
    c1, c2, c3 = np.float32(distance[0]), np.float32(distance[1]), np.float32(distance[2])
    unbiased, small = np.float32(1 - distance.biases), np.float32(distance.small)
    bits = distances.view(np.int32)
    near_enough = np.float32(distance.near_enough).view(np.int32) - 1
    for index in members:
        for s in range(len(shared)):
            shared[s] = shared_nodes[s] = weight_gaps[s] = 0
        ids, weights = genes_of(genomes, index)
        for position in range(len(ids)):
            gene, weight = ids[position], weights[position]
            is_node = np.float32(is_bias(gene) & (target_of(gene) >= first_hidden(genomes)))
            row = table.genes[table.rows[_place(table, gene)]]
            for s in range(len(shared)):
                shared[s] += row[0, s]
                shared_nodes[s] += row[0, s] * is_node
                weight_gaps[s] += row[0, s] * abs(weight - row[1, s])

        genes, nodes = np.float32(len(ids)), np.float32(genomes.hidden[index])
        for s in range(len(shared)):
            its_genes, its_nodes = table.sizes[0, s], table.sizes[1, s]
            unshared = genes + its_genes - shared[s] - shared[s]
            unshared_nodes = nodes + its_nodes - shared_nodes[s] - shared_nodes[s]
            larger = max(genes, its_genes)
            distances[s] = (
                c1 * (unshared - unbiased * unshared_nodes) / (one if larger < small else larger)
                + c2 * weight_gaps[s] / max(shared[s], one)
                + c3 * unshared_nodes / (ends + max(nodes, its_nodes))
            )
        # Distances are not negative, so their bits sort as they do, and the least needs no branch.
        least = np.int64(2**63 - 1)
        for s in range(species):
            least = min(least, np.int64(max(bits[s], near_enough)) << 16 | s)
        labels[index], gaps[index] = least & 0xFFFF, distances[least & 0xFFFF]
