"""Breeds a batch of distinct, tame blocks, mostly by editing the terms of the present sum."""

import math
from typing import NamedTuple

import numpy as np

from jaxevo.host import helper, kernel
from jaxevo.sets import add_if_new, empty_set
from jaxevo.streams import Stream, below, draw_key, new_stream, seek, signed, uniform
from jaxevo.trees.forest import (
    CONSTANT,
    FIRST_INPUT,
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
from jaxevo.trees.growth import fill_spans
from jaxevo.trees.language import Grammar
from jaxevo.trees.sums.guard import (
    ADD,
    COS,
    DIV,
    EXP,
    LOG,
    MUL,
    SIN,
    SQRT,
    SQUARE,
    SUB,
    bounds,
    passes_guard,
)
from jaxevo.trees.variation import similar_node

LONGEST = 60  # the most nodes in any block
_ROOM = 4 * LONGEST

# An edit is a pattern in prefix order, in which S is the subtree that it replaces, D a donor, and
# the rest are constants: 1, or drawn around a size that suits S.
S, D, ONE, LIKE_S, LIKE_S_OVER_D, OVER_SPREAD, S_SOMEWHERE, NEAR_ONE, _END = range(-9, 0)
JOINS = (
    (14.0, (MUL, S, D)),
    (10.0, (DIV, S, D)),
    (3.0, (DIV, D, S)),
    (3.0, (ADD, S, D)),
    (3.0, (SUB, S, D)),
    (1.0, (SUB, D, S)),
    (6.0, (ADD, S, MUL, LIKE_S_OVER_D, D)),
)
WRAPS = (
    (4.0, (SQUARE, S)),
    (2.0, (SQRT, S)),
    (2.0, (LOG, S)),
    (2.0, (DIV, ONE, S)),
    (2.0, (EXP, MUL, OVER_SPREAD, S)),
    (1.0, (SIN, MUL, OVER_SPREAD, S)),
    (1.0, (COS, MUL, OVER_SPREAD, S)),
    (1.5, (ADD, S, LIKE_S)),
    (1.5, (SUB, S, S_SOMEWHERE)),
    (0.7, (SIN, S)),
    (0.7, (COS, S)),
    (0.5, (MUL, NEAR_ONE, S)),
    (0.7, (ADD, S, ONE)),
    (0.7, (SUB, ONE, S)),
    (0.3, (SUB, S, ONE)),
)
REPLACEMENTS = ((15.0, (D,)), (3.0, (S_SOMEWHERE,)))

_EDITS = JOINS + WRAPS + REPLACEMENTS
_PATTERNS = np.array([pattern + (_END,) * (6 - len(pattern)) for _, pattern in _EDITS])
_ODDS = np.cumsum([0.0] + [weight for weight, _ in _EDITS])
_FIRST_WRAP, _FIRST_REPLACEMENT, _EDIT_COUNT = len(JOINS), len(JOINS + WRAPS), len(_EDITS)


class Habitat(NamedTuple):
    """What blocks must suit."""

    grammar: Grammar  # its `max_size` is that of a new block
    rows: np.ndarray  # [rows, inputs] float64, to size constants by
    ranges: np.ndarray  # [2, inputs]
    allowed: np.ndarray  # [primitives] bool


class _Bench(NamedTuple):
    """Work space."""

    stream: Stream
    trees: np.ndarray  # [4, _ROOM] int64
    stack: np.ndarray  # [_ROOM, 2] float64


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
    bench = _Bench(new_stream(), np.empty((4, _ROOM), np.int64), np.empty((_ROOM, 2)))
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
    bench: _Bench,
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
            tree[0], block = _variable(habitat, stream), tree[:1]
        blocks.roots[index] = end
        if logged:
            blocks.nodes[end] = make_node(LOG, len(block) + 2)
            blocks.nodes[end + 1] = make_node(SQUARE, len(block) + 1)
            end += 2
        end += copy_nodes(block, blocks.nodes[end:])


@helper
def _candidate(parents: Forest, terms: int, habitat: Habitat, bench: _Bench) -> tuple[int, int]:
    """Writes a block on the bench's first row. Returns its size, and the most that it may have."""
    stream, tree, limit = bench.stream, bench.trees[0], habitat.grammar.max_size
    if not len(parents.roots) or uniform(stream) < (0.1 if terms else 0.5):
        return _small_block(tree, habitat, bench), limit
    own = terms > 0 and uniform(stream) < 0.9
    size = copy_nodes(tree_of(parents, below(stream, terms if own else len(parents.roots))), tree)
    limit, edit = min(max(limit, size + 4), LONGEST), own or uniform(stream) < 0.7
    while edit and size <= LONGEST:
        size, edit = _mutate(size, parents, habitat, bench), uniform(stream) < 0.3
    return size, limit


@helper
def _mutate(size: int, parents: Forest, habitat: Habitat, bench: _Bench) -> int:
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
            donated = _small_block(donor, habitat, bench)
        else:
            giver = tree_of(parents, below(stream, len(parents.roots)))
            donated = copy_nodes(subtree(giver, below(stream, len(giver))), donor)
        length = _edit(0, _EDIT_COUNT, old, donor[:donated], part, habitat, bench)
    return copy_nodes(child[: graft(tree, point, part[:length], child)], bench.trees[0])


@helper
def _small_block(block: np.ndarray, habitat: Habitat, bench: _Bench) -> int:
    """A variable, perhaps joined to another, perhaps wrapped."""
    stream, spare = bench.stream, bench.trees[3]
    block[0], size = _variable(habitat, stream), 1
    for first, stop in ((0, _FIRST_WRAP), (_FIRST_WRAP, _FIRST_REPLACEMENT)):
        if uniform(stream) < 0.3:
            copy_nodes(block[:size], spare)
            spare[size] = _variable(habitat, stream)
            size = _edit(first, stop, spare[:size], spare[size : size + 1], block, habitat, bench)
    return size


@helper
def _variable(habitat: Habitat, stream: Stream) -> int:
    return make_node(FIRST_INPUT + below(stream, habitat.grammar.inputs), 1)


@helper
def _edit(
    first: int,
    stop: int,
    old: np.ndarray,
    donor: np.ndarray,
    new: np.ndarray,
    habitat: Habitat,
    bench: _Bench,
) -> int:
    """Writes one of the edits from `first` to before `stop`, drawn by their weights."""
    draw, size = _ODDS[first] + uniform(bench.stream) * (_ODDS[stop] - _ODDS[first]), 0
    while _ODDS[first + 1] < draw:
        first += 1
    for symbol in _PATTERNS[first]:
        if symbol == S or symbol == D:  # noqa: SIM109
            size += copy_nodes(old if symbol == S else donor, new[size:])
        elif symbol != _END:
            new[size] = (
                symbol
                if symbol >= 0
                else make_constant(_constant(symbol, old, donor, habitat, bench))
            )
            size += 1
    fill_spans(new[:size], habitat.grammar.arities)
    return size


@helper
def _constant(
    kind: int, old: np.ndarray, donor: np.ndarray, habitat: Habitat, bench: _Bench
) -> float:
    if kind == ONE:
        return 1.0
    stream, here = bench.stream, _value_somewhere(old, habitat, bench)
    if kind == S_SOMEWHERE:
        return here
    factor = math.copysign(math.exp(1.5 * signed(stream)), signed(stream))
    if kind == LIKE_S:
        return factor * here
    if kind == LIKE_S_OVER_D:
        return factor * here / _value_somewhere(donor, habitat, bench)
    if kind == OVER_SPREAD:
        return factor / abs(here - _value_somewhere(old, habitat, bench))
    return abs(factor)


@helper
def _value_somewhere(tree: np.ndarray, habitat: Habitat, bench: _Bench) -> float:
    row = habitat.rows[below(bench.stream, len(habitat.rows))]
    return bounds(tree, row, row, bench.stack)[0]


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
