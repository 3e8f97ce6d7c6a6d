"""The straight-line program, and the forms that are printed from it."""

import inspect
import random
import re
import tracemalloc

import numpy as np
import pytest
import sympy

from jaxevo import Activation, Network, Primitive, Tree, load
from jaxevo.data.actions import Bounds
from jaxevo.data.labels import Labels
from jaxevo.networks.activations import IDENTITY, STEEP_TANH
from jaxevo.networks.network import Memory, Node
from jaxevo.trees.expression.primitives import BUILT_IN
from jaxevo.trees.expression.symbols import Input
from tests.helpers import exported
from tests.random_models import MAJORITY, SOFTSIGN, random_network, random_row, random_tree
from tests.reference import programs

MODELS = {
    "real trees": lambda rng: random_tree(rng, boolean=False, operators=8),
    "Boolean trees": lambda rng: random_tree(rng, boolean=True, operators=8),
    "trees beyond a line": lambda rng: random_tree(rng, boolean=True, operators=200),
    "networks": lambda rng: random_network(rng, recurrent=False, most_links=4),
    "recurrent networks": lambda rng: random_network(rng, recurrent=True, most_links=4),
    "sums beyond a line": lambda rng: random_network(rng, recurrent=True, most_links=250),
}


def close_to(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("kind", MODELS)
def test_the_program_the_model_and_the_exported_python_agree(kind):
    rng = random.Random(0)
    compared = 0
    for _ in range(100):
        model = MODELS[kind](rng)
        program = model.to_program()
        module = {}
        exec(model.to_python(), module)
        memory = [0.0] * (program.memory or 0)
        state = model.initial_state()
        python_state = None if model.memory is None else module["initial_state"]()

        for _ in range(3):
            row, numeric = random_row(rng, model)
            try:
                expected = programs.run(program, row, memory)
            except (ValueError, ArithmeticError):  # such as the logarithm of a negative number
                assert isinstance(model, Tree)
                assert np.isnan(model(numeric)).any()
                continue
            memory = expected["memory"]
            state, outputs = model.step(state, numeric)
            if model.memory is None:
                python_outputs = module["model"](*row)
            else:
                python_state, python_outputs = module["step"](python_state, *row)
                assert list(python_state) == close_to(memory)
            assert list(state) == close_to(memory)
            assert list(outputs) == close_to(expected["outputs"])
            assert list(np.ravel(python_outputs)) == close_to(expected["outputs"])
            if model.labels.actions:
                assert model.action(outputs).tolist() == close_to(expected["action"])
                assert module["action"](python_outputs) == close_to(expected["action"])
            if model.labels.classes:
                assert model.labels.classes[model.likeliest(outputs)] == expected["class"]
            compared += 1
    assert compared > 100


def test_a_recurrent_policy_is_printed_and_exported_line_for_line():
    labels = Labels(("speed", "site"), categories=((), ("n", "s")), actions=Bounds((-1.0,), (1.0,)))
    nodes = (
        Node(SOFTSIGN, -0.5, ((0, 1 / 3), (3, -2.0))),
        Node(STEEP_TANH, 0.0, ((2, 1.5),)),
        Node(IDENTITY, 1.0, ((4, 2.0), (5, -1.0))),
    )
    network = Network(3, 1, nodes, (Memory(2, 2.45, 0.0),), labels)
    assert str(network).splitlines() == [
        "Network(inputs=3, outputs=1, hidden=2, links=5, memory=1)",
        "  x0 is 'speed'",
        "  x1_0 is (site == 'n')",
        "  x1_1 is (site == 's')",
        "  z0 = 0.3333 * x0 - 2 * m0 - 0.5",
        "  h0 = z0 / (1 + abs(z0))",
        "  h1 = tanh(2.45 * (1.5 * x1_1 + 0))",
        "  z2 = 2 * h0 - 1 * h1 + 1",
        "  y0 = z2",
        "  m0 = tanh(2.45 * z2)",
    ]
    assert network.to_python().split("\n\n\n")[2].splitlines() == [
        "def step(state, x0, x1):",
        "    # x0 is 'speed'",
        "    # x1 is 'site'",
        "    (m0,) = state",
        "    if x1 not in ('n', 's'):",
        '        raise ValueError(f"x1 is {x1!r}, which is no known category")',
        "    x1_1 = float(x1 == 's')",
        "    z0 = 0.3333333333333333 * x0 - 2.0 * m0 - 0.5",
        "    h0 = z0 / (1 + abs(z0))",
        "    h1 = math.tanh(2.45 * (1.5 * x1_1 + 0.0))",
        "    z2 = 2.0 * h0 - 1.0 * h1 + 1.0",
        "    y0 = z2",
        "    m0 = math.tanh(2.45 * z2)",
        "    return (m0,), min(max(y0, -1.0), 1.0)",
    ]


def test_the_python_form_of_an_own_activation_is_exported_as_it_was_written():
    ceiling = Activation("ceiling", lambda z: z + -z % 1, "{0} + -{0} % 1")
    network = Network(1, 1, (Node(ceiling, 0.0, ((0, 1.0),)),))
    assert network([0.25]) == [1.0]
    assert exported(network)(0.25) == 1.0


def test_a_boolean_constant_is_printed_as_the_truth_that_it_is_read_as():
    tree = Tree(1, (BUILT_IN["and"], Input(0), 0.5), boolean=True)
    assert tree([1]) == [1.0]
    assert str(tree) == "and(x0, 1)"


def test_an_own_primitive_is_undefined_in_sympy_whatever_its_name():
    own = Primitive("square", 1, lambda a: a + 1, "{0} + 1")
    assert Tree(1, (own, Input(0))).to_sympy() == sympy.Function("square")(sympy.Symbol("x0"))


def test_an_own_boolean_primitive_may_lie_under_a_gate_in_sympy():
    inputs = Input(0), Input(1), Input(2)
    tree = Tree(3, (BUILT_IN["nand"], Input(0), MAJORITY, *inputs), boolean=True)
    assert str(tree.to_sympy()) == "~(x0 & majority(x0, x1, x2))"
    assert r"\operatorname{majority}" in tree.to_latex()


@pytest.mark.parametrize("write", [str, Tree.to_python])
def test_printing_a_deep_tree_does_not_keep_the_text_of_every_subtree(write):
    depth = 10_000  # those texts would come to 250 MB
    tree = Tree(1, (BUILT_IN["sin"],) * depth + (Input(0),))
    tracemalloc.start()
    try:
        text = write(tree)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert text.count("sin(") == depth
    assert peak < 20e6


@pytest.mark.parametrize("public", [Network, Tree, Activation, load])
def test_help_explains_every_public_method_and_argument(public):
    members = inspect.getmembers(public, inspect.isroutine)
    members += inspect.getmembers(public, lambda member: isinstance(member, property))
    for member in [public, *(member for name, member in members if not name.startswith("_"))]:
        explanation = inspect.getdoc(member)
        assert explanation, member
        arguments = set(inspect.signature(member).parameters) if callable(member) else set()
        assert arguments - {"self"} <= set(re.findall(r"\w+", explanation)), member
