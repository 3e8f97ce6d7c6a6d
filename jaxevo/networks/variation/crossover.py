"""Children from parents: copies, and NNDT's crossover with two children."""

import numpy as np

from jaxevo.core.variation import NO_PARENT
from jaxevo.host import threads
from jaxevo.host.kernels import helper, kernel
from jaxevo.host.streams import Stream, draw_key, new_stream, seek, uniform
from jaxevo.networks.genome import graph
from jaxevo.networks.genome.gene_pools import DISABLED, NOT_FOUND, find, source_of, target_of
from jaxevo.networks.genome.genomes import (
    Genomes,
    copy_genes,
    empty_genomes,
    first_hidden,
    genes_of,
    room_of,
    scratch_for,
)

ROOM_TO_GROW = 3  # the most genes that one topology mutation adds
_SHARED = -1  # in place of a group
_PAST_THE_END = 2**63 - 1  # in place of a gene; it sorts after all


def reproduce(
    rng: np.random.Generator,
    parents: Genomes,
    mothers: np.ndarray,
    fathers: np.ndarray | None = None,
    twins: np.ndarray | None = None,
) -> Genomes:
    """One child for each mother: her copy if the father is NO_PARENT, or else a cross.

    A twin has the same parents as the child before it, and gets the genes that that one did not.
    """
    fathers = np.full(len(mothers), NO_PARENT) if fathers is None else fathers
    twins = np.zeros(len(mothers), bool) if twins is None else twins
    room, crossed = parents.counts[mothers] + ROOM_TO_GROW, np.flatnonzero(fathers != NO_PARENT)
    room[crossed] += parents.counts[fathers[crossed]]
    children = empty_genomes(room, parents)
    key, scratch = draw_key(rng), scratch_for(children, rows=2)

    def block(start: int, stop: int) -> None:
        work = new_stream(), np.empty_like(scratch)
        _reproduce(parents, children, mothers, fathers, twins, key, start, stop, *work)

    threads.in_blocks(len(mothers), block)
    return children


@kernel
def _reproduce(
    parents: Genomes,
    children: Genomes,
    mothers: np.ndarray,
    fathers: np.ndarray,
    twins: np.ndarray,
    key: int,
    start: int,
    stop: int,
    stream: Stream,
    scratch: np.ndarray,
) -> None:
    for child in range(start, stop):
        ids, weights = room_of(children, child)
        mother = genes_of(parents, mothers[child])
        if fathers[child] == NO_PARENT:
            count = copy_genes(mother, (ids, weights))
        else:
            father, twin = genes_of(parents, fathers[child]), twins[child]
            seek(stream, key, child - twin)  # twins toss the same coins and read them oppositely
            groups, hidden_from = scratch[0], first_hidden(parents)
            count = _unite(mother, father, ids, weights, groups, twin, stream)
            _group_at_unshared_nodes(ids[:count], groups, hidden_from)
            count = _keep_own_groups(ids[:count], weights, groups, scratch[1], twin, stream)
            count = _break_cycles(ids, weights, count, father[0], hidden_from, scratch[1])
            count = graph.prune(ids, weights, count, hidden_from)
        children.counts[child] = count
        children.hidden[child] = graph.count_nodes(ids[:count]) - parents.outputs


@helper
def _unite(
    mother: tuple[np.ndarray, np.ndarray],
    father: tuple[np.ndarray, np.ndarray],
    ids: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    twin: bool,
    stream: Stream,
) -> int:
    """Writes every gene of either parent. Each unshared gene starts as a group of its own."""
    (her_ids, her_weights), (his_ids, his_weights) = mother, father
    her = his = count = 0
    while her < len(her_ids) or his < len(his_ids):
        # A gene is the same whether or not it is disabled. Its flag goes with its weight.
        her_gene = her_ids[her] | DISABLED if her < len(her_ids) else _PAST_THE_END
        his_gene = his_ids[his] | DISABLED if his < len(his_ids) else _PAST_THE_END
        hers, shared = her_gene <= his_gene, her_gene == his_gene
        from_her = (uniform(stream) < 0.5) != twin if shared else hers
        ids[count] = her_ids[her] if from_her else his_ids[his]
        weights[count] = her_weights[her] if from_her else his_weights[his]
        groups[count] = _SHARED if shared else count
        her, his, count = her + hers, his + (shared or not hers), count + 1
    return count


@helper
def _group_at_unshared_nodes(ids: np.ndarray, groups: np.ndarray, hidden_from: int) -> None:
    """Union-find: joins each unshared link to the biases of its unshared ends."""
    for position in range(len(ids)):
        if groups[position] == _SHARED or graph.is_bias(ids[position]):
            continue
        for end in (source_of(ids[position]), target_of(ids[position])):
            if end >= hidden_from:
                bias = graph.find_node(ids, end)
                if groups[bias] != _SHARED:
                    one, other = _leader(groups, position), _leader(groups, bias)
                    groups[max(one, other)] = min(one, other)


@helper
def _leader(groups: np.ndarray, position: int) -> int:
    """The first gene of this gene's group."""
    while groups[position] != position:
        position = groups[position]
    return position


@helper
def _keep_own_groups(
    ids: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    taken: np.ndarray,
    twin: bool,
    stream: Stream,
) -> int:
    kept = 0
    for position in range(len(ids)):
        if groups[position] == _SHARED:
            taken[position] = True
        elif groups[position] == position:
            taken[position] = (uniform(stream) < 0.5) != twin
        else:
            taken[position] = taken[groups[position]]  # an earlier gene of the same group
        ids[kept], weights[kept] = ids[position], weights[position]
        kept += taken[position]
    return kept


@helper
def _break_cycles(
    ids: np.ndarray,
    weights: np.ndarray,
    count: int,
    father_ids: np.ndarray,
    hidden_from: int,
    scratch: np.ndarray,
) -> int:
    """The father has no cycle, so any cycle runs through a link that he lacks."""
    for position in range(count - 1, -1, -1):
        link = ids[position]
        if (
            source_of(link) >= hidden_from
            and find(father_ids, link) == NOT_FOUND
            and graph.closes_cycle(ids[:count], link, hidden_from, scratch)
        ):
            count = graph.remove_gene(ids, weights, count, position)
    return count
