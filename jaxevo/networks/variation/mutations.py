"""The four topology mutations of one genome, for use inside kernels.

Each changes the genome in place, counts included, or does nothing where it cannot be made.
"""

import numpy as np

from jaxevo.host.kernels import helper, inlined
from jaxevo.host.streams import Stream, below, signed, uniform
from jaxevo.networks.genome import graph
from jaxevo.networks.genome.gene_pools import (
    BIAS,
    DELAYED,
    DISABLED,
    NOT_FOUND,
    UNNAMED,
    NodePool,
    find,
    is_delayed,
    is_disabled,
    link_id,
    node_from_split,
    source_of,
    target_of,
)
from jaxevo.networks.genome.genomes import Genomes, count_links, first_hidden, genes_of, room_of
from jaxevo.networks.variation.crossover import ROOM_TO_GROW

# How a new node splits a link.
COPY = 0  # both halves get the link's weight, and it goes
REWIRE = 1  # the halves are random, the node gains one more input, and the link goes
DISABLE = 2  # the first half gets 1 and the second the link's weight, and it is disabled
BYPASS = 3  # the halves are random, and the link stays

NO_NEW_SPLIT = 0  # no link has this id

# Searches that may have nothing to find end after this many draws.
_DRAWS_OF_DISABLED_LINKS = 20
_DRAWS_OF_AN_INPUT = 8


@inlined
def add_node(
    genomes: Genomes,
    index: int,
    pool: NodePool,
    split: int,
    new_weight: float,
    stream: Stream,
    scratch: np.ndarray,
) -> int:
    """Splits a random link, unless the genome already has the node that this makes.

    If the pool lacks the split, the node is UNNAMED and the link is returned. Else NO_NEW_SPLIT is.
    """
    if count_links(genomes, index) == 0 or not _has_room(genomes, index):
        return NO_NEW_SPLIT
    ids, weights = room_of(genomes, index)
    count = genomes.counts[index]
    position = _random_link(ids[:count], stream)
    link = ids[position]
    node = node_from_split(pool, link)
    if node != UNNAMED and genomes.kinds > 1:
        node += below(stream, genomes.kinds)  # its activation
    if is_disabled(link) or graph.has_node(ids[:count], node):
        return NO_NEW_SPLIT

    inward, outward = _weights_of_halves(float(weights[position]), split, new_weight, stream)
    if split == DISABLE:
        ids[position] |= DISABLED
    elif split != BYPASS:
        count = graph.remove_gene(ids, weights, count, position)
    first_half = link_id(source_of(link), node) | (link & DELAYED)  # which keeps any delay
    second_half = link_id(node, target_of(link))
    count = graph.insert_gene(ids, weights, count, link_id(BIAS, node), 0.0)
    count = graph.insert_gene(ids, weights, count, first_half, inward)
    count = graph.insert_gene(ids, weights, count, second_half, outward)
    genomes.counts[index] = count
    genomes.hidden[index] += 1

    if split == REWIRE:
        for _ in range(_DRAWS_OF_AN_INPUT):
            source = _random_source(genomes, ids, genomes.hidden[index], stream)
            if _try_link(genomes, index, link_id(source, node), new_weight, stream, scratch):
                break
    return link if node == UNNAMED else NO_NEW_SPLIT


@inlined
def add_link(
    genomes: Genomes, index: int, new_weight: float, stream: Stream, scratch: np.ndarray
) -> None:
    """Uniform over the absent links that close no cycle or, half the time, over delayed ones."""
    ids = genes_of(genomes, index)[0]
    hidden = genomes.hidden[index]
    nodes = genomes.outputs + hidden
    delayed = genomes.recurrent and uniform(stream) < 0.5
    if not _has_room(genomes, index) or _is_complete(ids, genomes.inputs, nodes, hidden, delayed):
        return
    while True:  # an acyclic graph that is not complete can always take one more link
        if delayed:
            source = graph.nth_node(ids, below(stream, nodes))
        else:
            source = _random_source(genomes, ids, hidden, stream)
        target = graph.nth_node(ids, below(stream, nodes))
        link = link_id(source, target) | (DELAYED if delayed else 0)
        if _try_link(genomes, index, link, new_weight, stream, scratch):
            return


@inlined
def delete_link(genomes: Genomes, index: int, stream: Stream) -> None:
    """A random link, but never the last one. Then prunes."""
    ids, weights = genes_of(genomes, index)
    count = len(ids)
    if count_links(genomes, index) > 1:
        count = graph.remove_gene(ids, weights, count, _random_link(ids, stream))
    _prune(genomes, index, count)


@inlined
def delete_node(genomes: Genomes, index: int, stream: Stream) -> None:
    """A random hidden node, with its links. Then prunes."""
    if genomes.hidden[index] > 0:
        ids, weights = genes_of(genomes, index)
        node = random_hidden_node(genomes, index, stream)
        _prune(genomes, index, graph.remove_node(ids, weights, len(ids), node))


@helper
def random_hidden_node(genomes: Genomes, index: int, stream: Stream) -> int:
    """The genome must have one."""
    ids = genes_of(genomes, index)[0]
    return graph.nth_node(ids, genomes.outputs + below(stream, genomes.hidden[index]))


@helper
def _random_link(ids: np.ndarray, stream: Stream) -> int:
    """The position of an enabled one, unless many draws find none."""
    misses = 0
    while True:
        position = below(stream, len(ids))
        if graph.is_bias(ids[position]):
            continue
        if not is_disabled(ids[position]) or misses == _DRAWS_OF_DISABLED_LINKS:
            return position
        misses += 1


@helper
def _random_source(genomes: Genomes, ids: np.ndarray, hidden: int, stream: Stream) -> int:
    """An input or a hidden node."""
    n = below(stream, genomes.inputs + hidden)
    if n < genomes.inputs:
        return 1 + n
    return graph.nth_node(ids, genomes.outputs + n - genomes.inputs)


@inlined
def _weights_of_halves(
    weight: float, split: int, new_weight: float, stream: Stream
) -> tuple[float, float]:
    """Into the node that splits a link of this weight, and out of it."""
    if split == COPY:
        return weight, weight
    if split == DISABLE:
        return 1.0, weight
    return new_weight * signed(stream), new_weight * signed(stream)


@helper
def _has_room(genomes: Genomes, index: int) -> bool:
    room = genomes.starts[index + 1] - genomes.starts[index]
    return genomes.counts[index] + ROOM_TO_GROW <= room


@inlined
def _is_complete(ids: np.ndarray, inputs: int, nodes: int, hidden: int, delayed: bool) -> bool:
    """Whether the genome has all the delayed links that it can have, or all the ordinary ones."""
    delays = 0
    for gene in ids:
        delays += is_delayed(gene)
    if delayed:
        return delays == nodes * nodes
    from_bias_and_inputs = (1 + inputs) * nodes
    from_hidden_to_outputs = hidden * (nodes - hidden)
    among_hidden = hidden * (hidden - 1) // 2  # one way between each pair
    return len(ids) - delays == from_bias_and_inputs + from_hidden_to_outputs + among_hidden


@helper
def _try_link(
    genomes: Genomes, index: int, link: int, new_weight: float, stream: Stream, scratch: np.ndarray
) -> bool:
    """Adds the link if it is absent and closes no cycle. Returns whether it did."""
    ids, weights = room_of(genomes, index)
    count = genomes.counts[index]
    if find(ids[:count], link) != NOT_FOUND:
        return False
    if graph.closes_cycle(ids[:count], link, first_hidden(genomes), scratch):
        return False
    weight = new_weight * signed(stream)
    genomes.counts[index] = graph.insert_gene(ids, weights, count, link, weight)
    return True


@inlined
def _prune(genomes: Genomes, index: int, count: int) -> None:
    """Of a genome that is down to `count` genes."""
    ids, weights = room_of(genomes, index)
    count = graph.prune(ids, weights, count, first_hidden(genomes))
    genomes.counts[index] = count
    genomes.hidden[index] = graph.count_nodes(ids[:count]) - genomes.outputs
