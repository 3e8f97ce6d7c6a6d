"""Breeds a batch of distinct, tame blocks, mostly by editing the terms of the present sum."""

import numpy as np

from jaxevo.algorithms.sums.edits import (
    EDIT_COUNT,
    Bench,
    Habitat,
    apply_edit,
    small_block,
    variable,
)
from jaxevo.algorithms.sums.intervals import ADD, DIV, LOG, MUL, SQUARE, passes_guard
from jaxevo.host.kernels import helper, kernel
from jaxevo.host.sets import add_if_new, empty_set
from jaxevo.host.streams import below, draw_key, new_stream, seek, signed, uniform
from jaxevo.trees.genome.forest import (
    CONSTANT,
    Forest,
    code_of,
    constant_of,
    copy_nodes,
    graft,
    make_constant,
    make_node,
    span_of,
    subtree,
    tree_of,
)
from jaxevo.trees.variation.edits import similar_node

LONGEST = 60  # the most nodes in any block
_ROOM = 4 * LONGEST


def propose(
    rng: np.random.Generator,
    count: int,
    parents: Forest,
    terms: int,
    habitat: Habitat,
    in_logs: bool,
) -> Forest:
    """The first `terms` parents are the sum's own, and the others come from the archive.

    With `in_logs`, most blocks b come as log(b²), so that their sum stands for a product.
    """
    blocks = Forest(np.empty(count * (LONGEST + 2), np.int64), np.empty(count, np.int64))
    bench = Bench(new_stream(), np.empty((4, _ROOM), np.int64), np.empty((_ROOM, 2)))
    _propose(blocks, parents, terms, habitat, in_logs, draw_key(rng), empty_set(count), bench)
    return blocks


@kernel
def _propose(
    blocks: Forest,
    parents: Forest,
    terms: int,
    habitat: Habitat,
    in_logs: bool,
    key: int,
    seen: np.ndarray,
    bench: Bench,
) -> None:
    stream, tree, end = bench.stream, bench.trees[0], 0
    for index in range(len(blocks.roots)):
        seek(stream, key, index)
        logged, block = in_logs and uniform(stream) < 0.8, tree[:0]
        for _ in range(20):
            size, limit = _candidate(parents, terms, habitat, bench)
            block = _without_scale_and_shift(tree[:size], logged)[0]
            if (
                len(block) <= limit
                and not _has_constant_part(block)
                and passes_guard(block, habitat.ranges, habitat.allowed, bench.stack)
                and _is_new(block, logged, seen)
            ):
                break
            block = tree[:0]
        if not len(block):  # a batch is always full, even where little is allowed
            tree[0], block = variable(habitat, stream), tree[:1]
        blocks.roots[index] = end
        if logged:
            blocks.nodes[end] = make_node(LOG, len(block) + 2)
            blocks.nodes[end + 1] = make_node(SQUARE, len(block) + 1)
            end += 2
        end += copy_nodes(block, blocks.nodes[end:])


@helper
def _candidate(parents: Forest, terms: int, habitat: Habitat, bench: Bench) -> tuple[int, int]:
    """Writes a block on the bench's first row. Returns its size, and the most that it may have."""
    stream, tree, limit = bench.stream, bench.trees[0], habitat.grammar.max_size
    if not len(parents.roots) or uniform(stream) < (0.1 if terms else 0.5):
        return small_block(tree, habitat, bench), limit
    own = terms > 0 and uniform(stream) < 0.9
    size = copy_nodes(tree_of(parents, below(stream, terms if own else len(parents.roots))), tree)
    limit, edit = min(max(limit, size + 4), LONGEST), own or uniform(stream) < 0.7
    while edit and size <= LONGEST:
        size, edit = _mutate(size, parents, habitat, bench), uniform(stream) < 0.3
    return size, limit


@helper
def _mutate(size: int, parents: Forest, habitat: Habitat, bench: Bench) -> int:
    stream, donor, part, child = bench.stream, bench.trees[1], bench.trees[2], bench.trees[3]
    tree = bench.trees[0, :size]
    point = 0 if uniform(stream) < 0.25 else below(stream, size)
    old, choice = subtree(tree, point), uniform(stream)
    if choice < 0.1:
        for position in range(size):
            if code_of(tree[position]) == CONSTANT:
                change = signed(stream) * 0.01 ** uniform(stream)
                tree[position] = make_constant(constant_of(tree[position]) * (1 + change))
        return size
    if choice < 0.16:
        tree[point] = similar_node(tree[point], habitat.grammar, stream)
        return size
    if choice < 0.19:  # hoist
        return copy_nodes(old, tree)
    if choice < 0.3 and len(old) > 1:  # drop a primitive, and keep one of its arguments
        second = 1 + span_of(old[1])
        length = copy_nodes(
            subtree(old, second if second < len(old) and uniform(stream) < 0.5 else 1), part
        )
    else:
        if uniform(stream) < 0.7:
            donated = small_block(donor, habitat, bench)
        else:
            giver = tree_of(parents, below(stream, len(parents.roots)))
            donated = copy_nodes(subtree(giver, below(stream, len(giver))), donor)
        length = apply_edit(0, EDIT_COUNT, old, donor[:donated], part, habitat, bench)
    return copy_nodes(child[: graft(tree, point, part[:length], child)], bench.trees[0])


@helper
def _without_scale_and_shift(block: np.ndarray, keep_shift: bool) -> tuple[np.ndarray]:
    """Least squares will supply those. It is a tuple, since a helper cannot return a bare view."""
    while len(block) > 2 and (MUL if keep_shift else ADD) <= code_of(block[0]) <= DIV:
        second = 1 + span_of(block[1])
        if code_of(block[second]) == CONSTANT:
            block = block[1:second]
        elif code_of(block[1]) == CONSTANT and code_of(block[0]) != DIV:
            block = block[second:]
        else:
            break
    return (block,)


@helper
def _has_constant_part(block: np.ndarray) -> bool:
    for position in range(len(block) - 1):
        span = span_of(block[position])
        first, last = code_of(block[position + 1]), code_of(block[position + span - 1])
        if 1 < span <= 3 and first == CONSTANT and last == CONSTANT:
            return True
    return False


@helper
def _is_new(block: np.ndarray, logged: bool, seen: np.ndarray) -> bool:
    digest = 1 + logged
    for node in block:
        digest = (digest * 0x100000001B3) ^ node ^ (digest >> 29)
    return add_if_new(seen, digest)
