import warnings

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo import GP, NNDT, evolve
from jaxevo.problems import Control
from tests.helpers import CPU, GPU_SCHEDULE, exported

SEEDS = np.array([3, 4], np.uint32)


@pytest.fixture
def gymnasium():
    return pytest.importorskip("gymnasium")


@pytest.fixture
def gymnax():
    return pytest.importorskip("gymnax")


def first_models(algorithm, problem):
    return algorithm.ask(algorithm.start(problem.task, 0))


def play(model, env, seed, steps=10**6):
    """One episode of the exported code in a Gymnasium environment."""
    state, action = model.memory and exported(model, "initial_state")(), exported(model, "action")
    policy = exported(model, "model" if model.memory is None else "step")
    seen, total = env.reset(seed=seed)[0], 0.0
    for _ in range(steps):
        state, y = policy(state, *seen.tolist()) if state else (None, policy(*seen.tolist()))
        np.testing.assert_array_equal(model.action(np.reshape(y, -1)), action(y))
        seen, reward, *endings, _ = env.step(action(y))
        total += reward
        if any(endings):
            break
    return total


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
@pytest.mark.parametrize(
    ("name", "algorithm"),
    [
        ("CartPole-v1", NNDT(population=12)),
        ("Pendulum-v1", NNDT(population=12, recurrent=True)),
        ("Pendulum-v1", GP(population=12, max_depth=3)),
    ],
)
def test_gymnax_returns_are_those_of_a_plain_loop(gymnax, name, algorithm, backend):
    env, params = gymnax.make(name)
    problem = Control((env, params), steps=40)
    models = first_models(algorithm, problem)

    def plain(model, seed):
        key = jax.random.split(jax.random.PRNGKey(seed))[0]
        (seen, state), memory, total = env.reset(key, params), model.initial_state(), 0
        for _ in range(40):
            memory, y = model.step(memory, np.asarray(seen))
            seen, state, reward, *endings, _ = env.step(key, state, model.action(y), params)
            total += reward
            if any(endings):
                break
        return total

    expected = [[plain(model, seed) for seed in SEEDS] for model in models]
    assert np.isclose(problem.play(models, SEEDS, backend), expected, rtol=2e-3).mean() > 0.85


def test_a_gymnax_wrapper_is_not_bypassed(gymnax):
    from gymnax.wrappers.purerl import GymnaxWrapper

    class Doubled(GymnaxWrapper):
        def step(self, *arguments):
            seen, state, reward, *rest = self._env.step(*arguments)
            return seen, state, 2 * reward, *rest

    env, params = gymnax.make("CartPole-v1")
    bare, wrapped = (Control(each, params, steps=30) for each in (env, Doubled(env)))
    models = first_models(NNDT(), bare)
    assert (wrapped.play(models, SEEDS, CPU) == 2 * bare.play(models, SEEDS, CPU)).all()


@pytest.mark.parametrize(("name", "goal"), [("CartPole-v1", 500), ("MountainCarContinuous-v0", 90)])
def test_a_champion_from_gymnax_works_in_gymnasium(gymnax, gymnasium, name, goal, tmp_path):
    result = evolve(NNDT(), Control(gymnax.make(name)), target=goal)
    result.best.save(tmp_path / "m.json")
    model = jaxevo.load(tmp_path / "m.json")
    assert result.solved
    assert model == result.best
    assert np.mean([play(model, gymnasium.make(name), seed) for seed in range(4)]) >= goal


@pytest.mark.parametrize(
    ("wrapped", "mode"), [(False, "SameStep"), (True, "NextStep"), (True, "Disabled")]
)
@pytest.mark.parametrize(
    ("name", "algorithm"),
    [
        ("CartPole-v1", NNDT(population=13, recurrent=True)),
        ("Pendulum-v1", GP(population=13, max_depth=3)),
    ],
)
def test_host_returns_are_those_of_a_plain_loop(gymnasium, name, algorithm, wrapped, mode):
    env = gymnasium.make_vec(
        name, 5, "sync", {"autoreset_mode": gymnasium.vector.AutoresetMode(mode)}
    )
    problem = Control(
        gymnasium.wrappers.vector.ClipReward(env, -99, 99) if wrapped else env, steps=25
    )
    models = first_models(algorithm, problem)
    expected = [[play(m, gymnasium.make(name), int(s), 25) for s in SEEDS] for m in models]
    np.testing.assert_allclose(problem.play(models, SEEDS, CPU), expected, rtol=2e-3)


def test_gymnasiums_own_vectorised_cart_is_solved(gymnasium):
    result = evolve(NNDT(), Control(gymnasium.make_vec("CartPole-v1", 64)), target=500)
    assert (result.solved, result.device) == (True, "cpu")
    assert play(result.best, gymnasium.make("CartPole-v1"), 0) == 500


def test_outputs_stay_within_the_actions_limits(gymnasium):
    models = first_models(NNDT(), Control(gymnasium.make_vec("Pendulum-v1", 2)))
    x = np.full((150, 3), 100.0)
    assert set(np.abs(models(x)).ravel()) == {2} == {abs(exported(models[0])(*x[0]))}
    np.testing.assert_allclose(models(x / 500)[7], models[7](x[7] / 500), atol=1e-5)


def test_brax_returns_are_those_of_a_plain_loop():
    with warnings.catch_warnings(action="ignore"):
        envs = pytest.importorskip("brax.envs")
        env = envs.get_environment("inverted_pendulum", backend="spring")
    problem, step = Control(env, steps=20), jax.jit(env.step)
    models = first_models(NNDT(population=6), problem)

    def plain(model):
        state, total = jax.jit(env.reset)(jax.random.PRNGKey(3)), 0
        while total < 20 and not state.done:
            state = step(state, model(state.obs))
            total += state.reward
        return total

    assert problem.play(models, SEEDS, CPU)[:, 0].tolist() == list(map(plain, models))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda gym: gym.make("CartPole-v1"), r"gymnasium.make_vec\(name, num_envs=64\)"),
        (lambda gym: "CartPole-v1", "Control takes gymnax.make"),
        (lambda gym: gym.make_vec("FrozenLake-v1", 2), "FlattenObservation"),
        (
            lambda gym: gym.wrappers.vector.NormalizeObservation(gym.make_vec("Acrobot-v1", 2)),
            "leave",
        ),
        (
            lambda gym: gym.make_vec("Acrobot-v1", 2, wrappers=[gym.wrappers.NormalizeReward]),
            "leave",
        ),
    ],
)
def test_an_unsuitable_environment_is_refused_with_its_fix(gymnasium, make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Control(make(gymnasium))
