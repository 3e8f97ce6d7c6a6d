"""Interval arithmetic, which admits only blocks that are tame over the inputs' whole ranges."""

import math

import numpy as np

from jaxevo.host.kernels import helper, kernel
from jaxevo.trees.expression.primitives import REAL_DEFAULTS
from jaxevo.trees.genome.forest import CONSTANT, FIRST_INPUT, code_of, constant_of

# Blocks always use these codes; a primitive that the user leaves out is refused by the guard.
NAMES = REAL_DEFAULTS
ADD, SUB, MUL, DIV, SQUARE, SQRT, EXP, LOG, SIN, COS = (
    NAMES.index(name)
    for name in ("add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos")
)
MARGIN = 0.05  # of an input's range, added at each end, since fresh rows may lie just outside it
WIDEST_ANGLE = 30.0  # the range that a sine may sweep; a faster one only fits noise


def widened_ranges(lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """[2, inputs]. An input that keeps to one side of zero still does."""
    margin = MARGIN * (highs - lows)
    lower = np.where(lows >= 0, np.maximum(lows - margin, lows / 2), lows - margin)
    higher = np.where(highs <= 0, np.minimum(highs + margin, highs / 2), highs + margin)
    return np.stack([lower, higher])


def is_tame(tree: np.ndarray, ranges: np.ndarray, allowed: np.ndarray) -> bool:
    return _is_tame(tree, ranges, allowed, np.empty((len(tree), 2)))


@kernel
def _is_tame(tree: np.ndarray, ranges: np.ndarray, allowed: np.ndarray, stack: np.ndarray) -> bool:
    return passes_guard(tree, ranges, allowed, stack)


@helper
def passes_guard(
    tree: np.ndarray, ranges: np.ndarray, allowed: np.ndarray, stack: np.ndarray
) -> bool:
    for node in tree:
        if code_of(node) < CONSTANT and not allowed[code_of(node)]:
            return False
    low, high = bounds(tree, ranges[0], ranges[1], stack)
    return low < high


@helper
def bounds(
    tree: np.ndarray, lows: np.ndarray, highs: np.ndarray, stack: np.ndarray
) -> tuple[float, float]:
    """Bounds on a tree's value, or NaN if it may be undefined or wild. At a point, its value."""
    top = -1
    for position in range(len(tree) - 1, -1, -1):
        code = code_of(tree[position])
        if code >= FIRST_INPUT:
            low, high = lows[code - FIRST_INPUT], highs[code - FIRST_INPUT]
        elif code == CONSTANT:
            low = high = constant_of(tree[position])
        elif code <= DIV:
            top -= 2
            a, b = stack[top + 2], stack[top + 1]
            low, high = _of_two(code, a[0], a[1], b[0], b[1])
        else:
            top -= 1
            low, high = _of_one(code, stack[top + 1, 0], stack[top + 1, 1])
        if not (low > -1e15 and high < 1e15):  # squares must stay within float32
            return math.nan, math.nan
        top += 1
        stack[top, 0], stack[top, 1] = low, high
    return stack[0, 0], stack[0, 1]


@helper
def _of_two(code: int, a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """For arguments in [a, b] and [c, d]."""
    if code == ADD:
        return a + c, b + d
    if code == SUB:
        return a - d, b - c
    if code == DIV:
        if c <= 0 <= d:
            return math.nan, math.nan
        c, d = 1 / d, 1 / c
    return min(min(a * c, a * d), min(b * c, b * d)), max(max(a * c, a * d), max(b * c, b * d))


@helper
def _of_one(code: int, low: float, high: float) -> tuple[float, float]:
    if code == SQUARE:
        return max(0.0, max(low, -high)) ** 2, max(-low, high) ** 2
    if code == SQRT and low >= 0:
        return math.sqrt(low), math.sqrt(high)
    if code == LOG and low > 0:
        return math.log(low), math.log(high)
    if code == EXP and low >= -500 and high <= 30:
        return math.exp(low), math.exp(high)
    if code >= SIN and high - low <= WIDEST_ANGLE:
        # In half turns from a crest of the wave: crests are even, and troughs odd.
        shift = 0.5 if code == SIN else 0.0
        start, stop = low / math.pi - shift, high / math.pi - shift
        ends = math.cos(math.pi * start), math.cos(math.pi * stop)
        trough = np.floor((stop - 1) / 2) >= (start - 1) / 2
        crest = np.floor(stop / 2) >= start / 2
        return -1.0 if trough else min(ends), 1.0 if crest else max(ends)
    return math.nan, math.nan
