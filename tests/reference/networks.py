"""Genomes as dictionaries from (source, target) to weight. Node 0 is the bias."""

import functools
import math

import numpy as np

from jaxevo.networks.genomes import empty_genomes, genes_of


def as_dict(genomes, index):
    ids, weights = genes_of(genomes, index)
    return {(int(i) % 2**32, int(i) // 2**32): float(w) for i, w in zip(ids, weights, strict=True)}


def as_genomes(dicts, inputs, outputs):
    genomes = empty_genomes(np.array([len(genes) + 3 for genes in dicts]), inputs, outputs)
    for index, genes in enumerate(dicts):
        genomes.counts[index] = len(genes)
        genomes.hidden[index] = len(hidden_nodes(genes, inputs + outputs))
        ids, weights = genes_of(genomes, index)
        ids[:], weights[:] = zip(
            *sorted((t * 2**32 + s, w) for (s, t), w in genes.items()), strict=True
        )
    return genomes


def hidden_nodes(genes, ends):
    return {target for _, target in genes if target > ends}


def forward(genes, x, outputs, squash):
    @functools.cache
    def value(node):
        if node <= len(x):
            return x[node - 1] if node else 1.0
        z = sum(weight * value(s) for (s, t), weight in genes.items() if t == node)
        if node > len(x) + outputs:
            return math.tanh(2.45 * z)
        return 1 / (1 + math.exp(min(700, -4.9 * z))) if squash else z

    return [value(len(x) + 1 + output) for output in range(outputs)]


def distance(a, b, ends, c1=1.0, c2=0.05, c3=1.0):
    shared = a.keys() & b.keys()
    nodes_a, nodes_b = hidden_nodes(a, ends), hidden_nodes(b, ends)
    return (
        c1 * len(a.keys() ^ b.keys()) / max(len(a), len(b))
        + c2 * sum(abs(a[gene] - b[gene]) for gene in shared) / len(shared)
        + c3 * len(nodes_a ^ nodes_b) / (ends + max(len(nodes_a), len(nodes_b)))
    )
