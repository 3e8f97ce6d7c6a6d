"""The edits that make one block from another, with constants of a size that suits the rows."""

import math
from typing import NamedTuple

import numpy as np

from jaxevo.algorithms.sums.intervals import (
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
)
from jaxevo.host.kernels import helper
from jaxevo.host.streams import Stream, below, signed, uniform
from jaxevo.trees.genome.forest import FIRST_INPUT, copy_nodes, fill_spans, make_constant, make_node
from jaxevo.trees.genome.language import Grammar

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
_FIRST_WRAP, _FIRST_REPLACEMENT, EDIT_COUNT = len(JOINS), len(JOINS + WRAPS), len(_EDITS)


class Habitat(NamedTuple):
    """What blocks must suit."""

    grammar: Grammar  # its `max_size` is that of a new block
    rows: np.ndarray  # [rows, inputs] float64, to size constants by
    ranges: np.ndarray  # [2, inputs]
    allowed: np.ndarray  # [primitives] bool


class Bench(NamedTuple):
    """Work space."""

    stream: Stream
    trees: np.ndarray  # [4, room] int64
    stack: np.ndarray  # [room, 2] float64


@helper
def small_block(block: np.ndarray, habitat: Habitat, bench: Bench) -> int:
    """A variable, perhaps joined to another, perhaps wrapped."""
    stream, spare = bench.stream, bench.trees[3]
    block[0], size = variable(habitat, stream), 1
    for first, stop in ((0, _FIRST_WRAP), (_FIRST_WRAP, _FIRST_REPLACEMENT)):
        if uniform(stream) < 0.3:
            copy_nodes(block[:size], spare)
            spare[size] = variable(habitat, stream)
            size = apply_edit(
                first, stop, spare[:size], spare[size : size + 1], block, habitat, bench
            )
    return size


@helper
def variable(habitat: Habitat, stream: Stream) -> int:
    return make_node(FIRST_INPUT + below(stream, habitat.grammar.inputs), 1)


@helper
def apply_edit(
    first: int,
    stop: int,
    old: np.ndarray,
    donor: np.ndarray,
    new: np.ndarray,
    habitat: Habitat,
    bench: Bench,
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
    kind: int, old: np.ndarray, donor: np.ndarray, habitat: Habitat, bench: Bench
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
def _value_somewhere(tree: np.ndarray, habitat: Habitat, bench: Bench) -> float:
    row = habitat.rows[below(bench.stream, len(habitat.rows))]
    return bounds(tree, row, row, bench.stack)[0]
