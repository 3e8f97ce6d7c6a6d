"""Shortens a formula by gathering its constants, like terms and like factors.

Every part is kept as offset + Σ coefficient × product, and a product as powers of opaque factors.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxevo.trees.expression.primitives import BUILT_IN, Primitive
from jaxevo.trees.expression.symbols import Input, Symbols, fold

ADD = BUILT_IN["add"]
SUB = BUILT_IN["sub"]
MUL = BUILT_IN["mul"]
DIV = BUILT_IN["div"]
SQUARE = BUILT_IN["square"]
SQRT = BUILT_IN["sqrt"]
EXP = BUILT_IN["exp"]
LOG = BUILT_IN["log"]

MAX_SIZE = 2000  # the work grows with the square of the size
_SAFE = 1e100  # a coefficient beyond this, or below its inverse, could overflow its product
_LARGEST_POWER = 4  # that exp(k × log(b)) is rewritten as

Product = frozenset[tuple[Symbols, int]]  # each factor with its exponent


class Sum(NamedTuple):
    offset: float
    terms: dict[Product, float]  # each product with its coefficient


def simplify(symbols: Symbols, shifts: Sequence[float] = ()) -> Symbols:
    """The same functions, defined wherever they were, and never longer.

    An input less one of the `shifts` stays whole: multiplied out, it would lose its precision.
    """

    def apply(primitive: Primitive, arguments: list[Sum]) -> Sum:
        if primitive == SUB:
            a, b = arguments
            is_shift = not b.terms and b.offset != 0 and b.offset in shifts
            if a.terms and is_shift:
                return _factor((SUB, *_write(a), b.offset))
        return _apply(primitive, arguments)

    if len(symbols) > MAX_SIZE:
        return symbols
    try:
        sums = fold(symbols, _variable, _number, apply)
        shorter = tuple(symbol for total in sums for symbol in _write(total))
    except ArithmeticError:
        return symbols
    return shorter if len(shorter) <= len(symbols) else symbols


def terms_of(symbols: Symbols) -> list[Symbols]:
    """The parts that one expression adds up, without their weights."""
    (total,) = fold(symbols, _variable, _number, _apply)
    return [_write_term(factors, coefficient=1) for factors in total.terms]


def _variable(column: int) -> Sum:
    return _factor((Input(column),))


def _number(value: float) -> Sum:
    if not abs(value) < math.inf:
        raise OverflowError
    return Sum(value, {})


def _factor(symbols: Symbols) -> Sum:
    return Sum(0.0, {frozenset([(symbols, 1)]): 1.0})


def _apply(primitive: Primitive, arguments: list[Sum]) -> Sum:
    a = arguments[0]
    b = arguments[-1]  # which for a square is `a` again
    if primitive.built_in and not any(argument.terms for argument in arguments):
        with np.errstate(all="ignore"):
            offsets = (np.float64(argument.offset) for argument in arguments)
            return _number(float(primitive.apply(np, *offsets)))
    if primitive in (ADD, SUB):
        return _add(a, _times(b, 1.0 if primitive == ADD else -1.0))
    if primitive in (MUL, SQUARE):
        if not (a.terms and b.terms):
            return _times(a, b.offset) if a.terms else _times(b, a.offset)
        return _multiply(a, b)
    if primitive == DIV:
        return _multiply(a, b, exponent=-1) if b.terms else _times(a, 1 / b.offset)
    if primitive in (SQRT, LOG):
        scale = abs(_common_factor(a))
        inner = _factor((primitive, *_write(_over(a, scale))))
        if primitive == SQRT:
            return _times(inner, math.sqrt(scale))
        return _add(inner, _number(math.log(scale)))
    if primitive == EXP:
        return _exponential(a)
    return _factor((primitive, *(symbol for part in arguments for symbol in _write(part))))


def _exponential(a: Sum) -> Sum:
    """exp(k × log(b) + rest) is a power of b times exp(rest), where k is a multiple of a half."""
    total = _number(1.0)
    rest = {}
    for factors, k in a.terms.items():
        (factor, exponent), *others = factors
        is_one_log = not others and exponent == 1 and factor[0] == LOG
        if is_one_log and 2 * k % 1 == 0 and abs(k) <= _LARGEST_POWER:
            root = (SQRT, *factor[1:])
            total = _multiply(total, Sum(0.0, {frozenset([(root, round(2 * k))]): 1.0}))
        else:
            rest[factors] = k
    if rest:
        return _multiply(total, _factor((EXP, *_write(Sum(a.offset, rest)))))
    return _multiply(total, _number(math.exp(a.offset)))


def _add(a: Sum, b: Sum) -> Sum:
    terms = {key: a.terms.get(key, 0.0) + b.terms.get(key, 0.0) for key in a.terms | b.terms}
    return Sum(a.offset + b.offset, {key: value for key, value in terms.items() if value})


def _times(a: Sum, factor: float) -> Sum:
    terms = {key: _safe(value * factor) for key, value in a.terms.items()} if factor else {}
    return Sum(_safe(a.offset * factor), terms)


def _over(a: Sum, divisor: float) -> Sum:
    """Unlike multiplying by the inverse, this turns equal coefficients into exactly 1."""
    terms = {key: _safe(value / divisor) for key, value in a.terms.items()}
    return Sum(_safe(a.offset / divisor), terms)


def _safe(coefficient: float) -> float:
    if coefficient and not 1 / _SAFE < abs(coefficient) < _SAFE:
        raise OverflowError
    return coefficient


def _common_factor(a: Sum) -> float:
    """The coefficient that leaves the most others at ±1 when it is taken out."""
    sizes = [abs(coefficient) for coefficient in a.terms.values()]
    size = max(sizes, key=lambda size: (sizes.count(size), size == 1))
    return size if a.offset > 0 or max(a.terms.values()) > 0 else -size


def _as_product(a: Sum) -> tuple[float, dict[Symbols, int]]:
    """A coefficient, and the exponent of each factor."""
    if not a.terms:
        return a.offset, {}
    if len(a.terms) == 1 and not a.offset:
        ((factors, coefficient),) = a.terms.items()
        return coefficient, dict(factors)
    scale = _common_factor(a)
    return scale, {_write(_over(a, scale)): 1}


def _multiply(a: Sum, b: Sum, exponent: int = 1) -> Sum:
    """a × b, or with an exponent of -1, a / b."""
    left, powers = _as_product(a)
    right, others = _as_product(b)
    for factor, own in others.items():
        powers[factor] = powers.get(factor, 0) + exponent * own
    for factor, own in list(powers.items()):
        if factor[0] == SQRT and own % 2 == 0:
            radicand = factor[1:]
            powers[radicand] = powers.get(radicand, 0) + powers.pop(factor) // 2
    factors = frozenset((factor, own) for factor, own in powers.items() if own)
    unit = Sum(0.0, {factors: 1.0}) if factors else _number(1.0)
    return _times(unit, left * right if exponent == 1 else left / right)


def _write(a: Sum) -> Symbols:
    """The shorter of the sum as it stands and the sum with a common factor taken out."""
    plain = _write_sum(a)
    scale = _common_factor(a) if len(a.terms) > 1 else 1
    if scale == 1:
        return plain
    factored = (MUL, scale, *_write_sum(_over(a, scale)))
    return min(plain, factored, key=len)


def _write_sum(a: Sum) -> Symbols:
    parts: list[tuple[Product, float]] = list(a.terms.items())
    if a.offset or not parts:
        parts.append((frozenset(), a.offset))
    # A positive part leads, so that the others' signs can go into their operators.
    first = next((part for part in parts if part[1] > 0), parts[0])
    parts.remove(first)
    total = _write_term(*first)
    for factors, coefficient in parts:
        sign = ADD if coefficient > 0 else SUB
        total = (sign, *total, *_write_term(factors, abs(coefficient)))
    return total


def _write_term(factors: Product, coefficient: float) -> Symbols:
    ordered = sorted(factors, key=lambda pair: (len(pair[0]), repr(pair)))
    above = [power(factor, exponent) for factor, exponent in ordered if exponent > 0]
    below = [power(factor, -exponent) for factor, exponent in ordered if exponent < 0]
    if coefficient != 1 or not above:
        above.insert(0, (coefficient,))
    return (DIV, *product(above), *product(below)) if below else product(above)


def product(factors: list[Symbols]) -> Symbols:
    return (MUL,) * (len(factors) - 1) + sum(factors, ())


def power(factor: Symbols, exponent: int) -> Symbols:
    """By squaring, for an exponent of at least 1."""
    if exponent == 1:
        return factor
    if exponent % 2:
        return (MUL, *power(factor, exponent - 1), *factor)
    return (SQUARE, *power(factor, exponent // 2))
