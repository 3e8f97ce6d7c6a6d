import pickle

import jax
import numpy as np
import pytest

import jaxevo
from jaxevo import NNDT, evolve, problems
from jaxevo.device.backend import Backend
from jaxevo.problems import Control
from tests.helpers import GPU_SCHEDULE, exported
from tests.simulators import simulator


def play(model, env, seed):
    """One episode of the exported code in a Gymnasium environment."""
    policy, action = exported(model), exported(model, "action")
    seen, total, endings = env.reset(seed=seed)[0], 0.0, ()
    while not any(endings):
        y = policy(*seen.tolist())
        np.testing.assert_allclose(model.action(np.reshape(y, -1)), action(y), rtol=1e-7)
        seen, reward, *endings, _ = env.step(action(y))
        total += reward
    return total


@pytest.mark.parametrize(("name", "goal"), [("CartPole-v1", 500), ("MountainCarContinuous-v0", 90)])
def test_a_champion_from_gymnax_works_in_gymnasium(name, goal, tmp_path):
    gymnax, gymnasium = simulator("gymnax"), simulator("gymnasium")
    result = evolve(NNDT(), Control(gymnax.make(name)), target=goal)
    result.best.save(tmp_path / "m.json")
    model = jaxevo.load(tmp_path / "m.json")
    assert result.solved
    assert model == result.best
    assert np.mean([play(model, gymnasium.make(name), seed) for seed in range(4)]) >= goal


def test_gymnasiums_own_vectorised_cart_is_solved():
    gymnasium = simulator("gymnasium")
    result = evolve(NNDT(), Control(gymnasium.make_vec("CartPole-v1", 64)), target=500)
    assert (result.solved, result.device) == (True, Backend.cpu().name)
    assert play(result.best, gymnasium.make("CartPole-v1"), 0) == 500


def test_a_problem_can_be_sent_to_another_process():
    problem = Control(simulator("gymnax").make("Pendulum-v1"), steps=5)
    first = evolve(NNDT(), problem, generations=1)
    assert evolve(NNDT(), pickle.loads(pickle.dumps(problem)), generations=1).best == first.best


@pytest.fixture
def without_a_cpu(monkeypatch):
    """As under JAX_PLATFORMS=cuda."""
    devices = jax.local_devices

    def only_the_default(backend=None):
        if backend == "cpu":
            raise RuntimeError("Unknown backend cpu")
        return devices(backend=backend)

    monkeypatch.setattr(jax, "local_devices", only_the_default)
    monkeypatch.setattr(Backend, "default", lambda: GPU_SCHEDULE)


@pytest.mark.usefixtures("without_a_cpu")
def test_what_prefers_the_cpu_runs_where_jax_has_none():
    assert evolve(NNDT(), problems.DoublePole(steps=9000), seed=1).fitness == 9000
    problem = Control(simulator("gymnasium").make_vec("CartPole-v1", 64), steps=30)
    assert evolve(NNDT(), problem, target=30).fitness == 30


def test_a_missing_simulator_fails_its_tests_in_ci(monkeypatch):
    monkeypatch.delenv("JAXEVO_REQUIRE_SIMULATORS", raising=False)
    with pytest.raises(pytest.skip.Exception):
        simulator("no_such_simulator")
    monkeypatch.setenv("JAXEVO_REQUIRE_SIMULATORS", "1")
    with pytest.raises((ModuleNotFoundError, pytest.skip.Exception)) as raised:
        simulator("no_such_simulator")
    assert raised.type is ModuleNotFoundError
