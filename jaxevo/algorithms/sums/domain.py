"""The inputs' domain. Interval arithmetic admits only blocks that are bounded over all of it."""

from typing import NamedTuple

import numpy as np

from jaxevo.algorithms.sums.codes import PRIMITIVES, uses_only
from jaxevo.host.kernels import helper, kernel
from jaxevo.trees.expression.intervals import UNBOUNDED, Interval, rule_by_code
from jaxevo.trees.genome.forest import CONSTANT, FIRST_INPUT, code_of, constant_of
from jaxevo.trees.genome.language import Grammar

MARGIN = 0.05  # of an input's range, added at each end, since fresh rows may lie just outside it
LARGEST_VALUE = 1e15  # of any part of a block, whose square must stay within float32

_ARITIES = np.array([primitive.arity for primitive in PRIMITIVES])
_apply_rule = rule_by_code([primitive.interval for primitive in PRIMITIVES], _ARITIES.tolist())


class Domain(NamedTuple):
    """What blocks are made of, and the inputs that they must suit."""

    grammar: Grammar  # its `max_size` is that of a new block
    rows: np.ndarray  # [rows, inputs] float64, to size constants by
    ranges: np.ndarray  # [2, inputs], the lows and the highs
    allowed: np.ndarray  # [primitives] bool

    def admits(self, tree: np.ndarray) -> bool:
        stack = np.empty((len(tree), 2))
        return _is_admissible(tree, self.ranges, self.allowed, stack)


def widened_ranges(lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """[2, inputs]. An input that keeps to one side of zero still does."""
    margin = MARGIN * (highs - lows)
    lower = np.where(lows >= 0, np.maximum(lows - margin, lows / 2), lows - margin)
    higher = np.where(highs <= 0, np.minimum(highs + margin, highs / 2), highs + margin)
    return np.stack([lower, higher])


@kernel
def _is_admissible(
    tree: np.ndarray, ranges: np.ndarray, allowed: np.ndarray, stack: np.ndarray
) -> bool:
    return is_admissible(tree, ranges, allowed, stack)


@helper
def is_admissible(
    tree: np.ndarray, ranges: np.ndarray, allowed: np.ndarray, stack: np.ndarray
) -> bool:
    """Whether it uses only allowed primitives, is bounded over the ranges and is no constant."""
    if not uses_only(allowed, tree):
        return False
    value = bounds(tree, ranges[0], ranges[1], stack)
    return value.low < value.high


@helper
def bounds(tree: np.ndarray, lows: np.ndarray, highs: np.ndarray, stack: np.ndarray) -> Interval:
    """Bounds on a tree's value, or UNBOUNDED. Where the lows are the highs, its value there.

    `stack` is [at least the tree's size, 2], for the bounds of arguments that await a primitive.
    """
    height = 0
    for position in range(len(tree) - 1, -1, -1):
        code = code_of(tree[position])
        if code >= FIRST_INPUT:
            value = Interval(lows[code - FIRST_INPUT], highs[code - FIRST_INPUT])
        elif code == CONSTANT:
            constant = np.float64(constant_of(tree[position]))  # in a kernel, it is a float32
            value = Interval(constant, constant)
        else:
            first = Interval(stack[height - 1, 0], stack[height - 1, 1])
            height -= _ARITIES[code]
            last = Interval(stack[height, 0], stack[height, 1])
            value = _apply_rule(code, first, last)
        if not (value.low > -LARGEST_VALUE and value.high < LARGEST_VALUE):
            return UNBOUNDED
        stack[height, 0] = value.low
        stack[height, 1] = value.high
        height += 1
    return Interval(stack[0, 0], stack[0, 1])
