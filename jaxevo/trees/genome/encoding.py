"""Between a tree's nodes in a forest and its symbols in a champion."""

import numpy as np

from jaxevo.trees.expression.primitives import Primitive
from jaxevo.trees.expression.symbols import Input, Symbol, Symbols, fold
from jaxevo.trees.genome.forest import (
    CONSTANT,
    FIRST_INPUT,
    code_of,
    constant_of,
    make_constant,
    make_node,
    span_of,
)
from jaxevo.trees.genome.language import Language


def decode(nodes: np.ndarray, language: Language) -> Symbols:
    """The tree at the start of `nodes`."""

    def symbol(node: int) -> Symbol:
        code = code_of(node)
        if code == CONSTANT:
            return constant_of(node)
        if code < CONSTANT:
            return language.primitives[code]
        return Input(code - FIRST_INPUT)

    return tuple(map(symbol, nodes[: span_of(nodes[0])].tolist()))


def encode(symbols: Symbols, language: Language) -> np.ndarray:
    """Constants are rounded to float32."""
    backwards: list[int] = []  # `fold` goes from the last symbol to the first

    def write(node: int) -> int:
        backwards.append(node)
        return span_of(node)

    def primitive(primitive: Primitive, spans: list[int]) -> int:
        return write(make_node(language.codes[primitive.name], 1 + sum(spans)))

    fold(
        symbols,
        lambda column: write(make_node(FIRST_INPUT + column, 1)),
        lambda value: write(make_constant(value)),
        primitive,
    )
    return np.array(backwards[::-1], np.int64)
