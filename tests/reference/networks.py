"""Genomes as dictionaries from (source, target) to weight.

Node 0 is the bias, and a delayed link has a negative source.
"""

import functools
import math

import numpy as np

from jaxevo.networks.genome.genomes import Anatomy, empty_genomes, genes_of


def _ends(gene):
    target, rest = divmod(int(gene), 2**32)
    return (-1) ** (rest >= 2**31) * (rest % 2**31 // 2), target


def as_dict(genomes, index, disabled=True):
    genes = zip(*genes_of(genomes, index), strict=True)
    return {_ends(gene): float(weight) for gene, weight in genes if disabled or gene % 2 == 0}


def as_genomes(dicts, inputs, outputs, **anatomy):
    room = np.array([len(genes) + 3 for genes in dicts])
    genomes = empty_genomes(room, Anatomy(inputs, outputs, **anatomy))
    for index, genes in enumerate(dicts):
        genomes.counts[index] = len(genes)
        genomes.hidden[index] = len(hidden_nodes(genes, inputs + outputs))
        ids, weights = genes_of(genomes, index)
        coded = ((t * 2**32 + (s < 0) * 2**31 + 2 * abs(s), w) for (s, t), w in genes.items())
        ids[:], weights[:] = zip(*sorted(coded), strict=True)
    return genomes


def hidden_nodes(genes, ends):
    return {target for _, target in genes if target > ends}


def forward(genes, x, outputs, squash):
    return step(genes, {}, x, outputs, squash)[1]


def step(genes, memory, x, outputs, squash=False, activations=(lambda z: math.tanh(2.45 * z),)):
    """`memory` maps nodes to what they held after the step before."""
    first_hidden = 1 + len(x) + outputs

    @functools.cache
    def total(node):
        return sum(weight * value(s) for (s, t), weight in genes.items() if t == node)

    def value(node):
        if node < 0:
            return memory.get(-node, 0.0)
        if node <= len(x):
            return x[node - 1] if node else 1.0
        z = total(node)
        if node >= first_hidden:
            return activations[(node - first_hidden) % len(activations)](z)
        return 1 / (1 + math.exp(min(700, -4.9 * z))) if squash else z

    kept = {node: math.tanh(2.45 * total(node)) for _, node in genes}
    return kept, [value(node) for node in range(1 + len(x), first_hidden)]


def distance(a, b, ends, c1=1.0, c2=0.05, c3=1.0):
    shared = a.keys() & b.keys()
    nodes_a, nodes_b = hidden_nodes(a, ends), hidden_nodes(b, ends)
    return (
        c1 * len(a.keys() ^ b.keys()) / max(len(a), len(b))
        + c2 * sum(abs(a[gene] - b[gene]) for gene in shared) / len(shared)
        + c3 * len(nodes_a ^ nodes_b) / (ends + max(len(nodes_a), len(nodes_b)))
    )
