import numpy as np
import pytest

from experiments.rivals import glib
from experiments.rivals.adf import ADF
from experiments.rivals.golib import GOLiB
from experiments.rivals.koza import Koza
from experiments.rivals.neva import NEvA, structural_mutations
from jaxevo import evolve, parts, problems
from jaxevo.parts import topology
from tests.helpers import CPU, exported
from tests.reference import trees as plain

EVEN_4 = problems.Parity(4)


def rows_right(model):
    function = exported(model)
    return sum(
        function(*x) == y for x, y in zip(EVEN_4.table.x.tolist(), EVEN_4.table.y, strict=True)
    )


@pytest.mark.parametrize("kind", [Koza, ADF, glib.GLiB, GOLiB])
def test_a_tree_rivals_scores_are_those_of_its_exports(kind):
    result = evolve(kind(population=200), EVEN_4, generations=8)
    few = result.population.take(np.arange(0, 200, 10))
    assert EVEN_4.evaluate(few, CPU).fitness.tolist() == list(map(rows_right, few))
    assert result.fitness == rows_right(result.best) > 9


def test_adfs_solve_even_4_by_calling_their_functions():
    result = evolve(ADF(), EVEN_4, evaluations=100_000)
    assert result.solved
    assert "adf" in str(result.best)


def test_crossover_never_cuts_inside_a_module_and_expansion_opens_it():
    a, b, c, d = (("x", column) for column in range(4))
    tree, koza = ("and", ("or", ("nand", a, b), c), d), Koza(population=2)
    first = koza.start(EVEN_4.task, 0).trees
    trees = parts.Trees(plain.write([tree, a], first.language), first.language, first.task)

    def children():
        recipe = parts.Recipe(np.zeros(300, int), np.ones(300, int), np.full(300, parts.UNCHANGED))
        bred = trees.varied(np.random.default_rng(0), recipe, 0, 0)
        return set(plain.read_all(bred.forest, first.language))

    glib.compress(trees.nodes_of(0), levels=2, module=5)  # leaves nand(a, b) and c as arguments
    sealed = children()
    glib.expand(trees.nodes_of(0))
    assert ("and", ("or", a, c), d) in sealed
    assert children() - sealed == {("and", a, d), ("and", tree[1], a)}


def test_nevas_mutations_follow_its_table():
    rng, count = np.random.default_rng(0), 20_000
    assert set(structural_mutations(rng, np.full(9, 3), np.zeros(9), 3, 1)) == {topology.ADD_NODE}
    drawn = structural_mutations(rng, np.full(count, 5), np.ones(count), 3, 1)
    c = (5 / 7) ** 2
    n = c * (4 / 5) ** 2
    expected = [c * n, (1 - c) ** 2, c * c * (1 - n), c * (1 - c) * (2 - n)]
    np.testing.assert_allclose(np.bincount(drawn)[1:] / count, expected, atol=0.01)


def test_neva_balances_the_poles_and_resumes(tmp_path):
    run = NEvA(population=40), problems.DoublePole(steps=1000)
    evolve(*run, generations=2, checkpoint=tmp_path / "run")
    resumed = evolve(*run, checkpoint=tmp_path / "run")
    assert resumed.solved
    assert resumed.best == evolve(*run).best
