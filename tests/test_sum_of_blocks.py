import numpy as np
import pytest

from jaxevo import SumOfBlocks, Tree, evolve, problems
from jaxevo.algorithms.sums import domain
from jaxevo.algorithms.sums.moves import Moves
from jaxevo.trees.evaluation.schedules import measure_trees
from jaxevo.trees.genome import growth
from jaxevo.trees.genome.encoding import decode
from tests.helpers import CPU, GPU_SCHEDULE
from tests.reference import trees as plain

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 4, (300, 4))
Y = X[:, 0] / X[:, 1] + np.sin(X[:, 2]) + 0.1 * X[:, 3] ** 2 + 0.05 * RNG.normal(size=300)


def after(generations, problem, **settings):
    """The batch of blocks at the first chance after that many generations."""
    algorithm = SumOfBlocks(**settings)
    state = algorithm.start(problem.task, seed=0)
    while state.generation < generations or state.searches[0].in_logs:
        state = algorithm.tell(state, problem.evaluate(algorithm.ask(state), CPU))
    return algorithm.ask(state)


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
def test_each_move_matches_a_plain_least_squares_fit(backend):
    problem = problems.Regression(X, Y, sample_weight=RNG.random(300))
    blocks, table = after(3, problem), problem.table
    on_device = blocks.rows.on_device, blocks.total.geometry
    (ratios,) = measure_trees(blocks.forest, blocks.language, Moves(), on_device, backend)

    def squared_error(columns):
        design = np.column_stack([np.ones(300), *columns]) * np.sqrt(table.weights)[:, None]
        return np.linalg.lstsq(design, table.y[:, 0] * np.sqrt(table.weights))[1].sum()

    terms = [Tree(4, term.symbols)(table.x)[:, 0] for term in blocks.total.terms]
    usable = np.flatnonzero(np.isfinite(ratios[:, 0]))
    assert len(terms) >= 3
    assert len(usable) > 200
    for index in usable[::4]:
        block = blocks[index](table.x)[:, 0]
        others = [terms] + [terms[:n] + terms[n + 1 :] for n in range(len(terms))]
        expected = [squared_error([*rest, block]) / squared_error(terms) for rest in others]
        np.testing.assert_allclose(ratios[index, : len(others)], expected, rtol=5e-3)


def test_proposals_are_distinct_whole_bounded_and_use_only_what_is_allowed():
    blocks = after(
        20, problems.Regression(X - 2, Y), primitives=["add", "mul", "div", "log", "cos"]
    )
    trees = plain.read_all(blocks.forest, blocks.language)
    bred = [tree for tree in trees if plain.size(tree) > 1]  # a variable stands in if 20 tries fail
    assert len(set(bred)) == len(bred) > 200
    parts = [part for tree in trees for part in plain.subtrees(tree) if isinstance(part, tuple)]
    assert {part[0] for part in parts} == {"add", "mul", "div", "log", "cos", "x"}
    dense = RNG.uniform(-1, 2, (5000, 4))
    assert all(np.isfinite(tree(dense)).all() for tree in blocks)


def test_a_blocks_bounds_hold_every_value():
    language = after(0, problems.Regression(X, Y)).language
    forest = growth.ramped_trees(RNG, 2000, language.grammar, 1, 3)
    lows, highs = np.array([-1, 0, 0.5, -9.0]), np.array([2, 3, 0.7, -4.0])
    x, bounded = RNG.uniform(lows, highs, (300, 4)), 0
    for root in forest.roots:
        tree = Tree(4, decode(forest.nodes[root:], language))
        low, high = domain.bounds(forest.nodes[root:][: tree.size], lows, highs, np.empty((20, 2)))
        if not np.isnan(low):
            bounded, slack = bounded + 1, 1e-9 * (1 + abs(low) + abs(high))
            assert low - slack <= tree(x).min() <= tree(x).max() <= high + slack
    assert 800 < bounded < 1800


@pytest.mark.parametrize(
    ("law", "largest"),
    [
        (lambda a, b, c, d: a * b**2 / (c * np.sqrt(d)), 11),
        (lambda a, b, c, d: a * np.exp(-0.37 * b * c), 9),
        (lambda a, b, c, d: 2 * a - b * np.cos(c) + 7, 10),
    ],
)
def test_a_law_is_found_in_a_form_that_holds_far_outside_its_data(law, largest):
    result = evolve(SumOfBlocks(), problems.Regression(X, law(*X.T)), generations=1500)
    assert result.solved
    assert result.best.size <= largest
    np.testing.assert_allclose(result.best(4 * X)[:, 0], law(*4 * X.T), rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize("max_size", [5, 30])
def test_the_printed_formula_keeps_to_the_limit_whatever_the_inputs_units(max_size):
    problem = problems.Regression(X * [1e4, 1, 1e-3, 1] + [0, 1e6, 0, 0], Y)
    result = evolve(SumOfBlocks(max_size=max_size, penalty=0), problem, generations=60)
    assert max_size * 0.6 < result.best.size <= max_size


def test_a_long_table_is_searched_on_a_sample_and_weighted_on_every_row():
    result = evolve(SumOfBlocks(max_rows=100), problems.Regression(X, Y), generations=30)
    assert np.mean(result.best(X)[:, 0] - Y) == pytest.approx(0, abs=1e-3)
    assert result.fitness > 0.99


def test_targets_far_below_the_mean_keep_their_logarithms():
    y = np.exp(-5 * X[:, 0] * X[:, 1])
    problem = problems.Regression(X, y)
    logs = SumOfBlocks().start(problem.task, seed=0).searches[0].log_goal.y
    np.testing.assert_allclose(logs, -5 * problem.table.x[:, 0] * problem.table.x[:, 1])
