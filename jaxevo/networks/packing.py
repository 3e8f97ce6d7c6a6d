"""Genomes into padded adjacency tensors."""

import numpy as np

from jaxevo.host import helper, kernel
from jaxevo.networks import graph
from jaxevo.networks.gene_pools import source_of, target_of
from jaxevo.networks.genomes import Genomes, first_hidden, genes_of

_UNPLACED = -1


def pack(genomes: Genomes, members: np.ndarray, weights: np.ndarray) -> None:
    """Fills `weights`, [tiles, hidden slots + outputs, 1 + inputs + hidden slots, width].

    Hidden nodes take their slots in an order in which each follows its sources. Tiles past the
    last member are left as they are.
    """
    weights[: -(-len(members) // weights.shape[-1])] = 0
    _transfer(genomes, members, weights, False, _scratch(genomes, members))


def unpack(genomes: Genomes, members: np.ndarray, weights: np.ndarray) -> None:
    """The reverse: gives each member's genes the weights at their places."""
    _transfer(genomes, members, weights, True, _scratch(genomes, members))


def depth(weights: np.ndarray, hidden: int) -> int:
    """The most hidden nodes on any path, for [networks, hidden + outputs, sources] weights."""
    feeds = weights[:, :, -hidden:] != 0  # [networks, target, hidden source]
    layers, reached = 0, feeds[:, hidden:].any(1)
    while reached.any():
        layers, reached = layers + 1, (feeds[:, :hidden] & reached[:, :, None]).any(1)
    return layers


def _scratch(genomes: Genomes, members: np.ndarray) -> np.ndarray:
    return np.empty((3, int(genomes.counts[members].max())), np.int64)


@kernel
def _transfer(
    genomes: Genomes, members: np.ndarray, packed: np.ndarray, back: bool, scratch: np.ndarray
) -> None:
    inputs, hidden_from, slots = genomes.inputs, first_hidden(genomes), scratch[0]
    first_output, width = packed.shape[1] - genomes.outputs, packed.shape[3]
    for n in range(len(members)):
        tile, lane = packed[n // width], n % width
        ids, weights = genes_of(genomes, members[n])
        _order_hidden_nodes(ids, hidden_from, slots, scratch[1], scratch[2])
        row = 0
        for position in range(len(ids)):
            source, target = source_of(ids[position]), target_of(ids[position])
            if graph.is_bias(ids[position]):
                is_hidden = target >= hidden_from
                row = slots[position] if is_hidden else first_output + target - 1 - inputs
            elif source >= hidden_from:
                source = 1 + inputs + slots[graph.find_node(ids, source)]
            if back:
                weights[position] = tile[row, source, lane]
            else:
                tile[row, source, lane] = weights[position]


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
            elif source_of(ids[link]) >= hidden_from:
                source = graph.find_node(ids, source_of(ids[link]))
                if slots[source] == _UNPLACED:
                    depth += 1
                    path[depth] = cursors[depth] = source
        root -= 1
