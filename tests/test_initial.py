import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo import GP, NNDT, LearningGP, SumOfBlocks, evolve, problems

X = np.random.default_rng(0).uniform(1, 3, (64, 2)) * [1000, 1]
TABLE = problems.Regression(X, 5 + np.sin(2 * X[:, 1]) * X[:, 0] + np.cos(X[:, 0] / 100) * 99)
WAVE = problems.Custom(
    lambda model, key: -jnp.mean((model(X[:, 1:]) - jnp.sin(3 * X[:, 1:])) ** 2),
    inputs=1,
    outputs=1,
)


@pytest.mark.parametrize(
    ("algorithm", "problem"),
    [
        (NNDT(), problems.Parity(3)),
        (NNDT(activations=["sin", "relu"]), TABLE),
        (NNDT(recurrent=True), problems.DoublePole(velocities=False, steps=1000)),
        (GP(), TABLE),
        (GP(), WAVE),
        (GP(), problems.DoublePole(steps=200)),
        (LearningGP(), problems.Parity(4)),
        (SumOfBlocks(), TABLE),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_run_from_a_saved_champion_starts_where_it_ended(algorithm, problem, tmp_path):
    first = evolve(algorithm, problem, generations=25)
    first.best.save(tmp_path / "m.json")
    again = evolve(
        algorithm, problem, seed=1, generations=1, initial=jaxevo.load(tmp_path / "m.json")
    )
    alone = evolve(algorithm, problem, seed=1, generations=1)
    assert again.fitness >= first.fitness - 1e-3 * abs(first.fitness) > alone.fitness


def test_several_champions_enter_unchanged():
    algorithm = NNDT(population=20, recurrent=True, activations=["tanh", "gauss"], topology_rate=1)
    state = algorithm.init(inputs=2, outputs=2)
    for _ in range(15):
        state = algorithm.tell(state, algorithm.ask(state).sizes)
    old, x = algorithm.ask(state), np.ones((20, 2))
    new = algorithm.ask(algorithm.init(inputs=2, outputs=2, seed=5, initial=old))
    twice = [models.step(models.step(models.initial_state(), x)[0], x)[1] for models in (old, new)]
    np.testing.assert_allclose(*twice, atol=1e-5)
    assert new.sizes.tolist() == old.sizes.tolist()


def champion(algorithm, outputs=1):
    models = algorithm.ask(algorithm.init(inputs=1, outputs=outputs))
    return models[int(models.sizes.argmax())]


@pytest.mark.parametrize(
    ("algorithm", "initial", "message"),
    [
        (NNDT(), lambda: "m.json", r"jaxevo.load\(path\)"),
        (NNDT(), lambda: champion(NNDT(), 2), "1 outputs, and an initial model has 1 and 2"),
        (NNDT(), lambda: champion(GP()), "only from networks"),
        (GP(), lambda: champion(NNDT()), "only from real trees"),
        (NNDT(), lambda: champion(NNDT(recurrent=True)), "set recurrent=True"),
        (NNDT(), lambda: champion(NNDT(initial_hidden=1, activations=["sin"])), "uses sin, so add"),
        (GP(primitives=["add"]), lambda: champion(GP(primitives=["mul"])), "needs mul, so add"),
        (GP(max_size=3), lambda: champion(GP()), r"needs a max_size of \d\d"),
        (NNDT(population=2), lambda: [champion(NNDT())] * 3, "3 models, and population is 2"),
    ],
)
def test_a_champion_that_does_not_fit_is_refused(algorithm, initial, message):
    with pytest.raises((TypeError, ValueError), match=message):
        evolve(algorithm, WAVE, initial=initial())
