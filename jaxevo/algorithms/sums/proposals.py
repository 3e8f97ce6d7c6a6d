"""Breeds a batch of distinct, bounded blocks, mostly by mutating the terms of the present sum."""

import numpy as np

from jaxevo.algorithms.sums.codes import ADD, DIV, LOG, MUL, SQUARE, SUB
from jaxevo.algorithms.sums.domain import Domain, is_admissible
from jaxevo.algorithms.sums.edits import BLOCK, Scratch, small_tree, variable
from jaxevo.algorithms.sums.mutation import mutate
from jaxevo.host.kernels import inlined, kernel
from jaxevo.host.sets import add_if_new, empty_set
from jaxevo.host.streams import below, draw_key, new_stream, seek, uniform
from jaxevo.trees.genome.forest import (
    CONSTANT,
    Forest,
    code_of,
    copy_nodes,
    make_node,
    span_of,
    tree_of,
)

LONGEST_BLOCK = 60  # nodes
_ROOM = 4 * LONGEST_BLOCK  # for a block that a mutation has made too long
_LOG_NODES = 2  # those that make b into log(b²)
_MOST_GROWTH = 4  # the nodes by which a block may outgrow its parent, past the size of a new one
_TRIES = 20  # for each place in the batch

# The chances that a block...
_LOG_RATE = 0.8  # comes as log(b²), in a climb in logs
_FRESH_RATE = 0.1  # has no parent
_FRESH_RATE_WITHOUT_TERMS = 0.5  # the same, while the sum is only a constant
_OWN_PARENT_RATE = 0.9  # has a term of the sum for its parent, rather than any parent
_MUTATION_RATE = 0.7  # of any parent is mutated; that of a term always is
_FURTHER_MUTATION_RATE = 0.3  # is mutated once more

_FNV_PRIME = 0x100000001B3


def propose(
    rng: np.random.Generator,
    count: int,
    parents: Forest,
    terms: int,
    domain: Domain,
    in_logs: bool,
) -> Forest:
    """The first `terms` parents are the sum's own, and the others are from past climbs.

    With `in_logs`, most blocks b come as log(b²), so that their sum stands for a product.
    """
    nodes = np.empty(count * (LONGEST_BLOCK + _LOG_NODES), np.int64)
    blocks = Forest(nodes, roots=np.empty(count, np.int64))
    scratch = Scratch(new_stream(), np.empty((4, _ROOM), np.int64), np.empty((_ROOM, 2)))
    _propose(blocks, parents, terms, domain, in_logs, draw_key(rng), empty_set(count), scratch)
    return blocks


@kernel
def _propose(
    blocks: Forest,
    parents: Forest,
    terms: int,
    domain: Domain,
    in_logs: bool,
    key: int,
    seen: np.ndarray,
    scratch: Scratch,
) -> None:
    stream = scratch.stream
    tree = scratch.trees[BLOCK]
    end = 0
    for index in range(len(blocks.roots)):
        seek(stream, key, index)
        logged = in_logs and uniform(stream) < _LOG_RATE
        for _ in range(_TRIES):
            size, limit = _breed(parents, terms, domain, scratch)
            (block,) = _without_scale_and_shift(tree[:size], keep_shift=logged)
            if (
                len(block) <= limit
                and not _has_constant_part(block)
                and is_admissible(block, domain.ranges, domain.allowed, scratch.stack)
                and _is_new(block, logged, seen)
            ):
                break
        else:  # a batch is always full, even where little is allowed
            tree[0] = variable(domain, stream)
            block = tree[:1]
        blocks.roots[index] = end
        if logged:
            blocks.nodes[end] = make_node(LOG, len(block) + 2)
            blocks.nodes[end + 1] = make_node(SQUARE, len(block) + 1)
            end += _LOG_NODES
        end += copy_nodes(block, blocks.nodes[end:])


@inlined
def _breed(parents: Forest, terms: int, domain: Domain, scratch: Scratch) -> tuple[int, int]:
    """Writes the scratch's BLOCK. Returns its size, and the most that it may have."""
    stream = scratch.stream
    tree = scratch.trees[BLOCK]
    new_size = domain.grammar.max_size
    fresh_rate = _FRESH_RATE if terms else _FRESH_RATE_WITHOUT_TERMS
    if not len(parents.roots) or uniform(stream) < fresh_rate:
        return small_tree(tree, domain, scratch), new_size

    from_a_term = terms > 0 and uniform(stream) < _OWN_PARENT_RATE
    parent = below(stream, terms if from_a_term else len(parents.roots))
    size = copy_nodes(tree_of(parents, parent), tree)
    limit = min(max(new_size, size + _MOST_GROWTH), LONGEST_BLOCK)
    mutating = from_a_term or uniform(stream) < _MUTATION_RATE
    while mutating and size <= LONGEST_BLOCK:
        size = mutate(size, parents, domain, scratch)
        mutating = uniform(stream) < _FURTHER_MUTATION_RATE
    return size, limit


@inlined
def _without_scale_and_shift(block: np.ndarray, keep_shift: bool) -> tuple[np.ndarray]:
    """Least squares will supply those. It is a tuple, since a helper cannot return a bare view."""
    while len(block) > 2:
        root = code_of(block[0])
        may_scale = root == MUL or root == DIV  # as in 2 × b
        may_shift = root == ADD or root == SUB  # as in b + 2
        if not (may_scale or (may_shift and not keep_shift)):
            break
        second = 1 + span_of(block[1])
        if code_of(block[second]) == CONSTANT:
            block = block[1:second]
        elif code_of(block[1]) == CONSTANT and root != DIV:
            block = block[second:]
        else:
            break
    return (block,)


@inlined
def _has_constant_part(block: np.ndarray) -> bool:
    """Whether some primitive has only constants for its one or two arguments."""
    for position in range(len(block) - 1):
        span = span_of(block[position])
        first = code_of(block[position + 1])
        last = code_of(block[position + span - 1])
        if 1 < span <= 3 and first == CONSTANT and last == CONSTANT:
            return True
    return False


@inlined
def _is_new(block: np.ndarray, logged: bool, seen: np.ndarray) -> bool:
    digest = 2 if logged else 1
    for node in block:
        # Multiplying carries bits only upwards, so the shift brings a constant's back down.
        digest = (digest * _FNV_PRIME) ^ node ^ (digest >> 29)
    return add_if_new(seen, digest)
