"""The edits that make one tree from another, with constants of a size that suits the rows."""

import math
from typing import NamedTuple

import numpy as np

from jaxevo.algorithms.sums.codes import ADD, COS, DIV, EXP, LOG, MUL, SIN, SQRT, SQUARE, SUB
from jaxevo.algorithms.sums.domain import Domain, bounds
from jaxevo.host.kernels import helper, inlined
from jaxevo.host.streams import Stream, below, signed, uniform
from jaxevo.trees.genome.forest import FIRST_INPUT, copy_nodes, fill_spans, make_constant, make_node

# An edit is a pattern in prefix order, of primitives' codes and of these.
S = -1  # the subtree that it replaces
D = -2  # a donor tree
ONE = -3
S_SOMEWHERE = -4  # the value of S on a random row
NEAR_ONE = -5  # a random positive factor
LIKE_S = -6  # such a factor, of either sign, times S on a random row
LIKE_S_OVER_D = -7  # the same, over D on a random row
OVER_SPREAD = -8  # a factor of either sign, over the gap between S on two random rows
_END = -9

# Each has its weight in the draw.
_JOINS = (
    (14.0, (MUL, S, D)),
    (10.0, (DIV, S, D)),
    (3.0, (DIV, D, S)),
    (3.0, (ADD, S, D)),
    (3.0, (SUB, S, D)),
    (1.0, (SUB, D, S)),
    (6.0, (ADD, S, MUL, LIKE_S_OVER_D, D)),
)
_WRAPS = (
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
_REPLACEMENTS = (
    (15.0, (D,)),
    (3.0, (S_SOMEWHERE,)),
)

_EDITS = _JOINS + _WRAPS + _REPLACEMENTS
_WIDTH = max(len(pattern) for _, pattern in _EDITS)
_PATTERNS = np.array([pattern + (_END,) * (_WIDTH - len(pattern)) for _, pattern in _EDITS])
_WEIGHT_BEFORE = np.cumsum([0.0] + [weight for weight, _ in _EDITS])  # [edits + 1]

# The kinds of edit, each as a start and a stop among them all.
JOIN = 0, len(_JOINS)
WRAP = len(_JOINS), len(_JOINS + _WRAPS)
ANY_EDIT = 0, len(_EDITS)

_GROWTH_RATE = 0.3  # the chance that a small tree is joined, and again that it is wrapped
_LARGEST_LOG_FACTOR = 1.5

BLOCK, DONOR, PART, SPARE = range(4)  # the rows of `Scratch.trees`


class Scratch(NamedTuple):
    """Work space, as a kernel cannot allocate."""

    stream: Stream
    trees: np.ndarray  # [4, room] int64
    stack: np.ndarray  # [room, 2] float64, for `bounds`


@helper
def small_tree(tree: np.ndarray, domain: Domain, scratch: Scratch) -> int:
    """Writes a variable, perhaps joined to another, perhaps wrapped. Returns the size."""
    stream = scratch.stream
    spare = scratch.trees[SPARE]
    tree[0] = variable(domain, stream)
    size = 1
    for kind in (JOIN, WRAP):
        if uniform(stream) < _GROWTH_RATE:
            copy_nodes(tree[:size], spare)
            spare[size] = variable(domain, stream)
            old = spare[:size]
            donor = spare[size : size + 1]
            size = apply_edit(kind, old, donor, tree, domain, scratch)
    return size


@helper
def variable(domain: Domain, stream: Stream) -> int:
    return make_node(FIRST_INPUT + below(stream, domain.grammar.inputs), 1)


@helper
def apply_edit(
    kind: tuple[int, int],
    old: np.ndarray,
    donor: np.ndarray,
    new: np.ndarray,
    domain: Domain,
    scratch: Scratch,
) -> int:
    """Writes `old` under an edit of this kind, drawn by weight, to `new`. Returns the size."""
    edit, stop = kind
    total_weight = _WEIGHT_BEFORE[stop] - _WEIGHT_BEFORE[edit]
    draw = _WEIGHT_BEFORE[edit] + uniform(scratch.stream) * total_weight
    while _WEIGHT_BEFORE[edit + 1] < draw:
        edit += 1

    size = 0
    for symbol in _PATTERNS[edit]:
        if symbol == S:
            size += copy_nodes(old, new[size:])
        elif symbol == D:
            size += copy_nodes(donor, new[size:])
        elif symbol >= 0:
            new[size] = symbol
            size += 1
        elif symbol != _END:
            new[size] = make_constant(_constant(symbol, old, donor, domain, scratch))
            size += 1
    fill_spans(new[:size], domain.grammar.arities)
    return size


@inlined
def _constant(
    symbol: int, old: np.ndarray, donor: np.ndarray, domain: Domain, scratch: Scratch
) -> float:
    if symbol == ONE:
        return 1.0
    here = _value_somewhere(old, domain, scratch)
    if symbol == S_SOMEWHERE:
        return here
    near_one = math.exp(_LARGEST_LOG_FACTOR * signed(scratch.stream))
    factor = math.copysign(near_one, signed(scratch.stream))
    if symbol == LIKE_S:
        return factor * here
    if symbol == LIKE_S_OVER_D:
        return factor * here / _value_somewhere(donor, domain, scratch)
    if symbol == OVER_SPREAD:
        return factor / abs(here - _value_somewhere(old, domain, scratch))
    return near_one


@helper
def _value_somewhere(tree: np.ndarray, domain: Domain, scratch: Scratch) -> float:
    row = domain.rows[below(scratch.stream, len(domain.rows))]
    return bounds(tree, row, row, scratch.stack).low
