import dataclasses

import numpy as np
import pytest

from jaxevo import GP, NNDT, problems
from jaxevo.core.learning import Training
from jaxevo.networks.population import Networks
from jaxevo.trees.expression.primitives import REAL_DEFAULTS, resolve
from jaxevo.trees.genome.language import Language
from jaxevo.trees.population import Trees
from tests.helpers import CPU, GPU_SCHEDULE, grown_networks
from tests.reference import trees as plain
from tests.reference.networks import as_dict, forward

X = np.random.default_rng(0).uniform(-2, 2, (150, 2))
Y = np.sin(1.7 * X[:, 0] + 0.4) * X[:, 1]
PROBLEM = problems.Regression(X, Y)
on_both = pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])


@on_both
def test_the_layered_pass_matches_the_plain_one(backend):
    genomes = grown_networks(2, 1, population=40).genomes
    x, y = (X - X.mean(0)) / X.std(0), (Y - Y.mean()) / Y.std()
    outputs = [[forward(as_dict(genomes, i), row, 1, False)[0] for row in x] for i in range(40)]
    errors = Networks(genomes, PROBLEM.task).errors(PROBLEM.table, backend)
    np.testing.assert_allclose(errors, ((outputs - y) ** 2).mean(1), rtol=2e-3)


@on_both
def test_a_first_step_moves_each_weight_against_its_plain_gradient(backend):
    problem = problems.Regression(X[:50], Y[:50])  # a single batch
    x, y = (X[:50] - X[:50].mean(0)) / X[:50].std(0), (Y[:50] - Y[:50].mean()) / Y[:50].std()
    before = Networks(grown_networks(2, 1, population=6, generations=8).genomes, problem.task)
    after = before.trained(Training(1, 0.01, 1, 0), problem.table, backend)

    def loss(genes):
        return np.mean(
            [(forward(genes, a, 1, False)[0] - b) ** 2 for a, b in zip(x, y, strict=True)]
        )

    for index in range(6):
        old, new = as_dict(before.genomes, index), as_dict(after.genomes, index)
        assert old.keys() == new.keys()
        for gene, weight in old.items():
            slope = (loss(old | {gene: weight + 1e-6}) - loss(old)) / 1e-6
            if abs(slope) > 1e-3:
                assert new[gene] - weight == pytest.approx(-0.01 * np.sign(slope), abs=1e-4)


@on_both
def test_constants_of_many_trees_are_tuned_at_once(backend):
    language = Language(resolve(REAL_DEFAULTS), 2, 64)

    def wave(k, c):
        return ("mul", ("x", 1), ("sin", ("add", ("mul", k, ("x", 0)), c)))

    others = [("x", 0), ("log", ("sub", ("x", 0), 9.0))]
    forest = plain.write([*others, *(wave(1.2 + n / 20, 0.8) for n in range(18))], language)
    trees = Trees(forest, language, PROBLEM.task, training=Training(60, 0.05, 1.0, 0))
    scores = PROBLEM.evaluate(trees, backend)
    learned = plain.read_all(scores.models.forest, language)
    assert learned[:2] == others
    for tree in learned[2:]:
        assert (tree[2][1][1][1], tree[2][1][2]) == pytest.approx((1.7, 0.4), abs=0.03)
    assert scores.fitness[2:].min() > 0.999
    assert plain.read(forest, 2, language)[2][1][2] == pytest.approx(0.8)  # the asked trees stay


@pytest.mark.parametrize(
    "algorithm",
    [
        GP(population=200, learning_steps=10, learning_share=0.3),
        NNDT.for_tables(population=10, learning_share=0.3, size_penalty=0, max_species=1),
    ],
)
@pytest.mark.parametrize("lamarckian", [True, False])
def test_what_is_learned_is_scored_and_is_inherited_only_if_lamarckian(algorithm, lamarckian):
    algorithm = dataclasses.replace(algorithm, lamarckian=lamarckian)
    state = algorithm.start(PROBLEM.task, seed=0)

    def unlearned(state):
        return PROBLEM.evaluate(
            dataclasses.replace(algorithm.ask(state), training=None), CPU
        ).fitness

    born, scores = unlearned(state), PROBLEM.evaluate(algorithm.ask(state), CPU)
    assert (scores.fitness >= born).all()
    assert 0 < np.mean(scores.fitness > born) <= 0.3
    pupil = np.flatnonzero(scores.fitness > born + 1e-4)[0]
    favoured = dataclasses.replace(scores, fitness=np.arange(len(born)) == pupil)
    elite = unlearned(algorithm.tell(state, favoured))[0]
    assert elite == pytest.approx((scores.fitness if lamarckian else born)[pupil], abs=1e-5)
