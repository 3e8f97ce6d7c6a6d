"""Genomes into padded adjacency tensors."""

import numpy as np

from jaxevo.host import threads
from jaxevo.host.kernels import inlined, kernel
from jaxevo.host.sizes import divide_up
from jaxevo.networks.genome import graph
from jaxevo.networks.genome.gene_pools import DISABLED, is_delayed, source_of, target_of
from jaxevo.networks.genome.genomes import Genomes, first_hidden, genes_of, kind_of

_UNPLACED = -1
_TO_TENSORS, _TO_GENES = range(2)


def pack(genomes: Genomes, members: np.ndarray, weights: np.ndarray, kinds: np.ndarray) -> None:
    """Fills the arrays of `PaddedNetworks`, each with tiles as a first axis.

    Hidden nodes take their slots in an order in which each follows its sources. Tiles past the
    last member are left as they are, and so is `kinds` if there is only one activation.
    """
    width = weights.shape[-1]
    tiles = divide_up(len(members), width)
    least = max(1, threads.BLOCK // width)
    threads.run_kernel(_pack_tiles, genomes, members, weights, kinds, count=tiles, least=least)


def _pack_tiles(
    genomes: Genomes,
    members: np.ndarray,
    weights: np.ndarray,
    kinds: np.ndarray,
    start: int,
    stop: int,
) -> None:
    width = weights.shape[-1]
    own = members[start * width : stop * width]
    tiles = slice(start, stop)
    weights[tiles] = kinds[tiles] = 0
    _transfer(genomes, own, weights[tiles], kinds[tiles], _TO_TENSORS, _scratch(genomes, own))


def unpack(genomes: Genomes, members: np.ndarray, weights: np.ndarray) -> None:
    """The reverse: gives each member's genes the weights at their places."""
    no_kinds = np.empty((0, 0, 0), np.int32)
    _transfer(genomes, members, weights, no_kinds, _TO_GENES, _scratch(genomes, members))


def depth(weights: np.ndarray, hidden: int) -> int:
    """The most hidden nodes on any path, for [networks, outputs + hidden, sources] weights."""
    feeds = weights[:, :, -hidden:] != 0  # [networks, target, hidden source]
    reached = feeds[:, :-hidden].any(1)  # [networks, hidden] those that feed an output
    layers = 0
    while reached.any():
        reached = (feeds[:, -hidden:] & reached[:, :, None]).any(1)
        layers += 1
    return layers


def _scratch(genomes: Genomes, members: np.ndarray) -> np.ndarray:
    return np.empty((3, int(genomes.counts[members].max())), np.int64)


@kernel
def _transfer(
    genomes: Genomes,
    members: np.ndarray,
    packed: np.ndarray,
    kinds: np.ndarray,
    direction: int,
    scratch: np.ndarray,
) -> None:
    inputs = genomes.inputs
    outputs = genomes.outputs
    hidden_from = first_hidden(genomes)
    _, rows, columns, width = packed.shape
    first_memory = columns - rows  # the column of the first output's, in a recurrent network
    slots = scratch[0]
    for n in range(len(members)):
        tile = packed[n // width]
        lane = n % width
        ids, weights = genes_of(genomes, members[n])
        _order_hidden_nodes(ids, hidden_from, slots, path=scratch[1], cursors=scratch[2])
        row = 0
        for position in range(len(ids)):
            gene = ids[position]
            target = target_of(gene)
            column = source_of(gene)  # which is right for the bias and the inputs
            if graph.is_bias(gene):  # each target's genes start with this one
                row = outputs + slots[position] if target >= hidden_from else target - 1 - inputs
                if len(kinds) and target >= hidden_from:
                    kinds[n // width, slots[position], lane] = kind_of(genomes, target)
            elif column >= hidden_from:
                first = first_memory + outputs if is_delayed(gene) else 1 + inputs
                column = first + slots[graph.find_node(ids, column)]
            elif is_delayed(gene):  # from an output
                column += first_memory - 1 - inputs
            if gene & DISABLED:
                continue
            if direction == _TO_GENES:
                weights[position] = tile[row, column, lane]
            else:
                tile[row, column, lane] = weights[position]


@inlined
def _order_hidden_nodes(
    ids: np.ndarray, hidden_from: int, slots: np.ndarray, path: np.ndarray, cursors: np.ndarray
) -> None:
    """Writes each hidden node's slot at the position of its bias, by depth-first search."""
    for position in range(len(ids)):
        slots[position] = _UNPLACED
    placed = 0
    root = len(ids) - 1
    while target_of(ids[root]) >= hidden_from:
        depth = 0 if graph.is_bias(ids[root]) and slots[root] == _UNPLACED else -1
        path[0] = cursors[0] = root
        while depth >= 0:
            cursors[depth] += 1
            link = cursors[depth]
            if link == len(ids) or graph.is_bias(ids[link]):  # all its sources have their slots
                slots[path[depth]] = placed
                placed += 1
                depth -= 1
            elif source_of(ids[link]) >= hidden_from and not is_delayed(ids[link]):
                source = graph.find_node(ids, source_of(ids[link]))
                if slots[source] == _UNPLACED:
                    depth += 1
                    path[depth] = cursors[depth] = source
        root -= 1
