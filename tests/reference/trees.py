"""Trees as nested tuples: (primitive's name, *arguments), ("x", column) or a constant."""

import math
import operator
import struct

import numpy as np

from jaxevo.device.fastmath import LARGEST_ANGLE
from jaxevo.trees.genome.forest import Forest
from tests.reference.rounding import exact

FUNCTIONS = {
    "and": lambda a, b: a and b,
    "or": lambda a, b: a or b,
    "nand": lambda a, b: not (a and b),
    "nor": lambda a, b: not (a or b),
    "xor": lambda a, b: bool(a) != bool(b),
    "not": lambda a: not a,
    "if": lambda a, b, c: b if a else c,
    "majority": lambda a, b, c: a + b + c >= 2,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "square": lambda a: a * a,
    "abs": abs,
    **{name: getattr(math, name) for name in ("sqrt", "exp", "log", "sin", "cos", "tanh")},
}


def read(forest, index, language):
    """Parses by arities alone, and checks each stored span on the way."""

    def parse(position):
        head, constant = struct.unpack("<If", forest.nodes[position].tobytes())
        code, end = head % 2**16, position + 1
        if code >= 255:
            tree = constant if code == 255 else ("x", code - 256)
            assert code - 256 < language.inputs
        else:
            tree = (language.primitives[code].name,)
            for _ in range(language.primitives[code].arity):
                argument, end = parse(end)
                tree += (argument,)
        assert head // 2**16 == end - position
        return tree, end

    return parse(forest.roots[index])[0]


def read_all(forest, language):
    return [read(forest, index, language) for index in range(len(forest.roots))]


def write(trees, language):
    names = [primitive.name for primitive in language.primitives]

    def node(tree):
        code = (
            255 if is_constant(tree) else 256 + tree[1] if tree[0] == "x" else names.index(tree[0])
        )
        return struct.pack("<HHf", code, size(tree), tree if is_constant(tree) else 0)

    nodes = bytearray(b"".join(node(part) for tree in trees for part in subtrees(tree)))
    sizes = np.array([size(tree) for tree in trees])
    return Forest(np.frombuffer(nodes, np.int64), np.cumsum(sizes) - sizes)


def is_constant(tree):
    return not isinstance(tree, tuple)


def subtrees(tree):
    """In prefix order."""
    yield tree
    if not is_constant(tree) and tree[0] != "x":
        for argument in tree[1:]:
            yield from subtrees(argument)


def size(tree):
    return sum(1 for _ in subtrees(tree))


def value(tree, row, shake=exact):
    if is_constant(tree):
        return tree
    if tree[0] == "x":
        return shake(row[tree[1]])
    arguments = [value(argument, row, shake) for argument in tree[1:]]
    is_wave = tree[0] in ("sin", "cos")
    if is_wave and shake is not exact and abs(arguments[0]) > LARGEST_ANGLE:
        raise OverflowError  # float32 holds too little of such an angle
    return shake(FUNCTIONS[tree[0]](*arguments), 2 if is_wave else None)


def r2(tree, x, y, weights=None, shake=exact):
    """R² after linear scaling, or -inf if the tree is undefined on a row."""
    try:
        outputs = np.array([value(tree, row, shake) for row in x.tolist()])
    except (ArithmeticError, ValueError):
        return -np.inf
    if np.ptp(outputs) <= 1e-6 * abs(outputs).max():
        return 0.0
    (a, c), (_, b) = np.cov(outputs / abs(outputs).max(), y, aweights=weights)
    return c * c / (a * b)


def truth(tree, rows):
    return tuple(bool(value(tree, row)) for row in rows)
