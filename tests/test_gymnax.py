import types

import jax
import jax.numpy as jnp
import pytest

from jaxevo import GP, NNDT
from jaxevo.problems import Control
from tests.helpers import CPU, GPU_SCHEDULE
from tests.simulators import SEEDS, assert_plays_as_a_plain_loop, first_models, simulator

gymnax, purerl = simulator("gymnax"), simulator("gymnax.wrappers.purerl")


def assert_plays_as(env, params, problem, steps, algorithm=None, backend=CPU):
    def reset(seed):
        first, later = jax.random.split(jax.random.PRNGKey(seed))
        seen, state = env.reset(first, params)
        return (state, later), seen

    @jax.jit
    def step(carry, action, clock):
        state, key = carry
        own = jax.random.fold_in(key, clock)
        seen, state, reward, *endings, _ = env.step(own, state, action, params)
        return (state, key), seen, reward, jnp.array(endings).any()

    algorithm = algorithm or NNDT(population=12)
    assert_plays_as_a_plain_loop(problem, algorithm, backend, reset, step, steps)


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
@pytest.mark.parametrize(
    ("name", "algorithm"),
    [
        ("CartPole-v1", NNDT(population=12)),
        ("Pendulum-v1", NNDT(population=12, recurrent=True)),
        ("Pendulum-v1", GP(population=12, max_depth=3)),
    ],
)
def test_returns_are_those_of_a_plain_loop(name, algorithm, backend):
    env, params = gymnax.make(name)
    assert_plays_as(env, params, Control((env, params), steps=40), 40, algorithm, backend)


class Thin(purerl.GymnaxWrapper):
    pass


class OwnStarts(purerl.GymnaxWrapper):
    def reset(self, key, params):
        return self._env.reset(jax.random.fold_in(key, 7), params)


class Lottery(purerl.GymnaxWrapper):
    def step(self, key, *arguments):
        seen, state, reward, *rest = self._env.step(key, *arguments)
        return seen, state, reward * jax.random.uniform(key), *rest


@pytest.mark.parametrize(
    "wrap", [Thin, OwnStarts, Lottery, purerl.FlattenObservationWrapper, purerl.LogWrapper]
)
def test_each_kind_of_wrapper_gives_the_returns_of_a_plain_loop(wrap):
    env, params = gymnax.make("CartPole-v1")
    assert_plays_as(wrap(env), params, Control(wrap(env), params, steps=30), 30)


def test_the_environments_own_limit_holds_beside_a_longer_one():
    env, params = gymnax.make("Pendulum-v1")
    params = params.replace(max_steps_in_episode=10)
    assert_plays_as(env, params, Control(env, params, steps=30), 30)


class Counter:
    """It pays 0.3 a step, by way of a state that starts as a whole number, and never ends."""

    def __init__(self, **params):
        self.default_params = types.SimpleNamespace(**params)

    def action_space(self, params):
        return gymnax.environments.spaces.Discrete(2)

    def reset(self, key, params):
        return jnp.array([1]), {"pay": 0, "key": jax.random.key(0)}

    def step(self, key, state, action, params):
        pay, key = state["pay"] * 0 + 0.3, jax.random.split(state["key"])[0]
        return jnp.array([0.5]), {"pay": pay, "key": key}, state["pay"], False, {}


@pytest.mark.parametrize("limit", ["max_steps_in_episode", "max_timesteps"])
def test_whole_numbers_may_become_fractions_and_the_limit_may_have_craftaxs_name(limit):
    problem = Control(Counter(**{limit: 31}))
    returns = problem.play(first_models(NNDT(population=4), problem), SEEDS, CPU)
    assert returns.ravel().tolist() == pytest.approx([9] * 8)


def test_an_environment_without_a_limit_asks_for_one():
    with pytest.raises(ValueError, match="give Control steps="):
        Control(Counter())
