"""Shortens a formula by gathering its constants, like terms and like factors.

Every part is kept as offset + Σ coefficient × product, and a product as powers of opaque factors.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxevo.trees.expression.primitives import BUILT_IN, Primitive
from jaxevo.trees.expression.symbols import Input, Symbols, fold

ADD, SUB, MUL, DIV, SQUARE, SQRT, EXP, LOG = (
    BUILT_IN[name] for name in ("add", "sub", "mul", "div", "square", "sqrt", "exp", "log")
)
MAX_SIZE = 2000  # the work grows with the square of the size
_SAFE = 1e100  # a coefficient beyond this, or below its inverse, could overflow its product

Product = frozenset[tuple[Symbols, int]]


class Sum(NamedTuple):
    offset: float
    terms: dict[Product, float]


def simplify(symbols: Symbols, shifts: Sequence[float] = ()) -> Symbols:
    """The same functions, defined wherever they were, and never longer.

    An input less one of the `shifts` stays whole: multiplied out, it would lose its precision.
    """

    def apply(primitive: Primitive, arguments: list[Sum]) -> Sum:
        a, b = arguments[0], arguments[-1]
        if primitive == SUB and a.terms and not b.terms and b.offset and b.offset in shifts:
            return _factor((SUB, *_write(a), b.offset))
        return _apply(primitive, arguments)

    if len(symbols) > MAX_SIZE:
        return symbols
    try:
        sums = fold(symbols, lambda column: _factor((Input(column),)), _number, apply)
        shorter = tuple(symbol for total in sums for symbol in _write(total))
    except ArithmeticError:
        return symbols
    return shorter if len(shorter) <= len(symbols) else symbols


def terms_of(symbols: Symbols) -> list[Symbols]:
    """The parts that one expression adds up, without their weights."""
    (total,) = fold(symbols, lambda column: _factor((Input(column),)), _number, _apply)
    return [_write_term(factors, 1) for factors in total.terms]


def _number(value: float) -> Sum:
    if not abs(value) < math.inf:
        raise OverflowError
    return Sum(value, {})


def _factor(symbols: Symbols) -> Sum:
    return Sum(0.0, {frozenset([(symbols, 1)]): 1.0})


def _apply(primitive: Primitive, arguments: list[Sum]) -> Sum:
    a, b = arguments[0], arguments[-1]
    if not any(argument.terms for argument in arguments) and primitive.name in BUILT_IN:
        with np.errstate(all="ignore"):
            offsets = (np.float64(argument.offset) for argument in arguments)
            return _number(float(primitive.apply(np, *offsets)))
    if primitive in (ADD, SUB):
        return _add(a, _times(b, 1.0 if primitive == ADD else -1.0))
    if primitive in (MUL, SQUARE):
        if not (a.terms and b.terms):
            return _times(a, b.offset) if a.terms else _times(b, a.offset)
        return _multiply(a, b, 1)
    if primitive == DIV:
        return _multiply(a, b, -1) if b.terms else _times(a, 1 / b.offset)
    if primitive in (SQRT, LOG):
        scale = abs(_common_factor(a))
        inner = _factor((primitive, *_write(_times(a, 1 / scale, exact=scale))))
        if primitive == SQRT:
            return _times(inner, math.sqrt(scale))
        return _add(inner, _number(math.log(scale)))
    if primitive == EXP:
        return _exponential(a)
    return _factor((primitive, *(symbol for part in arguments for symbol in _write(part))))


def _exponential(a: Sum) -> Sum:
    """exp(k × log(b) + rest) is a power of b times exp(rest), where k is a multiple of a half."""
    total, rest = _number(1.0), {}
    for factors, k in a.terms.items():
        (factor, exponent), *others = factors
        if others or exponent != 1 or factor[0] != LOG or 2 * k % 1 or abs(k) > 4:
            rest[factors] = k
        else:
            root = frozenset([((SQRT, *factor[1:]), round(2 * k))])
            total = _multiply(total, Sum(0.0, {root: 1.0}), 1)
    remainder = (
        _factor((EXP, *_write(Sum(a.offset, rest)))) if rest else _number(math.exp(a.offset))
    )
    return _multiply(total, remainder, 1)


def _add(a: Sum, b: Sum) -> Sum:
    terms = {key: a.terms.get(key, 0.0) + b.terms.get(key, 0.0) for key in a.terms | b.terms}
    return Sum(a.offset + b.offset, {key: value for key, value in terms.items() if value})


def _times(a: Sum, factor: float, exact: float | None = None) -> Sum:
    """With `exact`, divides by that instead, which turns equal coefficients into exactly 1."""

    def scaled(value: float) -> float:
        value = value / exact if exact else value * factor
        if value and not 1 / _SAFE < abs(value) < _SAFE:
            raise OverflowError
        return value

    return Sum(scaled(a.offset), {key: scaled(c) for key, c in a.terms.items() if factor})


def _common_factor(a: Sum) -> float:
    """The coefficient that leaves the most others at ±1 when it is taken out."""
    sizes = [abs(coefficient) for coefficient in a.terms.values()]
    size = max(sizes, key=lambda size: (sizes.count(size), size == 1))
    return size if a.offset > 0 or max(a.terms.values()) > 0 else -size


def _as_product(a: Sum) -> tuple[float, dict[Symbols, int]]:
    if not a.terms:
        return a.offset, {}
    if len(a.terms) == 1 and not a.offset:
        ((factors, coefficient),) = a.terms.items()
        return coefficient, dict(factors)
    scale = _common_factor(a)
    return scale, {_write(_times(a, 1 / scale, exact=scale)): 1}


def _multiply(a: Sum, b: Sum, exponent: int) -> Sum:
    (left, powers), (right, others) = _as_product(a), _as_product(b)
    for factor, own in others.items():
        powers[factor] = powers.get(factor, 0) + exponent * own
    for factor, own in list(powers.items()):
        if factor[0] == SQRT and own % 2 == 0:
            powers[factor[1:]] = powers.get(factor[1:], 0) + powers.pop(factor) // 2
    factors = frozenset((factor, own) for factor, own in powers.items() if own)
    unit = Sum(0.0, {factors: 1.0}) if factors else _number(1.0)
    return _times(unit, left * right if exponent == 1 else left / right)


def _write(a: Sum) -> Symbols:
    """The shorter of the sum as it stands and the sum with a common factor taken out."""
    plain = _write_sum(a)
    if len(a.terms) < 2 or (scale := _common_factor(a)) == 1:
        return plain
    return min(plain, (MUL, scale, *_write_sum(_times(a, 1 / scale, exact=scale))), key=len)


def _write_sum(a: Sum) -> Symbols:
    parts: list[tuple[Product, float]] = list(a.terms.items())
    if a.offset or not parts:
        parts.append((frozenset(), a.offset))
    first = next((part for part in parts if part[1] > 0), parts[0])
    parts.remove(first)
    total = _write_term(*first)
    for factors, coefficient in parts:
        total = (ADD if coefficient > 0 else SUB, *total, *_write_term(factors, abs(coefficient)))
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
    if exponent == 1:
        return factor
    if exponent % 2:
        return (MUL, *power(factor, exponent - 1), *factor)
    return (SQUARE, *power(factor, exponent // 2))
