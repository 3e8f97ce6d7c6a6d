"""The genomes that a run starts from."""

import numpy as np

from jaxevo.networks.genome.gene_pools import BIAS, DELAYED, link_id, source_of, target_of
from jaxevo.networks.genome.genomes import (
    Anatomy,
    Genes,
    Genomes,
    copy_genomes,
    empty_genomes,
    join_genomes,
)


def first_genomes(
    rng: np.random.Generator, hidden: np.ndarray, anatomy: Anatomy, weight: float, bias: float
) -> Genomes:
    """Every input linked to every output, directly and through each of `hidden[i]` nodes.

    A recurrent output also reads its own memory. Weights and biases are uniform within ± limits.
    """
    inputs, outputs, kinds, recurrent = anatomy
    genes_per_output = 1 + inputs + (1 if recurrent else 0)
    genes_per_hidden_node = 1 + inputs + outputs
    counts = outputs * genes_per_output + hidden * genes_per_hidden_node
    genomes = empty_genomes(counts, anatomy)
    genomes.counts[:] = counts
    genomes.hidden[:] = hidden

    # Each genome is the largest one, less the genes of the nodes that it lacks.
    ids = _fully_linked(anatomy, hidden.max())
    last_nodes = inputs + outputs + kinds * hidden[:, None]
    present = np.maximum(source_of(ids), target_of(ids)) <= last_nodes  # [P, genes]
    genomes.ids[:] = np.broadcast_to(ids, present.shape)[present]

    limits = np.where(source_of(genomes.ids) == BIAS, np.float32(bias), np.float32(weight))
    genomes.weights[:] = limits * (2 * rng.random(len(limits), np.float32) - 1)
    return genomes


def _fully_linked(anatomy: Anatomy, hidden: int) -> np.ndarray:
    """The sorted ids of a first genome. Its hidden nodes take the activations in turn."""
    inputs, outputs, kinds, recurrent = anatomy
    bias_and_inputs = np.arange(1 + inputs)
    output_nodes = 1 + inputs + np.arange(outputs)[:, None]
    numbers = np.arange(hidden)
    hidden_nodes = 1 + inputs + outputs + numbers * kinds + numbers % kinds

    into_outputs = link_id(np.append(bias_and_inputs, hidden_nodes), output_nodes)
    if recurrent:
        into_outputs = np.hstack([into_outputs, link_id(output_nodes, output_nodes) | DELAYED])
    into_hidden = link_id(bias_and_inputs, hidden_nodes[:, None])
    return np.append(into_outputs, into_hidden)


def with_first(genomes: Genomes, genes: list[Genes]) -> Genomes:
    """A copy in which the first genomes have these ids and weights instead."""
    first = [_one_genome(ids, weights, like=genomes) for ids, weights in genes]
    rest = copy_genomes(genomes, np.arange(len(genes), len(genomes.counts)))
    return join_genomes([*first, rest])


def _one_genome(ids: np.ndarray, weights: np.ndarray, like: Genomes) -> Genomes:
    genome = empty_genomes(np.array([len(ids)]), like)
    genome.ids[:] = ids
    genome.weights[:] = weights
    genome.counts[0] = len(ids)
    genome.hidden[0] = np.count_nonzero(source_of(ids) == BIAS) - like.outputs
    return genome
