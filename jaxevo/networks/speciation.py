"""Sorting genomes into species by their distance.

The representatives' genes go into one hash table with a column for each species. A genome then
costs one look-up a gene, and is compared with all species at once in vector instructions.
"""

from typing import NamedTuple

import numpy as np

from jaxevo.host import threads
from jaxevo.host.hash_tables import VACANT, empty_table, find_place, is_equal
from jaxevo.host.kernels import helper, inlined, kernel
from jaxevo.host.sizes import divide_up
from jaxevo.networks.genome.gene_pools import DISABLED, target_of
from jaxevo.networks.genome.genomes import Genomes, first_hidden, genes_of
from jaxevo.networks.genome.graph import is_bias

_ODD = 0x2545F4914F6CDD1D  # a product with this mixes both ends of a link into its top bits
_LANES = 16  # species compared by one vector instruction
_HAS, _WEIGHT = range(2)  # of a gene, in a species
_GENES, _NODES = range(2)  # the sizes of a species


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

    ids: np.ndarray  # [places] int64, a hash table of genes
    rows: np.ndarray  # [places] int64, each gene's row in `genes`; row 0 is for unknown genes
    genes: np.ndarray  # [1 + genes, 2, S] float32: 1 where the species has the gene; its weight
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
    Every representative keeps its species, even if they are more than `max_species`.
    """
    species = len(representatives)
    max_species = max(max_species, species)
    distance = Distance._make(map(float, distance))  # or the kernel would compile for each mix
    most_genes = int(elders.counts[representatives].sum())
    most_genes += (max_species - species) * int(genomes.counts.max())
    table = _empty_table(most_genes, max_species)
    used_rows = _enter(table, 1, elders, representatives, 0)

    def scratch() -> tuple[np.ndarray]:
        return (np.empty((4, table.sizes.shape[1]), np.float32),)

    labels = np.empty(len(genomes.counts), np.int64)
    gaps = np.empty(len(genomes.counts), np.float32)  # to the species of its label
    outsiders = np.arange(len(genomes.counts))
    while len(outsiders):
        if species:
            arguments = (genomes, outsiders, table, species, distance, labels, gaps)
            threads.run_kernel(_assign, *arguments, count=len(outsiders), scratch=scratch)
            if species == max_species:
                break
            outsiders = outsiders[gaps[outsiders] >= threshold]
        if len(outsiders):  # the first founds a species, and the others try again
            used_rows = _enter(table, used_rows, genomes, outsiders[:1], species)
            labels[outsiders[0]] = species
            outsiders = outsiders[1:]
            species += 1
    return labels


def _empty_table(most_genes: int, max_species: int) -> _Representatives:
    columns = divide_up(max_species, _LANES) * _LANES
    ids = empty_table(2 * most_genes, np.int64)  # sparse, so that a look-up is seldom a search
    return _Representatives(
        ids=ids,
        rows=np.zeros(len(ids), np.int64),
        genes=np.zeros((1 + most_genes, 2, columns), np.float32),
        sizes=np.zeros((2, columns), np.float32),
    )


@helper
def _place(table: _Representatives, gene: int) -> int:
    """Where the gene is in the hash table, or would go. It is the same gene, disabled or not."""
    key = gene | DISABLED
    hashed = (key * _ODD) >> 36  # cheaper than `hash_of`, and enough for these keys
    return find_place(table.ids, hashed, is_equal, key)


@kernel
def _enter(
    table: _Representatives, used: int, genomes: Genomes, chosen: np.ndarray, first_species: int
) -> int:
    """Makes the chosen genomes representatives. Takes and returns the number of rows in use."""
    for n in range(len(chosen)):
        species = first_species + n
        ids, weights = genes_of(genomes, chosen[n])
        table.sizes[_GENES, species] = len(ids)
        table.sizes[_NODES, species] = genomes.hidden[chosen[n]]
        for position in range(len(ids)):
            place = _place(table, ids[position])
            if table.ids[place] == VACANT:
                table.ids[place] = ids[position] | DISABLED
                table.rows[place] = used
                used += 1
            row = table.genes[table.rows[place]]
            row[_HAS, species] = 1
            row[_WEIGHT, species] = weights[position]
    return used


@kernel
def _assign(
    genomes: Genomes,
    members: np.ndarray,
    table: _Representatives,
    species: int,
    distance: Distance,
    labels: np.ndarray,
    gaps: np.ndarray,
    start: int,
    stop: int,
    scratch: np.ndarray,
) -> None:
    """Gives each member the label of one of the first `species`, and its distance from that."""
    shared = scratch[0]
    shared_nodes = scratch[1]
    weight_gaps = scratch[2]
    distances = scratch[3]
    # All in float32, of which a vector holds twice as many.
    one = np.float32(1)
    ends = np.float32(genomes.inputs + genomes.outputs)
    c1 = np.float32(distance.genes)
    c2 = np.float32(distance.weights)
    c3 = np.float32(distance.nodes)
    uncounted = np.float32(1 - distance.biases)
    small = np.float32(distance.small)
    # Distances are not negative, so their bits sort as they do, and integers compare faster.
    bits = distances.view(np.int32)
    near_enough = np.float32(distance.near_enough).view(np.int32)

    for index in members[start:stop]:
        for s in range(len(shared)):
            shared[s] = shared_nodes[s] = weight_gaps[s] = 0
        ids, weights = genes_of(genomes, index)
        for position in range(len(ids)):
            gene = ids[position]
            weight = weights[position]
            is_node = np.float32(is_bias(gene) & (target_of(gene) >= first_hidden(genomes)))
            row = table.genes[table.rows[_place(table, gene)]]
            for s in range(len(shared)):
                shared[s] += row[_HAS, s]
                shared_nodes[s] += row[_HAS, s] * is_node
                weight_gaps[s] += row[_HAS, s] * abs(weight - row[_WEIGHT, s])

        genes = np.float32(len(ids))
        nodes = np.float32(genomes.hidden[index])
        for s in range(len(shared)):
            its_genes = table.sizes[_GENES, s]
            its_nodes = table.sizes[_NODES, s]
            unshared = genes + its_genes - shared[s] - shared[s]
            unshared_nodes = nodes + its_nodes - shared_nodes[s] - shared_nodes[s]
            larger = max(genes, its_genes)
            distances[s] = (
                c1 * (unshared - uncounted * unshared_nodes) / (one if larger < small else larger)
                + c2 * weight_gaps[s] / max(shared[s], one)
                + c3 * unshared_nodes / (ends + max(nodes, its_nodes))
            )

        label = _first_within(bits, species, near_enough) if near_enough else species
        if label == species:
            label = _nearest(bits, species)
        labels[index] = label
        gaps[index] = distances[label]


@inlined
def _first_within(distances: np.ndarray, species: int, limit: np.int32) -> int:
    """The first species that is closer than the limit, or `species` if none is."""
    first = species
    for s in range(species):  # to the end, since an early exit would be mispredicted
        first = min(first, s if distances[s] < limit else species)
    return first


@inlined
def _nearest(distances: np.ndarray, species: int) -> int:
    """The first of the nearest species."""
    # With the distance in its high half and the species in its low one, the least needs no branch.
    least = np.int64(2**63 - 1)
    for s in range(species):
        least = min(least, np.int64(distances[s]) << 32 | s)
    return int(least & 0xFFFFFFFF)
