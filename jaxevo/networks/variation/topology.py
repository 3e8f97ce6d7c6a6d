"""The four topology mutations, and NNDT's equations 2 to 7, which choose among them."""

from typing import NamedTuple

import numpy as np

from jaxevo.host import threads
from jaxevo.host.kernels import helper, kernel
from jaxevo.host.streams import Stream, below, draw_key, new_stream, seek, signed, uniform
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
    link_id,
    node_from_split,
    register_splits,
    source_of,
    target_of,
)
from jaxevo.networks.genome.genomes import (
    Genomes,
    first_hidden,
    genes_of,
    kind_of,
    room_of,
    scratch_for,
)
from jaxevo.networks.variation.crossover import ROOM_TO_GROW
from jaxevo.schema import saved_as

_NO_SPLIT = 0  # no link has this id


# What happens to a genome. BY_SATURATION leaves the choice to the equations.
NO_CHANGE, ADD_NODE, ADD_LINK, DELETE_LINK, DELETE_NODE, BY_SATURATION = range(6)

# How a new node splits a link.
COPY = 0  # both halves get the link's weight, and it goes
REWIRE = 1  # the halves are random, the node gains one more input, and the link goes
DISABLE = 2  # the first half gets 1 and the second the link's weight, and it is disabled
BYPASS = 3  # the halves are random, and the link stays


@saved_as(
    "topology rules",
    "new_weight",
    "split",
    "link_saturation",
    "node_saturation",
    "minimal_saturation",
)
class TopologyRules(NamedTuple):
    new_weight: float  # random weights are uniform within ± this
    split: int
    link_saturation: float = 0.5
    node_saturation: float = 0.5
    minimal_saturation: float = 1.0


@helper
def mutation_chances(
    links: int, hidden: int, ends: int, rules: TopologyRules
) -> tuple[float, float, float, float]:
    """The chances to add a node, add a link, delete a link and delete a node.

    `ends` counts inputs and outputs.
    """
    f_c = rules.minimal_saturation
    if hidden > 0:
        f_c = min(1.0, rules.link_saturation * links / (hidden * ends))  # equation 2
    f_n = 1 - rules.node_saturation * ends / (ends + hidden)  # equation 3
    return 1 - f_n, f_n * (1 - f_c), f_n * f_c * f_c, f_n * f_c * (1 - f_c)  # equations 4 to 7


def mutate_topology(
    rng: np.random.Generator,
    genomes: Genomes,
    mutations: np.ndarray,
    pool: NodePool,
    rules: TopologyRules,
) -> NodePool:
    """Gives genome i the mutation `mutations[i]`, in place, where it can. Returns the new pool.

    The genomes must come from `reproduce`, which leaves room for one mutation.
    """
    key, scratch = draw_key(rng), scratch_for(genomes, rows=1)[0]
    splits, mutations = np.full(len(mutations), _NO_SPLIT), mutations.astype(np.int8, copy=False)
    rules = TopologyRules(float(rules[0]), int(rules[1]), *map(float, rules[2:]))  # to compile once

    def block(start: int, stop: int) -> None:
        work = new_stream(), np.empty_like(scratch)
        _mutate(genomes, mutations, pool, rules, splits, key, start, stop, *work)

    threads.in_blocks(len(mutations), block)
    # Threads only read the pool. New nodes are named here, in an order that they cannot affect.
    pioneers = np.flatnonzero(splits != _NO_SPLIT)
    if len(pioneers):
        pool, nodes = register_splits(pool, splits[pioneers], genomes.kinds)
        _name_nodes(genomes, pioneers, nodes + rng.integers(genomes.kinds, size=len(nodes)))
    return pool


@kernel
def _mutate(
    genomes: Genomes,
    mutations: np.ndarray,
    pool: NodePool,
    rules: TopologyRules,
    splits: np.ndarray,
    key: int,
    start: int,
    stop: int,
    stream: Stream,
    scratch: np.ndarray,
) -> None:
    for index in range(start, stop):
        mutation = int(mutations[index])
        if mutation == NO_CHANGE:
            continue
        seek(stream, key, index)
        ids, weights = room_of(genomes, index)
        count, hidden = genomes.counts[index], genomes.hidden[index]
        links = count - hidden - genomes.outputs
        if mutation == BY_SATURATION:
            chances = mutation_chances(links, hidden, genomes.inputs + genomes.outputs, rules)
            mutation, draw = ADD_NODE, uniform(stream)
            while mutation < DELETE_NODE and draw >= chances[mutation - ADD_NODE]:
                mutation, draw = mutation + 1, draw - chances[mutation - ADD_NODE]
        if len(ids) < count + ROOM_TO_GROW and mutation <= ADD_LINK:
            continue

        if mutation == ADD_NODE and links > 0:
            position = _random_link(ids[:count], stream)
            node = node_from_split(pool, ids[position])
            if node != UNNAMED and genomes.kinds > 1:
                node += below(stream, genomes.kinds)
            if not ids[position] & DISABLED and graph.find_node(ids[:count], node) == NOT_FOUND:
                splits[index] = ids[position] if node == UNNAMED else _NO_SPLIT
                count = _add_node(genomes, index, position, node, rules, stream, scratch)
        elif mutation == ADD_LINK:
            count = _add_link(genomes, index, rules.new_weight, stream, scratch)
        elif mutation == DELETE_LINK and links > 1:
            count = graph.remove_gene(ids, weights, count, _random_link(ids[:count], stream))
        elif mutation == DELETE_NODE and hidden > 0:
            node = graph.nth_node(ids, genomes.outputs + below(stream, hidden))
            count = graph.remove_node(ids, weights, count, node)
        if mutation >= DELETE_LINK:
            count = graph.prune(ids, weights, count, first_hidden(genomes))
        genomes.counts[index] = count
        genomes.hidden[index] = graph.count_nodes(ids[:count]) - genomes.outputs


@helper
def _random_link(ids: np.ndarray, stream: Stream) -> int:
    """An enabled one, unless many draws find none."""
    misses = 0
    while True:
        position = below(stream, len(ids))
        misses += ids[position] & DISABLED
        if not graph.is_bias(ids[position]) and (misses > 20 or not ids[position] & DISABLED):
            return position


@helper
def _random_source(genomes: Genomes, ids: np.ndarray, hidden: int, stream: Stream) -> int:
    """An input or a hidden node."""
    n = below(stream, genomes.inputs + hidden)
    if n < genomes.inputs:
        return 1 + n
    return graph.nth_node(ids, genomes.outputs + n - genomes.inputs)


@helper
def _can_add(genomes: Genomes, ids: np.ndarray, link: int, scratch: np.ndarray) -> bool:
    if find(ids, link) != NOT_FOUND:
        return False
    return not graph.closes_cycle(ids, link, first_hidden(genomes), scratch)


@helper
def _add_node(
    genomes: Genomes,
    index: int,
    position: int,
    node: int,
    rules: TopologyRules,
    stream: Stream,
    scratch: np.ndarray,
) -> int:
    """Splits the link at this position. A delay stays on the first half."""
    ids, weights = room_of(genomes, index)
    link, weight, count = ids[position], float(weights[position]), genomes.counts[index]
    if rules.split == DISABLE:
        ids[position] |= DISABLED
    elif rules.split != BYPASS:
        count = graph.remove_gene(ids, weights, count, position)
    inward, outward = 1.0 if rules.split == DISABLE else weight, weight
    if rules.split == REWIRE or rules.split == BYPASS:
        inward, outward = rules.new_weight * signed(stream), rules.new_weight * signed(stream)
    first_half = link_id(source_of(link), node) | (link & DELAYED)
    count = graph.insert_gene(ids, weights, count, link_id(BIAS, node), 0.0)
    count = graph.insert_gene(ids, weights, count, first_half, inward)
    count = graph.insert_gene(ids, weights, count, link_id(node, target_of(link)), outward)
    if rules.split == REWIRE:
        for _ in range(8):  # there may be no source left, so the search has to end
            extra = link_id(_random_source(genomes, ids, genomes.hidden[index] + 1, stream), node)
            if _can_add(genomes, ids[:count], extra, scratch):
                weight = rules.new_weight * signed(stream)
                return graph.insert_gene(ids, weights, count, extra, weight)
    return count


@helper
def _add_link(
    genomes: Genomes, index: int, new_weight: float, stream: Stream, scratch: np.ndarray
) -> int:
    """Uniform over the absent links that close no cycle or, half the time, over delayed ones."""
    ids, weights = room_of(genomes, index)
    count, hidden, outputs = genomes.counts[index], genomes.hidden[index], genomes.outputs
    nodes, delayed = hidden + outputs, genomes.recurrent and uniform(stream) < 0.5
    most = genomes.inputs * nodes + hidden * outputs + hidden * (hidden - 1) // 2 + nodes  # biases
    alike = 0
    for gene in ids[:count]:
        alike += is_delayed(gene) == delayed
    if alike == (nodes * nodes if delayed else most):
        return count
    while True:  # an acyclic graph that is not complete can always take one more link
        if delayed:
            source = graph.nth_node(ids, below(stream, nodes))
        else:
            source = _random_source(genomes, ids, hidden, stream)
        link = link_id(source, graph.nth_node(ids, below(stream, nodes))) | DELAYED * delayed
        if _can_add(genomes, ids[:count], link, scratch):
            return graph.insert_gene(ids, weights, count, link, new_weight * signed(stream))


@kernel
def _name_nodes(genomes: Genomes, pioneers: np.ndarray, nodes: np.ndarray) -> None:
    for n in range(len(pioneers)):
        ids, weights = genes_of(genomes, pioneers[n])
        graph.rename_node(ids, weights, UNNAMED, nodes[n])


def mutate_activations(rng: np.random.Generator, genomes: Genomes, members: np.ndarray) -> None:
    """Draws a new activation for one hidden node of each member, in place."""
    _mutate_activations(genomes, members[genomes.hidden[members] > 0], draw_key(rng), new_stream())


@kernel
def _mutate_activations(genomes: Genomes, members: np.ndarray, key: int, stream: Stream) -> None:
    for index in members:
        seek(stream, key, index)
        ids, weights = genes_of(genomes, index)
        old = graph.nth_node(ids, genomes.outputs + below(stream, genomes.hidden[index]))
        new = old - kind_of(genomes, old) + below(stream, genomes.kinds)
        if graph.find_node(ids, new) == NOT_FOUND:
            graph.rename_node(ids, weights, old, new)
