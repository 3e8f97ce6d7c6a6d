import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import sympy

import jaxevo
from jaxevo import GP, LearningGP, Primitive, Tree, evolve, problems
from jaxevo.core.archives import SizeFront
from jaxevo.core.scores import Scores
from jaxevo.data.labels import Labels
from jaxevo.device import fastmath
from jaxevo.device.summing import plain_sums
from jaxevo.tables.losses import LOSSES
from jaxevo.tables.newton import fit_line
from jaxevo.trees.evaluation.tape import interning
from jaxevo.trees.expression.algebra import simplify
from jaxevo.trees.expression.primitives import BUILT_IN, REAL_DEFAULTS, resolve
from jaxevo.trees.expression.symbols import Input
from jaxevo.trees.genome.encoding import decode, encode
from jaxevo.trees.genome.language import Language
from jaxevo.trees.population import Trees
from tests.helpers import CPU, GPU_SCHEDULE, exported
from tests.reference import trees as plain
from tests.reference.rounding import assert_agrees

A, B = ("x", 0), ("x", 1)
REAL = Language(resolve([*REAL_DEFAULTS, "tanh", "abs"]), inputs=2, max_size=64)


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0.5, 2, (rows, 2))
    return x, np.sin(3 * x[:, 0]) + x[:, 1] ** 2 + 0.1 * rng.normal(size=rows), rng.random(rows)


def assert_scores_agree(found, trees, x, y, weights):
    assert_agrees(found, trees, lambda tree, shake: plain.r2(tree, x, y, weights, shake), atol=1e-4)
    assert 0 < np.isneginf(found).mean() < 0.6


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
@pytest.mark.parametrize("rows", [21, 600])
def test_both_schedules_match_the_plain_interpreter(backend, rows):
    x, y, weights = table(rows)
    problem = problems.Regression(x, y, sample_weight=weights)
    algorithm = GP(population=150, primitives=REAL.primitives, max_depth=4)
    trees = algorithm.ask(algorithm.start(problem.task, 0))
    found = problem.evaluate(trees, backend).fitness
    assert_scores_agree(found, plain.read_all(trees.forest, REAL), x, y, weights)


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
def test_every_real_subtree_is_scored(backend):
    x, y, weights = table(40)
    problem = problems.Regression(x, y, sample_weight=weights)
    algorithm = LearningGP(population=200, primitives=REAL.primitives, max_depth=4)
    trees = algorithm.ask(algorithm.start(problem.task, 0))
    parts = [part for tree in plain.read_all(trees.forest, REAL) for part in plain.subtrees(tree)]
    spans = zip(trees.forest.roots, trees.sizes, strict=True)
    errors = problem.evaluate(trees, backend).errors[
        np.concatenate([r + np.arange(n) for r, n in spans])
    ]
    assert_scores_agree(1 - errors, parts, x, y, weights)


def test_the_tape_computes_a_shared_subtree_once_and_reuses_slots():
    shared, chain = ("sin", ("mul", A, B)), A
    for _ in range(30):
        chain = ("cos", chain)
    forest = plain.write([("add", shared, shared), ("sub", shared, 2.0), shared, chain, B], REAL)
    tape = interning.intern(forest, REAL.grammar, len(forest.nodes), subtrees=False)
    assert (tape.length, tape.results) == (5 + 30 + 1, 5)  # the last copies an input
    assert tape.slots <= 2 + 2  # inputs, and two for passing values


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
def test_scoring_does_not_rely_on_the_limit_of_size(backend):
    (x, y, _), long = table(1500), B
    for _ in range(300):
        long = ("add", long, A)
    trees = [long, A, 2.0, long[1], A]
    language, problem = Language(REAL.primitives, 2, max_size=3), problems.Regression(x, y)
    found = problem.evaluate(Trees(plain.write(trees, REAL), language, problem.task), backend)
    np.testing.assert_allclose(found.fitness, [plain.r2(t, x, y) for t in trees], atol=1e-4)


def test_many_rows_are_predicted_as_they_are_a_few_at_a_time():
    x, tree = table(40_000)[0], Tree(2, (BUILT_IN["sin"], Input(1), BUILT_IN["log"], Input(0)))
    np.testing.assert_allclose(tree(x), np.column_stack([np.sin(x[:, 1]), np.log(x[:, 0])]))


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
def test_a_tree_that_is_undefined_on_one_row_ranks_last_even_if_it_hides_that(backend):
    x = np.array([[0.0, 1], [1, 2], [2, 3], [3, 5]])
    hidden = [("div", 1.0, ("div", 1.0, A)), ("exp", ("log", A)), ("div", A, ("exp", ("exp", B)))]
    problem = problems.Regression(x, x[:, 0])
    trees = Trees(plain.write([*hidden, ("sqrt", ("sub", A, 1.0)), A], REAL), REAL, problem.task)
    assert problem.evaluate(trees, backend).fitness.tolist() == [-np.inf] * 4 + [pytest.approx(1)]


@pytest.mark.parametrize(("fast", "exact"), [(fastmath.sin, np.sin), (fastmath.cos, np.cos)])
def test_fast_sines_are_accurate_or_undefined_over_all_of_float32(fast, exact):
    x = np.arange(0, 2**32, 1021, dtype=np.uint64).astype(np.uint32).view(np.float32)
    x = np.concatenate([x, np.linspace(-8192, 8192, 10**6, dtype=np.float32)])
    found, known = np.asarray(jax.jit(fast)(x)), abs(x) <= fastmath.LARGEST_ANGLE
    assert abs(found[known] - exact(x[known].astype(np.float64))).max() < 6e-7
    assert np.isnan(found[~known]).all()


@pytest.mark.parametrize("loss", LOSSES)
def test_the_fitted_line_is_at_a_minimum_of_its_loss(loss):
    rng = np.random.default_rng(0)
    f, weights = rng.normal(5, 2, 300), rng.dirichlet(np.ones(300))
    y = (
        (f - 5 + rng.standard_cauchy(300) > 0) * 1.0
        if loss == "logistic"
        else f + rng.standard_t(2, 300)
    )
    slope, intercept, left = fit_line(np, plain_sums, LOSSES[loss], f, y, weights)

    def plain_loss(a, b):
        z = a * f + b
        rows = {
            "squared": (z - y) ** 2,
            "absolute": abs(z - y),
            "logistic": np.log1p(np.exp(z)) - y * z,
        }
        return weights @ rows[loss]

    assert left == pytest.approx(plain_loss(slope, intercept))
    nearby = [plain_loss(slope + a, intercept + b - 5 * a) for a, b in rng.normal(0, 0.1, (200, 2))]
    assert left < 1.002 * min(nearby)  # a fixed number of steps gets close, not exact


def random_trees(count):
    algorithm = GP(population=count, primitives=REAL.primitives, max_depth=5)
    trees = algorithm.ask(algorithm.init(inputs=2, outputs=1))
    return list(trees)


def test_simplifying_keeps_the_function_and_never_lengthens_it():
    x, saved = table(20)[0], 0
    for tree in random_trees(1500):
        short, values = Tree(2, simplify(tree.symbols)), tree(x)
        assert short.size <= tree.size
        saved += tree.size - short.size
        steady = np.isclose(values, tree(x * (1 + 1e-12)), rtol=1e-8, atol=0) & (abs(values) > 1e-6)
        if np.isfinite(values).all():
            np.testing.assert_allclose(short(x)[steady], values[steady], rtol=1e-5)
    assert saved > 1000


@pytest.mark.parametrize(
    ("tree", "text"),
    [
        (("div", ("mul", ("div", A, 4.0), ("div", B, 2.0)), 0.5), "0.25 * x0 * x1"),
        (("add", ("sub", A, B), ("add", B, A)), "2 * x0"),
        (("mul", ("div", A, B), ("mul", B, A)), "x0**2"),
        (("exp", ("sub", ("log", A), ("mul", 0.5, ("log", B)))), "x0 / sqrt(x1)"),
        (("sqrt", ("sub", 4.0, ("mul", 4.0, A))), "2 * sqrt(1 - x0)"),
    ],
)
def test_worked_simplifications(tree, text):
    symbols = decode(plain.write([tree], REAL).nodes, REAL)
    assert decode(encode(symbols, REAL), REAL) == symbols
    assert str(Tree(2, simplify(symbols))) == text


def test_printed_exported_sympy_and_saved_forms_agree_with_the_tree(tmp_path):
    x, compared = table(3)[0], 0
    for tree in random_trees(150):
        values = tree(x)[:, 0]
        if not np.isfinite(values).all():
            with pytest.raises((ArithmeticError, ValueError)):
                [exported(tree)(*row) for row in x.tolist()]
            continue
        compared += 1
        printed = eval(f"lambda x0, x1: {tree}", vars(math).copy())
        for form in (exported(tree), printed):
            np.testing.assert_allclose([form(*row) for row in x.tolist()], values, rtol=1e-7)
        symbolic = tree.to_sympy().subs(dict(zip(sympy.symbols("x0 x1"), x[0], strict=True)))
        assert float(symbolic) == pytest.approx(values[0], rel=1e-5, abs=1e-9)
        tree.save(tmp_path / "m.json")
        assert jaxevo.load(tmp_path / "m.json") == tree
    assert compared > 50


def test_any_column_name_stays_text(tmp_path):
    names = "N", "E", "lambda", "x %", "sin", "a\nimport os\r#", "$_{\\"
    tree = Tree(7, (BUILT_IN["add"],) * 6 + tuple(map(Input, range(7))), labels=Labels(names))
    assert str(tree).startswith("N + E + 'lambda' + 'x %' + 'sin' + 'a\\nimport")
    assert {symbol.name for symbol in tree.to_sympy().free_symbols} == set(names)
    assert r"\text{x \%}" in tree.to_latex()
    assert r"\text{\$\_\{\textbackslash{}}" in tree.to_latex()
    assert "os" not in exported(tree).__code__.co_names
    assert exported(tree)(*range(7)) == 21
    tree.save(tmp_path / "m.json")
    assert jaxevo.load(tmp_path / "m.json").labels.inputs == names


def test_a_users_primitive_is_searched_predicted_in_float64_and_exported():
    soft = Primitive("soft", 1, lambda a: jnp.log1p(jnp.exp(a)), "math.log1p(math.exp({0}))")
    x = table(50)[0]
    y = np.log1p(np.exp(x[:, 0] * x[:, 1]))
    result = evolve(GP(primitives=["add", "mul", soft]), problems.Regression(x, y), generations=30)
    assert result.solved
    np.testing.assert_allclose(result.best(x)[:, 0], y, rtol=1e-13)
    assert exported(result.best)(*x[0]) == pytest.approx(y[0], rel=1e-13)
    assert not jax.config.jax_enable_x64


def test_a_solver_that_float64_refutes_does_not_keep_a_true_one_out():
    x = table(30)[0]
    problem = problems.Regression(x, x[:, 0] * x[:, 1])
    front, trees = SizeFront(problem), [A, A, ("mul", A, B)]
    for tree, fitness, solves in zip(trees, [0.9, 0.9, 1.0], [False, False, True], strict=True):
        models = Trees(plain.write([tree], REAL), REAL, problem.task, table=problem.table)
        front.consider(models, Scores(np.array([fitness]), np.array([True])), CPU)
        assert front.solved == solves
    assert [str(champion.model) for champion in front.champions()][-1] == "x0 * x1"
