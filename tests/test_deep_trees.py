import math

import pytest

from jaxevo import Tree
from jaxevo.trees.expression.primitives import BUILT_IN
from jaxevo.trees.expression.symbols import Input
from tests.helpers import exported


def test_a_tree_too_deep_for_sympy_gets_one_line_and_exports_as_python():
    tree, value = Tree(1, (BUILT_IN["sin"],) * 3000 + (Input(0),)), 1.0
    for convert in (tree.to_sympy, tree.to_latex):
        with pytest.raises(ValueError, match=r"too deep for SymPy; print it, or use to_python"):
            convert()
    for _ in range(3000):
        value = math.sin(value)
    assert exported(tree)(1.0) == value
    assert str(tree).count("sin(") == 3000
