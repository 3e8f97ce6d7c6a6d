"""Topology mutation of a population, and NNDT's equations 2 to 7, which choose the mutation."""

from typing import NamedTuple

import numpy as np

from jaxevo.host import threads
from jaxevo.host.kernels import helper, inlined, kernel
from jaxevo.host.streams import Stream, below, draw_key, new_stream, seek, uniform
from jaxevo.networks.genome import graph
from jaxevo.networks.genome.gene_pools import UNNAMED, NodePool, register_splits
from jaxevo.networks.genome.genomes import Genomes, count_links, genes_of, kind_of, scratch_length
from jaxevo.networks.variation.mutations import (
    BYPASS,
    COPY,
    DISABLE,
    NO_NEW_SPLIT,
    REWIRE,
    add_link,
    add_node,
    delete_link,
    delete_node,
    random_hidden_node,
)
from jaxevo.schema import saved_as

__all__ = [
    "ADD_LINK",
    "ADD_NODE",
    "BYPASS",
    "BY_SATURATION",
    "COPY",
    "DELETE_LINK",
    "DELETE_NODE",
    "DISABLE",
    "NO_CHANGE",
    "REWIRE",
    "TopologyRules",
    "mutate_activations",
    "mutate_topology",
    "mutation_chances",
]

# What happens to a genome. BY_SATURATION leaves the choice to the equations.
NO_CHANGE, ADD_NODE, ADD_LINK, DELETE_LINK, DELETE_NODE, BY_SATURATION = range(6)


@saved_as(
    "topology rules",
    "new_weight",
    "split",
    "link_saturation",
    "node_saturation",
    "minimal_saturation",
)
class TopologyRules(NamedTuple):
    """How `mutate_topology` makes new genes, and how it chooses a mutation BY_SATURATION.

    Args:
        new_weight: random weights are uniform within ± this.
        split: how a new node splits a link: COPY, REWIRE, DISABLE or BYPASS.
        link_saturation: the factor in equation 2. With more, links are added less often.
        node_saturation: the factor in equation 3. With more, nodes are added more often.
        minimal_saturation: in place of equation 2, for a network without hidden nodes.
    """

    new_weight: float
    split: int
    link_saturation: float = 0.5
    node_saturation: float = 0.5
    minimal_saturation: float = 1.0


@helper
def mutation_chances(
    links: int, hidden: int, ends: int, rules: TopologyRules
) -> tuple[float, float, float, float]:
    """The chances to add a node, add a link, delete a link and delete a node.

    `ends` counts inputs and outputs. f_c and f_n are the paper's saturations of links and nodes.
    """
    f_c = rules.minimal_saturation
    if hidden > 0:
        f_c = min(1.0, rules.link_saturation * links / (hidden * ends))  # equation 2
    f_n = 1 - rules.node_saturation * ends / (ends + hidden)  # equation 3
    return (
        1 - f_n,  # equation 4
        f_n * (1 - f_c),  # equation 5
        f_n * f_c * f_c,  # equation 6
        f_n * f_c * (1 - f_c),  # equation 7
    )


def mutate_topology(
    rng: np.random.Generator,
    genomes: Genomes,
    mutations: np.ndarray,
    pool: NodePool,
    rules: TopologyRules,
) -> NodePool:
    """Changes the genomes in place, and returns the pool to use next.

    Genome i gets `mutations[i]`, where it can. The genomes must come from `reproduce`, which leaves
    room for one mutation, so none is copied. The pool has no such room, and may belong to an
    earlier state: it never changes, and one with the new splits is returned.
    """
    rules = TopologyRules(  # one set of types, so that the kernel compiles once
        float(rules.new_weight),
        int(rules.split),
        float(rules.link_saturation),
        float(rules.node_saturation),
        float(rules.minimal_saturation),
    )
    new_splits = np.full(len(mutations), NO_NEW_SPLIT)
    length = scratch_length(genomes)
    threads.run_kernel(
        _mutate,
        genomes,
        mutations.astype(np.int8, copy=False),
        pool,
        rules,
        new_splits,
        draw_key(rng),
        count=len(mutations),
        scratch=lambda: (new_stream(), np.empty(length, np.int64)),
    )
    # Threads only read the pool. New nodes are named here, in an order that they cannot affect.
    innovators = np.flatnonzero(new_splits != NO_NEW_SPLIT)
    if len(innovators):
        pool, nodes = register_splits(pool, new_splits[innovators], genomes.kinds)
        activations = rng.integers(genomes.kinds, size=len(nodes))
        _name_nodes(genomes, innovators, nodes + activations)
    return pool


@kernel
def _mutate(
    genomes: Genomes,
    mutations: np.ndarray,
    pool: NodePool,
    rules: TopologyRules,
    new_splits: np.ndarray,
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
        if mutation == BY_SATURATION:
            links = count_links(genomes, index)
            ends = genomes.inputs + genomes.outputs
            chances = mutation_chances(links, genomes.hidden[index], ends, rules)
            mutation = _draw_mutation(chances, stream)

        if mutation == ADD_NODE:
            new_splits[index] = add_node(
                genomes, index, pool, rules.split, rules.new_weight, stream, scratch
            )
        elif mutation == ADD_LINK:
            add_link(genomes, index, rules.new_weight, stream, scratch)
        elif mutation == DELETE_LINK:
            delete_link(genomes, index, stream)
        else:
            delete_node(genomes, index, stream)


@inlined
def _draw_mutation(chances: tuple[float, float, float, float], stream: Stream) -> int:
    draw = uniform(stream)
    for mutation in range(ADD_NODE, DELETE_NODE):
        chance = chances[mutation - ADD_NODE]
        if draw < chance:
            return mutation
        draw -= chance
    return DELETE_NODE


@kernel
def _name_nodes(genomes: Genomes, members: np.ndarray, nodes: np.ndarray) -> None:
    for n in range(len(members)):
        ids, weights = genes_of(genomes, members[n])
        graph.rename_node(ids, weights, UNNAMED, nodes[n])


def mutate_activations(rng: np.random.Generator, genomes: Genomes, members: np.ndarray) -> None:
    """Changes the genomes in place: draws a new activation for one hidden node of each member.

    A node's id tells its activation, so this too changes which genes a genome has.
    """
    with_hidden_nodes = members[genomes.hidden[members] > 0]
    _mutate_activations(genomes, with_hidden_nodes, draw_key(rng), new_stream())


@kernel
def _mutate_activations(genomes: Genomes, members: np.ndarray, key: int, stream: Stream) -> None:
    for index in members:
        seek(stream, key, index)
        ids, weights = genes_of(genomes, index)
        old = random_hidden_node(genomes, index, stream)
        new = old - kind_of(genomes, old) + below(stream, genomes.kinds)
        if not graph.has_node(ids, new):
            graph.rename_node(ids, weights, old, new)
