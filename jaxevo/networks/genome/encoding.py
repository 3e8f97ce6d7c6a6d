"""Between a genome and a champion."""

import graphlib

import numpy as np

from jaxevo.networks.activations import STEEPNESS, Activation
from jaxevo.networks.genome.gene_pools import (
    BIAS,
    DELAYED,
    DISABLED,
    is_delayed,
    link_id,
    source_of,
    target_of,
)
from jaxevo.networks.genome.genomes import Genomes, first_hidden, genes_of, kind_of
from jaxevo.networks.network import Memory, Network, Node


def decode(
    genomes: Genomes, index: int, activations: tuple[Activation, ...], output: Activation
) -> Network:
    """Disabled links are left out."""
    incoming: dict[int, dict[int, float]] = {}
    delayed: dict[int, dict[int, float]] = {}
    for gene, weight in zip(*(part.tolist() for part in genes_of(genomes, index)), strict=True):
        if not gene & DISABLED:
            links = delayed if is_delayed(gene) else incoming
            links.setdefault(target_of(gene), {})[source_of(gene)] = weight

    inputs, hidden_from = genomes.inputs, first_hidden(genomes)
    order = graphlib.TopologicalSorter(incoming).static_order()
    nodes = [*(node for node in order if node >= hidden_from), *range(1 + inputs, hidden_from)]
    remembered = sorted({source for links in delayed.values() for source in links})
    memory_places = {node: place for place, node in enumerate(remembered, inputs)}
    places = {1 + column: column for column in range(inputs)}
    places |= {node: place for place, node in enumerate(nodes, inputs + len(remembered))}

    def build(node: int) -> Node:
        bias = incoming[node].pop(BIAS)
        links = [(places[source], weight) for source, weight in incoming[node].items()]
        links += [(memory_places[s], weight) for s, weight in delayed.get(node, {}).items()]
        activation = activations[kind_of(genomes, node)] if node >= hidden_from else output
        return Node(activation, bias, tuple(sorted(links)))

    memories = tuple(Memory(nodes.index(node), STEEPNESS, 0.0) for node in remembered)
    built = tuple(map(build, nodes))
    return Network(inputs, genomes.outputs, built, memories if genomes.recurrent else None)


def encode(network: Network, activations: tuple[Activation, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Sorted ids and their weights. The n-th hidden node is the n-th that a run numbers."""
    hidden_from = 1 + network.inputs + network.outputs
    nodes = [
        hidden_from + n * len(activations) + activations.index(node.activation)
        for n, node in enumerate(network.nodes[: network.n_hidden])
    ]
    nodes += range(1 + network.inputs, hidden_from)
    sources = [link_id(1 + column, 0) for column in range(network.inputs)]
    sources += [link_id(nodes[memory.node], 0) | DELAYED for memory in network.memories or ()]
    sources += [link_id(node, 0) for node in nodes]
    genes: dict[int, float] = {}
    for target, (_, bias, links) in zip(nodes, network.nodes, strict=True):
        genes[link_id(BIAS, target)] = bias
        for source, weight in links:
            gene = link_id(BIAS, target) | sources[source]
            genes[gene] = genes.get(gene, 0.0) + weight
    ids = sorted(genes)
    return np.array(ids), np.array([genes[gene] for gene in ids], np.float32)
