"""Checks of forests that a user's code has handled, since kernels take their form on trust."""

from typing import Any

import numpy as np

from jaxevo.host.indices import NO_FAULT, check_kind, check_no_fault, whole_numbers
from jaxevo.host.kernels import helper, kernel
from jaxevo.trees.genome.forest import CONSTANT, FIRST_INPUT, Forest, code_of, span_of
from jaxevo.trees.genome.language import Grammar

_CUT_SHORT, _UNKNOWN_CODE, _WRONG_SPAN = range(1, 4)
_FAULTS = {
    _CUT_SHORT: "runs past the end of the nodes",
    _UNKNOWN_CODE: "has a primitive or an input that its language lacks",
    _WRONG_SPAN: "has a node whose span is not that of its arguments and itself",
}


def checked_forest(forest: Any, grammar: Grammar) -> Forest:
    """Its arrays are copied only where they are of another type."""
    check_kind("forest", forest, Forest)
    nodes = as_nodes("a forest's nodes", forest.nodes)
    roots = whole_numbers("a forest's roots", forest.roots, least=0, most=len(nodes) - 1)
    check_no_fault(_first_fault(nodes, roots, grammar), _FAULTS, subject="tree {} of the forest")
    return Forest(nodes, roots)


def as_nodes(name: str, values: Any) -> np.ndarray:
    """As flat int64. Their values are not read, since a forest may be mostly gaps."""
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise ValueError(f"{name} must be a flat array of int64")
    return np.require(array, np.int64, ["C_CONTIGUOUS", "WRITEABLE"])


@kernel
def _first_fault(nodes: np.ndarray, roots: np.ndarray, grammar: Grammar) -> tuple[int, int]:
    for index, root in enumerate(roots):
        end = root + max(1, span_of(nodes[root]))
        if end > len(nodes):
            return index, _CUT_SHORT
        for position in range(root, end):
            code = code_of(nodes[position])
            if not _is_known(code, grammar):
                return index, _UNKNOWN_CODE
            arity = grammar.arities[code] if code < CONSTANT else 0
            if not _spans_its_arguments(nodes, position, arity, end):
                return index, _WRONG_SPAN
    return 0, NO_FAULT


@helper
def _is_known(code: int, grammar: Grammar) -> bool:
    if code < CONSTANT:
        return code < len(grammar.arities)
    return code < FIRST_INPUT + grammar.inputs


@helper
def _spans_its_arguments(nodes: np.ndarray, position: int, arity: int, end: int) -> bool:
    """It reads nothing from `end` on."""
    argument = position + 1
    for _ in range(arity):
        if argument >= end:
            return False
        argument += span_of(nodes[argument])
    return argument == position + span_of(nodes[position])
