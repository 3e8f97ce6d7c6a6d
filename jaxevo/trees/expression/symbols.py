"""An expression as a tuple of symbols in prefix order."""

import itertools
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from jaxevo.schema import saved_as
from jaxevo.trees.expression.primitives import Primitive

Value = TypeVar("Value")


@saved_as("input", "column")
class Input(NamedTuple):
    """A leaf that reads one of the numeric inputs."""

    column: int


Symbol = Primitive | Input | float
Symbols = tuple[Symbol, ...]


def arity(symbol: Symbol) -> int:
    return symbol.arity if isinstance(symbol, Primitive) else 0


def fold(
    symbols: Symbols,
    variable: Callable[[int], Value],
    constant: Callable[[float], Value],
    apply: Callable[[Primitive, list[Value]], Value],
) -> list[Value]:
    """Computes from the last symbol to the first, without recursion.

    Args:
        symbols: one expression, or several that follow one another.
        variable: gives an input's value, from its column.
        constant: gives a constant's value.
        apply: gives a primitive's value, from those of its arguments.

    Returns:
        The value of each expression.
    """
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
    sizes = fold(
        symbols,
        variable=lambda _: 1,
        constant=lambda _: 1,
        apply=lambda _, arguments: 1 + sum(arguments),
    )
    ends = itertools.accumulate(sizes)
    return [symbols[end - size : end] for size, end in zip(sizes, ends, strict=True)]
