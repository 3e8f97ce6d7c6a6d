"""An expression as a tuple of symbols in prefix order."""

import itertools
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from jaxevo.schema import saved_as
from jaxevo.trees.expression.primitives import Primitive

Value = TypeVar("Value")


@saved_as("input", "column")
class Input(NamedTuple):
    column: int


Symbol = Primitive | Input | float
Symbols = tuple[Symbol, ...]


def fold(
    symbols: Symbols,
    variable: Callable[[int], Value],
    constant: Callable[[float], Value],
    apply: Callable[[Primitive, list[Value]], Value],
) -> list[Value]:
    """Computes from the leaves up, without recursion. Returns the result of each expression."""
    stack: list[Value] = []
    for symbol in reversed(symbols):
        if isinstance(symbol, Primitive):
            stack.append(apply(symbol, [stack.pop() for _ in range(symbol.arity)]))
        elif isinstance(symbol, Input):
            stack.append(variable(symbol.column))
        else:
            stack.append(constant(symbol))
    return stack[::-1]


def expressions(symbols: Symbols) -> list[Symbols]:
    """Each of several that follow one another."""
    sizes = fold(symbols, lambda _: 1, lambda _: 1, lambda _, arguments: 1 + sum(arguments))
    ends = itertools.accumulate(sizes)
    return [symbols[end - size : end] for size, end in zip(sizes, ends, strict=True)]
