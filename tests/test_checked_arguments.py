"""Seeded property tests of `parts`, and of every way to index a population.

Kernels check no index, so CI also runs this file with NUMBA_BOUNDSCHECK=1. A stray read or write
is then an IndexError, which no test here accepts.
"""

import collections
import dataclasses
import functools

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from jaxevo import GP, NEAT, NNDT, LearningGP, SumOfBlocks, evolve, parts, problems
from jaxevo.device.backend import Backend
from jaxevo.parts import topology
from jaxevo.trees.variation.subtrees import HOIST
from tests.helpers import grown_networks
from tests.reference.networks import as_dict, as_genomes
from tests.test_network_operators import assert_well_formed

seeded = pytest.mark.parametrize("seed", range(4))

X = np.random.default_rng(0).uniform(1, 3, (40, 2))
TABLE = problems.Regression(X, 5 + X[:, 0] / X[:, 1] + np.sin(7 * X[:, 0]))
TASK = parts.Task(2, 1)
COUNT = 12  # models in each population
SPLITS = topology.COPY, topology.REWIRE, topology.DISABLE, topology.BYPASS
MUTATIONS = (
    topology.NO_CHANGE,
    topology.ADD_NODE,
    topology.ADD_LINK,
    topology.DELETE_LINK,
    topology.DELETE_NODE,
    topology.BY_SATURATION,
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Own(parts.NetworkSettings):
    population: int = COUNT
    share: parts.Share = 0.5
    size: parts.Size = 2.0
    count: parts.Count = 3


def asked(algorithm, outputs=1):
    return algorithm.ask(algorithm.init(inputs=2, outputs=outputs))


def scored(algorithm, problem):
    return evolve(algorithm, problem, generations=2, target=np.inf).population


POPULATIONS = {
    "networks": lambda: grown_networks(2, 2, population=COUNT),
    "networks on a table": lambda: scored(NNDT(population=COUNT, initial_hidden=3), TABLE),
    "networks on a truth table": lambda: scored(NEAT(population=COUNT), problems.XOR()),
    "trees": lambda: asked(GP(population=COUNT), outputs=2),
    "trees on a table": lambda: scored(GP(population=COUNT, primitives=["add", "mul"]), TABLE),
    "residents": lambda: scored(GP(population=COUNT, selection="mgg"), problems.XOR()),
    "learners": lambda: scored(LearningGP(population=COUNT), problems.XOR()),
    "sums": lambda: scored(SumOfBlocks(population=COUNT), TABLE),
}


@functools.cache
def population(kind):
    return POPULATIONS[kind]()


def forms_of(values):
    """The same array, in each form that a user might have it."""
    array = np.asarray(values)
    frozen = array.copy()
    frozen.flags.writeable = False
    forms = [array, array.tolist(), frozen, array.repeat(2)[::2], pd.Series(array)]
    if array.dtype.kind == "i":
        forms += [array.astype(np.int8), array.astype(">i8"), jnp.asarray(array)]
        forms += [array.astype(np.uint64)] if (array >= 0).all() else []
    return forms


def selections(rng):
    start, stop = rng.integers(-2 * COUNT, 2 * COUNT, 2)
    return [
        *forms_of(rng.integers(-COUNT, COUNT, 5)),
        *forms_of(rng.integers(COUNT, size=2 * COUNT)),
        *forms_of(rng.random(COUNT) < 0.5),
        *(slice(start, stop, step) for step in (None, 3, -2)),
        np.array([-1]),
        range(2, 5),
        slice(None),
        ...,
        [],
    ]


def as_numpy_picks(which):
    return np.arange(COUNT)[which]


# Indexing


@seeded
@pytest.mark.parametrize("kind", POPULATIONS)
def test_a_population_is_indexed_as_numpy_indexes(kind, seed):
    models = population(kind)
    each = list(models)
    assert len(each) == COUNT
    for which in selections(np.random.default_rng(seed)):
        picks = as_numpy_picks(which)
        for some in (models[which], models.take(which)):
            assert some.sizes.tolist() == models.sizes[picks].tolist()
        assert list(some) == [each[index] for index in picks]
    for index in (seed, -1 - seed, np.int8(-seed), np.array(seed), jnp.asarray(-COUNT)):
        assert models[index] == models.model(index) == each[index]


@pytest.mark.parametrize("kind", POPULATIONS)
def test_a_batch_of_some_members_computes_what_they_do(kind):
    models, rows = population(kind), np.array([[0.0, 1.0], [1.0, 1.0], [2.0, 1.5]])
    expected = np.stack([model(rows) for model in models])
    for which in (None, np.array([-1]), [3, -COUNT, 3], slice(1, None, 4), np.arange(COUNT) < 3):
        picks = as_numpy_picks(... if which is None else which)
        outputs = models.batch(which)(np.broadcast_to(rows, (len(picks), 3, 2)))
        np.testing.assert_allclose(outputs, expected[picks], rtol=1e-3, atol=1e-4)
    with pytest.raises(ValueError, match="at least one model"):
        models.batch([])


@seeded
@pytest.mark.parametrize("kind", POPULATIONS)
def test_an_index_that_names_no_member_is_refused(kind, seed):
    models, rng = population(kind), np.random.default_rng(seed)
    beyond = int(rng.integers(100))
    wrong = [
        *forms_of([0, COUNT + beyond]),
        *forms_of([-COUNT - 1 - beyond]),
        np.array([2**62]),
        np.ones(COUNT + 1 + beyond, bool),
        np.ones(COUNT - 1, bool),
        np.zeros((2, 2), int),
        np.array([0.0]),
        [None],
        "first",
        0.5,
        COUNT + beyond,
        -COUNT - 1,
    ]
    for which in wrong:
        for pick in (models.__getitem__, models.take, models.batch):
            with pytest.raises(IndexError, match="population"):
                pick(which)
    with pytest.raises(IndexError, match="population"):
        models.model(COUNT + beyond)
    with pytest.raises(IndexError, match="one axis"):
        models[0, 1]


# Arguments that are not valid


def wrong_numbers(rng, count, least, most):
    """For an argument that needs `count` whole numbers within these limits."""

    def with_one(value):
        return np.where(np.arange(count) == rng.integers(count), value, least)

    far = int(rng.integers(1, 1000))
    outside = least - 1, least - far, most + 1, most + far, most + 2**32, 0.5, np.nan
    return [*map(with_one, outside), np.full((count, 1), least), least, ["a"] * count]


def wrong_lengths(rng, count):
    return [np.zeros(n, int) for n in (0, count - 1, count + 1, count * rng.integers(2, 10_000))]


def with_item(array, position, value):
    changed = array.copy()
    changed[position] = value
    return changed


def wrong_genomes(rng, genomes):
    index = rng.integers(COUNT)
    first = genomes.starts[index]
    minimal = {(0, 3): 0.5, (1, 3): 1.0}
    loop = {(0, 4): 0, (0, 5): 0, (4, 5): 1, (5, 4): 1, (5, 3): 1}
    changes = [
        {"ids": genomes.ids[:-20]},
        {"ids": with_item(genomes.ids, first + 1, genomes.ids[first])},
        {"ids": with_item(genomes.ids, first, rng.integers(-(2**62), 2**62))},
        {"weights": genomes.weights.astype(float)},
        {"weights": genomes.weights[:-1]},
        {"starts": genomes.starts + 1000},
        {"starts": genomes.starts[::-1].copy()},
        {"counts": with_item(genomes.counts, index, 10**6)},
        {"counts": with_item(genomes.counts, index, 0)},
        {"hidden": with_item(genomes.hidden, index, genomes.hidden[index] + 1)},
        {"inputs": 1},
        {"kinds": 0},
    ]
    loose = {(9, 3): 1}, {(3, 3): 1}, {(-3, 3): 1}, {(1, 7): 1}, loop
    return [
        *(genomes._replace(**change) for change in changes),
        *(as_genomes([minimal | genes] * COUNT, 2, 1) for genes in loose),
        parts.Networks(genomes, TASK),
        None,
    ]


def wrong_forests(rng, trees):
    nodes, roots = trees.forest
    root = roots[rng.choice(np.flatnonzero(trees.sizes > 2))]
    leaf = root + parts.span_of(nodes[root]) - 1
    return [
        parts.Forest(nodes, with_item(roots, 0, len(nodes))),
        parts.Forest(nodes, with_item(roots, 0, -1)),
        parts.Forest(nodes, roots.astype(float)),
        parts.Forest(nodes.astype(float), roots),
        parts.Forest(nodes[:leaf], np.array([root])),
        parts.Forest(with_item(nodes, root, nodes[leaf] + 2**16), roots),  # a leaf with a span of 2
        parts.Forest(with_item(nodes, leaf, nodes[root]), roots),
        parts.Forest(with_item(nodes, leaf, 2**16 + 256 + 2), roots),  # a third input
        parts.Forest(with_item(nodes, leaf, 2**16 + 200), roots),  # an unknown primitive
        parts.Forest(with_item(nodes, leaf, 0), roots),
        nodes,
    ]


def children_and_pool(rng, settings=None):
    """Genomes with room to grow, of which some have hidden nodes."""
    hidden = rng.integers(3, size=COUNT)
    genomes, pool = (settings or Own()).first_networks(rng, TASK, hidden, ())
    return parts.reproduce(rng, genomes, np.arange(COUNT)), pool


def first_output(tile, own, shared):
    return tile.step(None, shared[:, None])[1][0] + own


def calls(rng):
    """For each call: the function, valid arguments, and values for each that are not valid."""
    genomes, pool = children_and_pool(rng)
    networks, trees = parts.Networks(genomes, TASK), asked(GP(population=COUNT))
    members, numbers = np.arange(COUNT), rng.random(COUNT)
    lengths, unsound = wrong_lengths(rng, COUNT), wrong_genomes(rng, genomes)
    mothers = wrong_numbers(rng, COUNT, 0, COUNT - 1)
    fathers = wrong_numbers(rng, COUNT, parts.NO_PARENT, COUNT - 1) + lengths
    generator = rng, [None, 0, np.random.RandomState(0)]
    rules, noise = topology.TopologyRules(1, topology.COPY), parts.Noise(0.5, 0.5)
    recipe = parts.Recipe(members, members, np.full(COUNT, parts.UNCHANGED))
    not_numbers = [numbers[:, None], ["a"] * COUNT, None]

    def pad(models):
        slots = int(models.slots().max())
        return models.pad, {
            "members": (members, [members + 1, members[:, None]]),
            "slots": (slots, [slots - 1, -1]),
            "tiles": (2, [1, 0, -2]),
            "width": (8, [5, 0]),
        }

    def score_table(models, *others):
        wider = problems.Regression(np.hstack([X, X]), X[:, 0])
        classes = problems.Classification(X, np.arange(40) % 3)
        tables = [problem.table for problem in (wider, classes, *others)]
        call = functools.partial(models.score_table, backend=Backend.default())
        return call, {"table": (TABLE.table, tables)}

    def advance(algorithm, state):
        def scores(count, models=None):
            return parts.Scores(np.arange(count), np.zeros(count, bool), models=models)

        more = algorithm.ask(state)[np.zeros(COUNT + 1, int)]
        wrong = [scores(COUNT - 1), scores(COUNT * 1000), scores(COUNT, more)]
        return functools.partial(algorithm.advance, state), {"scores": (scores(COUNT), wrong)}

    def vary(method, models, strangers):
        plans = [
            None,
            *(parts.Plan(wrong) for wrong in mothers),
            *(parts.Plan(members, fathers=wrong) for wrong in fathers),
            *(parts.Plan(members, better=wrong, worse=members) for wrong in fathers),
            *(parts.Plan(members, twins=wrong) for wrong in lengths),
        ]
        twins = np.ones(COUNT, bool)  # even the first, which has no child before it
        plan = parts.Plan(members, members[::-1], twins=twins, better=members, worse=members)
        return method.vary, {
            "rng": generator,
            "parents": (models, [strangers]),
            "plan": (plan, plans),
        }

    class Cloning(parts.Selection):
        def plan(self, rng, models, scores):
            return parts.Plan(np.arange(len(models)))

    nndt, neat = NNDT(population=COUNT), NEAT(population=COUNT)
    return {
        "best_first": (
            parts.best_first,
            {
                "fitness": (numbers, not_numbers),
                "groups": (members, wrong_numbers(rng, COUNT, 0, 2**15 - 1) + lengths),
            },
        ),
        "tournaments": (
            parts.tournaments,
            {
                "rng": generator,
                "ranked": (members, [[], members[:, None], 3]),
                "size": (2, [0, -1, np.nan, "2"]),
                "count": (5, [-1, 2.5, None]),
            },
        ),
        "lexicase": (
            parts.lexicase,
            {
                "rng": generator,
                "case_errors": (numbers[:, None], [None, numbers, np.ones((3, 0)), [["a"]]]),
                "count": (5, [-1, 2.5, None]),
            },
        ),
        "Plan, for networks": vary(nndt, networks, trees),
        "Plan, for trees": vary(GP(), trees, networks),
        "Selection": (Cloning, {"method": (nndt, [NNDT, None, LearningGP()])}),
        "merit": (
            parts.merit,
            {"fitness": (numbers, not_numbers), "known_range": ((0, 1), [(1, 0), (0, np.inf), 1])},
        ),
        "apportion": (
            parts.apportion,
            {
                "weights": (numbers, [[], -numbers, numbers * np.nan, [np.inf], *not_numbers]),
                "total": (7, [-1, 0.5, None]),
            },
        ),
        "reproduce": (
            parts.reproduce,
            {
                "rng": generator,
                "parents": (genomes, unsound),
                "mothers": (members, mothers),
                "fathers": (members, fathers),
                "twins": (members % 2 == 1, wrong_numbers(rng, COUNT, 0, 1) + lengths),
            },
        ),
        "matching_genes": (
            parts.matching_genes,
            {
                "genomes": (genomes, unsound),
                "others": (genomes, unsound),
                "whose": (members, fathers),
            },
        ),
        "perturb": (
            parts.perturb,
            {
                "rng": generator,
                "genomes": (genomes, unsound),
                "steps": (numbers, [*lengths, *not_numbers, numbers * np.nan, numbers * 1e300]),
                "noise": (noise, [noise._replace(link_rate=2), parts.Noise(1, 1, np.nan), 0.5]),
            },
        ),
        "mutate_topology": (
            topology.mutate_topology,
            {
                "rng": generator,
                "genomes": (parts.reproduce(rng, genomes, members), unsound),
                "mutations": (members % 2, wrong_numbers(rng, COUNT, 0, max(MUTATIONS)) + lengths),
                "pool": (
                    pool,
                    [
                        pool._replace(next_node=3),
                        parts.NodePool(members, members[:1], 100),
                        parts.NodePool(members, members, 100),
                        None,
                    ],
                ),
                "rules": (rules, [rules._replace(split=9), rules._replace(new_weight=np.inf), 1]),
            },
        ),
        "first_networks": (
            functools.partial(Own().first_networks, task=TASK),
            {
                "rng": generator,
                "hidden": (members, [[], *wrong_numbers(rng, COUNT, 0, 100_000)]),
                "champions": ([networks[0]], [[trees[0]], [asked(nndt, 2)[0]], [networks[0]] * 99]),
            },
        ),
        "to_score": (
            functools.partial(Own().to_score, generation=0),
            {
                "genomes": (genomes, unsound),
                "task": (TASK, [parts.Task(1, 1), parts.Task(2, 3)]),
                "pool": (pool, [pool._replace(next_node=3), 1]),
            },
        ),
        "Networks": (functools.partial(parts.Networks, task=TASK), {"genomes": (genomes, unsound)}),
        "Networks.pad": pad(networks),
        "Networks.score_table": score_table(networks),
        "Trees": (
            functools.partial(parts.Trees, language=trees.language),
            {
                "forest": (trees.forest, wrong_forests(rng, trees)),
                "task": (TASK, [parts.Task(1, 1), parts.Task(2, 5), parts.Task(2, 1, "boolean")]),
            },
        ),
        "Trees.pad": pad(trees),
        "Trees.score_table": score_table(trees, problems.XOR()),
        "Trees.varied": (
            trees.varied,
            {
                "rng": generator,
                "recipe": (
                    recipe,
                    [
                        *(recipe._replace(recipients=wrong) for wrong in mothers + lengths),
                        *(recipe._replace(donors=wrong) for wrong in fathers),
                        *(recipe._replace(mutations=w) for w in wrong_numbers(rng, COUNT, 0, 3)),
                        recipe._replace(mutations=np.full(COUNT, 99)),
                        None,
                    ],
                ),
                "depth": (3, [-1, 1000, 1.5]),
                "inner_bias": (0.9, [-0.1, 2, np.nan]),
            },
        ),
        "forest_of": (
            parts.forest_of,
            {"trees": ([trees.nodes_of(0)], [[trees.forest.nodes], [[]], [[0.5]], [[[1]]]])},
        ),
        "map_models": (
            functools.partial(parts.map_models, first_output, shared=np.ones(2, np.float32)),
            {
                "models": (networks, [genomes, None]),
                "backend": (Backend.default(), [None, "cpu"]),
                "members": (members, [[], members + 1, members[:, None]]),
                "own": (numbers, lengths),
                "fewest_slots": (4, [0, -4, 1.5]),
            },
        ),
        "Algorithm, as NNDT": advance(nndt, nndt.start(TASK, 0)),
        "Algorithm, as NEAT": advance(neat, neat.start(TASK, 0)),
        "GPState": advance(GP(population=COUNT), parts.GPState(0, 0, trees)),
        "Scores": (
            parts.Scores,
            {"fitness": (numbers, not_numbers), "solved": (numbers > 0.5, lengths)},
        ),
        "Task": (
            parts.Task,
            {"inputs": (2, [0, 1.5]), "outputs": (1, [-1, None]), "kind": ("unit", ["whole"])},
        ),
        "NetworkSettings": (
            Own,
            {"share": (1, [1.5, np.nan]), "size": (0, [-1, "1"]), "count": (1, [0, 1.0])},
        ),
    }


# Where a message names the fault in other words than the argument's name.
OTHER_WORDS = {
    "champions": "champion|start only from networks",
    "members": "population|at least one model",
    "noise": "noise|link_rate|bias_step",
    "rules": "rules|split|new_weight",
    "scores": "score",
    "task": "task|inputs, outputs|needs 5 trees",
    "trees": "tree",
    "width": "tiles of",
}


@seeded
def test_each_argument_that_is_not_valid_is_refused_by_name(seed):
    for name, (function, arguments) in calls(np.random.default_rng(seed)).items():
        valid = {argument: value for argument, (value, _) in arguments.items()}
        for argument, (_, wrongs) in arguments.items():
            for number, wrong in enumerate(wrongs):
                print(name, argument, number)  # the last line says which one failed
                words = OTHER_WORDS.get(argument, argument)
                with pytest.raises((ValueError, TypeError, IndexError), match=words) as refusal:
                    function(**valid | {argument: wrong})
                assert "numba" not in type(refusal.value).__module__
        function(**valid)


def test_every_name_in_parts_is_tried():
    called = {name.split(".")[0].split(",")[0] for name in calls(np.random.default_rng(0))}
    arguments = {"Forest", "NodePool", "Noise", "Recipe", "TopologyRules", "Count", "Share", "Size"}
    below = {"Models", "code_of", "seal_of", "span_of", "topology"}
    below |= {"Archive", "BestSoFar", "Builder", "Champion"}  # which reach no kernel
    names = {name for name in parts.__all__ + topology.__all__ if not name.isupper()}
    assert names <= called | arguments | below


@pytest.mark.parametrize("base", [NNDT, GP])
def test_models_that_an_algorithm_spoils_in_place_are_not_scored(base):
    class Spoiler(base):
        def advance(self, state, scores):
            state = super().advance(state, scores)
            models = self.ask(state)
            (models.forest.nodes if base is GP else models.genomes.ids)[:] = 2**40 - 1
            return state

    with pytest.raises(ValueError, match=r"genome 0 has|tree 0 of the forest"):
        evolve(Spoiler(population=COUNT), problems.Parity(4), generations=2)


def test_a_tree_beyond_max_size_is_not_bred():
    forest, language = GP(population=COUNT).first_trees(TASK, 0, (), 20)
    trees = parts.Trees(forest, dataclasses.replace(language, max_size=3), TASK)
    with pytest.raises(ValueError, match="nodes, and max_size is 3"):
        trees.varied(np.random.default_rng(0), parts.Recipe([0], [1], [parts.UNCHANGED]), 2, 0.5)
    with pytest.raises(ValueError, match="nodes, and max_size is 3"):
        GP(population=COUNT).tell(parts.GPState(0, 0, trees), np.zeros(COUNT))


# Valid arguments


@seeded
def test_selection_matches_plain_python(seed):
    rng = np.random.default_rng(seed)
    fitness = rng.choice([-3.0, 0.0, 0.5, 2.0, 1e300, np.nan, -np.inf], 30)
    ranks = np.nan_to_num(fitness, nan=-np.inf, neginf=-np.inf)
    groups, finite = rng.integers(3, size=30), np.isfinite(fitness)
    for scores in forms_of(fitness):
        ranked = parts.best_first(scores)
        assert ranked.tolist() == sorted(range(30), key=lambda i: (-ranks[i], -i))
        merits = np.where(finite, (ranks - ranks[finite].min()) / np.ptp(ranks[finite]), 0)
        np.testing.assert_allclose(parts.merit(scores), merits)
    for form in forms_of(groups):
        expected = sorted(range(30), key=lambda i: (groups[i], -ranks[i], -i))
        assert parts.best_first(fitness, form).tolist() == expected
    assert parts.merit([np.nan, np.inf]).tolist() == [0, 0]
    assert parts.Scores(fitness.tolist(), [False] * 30).winner() == ranks.argmax()

    wins = collections.Counter(parts.tournaments(rng, [7, 8, 9], 2, 9000).tolist())
    np.testing.assert_allclose([wins[7], wins[8], wins[9]], [5000, 3000, 1000], atol=200)
    weights = rng.random(9)
    for scale in (1e-300, 1, 1e308):
        shares = parts.apportion(weights * scale, 100)
        assert shares.sum() == 100
        assert (abs(shares - 100 * weights / weights.sum()) < 1).all()


def genes_in(genomes):
    return [as_dict(genomes, index) for index in range(len(genomes.counts))]


@seeded
def test_network_operators_take_arrays_in_any_form(seed):
    rng = np.random.default_rng(seed)
    parents, pool = children_and_pool(rng)
    mothers, fathers = rng.integers(COUNT, size=20), rng.integers(parts.NO_PARENT, COUNT, 20)
    mutations, steps = rng.choice(MUTATIONS, 20), rng.integers(2, size=20)

    def breed(mothers, fathers, mutations, steps):
        rng = np.random.default_rng(seed)
        children = parts.reproduce(rng, parents, mothers, fathers)
        rules = topology.TopologyRules(1, topology.REWIRE)
        topology.mutate_topology(rng, children, mutations, pool, rules)
        before = genes_in(children)
        parts.perturb(rng, children, steps, parts.Noise(1, 1))
        after = genes_in(children)
        assert [old != new for old, new in zip(before, after, strict=True)] == list(steps)
        return after, parts.matching_genes(children, parents, fathers).tolist()

    forms = [forms_of(array) for array in (mothers, fathers, mutations, steps)]
    outcomes = [breed(*arguments) for arguments in zip(*forms, strict=False)]
    assert all(outcome == outcomes[0] for outcome in outcomes)
    children, (matches, _) = outcomes[0]
    fathered = [(child, f) for child, f in zip(children, fathers, strict=True) if f >= 0]
    assert len(matches) == sum(len(c.keys() & as_dict(parents, f).keys()) for c, f in fathered)
    assert not len(parts.reproduce(rng, parents, []).counts)


@seeded
@pytest.mark.parametrize("settings", [Own(), Own(recurrent=True, activations=["sin", "tanh"])])
def test_any_sequence_of_operators_gives_well_formed_networks(settings, seed):
    rng = np.random.default_rng(seed)
    genomes, pool = children_and_pool(rng, settings)
    for generation in range(150):
        mothers, fathers = rng.integers(len(genomes.counts), size=(2, 30))
        fathers[rng.random(30) < 0.5] = parts.NO_PARENT
        genomes = parts.reproduce(rng, genomes, mothers, fathers, rng.random(30) < 0.3)
        for _ in range(rng.integers(3)):  # there may be no room for a second
            rules = topology.TopologyRules(1, rng.choice(SPLITS))
            mutations = rng.choice([*MUTATIONS, topology.ADD_NODE, topology.ADD_LINK], 30)
            pool = topology.mutate_topology(rng, genomes, mutations, pool, rules)
        assert_well_formed(genomes)
        networks = settings.to_score(genomes, TASK, generation)
    assert genomes.hidden.max() > 2
    outputs = networks.step(networks.initial_state(), np.ones((30, 2)))[1]
    expected = [model.step(model.initial_state(), np.ones(2))[1] for model in networks]
    np.testing.assert_allclose(outputs, expected, rtol=1e-3, atol=1e-4)


def test_a_link_that_one_parent_has_disabled_is_inherited_once():
    rng = np.random.default_rng(0)
    genomes, pool = Own().first_networks(rng, TASK, np.zeros(COUNT, int), ())
    rules = topology.TopologyRules(1, topology.DISABLE)
    for mutation in (topology.ADD_NODE, topology.DELETE_NODE):
        genomes = parts.reproduce(rng, genomes, np.arange(COUNT))
        pool = topology.mutate_topology(rng, genomes, [mutation, 0] * 6, pool, rules)
    children = parts.reproduce(rng, genomes, [0, 1] * 20, [1, 0] * 20)
    assert children.counts.tolist() == [3] * 40
    assert {len(as_dict(children, n, disabled=False)) for n in range(40)} == {2, 3}
    topology.mutate_topology(rng, children, [topology.ADD_LINK] * 40, pool, rules)
    assert_well_formed(children)


@seeded
def test_any_recipe_gives_whole_trees_within_the_limit(seed):
    rng = np.random.default_rng(seed)
    forest, language = GP(population=COUNT, max_size=20).first_trees(TASK, seed, (), 20)
    trees = parts.Trees(forest, language, TASK)
    for _ in range(40):
        arrays = [trees.nodes_of(index).copy() for index in range(len(trees))]
        for nodes in arrays:
            seals = (parts.code_of(nodes) != 255) & (rng.random(len(nodes)) < 0.2)
            before = parts.seal_of(nodes)
            nodes += parts.ONE_SEAL * seals
            assert (parts.seal_of(nodes) == before + seals).all()
        trees = parts.Trees(parts.forest_of(arrays), language, TASK)
        count = rng.integers(1, 30)
        recipients = rng.integers(len(trees), size=count)
        donors = rng.integers(parts.NO_DONOR, len(trees), count)
        mutations = rng.integers(parts.UNCHANGED, HOIST + 1, count)
        given = (forms_of(array)[rng.integers(8)] for array in (recipients, donors, mutations))
        children = trees.varied(rng, parts.Recipe(*given), int(rng.integers(1, 5)), rng.random())
        assert [tree.size for tree in children] == children.sizes.tolist()
        assert {tree.outputs for tree in children} == {1}
        assert children.sizes.max() <= 20
        for copy in np.flatnonzero((donors == parts.NO_DONOR) & (mutations == parts.UNCHANGED)):
            assert children[copy] == trees[recipients[copy]]
        trees = children


@pytest.mark.parametrize("kind", ["networks", "trees"])
def test_map_models_runs_the_members_that_it_is_given(kind):
    models, row = population(kind), np.array([0.5, -1], np.float32)
    outputs = np.array([model(row)[0] for model in models])
    for which in ([-1, 2, 2], slice(None, None, -5), np.arange(COUNT) % 2 == 0):
        picks = as_numpy_picks(which)
        found = parts.map_models(
            first_output, models, Backend.default(), members=which, own=picks, shared=row
        )
        np.testing.assert_allclose(found, outputs[picks] + picks, rtol=1e-4, atol=1e-5)
