"""Between a genome and a champion."""

import graphlib

import numpy as np

from jaxevo.networks.activations import STEEPNESS, Activation
from jaxevo.networks.genome.gene_pools import (
    BIAS,
    DELAYED,
    is_delayed,
    is_disabled,
    link_id,
    source_of,
    target_of,
)
from jaxevo.networks.genome.genomes import Genes, Genomes, first_hidden, genes_of, kind_of
from jaxevo.networks.network import Memory, Network, Node

_Links = dict[int, dict[int, float]]  # weights, by target and then by source


def decode(
    genomes: Genomes, index: int, activations: tuple[Activation, ...], output: Activation
) -> Network:
    """Disabled links are left out."""
    incoming, delayed = _enabled_links(genes_of(genomes, index))
    inputs = genomes.inputs
    hidden_from = first_hidden(genomes)
    order = graphlib.TopologicalSorter(incoming).static_order()
    hidden_nodes = [node for node in order if node >= hidden_from]
    nodes = [*hidden_nodes, *range(1 + inputs, hidden_from)]
    remembered = sorted({source for links in delayed.values() for source in links})

    # A champion's links read places: first the inputs, then the memories, then the nodes.
    places = {1 + column: column for column in range(inputs)}
    memory_places = {node: place for place, node in enumerate(remembered, inputs)}
    places |= {node: place for place, node in enumerate(nodes, inputs + len(remembered))}

    def build(node: int) -> Node:
        bias = incoming[node].pop(BIAS)
        links = [(places[source], weight) for source, weight in incoming[node].items()]
        for source, weight in delayed.get(node, {}).items():
            links.append((memory_places[source], weight))
        activation = activations[kind_of(genomes, node)] if node >= hidden_from else output
        return Node(activation, bias, tuple(sorted(links)))

    memories = tuple(Memory(nodes.index(node), STEEPNESS, 0.0) for node in remembered)
    built = tuple(map(build, nodes))
    return Network(inputs, genomes.outputs, built, memories if genomes.recurrent else None)


def _enabled_links(genes: Genes) -> tuple[_Links, _Links]:
    """The ordinary ones, with the biases, and the delayed ones."""
    ids, weights = genes
    incoming: _Links = {}
    delayed: _Links = {}
    for gene, weight in zip(ids.tolist(), weights.tolist(), strict=True):
        if not is_disabled(gene):
            links = delayed if is_delayed(gene) else incoming
            links.setdefault(target_of(gene), {})[source_of(gene)] = weight
    return incoming, delayed


def encode(network: Network, activations: tuple[Activation, ...]) -> Genes:
    """Sorted ids and their weights. The n-th hidden node is the n-th that a run numbers."""
    hidden_from = 1 + network.inputs + network.outputs
    nodes = [
        hidden_from + n * len(activations) + activations.index(node.activation)
        for n, node in enumerate(network.nodes[: network.n_hidden])
    ]
    nodes += range(1 + network.inputs, hidden_from)

    # For each place that a champion's link can read, the source and the flag of its gene.
    sources = [(1 + column, 0) for column in range(network.inputs)]
    sources += [(nodes[memory.node], DELAYED) for memory in network.memories or ()]
    sources += [(node, 0) for node in nodes]

    genes: dict[int, float] = {}
    for target, (_, bias, links) in zip(nodes, network.nodes, strict=True):
        genes[link_id(BIAS, target)] = bias
        for place, weight in links:
            source, flag = sources[place]
            gene = link_id(source, target) | flag
            genes[gene] = genes.get(gene, 0.0) + weight
    ids = sorted(genes)
    return np.array(ids), np.array([genes[gene] for gene in ids], np.float32)
