import json
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo import GP, LearningGP, Primitive, Tree, evolve, problems
from jaxevo.trees.evaluation.lockstep import packing
from jaxevo.trees.expression.primitives import BUILT_IN
from jaxevo.trees.expression.symbols import Input
from tests.helpers import CPU, GPU_SCHEDULE, counting_compilations, exported
from tests.reference import trees as plain

MAJORITY = Primitive(
    "majority", 3, lambda a, b, c: a & b | c & (a | b), "{0} + {1} + {2} > 1", boolean=True
)
GATES = ["and", "or", "nand", "nor", "xor", "not", "if", MAJORITY]


def random_table(rows, inputs):
    rng = np.random.default_rng(rows)
    x, y = rng.integers(2, size=(rows, inputs)), rng.integers(2, size=rows)
    return problems.TruthTable(x, y), x.tolist(), y


def first_trees(algorithm, problem):
    return algorithm.ask(algorithm.start(problem.task, seed=0))


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
@pytest.mark.parametrize(("rows", "population"), [(13, 70), (70, 20), (600, 4)])
def test_every_subtree_matches_the_plain_interpreter(backend, rows, population):
    problem, x, y = random_table(rows, inputs=9)
    algorithm = LearningGP(population=population, primitives=GATES, max_depth=4, learners=0.5)
    trees = first_trees(algorithm, problem)
    scores, outputs_of = problem.evaluate(trees, backend), {}
    for index, tree in enumerate(plain.read_all(trees.forest, trees.language)):
        ranked = []
        for position, part in enumerate(plain.subtrees(tree)):
            outputs, node = plain.truth(part, x), trees.forest.roots[index] + position
            assert scores.errors[node] == np.count_nonzero(outputs != y)
            assert outputs_of.setdefault(scores.fingerprints[node], outputs) == outputs
            ranked.append((scores.errors[node], plain.size(part), position))
        assert scores.best[index] == min(ranked)[2]
        judged = min(ranked) if index < population / 2 else ranked[0]
        assert (scores.fitness[index], scores.models[index].size) == (rows - judged[0], judged[1])
    assert len(set(outputs_of.values())) == len(outputs_of)


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
def test_whole_trees_score_as_their_champions_do_across_chunks(backend):
    problem = problems.Multiplexer(6)
    trees = first_trees(GP(population=1500, max_depth=9), problem)
    assert len(packing.plan_chunks(trees.sizes, CPU, 24)) > 1
    scores, table = problem.evaluate(trees, backend), problem.table
    right = [np.count_nonzero(trees[i](table.x)[:, 0] == table.y) for i in range(0, 1500, 5)]
    assert scores.fitness[::5].tolist() == right


def test_one_long_tree_does_not_pad_the_short_ones():
    chunks = packing.plan_chunks(np.array([20] * 4000 + [2000]), CPU, 24)
    assert sum(chunk.starts[-1] * chunk.width for chunk in chunks) < 1.5 * (20 * 4000 + 2000)
    assert sorted(np.concatenate([chunk.members for chunk in chunks])) == list(range(4001))


def test_a_primitive_that_xla_cannot_fuse_still_works():
    def sorted_and(a, b):
        return jnp.sort(jnp.stack([a & b, a & b]), axis=0)[0]

    odd = Primitive("sorted_and", 2, sorted_and, "{0} and {1}", boolean=True)
    runs = [GP(population=50, primitives=[gate, "nor"]) for gate in (odd, "and")]
    one, other = (evolve(run, problems.Parity(3), generations=3) for run in runs)
    assert one.history == other.history


@pytest.mark.usefixtures("on_the_cpu")
def test_growing_trees_compile_nothing_new():
    evolve(LearningGP.paper(), problems.Parity(4), seed=0, generations=1)
    with counting_compilations() as events:
        result = evolve(LearningGP.paper(), problems.Parity(4), seed=1, generations=6)
    assert result.history[-1].mean_size > 3 * result.history[0].mean_size
    assert events == []


def test_multiplexer_and_parity_tables():
    table = problems.Multiplexer(6).table
    assert table.y.tolist() == [row[2 + 2 * row[0] + row[1]] for row in table.x.astype(int)]
    assert len({tuple(row) for row in table.x}) == 64
    assert problems.Parity(3).table.y.tolist() == [1, 0, 0, 1, 0, 1, 1, 0]


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([[0, 2]], [1], "x may hold only 0 and 1, not 2"),
        ([[0, 1]], [np.nan], "y may hold only 0 and 1, not nan"),
        ([["0", "1"]], [1], "x may hold only 0 and 1, not '0'"),
        ([[0, 1]], [1, 0], r"not \[1, 2\] and \[2\]"),
        ([], [], "needs x of shape"),
    ],
)
def test_bad_truth_tables_name_the_cause(x, y, message):
    with pytest.raises(ValueError, match=message):
        problems.TruthTable(x, y)


def test_exported_and_saved_trees_agree_with_the_tree(tmp_path):
    problem, x, _ = random_table(20, inputs=5)
    trees = first_trees(GP(population=40, primitives=GATES), problem)
    for index, tree in enumerate(trees):
        expected = plain.truth(plain.read(trees.forest, index, trees.language), x)
        assert tuple(tree(x)[:, 0]) == expected
        assert tuple(exported(tree)(*map(float, row)) for row in x) == expected
        tree.save(tmp_path / "m.json")
        assert jaxevo.load(tmp_path / "m.json", primitives=[MAJORITY]) == tree
    np.testing.assert_array_equal(jax.jit(tree)(jnp.array(x)), tree(x))


def test_a_tree_prints_in_prefix_form():
    tree = Tree(2, (BUILT_IN["nand"], Input(1), BUILT_IN["or"], 0.0, Input(0)), boolean=True)
    assert (str(tree), tree.size) == ("nand(x1, or(0, x0))", 5)


@pytest.mark.parametrize("deep_side", ["left", "right"])
def test_a_tree_of_16000_nodes_and_any_depth_needs_no_recursion(deep_side, tmp_path):
    xor, links = BUILT_IN["xor"], 8001
    left, right = (xor,) * links + (Input(1),) + (Input(0),) * links, (xor, Input(0)) * links
    tree = Tree(2, left if deep_side == "left" else (*right, Input(1)), boolean=True)
    rows = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert tree(rows)[:, 0].tolist() == [exported(tree)(*row) for row in rows] == [0, 1, 1, 0]
    assert str(tree).count("xor(") == links
    tree.save(tmp_path / "m.json")
    assert jaxevo.load(tmp_path / "m.json") == pickle.loads(pickle.dumps(tree)) == tree


@pytest.mark.parametrize(
    ("symbols", "message"),
    [
        (["majority", 1, 1, 0], r"uses the primitive 'majority'; pass it as load\(primitives="),
        (["and", 1], "do not form a whole tree"),
        ([1, "not"], "do not form a whole tree"),
        ([], "do not form a whole tree"),
        ([{"input": 2}], "an input must be a whole number from 0 to 1"),
        (["add", 1, 1], "add cannot be in a Boolean tree"),
    ],
)
def test_a_bad_tree_file_is_refused_with_the_cause(tmp_path, symbols, message):
    path = tmp_path / "m.json"
    Tree(2, (1.0,), boolean=True).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"symbols": symbols}))
    with pytest.raises(ValueError, match=message):
        jaxevo.load(path)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: GP(primitives=["and", "xnor"]), "unknown primitive 'xnor'; use and, or, "),
        (lambda: GP(primitives="and"), "primitives must be a list"),
        (lambda: GP(primitives=[]), "from 1 to 100 primitives"),
        (lambda: GP(primitives=["and", "add"]), "all Boolean or all real"),
        (lambda: GP(primitives=[Primitive("and", 2, jnp.maximum, "{0}", True)]), "'and' is taken"),
        (lambda: GP(max_size=70_000), "max_size must be a whole number from 1 to 65,535"),
        (lambda: GP(point_rate=0.9), "must sum to at most 1"),
        (lambda: GP(min_depth=7), "min_depth must be at most max_depth"),
        (lambda: Primitive("a b", 1, abs, "{0}"), "must be an identifier"),
        (lambda: Primitive("f", 1, abs, "{0} + {1}"), "may use only"),
        (lambda: evolve(GP(primitives=["add"]), problems.XOR()), "needs Boolean primitives"),
        (lambda: problems.Multiplexer(7), "bits must be 3 or 6 or 11 or 20"),
    ],
)
def test_impossible_settings_say_what_is_allowed(make, message):
    with pytest.raises(ValueError, match=message):
        make()
