import collections
import math

import numpy as np
import pytest

from jaxevo import LearningGP, problems
from jaxevo.algorithms.learning_gp import library
from jaxevo.algorithms.learning_gp.breeding import NO_BLOCK, BlockRules, breed
from jaxevo.algorithms.learning_gp.cost import log_score
from jaxevo.algorithms.learning_gp.subtree_scores import LearningTrees
from jaxevo.algorithms.selection import mgg
from jaxevo.trees.expression.primitives import resolve
from jaxevo.trees.genome import growth
from jaxevo.trees.genome.forest import compact, forest_of, make_node, sizes_of
from jaxevo.trees.genome.language import Language
from jaxevo.trees.population import Trees
from jaxevo.trees.variation.subtrees import HOIST, NO_DONOR, POINT, UNCHANGED, Recipe, vary
from tests.helpers import CPU
from tests.reference import trees as plain

A, B, C, D = (("x", column) for column in range(4))
GATES = Language(resolve(["and", "or", "xor", "not", "if"]), inputs=4, max_size=60)
PAPER = BlockRules(protection=1.0, join_blocks=False)


def depth(tree):
    leaf = plain.is_constant(tree) or tree[0] == "x"
    return 0 if leaf else 1 + max(map(depth, tree[1:]))


def test_the_first_trees_are_ramped_half_and_half():
    language = Language(resolve(["and", "or", "nand", "nor"]), inputs=4, max_size=2048)
    forest = growth.ramped_trees(np.random.default_rng(0), 1000, language.grammar, 2, 6)
    trees = plain.read_all(forest, language)
    assert {depth(tree) for tree in trees} == {1, 2, 3, 4, 5, 6}
    full = collections.Counter(plain.size(tree) for tree in trees)
    assert all(70 < full[size] < 140 for size in (31, 63, 127))


@pytest.mark.parametrize("names", [["and", "not", "if"], ["not"], ["add", "sin"]])
@pytest.mark.parametrize("max_size", [1, 4, 40])
def test_every_operator_yields_whole_trees_within_the_limit(names, max_size):
    language, rng = Language(resolve(names), 3, max_size), np.random.default_rng(0)
    forest, largest = growth.ramped_trees(rng, 60, language.grammar, 0, 6), 0
    for _ in range(25):
        recipe = Recipe(
            rng.integers(60, size=60), rng.integers(-1, 60, 60), rng.integers(4, size=60)
        )
        forest = vary(rng, forest, recipe, language.grammar, 4, 0.8)
        largest = max(largest, *map(plain.size, plain.read_all(forest, language)))
    assert min(max_size - 1, 6) <= largest <= max_size


def children_of(tree, donor, mutation):
    donors = np.full(300, NO_DONOR if donor is None else 1)
    recipe = Recipe(np.zeros(300, int), donors, np.full(300, mutation))
    parents = plain.write([tree, donor or tree], GATES)
    forest = vary(np.random.default_rng(0), parents, recipe, GATES.grammar, 2, 0.5)
    return set(plain.read_all(forest, GATES))


def test_crossover_point_and_hoist_give_exactly_the_children_that_they_should():
    parts = [("not", C), C]
    crossed = {*parts, *(("and", p, B) for p in parts), *(("and", A, p) for p in parts)}
    assert children_of(("and", A, B), ("not", C), UNCHANGED) == crossed
    assert children_of(("not", A), None, POINT) == {("not", leaf) for leaf in (A, B, C, D, 0, 1)}
    tree = ("and", A, ("not", B))
    assert children_of(tree, None, HOIST) == {tree, A, B, ("not", B), ("and", A, B)}


@pytest.mark.parametrize(
    ("recipients", "donors", "depth", "message"),
    [
        ([0, 2], [0, 0], 2, "recipients must be among the 2 trees"),
        ([0, 1], [-2, 0], 2, "donors must be among the 2 trees"),
        ([0, 1], [0], 2, "one recipient, donor and mutation for each child"),
        ([0, 1], [0, 0], 40, "depth must be a whole number from 0 to 16"),
    ],
)
def test_a_bad_recipe_is_refused(recipients, donors, depth, message):
    trees = Trees(plain.write([A, B], GATES), GATES, problems.Parity(4).task)
    recipe = Recipe(np.array(recipients), np.array(donors), np.zeros(2, int))
    with pytest.raises(ValueError, match=message):
        trees.varied(np.random.default_rng(0), recipe, depth, 0.5)


def test_a_child_too_long_for_its_span_is_discarded():
    language = Language(GATES.primitives, 4, max_size=65_535)
    chain = make_node(language.codes["not"], np.arange(40_000, 0, -1))
    chain[-1] = plain.write([A], language).nodes[0]
    parents, rng = mgg.Residents.of(forest_of([chain, chain]), 2), np.random.default_rng(0)
    new_subtrees = growth.new_subtrees(rng, np.ones(50, bool), language.grammar, 0)
    pairs, rules = (np.zeros(50, int), np.ones(50, int)), BlockRules(0.0, False)
    children = breed(rng, parents, np.zeros(2, int), pairs, new_subtrees, language.grammar, rules)
    assert 0 < children.discarded.sum() < 50
    for root, size in zip(children.forest.roots, sizes_of(children.forest), strict=True):
        assert (children.forest.nodes[root : root + size - 1] >> 16 == np.arange(size, 1, -1)).all()


def bred(recipient, donor, blocks, rules=PAPER, new_subtree=None):
    """The distinct (child, its recipient's block, its donor's block)."""
    parents = mgg.Residents.of(plain.write([recipient, donor], GATES), 2)
    new_subtrees = growth.spread(plain.write([new_subtree or A] * 300, GATES), np.full(300, True))
    new_subtrees.roots[:] = new_subtrees.roots if new_subtree else growth.NO_SUBTREE
    pairs, rng = (np.zeros(300, int), np.ones(300, int)), np.random.default_rng(0)
    children = breed(rng, parents, np.array(blocks), pairs, new_subtrees, GATES.grammar, rules)
    return {
        (child, *(list(plain.subtrees(child))[b] if b != NO_BLOCK else None for b in carried))
        for child, carried in zip(
            plain.read_all(children.forest, GATES), children.carried, strict=True
        )
    }


HERS, HIS = ("xor", A, B), ("or", C, D)


def test_a_donors_block_goes_whole_to_a_free_node():
    assert bred(("and", ("not", C), HERS), ("not", HIS), [3, 1]) == {
        (("and", HIS, HERS), HERS, HIS),
        (("and", ("not", HIS), HERS), HERS, HIS),
    }


def test_a_donor_without_a_block_gives_any_subtree_and_that_is_no_block():
    expected = {(("and", HERS, part), HERS, None) for part in (HIS, C, D)}
    assert bred(("and", HERS, A), HIS, [1, NO_BLOCK]) == expected


def test_without_a_free_node_the_child_is_the_part_or_a_join():
    assert bred(("not", HERS), HIS, [1, 0]) == {(HIS, None, HIS)}
    joined = bred(HERS, HIS, [0, 0], PAPER._replace(join_blocks=True))
    assert {child[0] for child, _, _ in joined} == {"and", "or", "xor", "if"}
    assert {(hers, his) for _, hers, his in joined} == {(HERS, HIS)}


def test_mutation_spares_both_blocks_unless_protection_is_off():
    arguments = ("if", A, B, HERS), HIS, [3, 0]
    assert bred(*arguments, new_subtree=("not", D)) == {
        (("if", HIS, ("not", D), HERS), HERS, HIS),
        (("if", ("not", D), HIS, HERS), HERS, HIS),
    }
    unprotected = bred(*arguments, PAPER._replace(protection=0.0), ("not", D))
    assert {(hers, his) for _, hers, his in unprotected} == {
        (hers, his) for hers in (HERS, None) for his in (HIS, None)
    }


@pytest.mark.parametrize("join", [False, True])
def test_a_protected_block_survives_any_crossover_and_mutation(join):
    rng, count = np.random.default_rng(1), 400
    forest = growth.ramped_trees(rng, count, GATES.grammar, 0, 4)
    blocks = rng.integers(-1, sizes_of(forest))
    pairs = tuple(rng.integers(count, size=(2, count)))
    new_subtrees = growth.new_subtrees(rng, rng.random(count) < 0.7, GATES.grammar, 3)
    children = breed(
        rng,
        mgg.Residents.of(forest, count),
        blocks,
        pairs,
        new_subtrees,
        GATES.grammar,
        BlockRules(1.0, join),
    )
    parents = [list(plain.subtrees(tree)) for tree in plain.read_all(forest, GATES)]
    assert 0 < children.discarded.sum() < count / 2
    for n, child in enumerate(plain.read_all(children.forest, GATES)):
        parts = list(plain.subtrees(child))
        assert len(parts) <= (1 if children.discarded[n] else GATES.max_size)
        for side in (0, 1):
            parent, carried = pairs[side][n], children.carried[n, side]
            if carried != NO_BLOCK:
                assert parts[carried] == parents[parent][blocks[parent]]
            elif blocks[parent] != NO_BLOCK and not children.discarded[n]:
                # Only a recipient with no free node, which is a chain above its block, is lost.
                assert (side, join) == (0, False)
                assert all(part[0] == "not" for part in parents[parent][: blocks[parent]])


@pytest.mark.parametrize(
    ("child", "learns", "carried", "expected"),
    [
        # The target is xor(A, B). Expected: learner, block, error, charged size.
        (("and", C, HERS), True, [NO_BLOCK, NO_BLOCK], (True, 2, 0, 3)),
        (("and", C, HERS), False, [NO_BLOCK, NO_BLOCK], (False, NO_BLOCK, 4, 0)),
        (("and", C, HERS), False, [1, 2], (False, 2, 4, 0)),
        (("and", HERS, C), False, [1, 4], (False, 1, 4, 0)),
        (HERS, True, [NO_BLOCK, 2], (False, 2, 0, 0)),  # born with the best, so not a learner
    ],
)
def test_the_papers_rules_of_inheritance(child, learns, carried, expected):
    x = problems.Parity(4).table.x
    problem = problems.TruthTable(x, x[:, 0] ^ x[:, 1])
    algorithm = LearningGP.paper(population=2, primitives=GATES.primitives, max_size=60)
    state = algorithm.start(problem.task, seed=0)
    state.trees.forest.nodes[state.trees.forest.roots] = plain.write([A], GATES).nodes[0]
    vars(state.trees).pop("sizes", None)
    state = algorithm.tell(state, problem.evaluate(algorithm.ask(state), CPU))

    forest = plain.write([child], GATES)
    state.population.children.carried[0], state.population.children.forest.roots[0] = carried, 0
    vars(state)["trees"] = LearningTrees(forest, GATES, problem.task, np.array([learns]), False)
    state = algorithm.tell(state, problem.evaluate(algorithm.ask(state), CPU))
    place = plain.read_all(state.population.residents.forest, GATES).index(child)
    assert tuple(trait[place] for trait in state.population.traits[:4]) == expected


def test_the_cost_is_compared_in_logarithms():
    scores = np.array(list(map(log_score, [4, 4, 1, 0], [0, 100, 60_000, 60_000], [50_000] * 4)))
    assert scores.tolist() == pytest.approx([math.log(4), math.log(4) + 0.2, 72_000, -math.inf])


def test_a_child_replaces_the_worse_parent_if_it_is_no_worse():
    standing = -np.array([5.0, 2, 2, 3, 5, 9, 4, 4])
    pairs = np.array([0, 1, 2, 6]), np.array([3, 4, 5, 7])
    places = mgg.places_won(-np.array([5.0, 6, 1, 4]), standing, pairs)
    assert places.tolist() == [0, mgg.NO_PLACE, 5, 6]


def test_residents_keep_every_tree_through_many_replacements():
    rng = np.random.default_rng(0)
    residents = mgg.Residents.of(growth.ramped_trees(rng, 101, GATES.grammar, 2, 6), 101)
    expected = plain.read_all(residents.forest, GATES)
    for _ in range(120):
        places, others = residents.draw_pairs(rng, None, 0)
        assert len({*places, *others}) == 100
        newcomers = growth.ramped_trees(rng, 50, GATES.grammar, 2, 6)
        residents.replace(places, newcomers)
        for place, tree in zip(places, plain.read_all(newcomers, GATES), strict=True):
            expected[place] = tree
    assert plain.read_all(residents.forest, GATES) == expected
    assert residents.forest.roots.max() < 4 * residents.sizes.sum()  # a fifteenth of what was added
    assert plain.read_all(compact(residents.forest), GATES) == expected


@pytest.mark.parametrize("room", [100_000, 50])
def test_the_library_holds_a_tree_as_short_as_any_that_it_saw(room):
    problem, known = problems.Parity(4), library.empty_library(room, GATES.grammar)
    forest = growth.ramped_trees(np.random.default_rng(0), 60, GATES.grammar, 1, 4)
    trees = LearningTrees(forest, GATES, problem.task, np.ones(60, bool), True)
    prints = problem.evaluate(trees, CPU).fingerprints
    library.feed(known, forest, prints, GATES.grammar)
    parts = [part for tree in plain.read_all(forest, GATES) for part in plain.subtrees(tree)]
    entries = library.look_up(known, prints)
    found = np.flatnonzero(entries != library.UNKNOWN)
    assert known.used[0] == 50 if room == 50 else len(found) > 0.98 * len(parts)
    rows = problem.table.x.tolist()
    shorter = plain.read_all(library.expand(known, entries[found], GATES.grammar), GATES)
    for node, tree in zip(found, shorter, strict=True):
        assert plain.truth(tree, rows) == plain.truth(parts[node], rows)
        assert room == 50 or plain.size(tree) <= plain.size(parts[node])
