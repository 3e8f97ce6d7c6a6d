"""The primitives that blocks are made of, and their codes in a block's nodes."""

import numpy as np

from jaxevo.host.kernels import helper
from jaxevo.trees.expression.primitives import resolve
from jaxevo.trees.genome.forest import CONSTANT, code_of

# A primitive's code is its place here, whichever ones the user allows. Checkpoints hold these
# codes, so a new name goes at the end.
NAMES = "add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos"
PRIMITIVES = resolve(NAMES)

ADD = NAMES.index("add")
SUB = NAMES.index("sub")
MUL = NAMES.index("mul")
DIV = NAMES.index("div")
SQUARE = NAMES.index("square")
SQRT = NAMES.index("sqrt")
EXP = NAMES.index("exp")
LOG = NAMES.index("log")
SIN = NAMES.index("sin")
COS = NAMES.index("cos")


@helper
def uses_only(allowed: np.ndarray, tree: np.ndarray) -> bool:
    """`allowed` is [primitives] bool, by code."""
    for node in tree:  # noqa: SIM110, as numba has no `all` over a generator
        if code_of(node) < CONSTANT and not allowed[code_of(node)]:
            return False
    return True
