"""Genomes into padded adjacency tensors."""

import numpy as np

from jaxevo.host import threads
from jaxevo.host.kernels import helper, kernel
from jaxevo.networks.genome import graph
from jaxevo.networks.genome.gene_pools import DISABLED, is_delayed, source_of, target_of
from jaxevo.networks.genome.genomes import Genomes, first_hidden, genes_of, kind_of

_UNPLACED = -1


def pack(genomes: Genomes, members: np.ndarray, weights: np.ndarray, kinds: np.ndarray) -> None:
    """Fills the arrays of `PaddedNetworks`, each with tiles as a first axis.

    Hidden nodes take their slots in an order in which each follows its sources. Tiles past the
    last member are left as they are, and so is `kinds` if there is only one activation.
    """
    width = weights.shape[-1]

    def block(start: int, stop: int) -> None:
        own, tiles = members[start * width : stop * width], slice(start, stop)
        weights[tiles] = kinds[tiles] = 0
        _transfer(genomes, own, weights[tiles], kinds[tiles], False, _scratch(genomes, own))

    threads.in_blocks(-(-len(members) // width), block, threads.BLOCK // width)


def unpack(genomes: Genomes, members: np.ndarray, weights: np.ndarray) -> None:
    """The reverse: gives each member's genes the weights at their places."""
    no_kinds = np.empty((0, 0, 0), np.int32)
    _transfer(genomes, members, weights, no_kinds, True, _scratch(genomes, members))


def depth(weights: np.ndarray, hidden: int) -> int:
    """The most hidden nodes on any path, for [networks, outputs + hidden, sources] weights."""
    feeds = weights[:, :, -hidden:] != 0  # [networks, target, hidden source]
    layers, reached = 0, feeds[:, :-hidden].any(1)
    while reached.any():
        layers, reached = layers + 1, (feeds[:, -hidden:] & reached[:, :, None]).any(1)
    return layers


def _scratch(genomes: Genomes, members: np.ndarray) -> np.ndarray:
    return np.empty((3, int(genomes.counts[members].max())), np.int64)


@kernel
def _transfer(
    genomes: Genomes,
    members: np.ndarray,
    packed: np.ndarray,
    kinds: np.ndarray,
    back: bool,
    scratch: np.ndarray,
) -> None:
    inputs, outputs, hidden_from = genomes.inputs, genomes.outputs, first_hidden(genomes)
    slots, (_, rows, columns, width) = scratch[0], packed.shape
    for n in range(len(members)):
        tile, lane = packed[n // width], n % width
        ids, weights = genes_of(genomes, members[n])
        _order_hidden_nodes(ids, hidden_from, slots, scratch[1], scratch[2])
        row = 0
        for position in range(len(ids)):
            gene = ids[position]
            column, target = source_of(gene), target_of(gene)
            if graph.is_bias(gene):
                row = outputs + slots[position] if target >= hidden_from else target - 1 - inputs
                if len(kinds) and target >= hidden_from:
                    kinds[n // width, slots[position], lane] = kind_of(genomes, target)
            elif column >= hidden_from:
                first = columns - rows + outputs if is_delayed(gene) else 1 + inputs
                column = first + slots[graph.find_node(ids, column)]
            elif is_delayed(gene):
                column += columns - rows - 1 - inputs
            if gene & DISABLED:
                continue
            if back:
                weights[position] = tile[row, column, lane]
            else:
                tile[row, column, lane] = weights[position]


@helper
def _order_hidden_nodes(
    ids: np.ndarray, hidden_from: int, slots: np.ndarray, path: np.ndarray, cursors: np.ndarray
) -> None:
    """Writes each hidden node's slot at the position of its bias, by depth-first search."""
    for position in range(len(ids)):
        slots[position] = _UNPLACED
    placed, root = 0, len(ids) - 1
    while target_of(ids[root]) >= hidden_from:
        depth = 0 if graph.is_bias(ids[root]) and slots[root] == _UNPLACED else -1
        path[0] = cursors[0] = root
        while depth >= 0:
            cursors[depth] += 1
            link = cursors[depth]
            if link == len(ids) or graph.is_bias(ids[link]):  # all its sources have their slots
                slots[path[depth]] = placed
                placed, depth = placed + 1, depth - 1
            elif source_of(ids[link]) >= hidden_from and not is_delayed(ids[link]):
                source = graph.find_node(ids, source_of(ids[link]))
                if slots[source] == _UNPLACED:
                    depth += 1
                    path[depth] = cursors[depth] = source
        root -= 1
