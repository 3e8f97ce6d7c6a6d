"""Children from parents: copies, and NNDT's crossover with two children.

Both children get the genes that their parents share, and each pair of weights is swapped with
chance 0.5. Unshared genes are grouped where they meet at unshared nodes, and each group goes to
one child. A link that would close a cycle is skipped, and the child is pruned.
"""

import numpy as np

from jaxevo.core.variation import NO_PARENT
from jaxevo.host import threads
from jaxevo.host.kernels import helper, inlined, kernel
from jaxevo.host.streams import Stream, draw_key, new_stream, seek, uniform
from jaxevo.networks.genome import graph
from jaxevo.networks.genome.gene_pools import NOT_FOUND, find, identity, source_of, target_of
from jaxevo.networks.genome.genomes import (
    Genes,
    Genomes,
    copy_genes,
    empty_genomes,
    first_hidden,
    genes_of,
    room_of,
    scratch_length,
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
    """Returns new genomes, each with room for one topology mutation. The parents do not change.

    There is one child for each mother: her copy if the father is NO_PARENT, or else a cross.
    A twin has the same parents as the child before it, and gets the genes that that one did not.
    """
    if fathers is None:
        fathers = np.full(len(mothers), NO_PARENT)
    if twins is None:
        twins = np.zeros(len(mothers), bool)
    room = parents.counts[mothers] + ROOM_TO_GROW
    crossed = np.flatnonzero(fathers != NO_PARENT)
    room[crossed] += parents.counts[fathers[crossed]]
    children = empty_genomes(room, like=parents)
    length = scratch_length(children)
    threads.run_kernel(
        _reproduce,
        parents,
        children,
        mothers,
        fathers,
        twins,
        draw_key(rng),
        count=len(mothers),
        scratch=lambda: (new_stream(), np.empty((2, length), np.int64)),
    )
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
    groups = scratch[0]  # for each gene, an earlier one of its group, or itself, or _SHARED
    notes = scratch[1]
    hidden_from = first_hidden(parents)
    for index in range(start, stop):
        child = room_of(children, index)
        mother = genes_of(parents, mothers[index])
        if fathers[index] == NO_PARENT:
            children.counts[index] = copy_genes(mother, child)
            children.hidden[index] = parents.hidden[mothers[index]]
            continue
        father = genes_of(parents, fathers[index])
        twin = twins[index]
        seek(stream, key, index - 1 if twin else index)

        ids, weights = child
        count = _unite(mother, father, child, groups, twin, stream)
        _group_at_unshared_nodes(ids[:count], groups, hidden_from)
        count = _keep_own_groups(ids[:count], weights, groups, notes, twin, stream)
        count = _break_cycles(ids, weights, count, father[0], hidden_from, notes)
        count = graph.prune(ids, weights, count, hidden_from)
        children.counts[index] = count
        children.hidden[index] = graph.count_nodes(ids[:count]) - parents.outputs


@helper
def _wins_toss(stream: Stream, twin: bool) -> bool:
    """Twins toss the same coins, and read them oppositely."""
    return (uniform(stream) < 0.5) != twin


@inlined
def _unite(
    mother: Genes, father: Genes, child: Genes, groups: np.ndarray, twin: bool, stream: Stream
) -> int:
    """Writes every gene of either parent. Each unshared gene starts as a group of its own."""
    her_ids, her_weights = mother
    his_ids, his_weights = father
    ids, weights = child
    her = his = count = 0
    while her < len(her_ids) or his < len(his_ids):
        her_gene = identity(her_ids[her]) if her < len(her_ids) else _PAST_THE_END
        his_gene = identity(his_ids[his]) if his < len(his_ids) else _PAST_THE_END
        # Of the lesser of those two genes:
        she_has_it = her_gene <= his_gene
        he_has_it = his_gene <= her_gene
        shared = her_gene == his_gene
        from_her = _wins_toss(stream, twin) if shared else she_has_it
        ids[count] = her_ids[her] if from_her else his_ids[his]  # its flag goes with its weight
        weights[count] = her_weights[her] if from_her else his_weights[his]
        groups[count] = _SHARED if shared else count
        count += 1
        her += she_has_it  # sums, as branches here would be mispredicted
        his += he_has_it
    return count


@inlined
def _group_at_unshared_nodes(ids: np.ndarray, groups: np.ndarray, hidden_from: int) -> None:
    """Union-find: joins each unshared link to the biases of its unshared ends."""
    for position in range(len(ids)):
        if groups[position] == _SHARED or graph.is_bias(ids[position]):
            continue
        for end in (source_of(ids[position]), target_of(ids[position])):
            if end >= hidden_from:
                bias = graph.find_node(ids, end)
                if groups[bias] != _SHARED:
                    one = _leader(groups, position)
                    other = _leader(groups, bias)
                    groups[max(one, other)] = min(one, other)


@helper
def _leader(groups: np.ndarray, position: int) -> int:
    """The first gene of this gene's group."""
    while groups[position] != position:
        position = groups[position]
    return position


@inlined
def _keep_own_groups(
    ids: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    taken: np.ndarray,
    twin: bool,
    stream: Stream,
) -> int:
    """Keeps the shared genes, and each group for which this child wins the toss."""
    kept = 0
    for position in range(len(ids)):
        if groups[position] == _SHARED:
            taken[position] = True
        elif groups[position] == position:
            taken[position] = _wins_toss(stream, twin)
        else:
            taken[position] = taken[groups[position]]  # an earlier gene of the same group
        # To save a branch, every gene is written, and one that goes is then written over.
        ids[kept] = ids[position]
        weights[kept] = weights[position]
        kept += taken[position]
    return kept


@inlined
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
