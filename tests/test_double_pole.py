import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxevo import NNDT, evolve, problems
from jaxevo.device import fastmath
from jaxevo.device.precision import float64
from jaxevo.networks.population import Networks
from jaxevo.problems.double_pole import INPUT_SCALES
from jaxevo.problems.pole_physics import Cart, push
from tests.helpers import CPU, GPU_SCHEDULE, exported
from tests.reference import pole
from tests.reference.networks import as_genomes
from tests.reference.rounding import assert_agrees

GAINS = np.array([-0.0323, -0.253, -32.3, -8.59, 33.6, 2.76])  # a linear controller that balances
START = np.array([0, 0, 0.07, 0, 0, 0])
# fmt: off
REFERENCE_STATES = [
    (0, 1, [-9.983824567e-06, -9.989314707e-04, 7.022067873e-02, 2.207947228e-02, 1.504318247e-04, 1.512203354e-02]),  # noqa: E501
    (0, 10, [-1.054579201e-03, -1.113169322e-02, 9.324129864e-02, 2.445180369e-01, 2.482794285e-02, 3.668826352e-01]),  # noqa: E501
    (0, 25, [-8.824123169e-03, -4.545000104e-02, 2.595623880e-01, 9.889123579e-01, 1.163195477e+00, 1.342160121e+01]),  # noqa: E501
    (2, 1, [3.791984520e-04, 3.792203826e-02, 6.963804817e-02, -3.621638678e-02, -5.713596167e-03, -5.740736368e-01]),  # noqa: E501
    (2, 10, [3.810819205e-02, 3.820133934e-01, 3.170806196e-02, -4.030435860e-01, -8.885767947e-01, -1.234808025e+01]),  # noqa: E501
    (2, 25, [2.386910399e-01, 9.724256466e-01, -2.372825444e-01, -1.604432651e+00, -5.631676189e+00, -3.568120704e+00]),  # noqa: E501
    ("linear", 100, [8.884621352e-01, 4.206979083e-01, -1.511372495e-02, 2.526440868e-04, -1.570030234e-02, 2.308129115e-03]),  # noqa: E501
    ("linear", 1000, [1.228603450e-01, -5.744729686e-02, 1.166424031e-03, -9.856370187e-05, 1.167504385e-03, -9.960008201e-05]),  # noqa: E501
]
# fmt: on


@jax.jit
def exact_step(state, force):
    return jnp.stack(push(Cart(*state), force, lambda x: (jnp.sin(x), jnp.cos(x))))


@jax.jit
def fast_step(state, force):
    return jnp.stack(push(Cart(*state), force, fastmath.sin_cos_near_zero))


def simulate(step, force, steps):
    state = START
    for _ in range(steps):
        push = np.clip(GAINS @ state, -10, 10) if force == "linear" else float(force)
        state = np.asarray(step(state, push))
    return state


@pytest.mark.parametrize(("force", "steps", "expected"), REFERENCE_STATES)
@pytest.mark.usefixtures("on_the_cpu")
def test_the_physics_reaches_the_reference_states(force, steps, expected):
    with float64():
        for step in (exact_step, pole.control_step):
            np.testing.assert_allclose(simulate(step, force, steps), expected, rtol=1e-9, atol=1e-9)
    if abs(expected[4]) < np.pi / 2:
        np.testing.assert_allclose(simulate(fast_step, force, steps), expected, atol=1e-4)


def controllers(weights, biases):
    genes = [
        {(0, 7): bias} | {(1 + i, 7): w for i, w in enumerate(row)}
        for row, bias in zip(weights, biases, strict=True)
    ]
    return Networks(as_genomes(genes, 6, 1), problems.DoublePole().task)


def test_fitness_is_the_steps_before_the_failing_one():
    two_newtons = np.log(0.6 / 0.4) / 4.9
    networks = controllers([np.zeros(6)] * 2 + [GAINS * INPUT_SCALES / 24.5], [0, two_newtons, 0])
    scores = problems.DoublePole().evaluate(networks, CPU)
    assert scores.fitness.tolist() == [22, 8, 100_000]
    assert scores.solved.tolist() == [False, False, True]


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
def test_staged_rollouts_match_the_plain_simulator(backend):
    rng = np.random.default_rng(0)
    weights = GAINS * INPUT_SCALES / 24.5 * rng.lognormal(0, 0.25, (400, 6))
    networks = controllers(weights, rng.normal(0, 0.005, 400))
    scores = problems.DoublePole(steps=150).evaluate(networks, backend)
    policies = list(map(exported, networks))
    assert_agrees(scores.fitness, policies, lambda f, shake: pole.steps_balanced(f, 150, shake))
    assert np.histogram(scores.fitness, [0, 32, 64, 128, 150, 151])[0].all()  # each stage has ends
    np.testing.assert_array_equal(scores.solved, scores.fitness == 150)


@pytest.mark.parametrize("make", [NNDT, NNDT.paper])
def test_an_exported_champion_balances_in_the_plain_simulator(make):
    result = evolve(make(), problems.DoublePole(), seed=1)
    assert (result.solved, result.fitness) == (True, 100_000)
    assert pole.steps_balanced(exported(result.best), 3000) == 3000
